//! Checks every database of a plan on every engine that has a baseline.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::Path;
use std::rc::Rc;

use anyhow::Result;
use itertools::Itertools;

use super::code::is_allowable;
use super::config::{Suggestion, suggest_config};
use super::effects::FixedCheck;
use super::side::{CheckPair, scratch_folder};
use super::stages::{CheckOptions, Examination, PairCheck, Reach};
use super::tested::{before_the_check, sources_of};
use crate::dataset::{CopyBuilder, CopyContent, FailedFix, Folders, Recipe};
use crate::firebird::config::{Setting, in_effect, is_firebirds_key};
use crate::firebird::root::Root;
use crate::firebird::schema::Schema;
use crate::lab::{self, PreparedLab};
use crate::matrix::Plan;
use crate::results::Note;
use crate::results::{CHECK_FORMAT, CheckRecord, CheckedEngine};
use crate::support::error::refuse;
use crate::support::ui;
use crate::trial::Pair;

/// Makes the checks of one lab.
pub struct Checker<'a> {
    pub lab: &'a PreparedLab,
    builder: &'a CopyBuilder<'a>,
    options: &'a CheckOptions,
    reach: Reach,
    /// The checks of old engines with a fix, by the indices of the database and of that engine.
    old_engines: RefCell<HashMap<(usize, usize), Rc<Examination>>>,
}

/// One database on one engine. They go by their indices in the plan.
#[derive(Clone, Copy)]
pub struct CheckCase {
    pub database: usize,
    pub engines: Pair<usize>,
}

pub fn check_plan(plan: Plan, folders: &Folders, options: &CheckOptions) -> Result<CheckRecord> {
    let accepted = plan.accepted.clone();
    let mut record = with_checker(plan, folders, options, |checker| checker.check_all())?;
    record.accept(&accepted);
    Ok(record)
}

/// Sets a lab up for the plan, and lends `work` its checker.
pub fn with_checker<T>(
    mut plan: Plan,
    folders: &Folders,
    options: &CheckOptions,
    work: impl FnOnce(&Checker) -> Result<T>,
) -> Result<T> {
    if plan.engines.iter().all(|engine| engine.baseline.is_none()) {
        return Err(refuse(
            "a check holds an engine against its baseline, and no engine here has one",
            "Name production's engine first, and then the new one.",
        ));
    }
    // The suggested configuration repeats these values.
    let settings = plan
        .engines
        .iter()
        .flat_map(|engine| in_effect(&engine.settings));
    settings
        .filter(|setting| is_firebirds_key(&setting.key))
        .try_for_each(Setting::check_encoding)?;
    // A lab that needs garbage ages these copies later.
    for database in &mut plan.databases {
        database.age = false;
    }
    let lab = lab::set_up_untimed(plan, folders)?;
    refuse_kits_without_a_client(&lab)?;
    lab::with_builder(lab, "a check", |lab, builder| {
        lab.remove_superseded()?;
        work(&Checker {
            lab,
            builder,
            options,
            reach: Reach::Everything,
            old_engines: RefCell::default(),
        })
    })
}

/// The part of a check that needs no data and runs no stored code.
pub fn check_without_running(lab: &PreparedLab, builder: &CopyBuilder) -> Result<CheckRecord> {
    refuse_kits_without_a_client(lab)?;
    let checker = Checker {
        lab,
        builder,
        options: &CheckOptions::default(),
        reach: Reach::Metadata,
        old_engines: RefCell::default(),
    };
    let record = checker.check_all();
    lab.work_dir.own.remove(&scratch_folder(lab))?;
    record
}

fn refuse_kits_without_a_client(lab: &PreparedLab) -> Result<()> {
    let mut engines = lab.measured_engines().iter();
    match engines.find(|engine| !engine.kit.installation.is_loadable()) {
        None => Ok(()),
        Some(engine) => Err(refuse(
            format!(
                "a check needs the client library, and the kit of `{}` works only through its tools",
                engine.spec.name
            ),
            "Check with the 64-bit kit of the same version.",
        )),
    }
}

impl Checker<'_> {
    fn check_all(&self) -> Result<CheckRecord> {
        let mut record = self.empty_record()?;
        let mut unknown_names = self.options.allowed.clone();
        for engines in self.compared_engines() {
            let mut suggestion = self.first_suggestion(engines);
            for (database, recipe) in self.lab.recipes.iter().enumerate() {
                let case = CheckCase { database, engines };
                let mut examination = self.examine(case, Some(&mut suggestion))?;
                if let Some(mut migration) = examination.migration.take() {
                    let Pair { baseline, engine } = engines;
                    migration.seconds = self.builder.untimed_steps(recipe, baseline, engine);
                    record.migrations.push(migration);
                }
                unknown_names.retain(|name| !examination.may_allow(name));
                record.absorb(match recipe.database.fix.is_empty() {
                    true => examination.wording.record(&examination.findings),
                    false => self.judge_the_fix(case, examination)?,
                });
            }
            record
                .engines
                .push(self.checked_engine(engines, &suggestion));
        }
        warn_of_unknown_names(&unknown_names);
        self.add_the_sources(&mut record)?;
        Ok(record)
    }

    /// A lab has its own notes, and its own record of what was tested.
    pub fn empty_record(&self) -> Result<CheckRecord> {
        let mut record = CheckRecord {
            format: CHECK_FORMAT,
            ..CheckRecord::default()
        };
        if self.reach == Reach::Everything {
            let workloads = self.lab.workloads.iter();
            let programs = workloads.flat_map(|workload| workload.client_programs());
            record.client_programs = programs.unique().collect();
            record.notes = self.lab.notes.iter().map(Note::to_string).collect();
            let host_name = self.options.host_name.as_deref();
            record.tested = Some(before_the_check(self.lab, host_name)?);
        }
        Ok(record)
    }

    /// Hashing a large source takes long, so it comes after the first answers.
    pub fn add_the_sources(&self, record: &mut CheckRecord) -> Result<()> {
        if let Some(tested) = &mut record.tested {
            tested.sources = sources_of(self.lab, self.builder)?;
        }
        Ok(())
    }

    /// Each engine that has a baseline, with that baseline.
    pub fn compared_engines(&self) -> Vec<Pair<usize>> {
        let specs = &self.lab.plan.engines;
        let pairs = specs.iter().enumerate().filter_map(|(engine, spec)| {
            let name = spec.baseline.as_ref()?;
            let baseline = specs.iter().position(|other| other.name == *name)?;
            Some(Pair::new(baseline, engine))
        });
        pairs.collect()
    }

    pub fn first_suggestion(&self, engines: Pair<usize>) -> Suggestion {
        suggest_config(engines.map(|index| &self.lab.engines[index]))
    }

    pub fn checked_engine(&self, engines: Pair<usize>, suggestion: &Suggestion) -> CheckedEngine {
        let names = engines.map(|index| self.lab.plan.engines[index].name.clone());
        let kits = engines.map(|index| &self.lab.engines[index].kit.installation);
        let builds = kits.map(|kit| kit.build.name.clone());
        CheckedEngine {
            name: names.engine,
            baseline: names.baseline,
            build: Some(builds.engine),
            baseline_build: Some(builds.baseline),
            suggested_config: (self.reach == Reach::Everything).then(|| suggestion.text()),
        }
    }

    /// Checks the database as the plan has it, with its fix if it has one.
    pub fn examine(
        &self,
        case: CheckCase,
        suggestion: Option<&mut Suggestion>,
    ) -> Result<Examination> {
        let recipe = &self.lab.recipes[case.database];
        self.examine_copies(case, Pair::new(recipe, recipe), suggestion)
    }

    fn examine_copies(
        &self,
        case: CheckCase,
        recipes: Pair<&Recipe>,
        suggestion: Option<&mut Suggestion>,
    ) -> Result<Examination> {
        let pair = CheckPair::open(self.lab, self.builder, case.database, case.engines, recipes)?;
        let check = PairCheck {
            pair: &pair,
            options: self.options,
            suggestion,
        };
        check.run(self.reach).map_err(|error| {
            let mut context = format!("cannot check `{}`", pair.database());
            if !error.is::<FailedFix>() {
                context += &format!(" on `{}`", pair.engine.name());
            }
            error.context(context)
        })
    }

    /// Lends `work` the baseline with a copy that has at least the metadata.
    pub fn with_the_baseline<T>(
        &self,
        case: CheckCase,
        work: impl FnOnce(&Root, &Path) -> Result<T>,
    ) -> Result<T> {
        let recipe = &self.lab.recipes[case.database];
        let pair = CheckPair::open(
            self.lab,
            self.builder,
            case.database,
            case.engines,
            Pair::new(recipe, recipe),
        )?;
        let order = pair.baseline.order(CopyContent::Metadata);
        let _copy = self.builder.throwaway(&order)?;
        work(&pair.baseline.root, &order.path)
    }

    fn judge_the_fix(&self, case: CheckCase, with_the_fix: Examination) -> Result<CheckRecord> {
        let recipe = &self.lab.recipes[case.database];
        ui::say(format!("Checking {} without the fix", recipe.database.name));
        let plain = &recipe.without_the_fix(&self.lab.engines)?;
        let without = self.examine_copies(case, Pair::new(plain, plain), None)?;
        let mut fixed = FixedCheck::new(&without, with_the_fix);
        if self.reach == Reach::Everything {
            self.add_the_old_engine(case, &mut fixed)?;
        }
        Ok(fixed.record(&without, &recipe.database.fix))
    }

    /// Checks the old engine with the script that runs on it, if there is one and it is production's.
    pub fn add_the_old_engine(&self, case: CheckCase, fixed: &mut FixedCheck) -> Result<()> {
        let (recipe, old) = (&self.lab.recipes[case.database], case.engines.baseline);
        let spec = &self.lab.plan.engines[old];
        let is_production =
            spec.baseline.is_none() && fixed.on_the_engine.wording.older_production.is_none();
        if recipe.database.fix.before.is_none() || !is_production {
            return Ok(());
        }
        let mut known = self.old_engines.borrow_mut();
        if let Some(examination) = known.get(&(case.database, old)) {
            fixed.add_the_old_engine(Rc::clone(examination));
            return Ok(());
        }
        ui::say(format!(
            "Checking {} with the fix on {}",
            recipe.database.name, spec.name
        ));
        let with_the_fix = &recipe.before_the_upgrade(&self.lab.engines)?;
        let case = CheckCase {
            engines: Pair::new(old, old),
            ..case
        };
        let examination = self.examine_copies(case, Pair::new(recipe, with_the_fix), None)?;
        let examination = Rc::new(examination.into_problems_of_the_fix());
        known.insert((case.database, old), Rc::clone(&examination));
        fixed.add_the_old_engine(examination);
        Ok(())
    }
}

impl Examination {
    /// Whether `--allow` may give this name for this database.
    pub fn may_allow(&self, name: &str) -> bool {
        let mut schemas = self.schemas.as_ref().both().into_iter();
        schemas.any(|schema: &Schema| is_allowable(schema, name))
    }
}

pub fn warn_of_unknown_names(allowed: &[String]) {
    for name in allowed {
        ui::warn(format!(
            "--allow names {name}, which is no UDF, external routine or library here"
        ));
    }
}
