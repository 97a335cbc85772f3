//! The order of the work: check, propose, apply, check again and take back, until a check with the
//! scripts changes no step. Each such check goes the real way: fix, backup, restore.

use std::path::{Path, PathBuf};

use anyhow::Result;
use itertools::Itertools;

use super::judging::{set_the_unproven_aside, take_back_the_faulty};
use super::proposing::Proposer;
use super::scripts::{ScriptWriter, Upgrading};
use super::step::{ScriptFile, Step, Work};
use super::survey::Survey;
use crate::changes::udf_replacements::is_of_firebird;
use crate::check::{
    CheckCase, CheckOptions, Checker, Examination, FixedCheck, Problem, Suggestion,
    warn_of_unknown_names, with_checker,
};
use crate::dataset::{FailedFix, Folders};
use crate::firebird::config::{Setting, in_effect};
use crate::firebird::schema::Sources;
use crate::firebird::schema::guard::Surveyor;
use crate::firebird::script::Script;
use crate::matrix::{FixScripts, Origin, Plan};
use crate::results::{CheckRecord, CheckedEngine, WithTheFix, WrittenStep, safe_in_a_path};
use crate::support::error::refuse;
use crate::support::units::counted;
use crate::support::{files, ui};
use crate::trial::Pair;

const CONFIG_FILE: &str = "firebird.conf";
/// A problem may hide another. After this many rounds, steps are only taken back.
const ROUNDS_WITH_NEW_STEPS: usize = 8;

/// The check of the mended databases, and the files that mend them.
pub struct WrittenFix {
    pub record: CheckRecord,
    /// Each has its path in the output folder.
    pub files: Vec<(PathBuf, Vec<u8>)>,
}

/// The work on one database.
struct Fixer {
    case: CheckCase,
    /// The check of the database as it is in production.
    without: Examination,
    steps: Vec<Step>,
    survey: Survey,
    rounds: usize,
    /// The check with the present steps and configuration, if it has changed neither.
    proof: Option<FixedCheck>,
}

/// Every file that `write_fix` may give.
pub fn file_paths(plan: &Plan) -> Vec<PathBuf> {
    let scripts = (0..plan.databases.len()).cartesian_product(ScriptFile::ALL);
    let paths = scripts.map(|(database, &file)| path_of(plan, database, file));
    paths.chain([CONFIG_FILE.into()]).collect()
}

/// Each of several databases has a folder.
fn path_of(plan: &Plan, database: usize, file: ScriptFile) -> PathBuf {
    match &plan.databases[..] {
        [_] => file.word().into(),
        all => Path::new(&safe_in_a_path(&all[database].name)).join(file.word()),
    }
}

pub fn write_fix(mut plan: Plan, folders: &Folders, options: &CheckOptions) -> Result<WrittenFix> {
    let engines = old_and_new_engine(&plan)?;
    // No new server comes with these libraries.
    let added_files = &mut plan.engines[engines.engine].added_files;
    added_files.retain(|added| !is_of_firebird(&files::name_of(&added.file)));

    let (mut fixers, mut config, mut record) =
        with_checker(plan.clone(), folders, options, |checker| {
            let mut config = checker.first_suggestion(engines);
            let mut record = checker.empty_record()?;
            let cases = (0..plan.databases.len()).map(|database| CheckCase { database, engines });
            let fixers = cases.map(|case| Fixer::begin(checker, case, &mut config));
            let fixers = fixers.collect::<Result<Vec<_>>>()?;
            checker.add_the_sources(&mut record)?;
            record.engines.push(CheckedEngine {
                suggested_config: None,
                ..checker.checked_engine(engines, &config)
            });
            Ok((fixers, config, record))
        })?;
    let mut unknown_names = options.allowed.clone();
    unknown_names.retain(|name| !fixers.iter().any(|fixer| fixer.without.may_allow(name)));
    warn_of_unknown_names(&unknown_names);

    let given = values_of(&plan.engines[engines.engine].settings);
    loop {
        let settings = config.settings();
        let is_open = |fixer: &Fixer| {
            let is_as_in_production =
                values_of(&settings) == given && !fixer.steps.iter().any(Step::is_applied);
            fixer.proof.is_none() && !is_as_in_production
        };
        if !fixers.iter().any(is_open) {
            break;
        }
        let mut fixed = plan.clone();
        fixed.engines[engines.engine].settings.clone_from(&settings);
        for (database, fixer) in fixed.databases.iter_mut().zip(&fixers) {
            database.fix = fixer.scripts()?;
        }
        with_checker(fixed, folders, options, |checker| {
            let mut open = fixers.iter_mut().filter(|fixer| is_open(fixer));
            open.try_for_each(|fixer| fixer.try_the_steps(checker, &mut config))
        })?;
        if values_of(&config.settings()) != values_of(&settings) {
            fixers.iter_mut().for_each(|fixer| fixer.proof = None);
        }
    }

    let mut files = vec![(CONFIG_FILE.into(), config.text().into_bytes())];
    for fixer in fixers {
        for file in fixer.files() {
            let path = path_of(&plan, fixer.case.database, file);
            files.push((path, fixer.writer().write(file).bytes));
        }
        record.absorb(fixer.into_record()?);
    }
    record.accept(&plan.accepted);
    Ok(WrittenFix { record, files })
}

fn old_and_new_engine(plan: &Plan) -> Result<Pair<usize>> {
    if plan.databases.iter().any(|one| !one.fix.is_empty()) {
        return Err(refuse(
            "`fblab fix` writes a fix, and this matrix has one",
            "Remove `fix` and `fix_after`, or prove them with `fblab check`.",
        ));
    }
    if plan
        .databases
        .iter()
        .any(|one| matches!(one.origin, Origin::Files(_)))
    {
        return Err(refuse(
            "a fix is proven through a backup, and `files:` are copied as they are",
            "Give production's database as `source:`.",
        ));
    }
    match plan.old_and_new_engine() {
        Some(_) => Ok(Pair::new(0, 1)),
        None => Err(refuse(
            "a fix is for one old engine and one new engine",
            "Name production's engine first, and then the new one, as in `fblab fix orders.fbk 3.0.14 5.0.4`.",
        )),
    }
}

fn values_of(settings: &[Setting]) -> Vec<(String, String)> {
    let values = in_effect(settings).into_iter();
    values
        .map(|one| (one.key.clone(), one.value.clone()))
        .collect()
}

impl Fixer {
    fn begin(checker: &Checker, case: CheckCase, config: &mut Suggestion) -> Result<Self> {
        let mut fixer = Self {
            case,
            without: checker.examine(case, Some(config))?,
            steps: Vec::new(),
            survey: Survey::default(),
            rounds: 0,
            proof: None,
        };
        let (steps, _) = fixer.propose(&fixer.without);
        fixer.add(checker, steps)?;
        Ok(fixer)
    }

    /// Gives the new steps, and the problems that have brought none.
    fn propose<'p>(&self, check: &'p Examination) -> (Vec<Step>, Vec<&'p Problem>) {
        let proposer = Proposer::new(&self.without);
        let mut all = self.steps.clone();
        let mut others = Vec::new();
        for problem in &check.findings.problems {
            let may_get_steps = self.rounds < ROUNDS_WITH_NEW_STEPS
                && problem.with_the_fix != Some(WithTheFix::New);
            let mut new = Vec::new();
            if may_get_steps {
                new = proposer.steps_for(problem, &self.steps);
            }
            if new.is_empty() {
                others.push(problem);
            }
            new.retain(|step| !all.iter().any(|known| known.is_like(step)));
            all.extend(new);
        }
        (all.split_off(self.steps.len()), others)
    }

    /// Returns whether there is a new step to apply.
    fn add(&mut self, checker: &Checker, steps: Vec<Step>) -> Result<bool> {
        if steps.is_empty() {
            return Ok(false);
        }
        let schema = &self.without.schemas.baseline;
        let steps = checker.with_the_baseline(self.case, |root, database| {
            self.survey.add(&Surveyor { root, database }, schema, steps)
        })?;
        let has_more = steps.iter().any(Step::is_applied);
        self.steps.extend(steps);
        Ok(has_more)
    }

    /// The checker's plan has this database's scripts.
    fn try_the_steps(&mut self, checker: &Checker, config: &mut Suggestion) -> Result<()> {
        self.rounds += 1;
        let applied = self.steps.iter().filter(|step| step.is_applied()).count();
        let name = &self.without.wording.database;
        ui::say(format!(
            "Round {} of {name}: checking it with {}",
            self.rounds,
            counted(applied, "step")
        ));
        let mut check = match checker.examine(self.case, Some(config)) {
            Ok(examination) => FixedCheck::new(&self.without, examination),
            Err(error) => return self.take_back_the_failed(error),
        };
        let with = &check.on_the_engine;
        let (new_steps, problems) = self.propose(with);
        let mut has_changed = take_back_the_faulty(&mut self.steps, with, &problems);
        has_changed |= self.add(checker, new_steps)?;
        // Code may be unable to run only for a step that has yet to be tried.
        if has_changed || set_the_unproven_aside(&mut self.steps, with) {
            return Ok(());
        }
        checker.add_the_old_engine(self.case, &mut check)?;
        let is_faulty = check.on_the_old_engine.as_ref().is_some_and(|old| {
            take_back_the_faulty(
                &mut self.steps,
                old,
                &old.findings.problems.iter().collect_vec(),
            )
        });
        self.proof = (!is_faulty).then_some(check);
        Ok(())
    }

    /// An edit that the old engine refuses may still work after the restore.
    fn take_back_the_failed(&mut self, error: anyhow::Error) -> Result<()> {
        let Some(failed) = error.downcast_ref::<FailedFix>() else {
            return Err(error);
        };
        let file = failed.script.parse().unwrap_or(ScriptFile::Fix);
        let script = self.writer().write(file);
        let Some((line, message)) = failed
            .failure
            .failed_statement()
            .filter(|(line, _)| !script.steps_at(*line).is_empty())
        else {
            return Err(error);
        };
        for &index in script.steps_at(line) {
            let step = &mut self.steps[index];
            match (&step.work, file) {
                (Work::Edit { .. }, ScriptFile::Fix) => step.script = ScriptFile::FixAfter,
                _ => step.take_back(format!(
                    "It was tried, and {} refused it: {message}.",
                    failed.engine
                )),
            }
        }
        Ok(())
    }

    fn writer(&self) -> ScriptWriter<'_> {
        let (wording, schema) = (&self.without.wording, &self.without.schemas.baseline);
        ScriptWriter {
            upgrading: Upgrading {
                database: &wording.database,
                baseline: &wording.baseline,
                engine: &wording.engine,
                older_production: wording.older_production,
            },
            schema,
            sources: Sources::of(schema),
            survey: &self.survey,
            steps: &self.steps,
        }
    }

    fn has_steps_in(&self, file: ScriptFile) -> bool {
        self.steps.iter().any(|step| step.file() == file)
    }

    fn scripts(&self) -> Result<FixScripts> {
        let script = |file: ScriptFile| {
            let read = || Script::of_bytes(file.word().as_ref(), &self.writer().write(file).bytes);
            self.has_steps_in(file).then(read).transpose()
        };
        Ok(FixScripts {
            before: script(ScriptFile::Fix)?,
            after: script(ScriptFile::FixAfter)?,
        })
    }

    fn files(&self) -> Vec<ScriptFile> {
        let is_needed = |file: &ScriptFile| {
            [ScriptFile::Fix, ScriptFile::Undo].contains(file) || self.has_steps_in(*file)
        };
        ScriptFile::ALL.iter().copied().filter(is_needed).collect()
    }

    fn into_record(self) -> Result<CheckRecord> {
        let scripts = self.scripts()?;
        let mut record = match &self.proof {
            Some(check) => check.record(&self.without, &scripts),
            None => FixedCheck::record_of_no_fix(self.without),
        };
        let steps = self
            .steps
            .iter()
            .sorted_by_key(|step| step.file())
            .map(|step| WrittenStep {
                script: step.file().to_string(),
                object: step.object.to_string(),
                change: step.change.name.to_owned(),
                work: step.summary(),
                reason: step.reason().cloned(),
            });
        record.fixes[0].steps = steps.collect();
        Ok(record)
    }
}
