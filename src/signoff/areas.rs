//! Sorts what a check and labs found into the areas of the page. Their objections decide each area.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::record::{
    Area, AreaName, AreaState, NOT_CHECKED, SIGNOFF_FORMAT, Signoff, SignoffProblem,
};
use crate::analysis::night::totals;
use crate::analysis::{
    Answer, Assessment, Comparison, EngineAnswer, Ground, IdList, Identified, Objection, Severity,
    answers, compare,
};
use crate::check::NO_SETTINGS;
use crate::results::{
    Acceptance, CheckPart, CheckRecord, CheckedEngine, Coverage, FileRole, Grade, HTML, LabRecord,
    Problem, ProblemKind, Unchecked,
};
use crate::support::text::{capitalised, listed};
use crate::support::units::{counted, duration, grouped, ratio, time_span};

pub const CHECK_FOLDER: &str = "check";
/// Stored code is not decided while a smaller share of the routines and triggers ran.
const MIN_PERCENT_OF_CODE: usize = 90;
const CODE: [CheckPart; 2] = [CheckPart::Routines, CheckPart::Triggers];
const NOT_RESTORED: &str = "A database does not restore, so this could not be checked in full.";

/// A check or a lab that was asked for: its record, or sentences on why there is none.
pub type Outcome<T> = Result<T, String>;

/// All that a sign-off is made of.
pub struct Parts<'a> {
    pub engine: &'a CheckedEngine,
    pub databases: Vec<String>,
    pub check: Outcome<&'a CheckRecord>,
    /// An area that has no entry was not asked for.
    pub labs: &'a BTreeMap<AreaName, Outcome<LabRecord>>,
    /// The list that the check and the labs are marked with.
    pub accepted: &'a Acceptance,
}

/// What the check or a lab says of one area.
struct AreaPart {
    state: AreaState,
    figure: String,
    reason: Option<String>,
    problems: Vec<SignoffProblem>,
}

impl Signoff {
    /// One for each engine of the check.
    pub fn of_check(check: &CheckRecord) -> Vec<Self> {
        let signoffs = check.engines.iter().map(|engine| {
            Self::of(&Parts {
                engine,
                databases: databases_of(check),
                check: Ok(check),
                labs: &BTreeMap::new(),
                accepted: &check.accept,
            })
        });
        signoffs.collect()
    }

    pub fn of(parts: &Parts) -> Self {
        let check = parts.check.as_ref().ok();
        let gaps = check.into_iter().flat_map(|check| &check.unchecked);
        let labs = parts.labs.iter().filter(|(_, lab)| lab.is_ok());
        let mut signoff = Self {
            format: SIGNOFF_FORMAT,
            tested: check.and_then(|check| check.tested.clone()),
            engine: CheckedEngine {
                suggested_config: None,
                ..parts.engine.clone()
            },
            databases: parts.databases.clone(),
            answers: Vec::new(),
            areas: Vec::new(),
            problems: Vec::new(),
            unchecked: gaps
                .filter(|one| one.engine == parts.engine.name)
                .cloned()
                .collect(),
            labs: labs.map(|(area, _)| *area).collect(),
            notes: check.map(|check| notes_of(check)).unwrap_or_default(),
        };
        for &name in AreaName::ALL {
            let (area, problems) = parts.area(name);
            signoff.areas.push(area);
            signoff.problems.extend(problems);
        }
        signoff.notes.extend(parts.unused_entries());
        signoff.answers.push(EngineAnswer {
            engine: parts.engine.name.clone(),
            baseline: parts.engine.baseline.clone(),
            answer: signoff.answer(),
            reason: reason_of(&signoff),
            objections: objections_of(&signoff),
        });
        signoff
    }
}

impl Parts<'_> {
    fn area(&self, name: AreaName) -> (Area, Vec<SignoffProblem>) {
        let of_check = match &self.check {
            Ok(check) => self.in_check(check).area(name),
            Err(_) if name >= AreaName::Night || name == AreaName::Application => None,
            Err(reason) => Some(AreaPart::missing(reason)),
        };
        let lab = self.labs.get(&name);
        let of_lab = lab.map(|lab| match lab {
            Ok(lab) => AreaPart::of_lab(name, lab, &self.engine.name),
            Err(reason) => AreaPart::missing(reason),
        });
        let has_problems = of_check.as_ref().is_some_and(AreaPart::stops);
        let detail = match lab {
            Some(Ok(_)) if !has_problems => Some(format!("{name}/{HTML}")),
            _ if self.check.is_ok() && of_check.is_some() => {
                Some(format!("{CHECK_FOLDER}/check.html"))
            }
            _ => None,
        };
        let both: Vec<AreaPart> = of_check.into_iter().chain(of_lab).collect();
        let state = both.iter().map(|part| part.state).min();
        let state = state.unwrap_or(AreaState::NotChecked);
        let open = both.iter().filter(|one| one.state == AreaState::NotDecided);
        let reason = open.filter_map(|part| part.reason.as_ref()).join(" ");
        let figures = both.iter().map(|part| &part.figure);
        let area = Area {
            area: name,
            state,
            figure: figures.filter(|figure| !figure.is_empty()).join("; "),
            reason: Some(reason).filter(|reason| !reason.is_empty()),
            detail,
        };
        let mut parts = both.into_iter().map(|part| part.problems);
        let mut problems = parts.next().unwrap_or_default();
        // The check and the lab give a statement that fails the same id.
        let is_known = |new: &SignoffProblem| {
            let mut known = problems.iter();
            known.any(|old| (&old.database, &old.id) == (&new.database, &new.id))
        };
        let further = parts.flatten().filter(|one| !is_known(one)).collect_vec();
        problems.extend(further);
        (area, problems)
    }

    /// A part that is missing may yet use an entry.
    fn unused_entries(&self) -> Vec<String> {
        let labs: Option<Vec<&LabRecord>> =
            self.labs.values().map(|lab| lab.as_ref().ok()).collect();
        let (Ok(check), Some(labs)) = (&self.check, labs) else {
            return Vec::new();
        };
        let mut ids = IdList::of_check(check);
        for lab in labs.into_iter().filter(|_| !self.accepted.is_empty()) {
            ids.extend(IdList::of_lab(lab, &compare(lab)));
        }
        ids.unused_entries(self.accepted)
    }

    fn in_check<'c>(&'c self, check: &'c CheckRecord) -> CheckAreas<'c> {
        let assessments = Assessment::of_check(check).into_iter();
        let own = assessments.filter(|one| one.engine == self.engine.name);
        CheckAreas {
            check,
            engine: self.engine,
            databases: self.databases.len(),
            objections: own.flat_map(|one| one.objections).collect(),
        }
    }
}

/// One engine's part of a check.
struct CheckAreas<'a> {
    check: &'a CheckRecord,
    engine: &'a CheckedEngine,
    databases: usize,
    objections: Vec<Objection<'a>>,
}

impl CheckAreas<'_> {
    /// `None` if the check has nothing to say of the area.
    fn area(&self, name: AreaName) -> Option<AreaPart> {
        let is_own = |one: &&Objection| one.problem().map(area_of) == Some(name);
        let objections = self.objections.iter().filter(is_own).copied().collect_vec();
        let figure = self.figure(name);
        if figure.is_none() && objections.is_empty() {
            return None;
        }
        let reason = self.gap(name);
        let mut problems = objections
            .iter()
            .map(|one| problem_of(name, one))
            .collect_vec();
        let unchecked = self
            .unchecked()
            .filter(|one| area_of_part(one.part) == name);
        problems.extend(unchecked.filter_map(|one| accepted_gap(name, one)));
        let assessment = Assessment {
            engine: &self.engine.name,
            baseline: &self.engine.baseline,
            objections,
            is_complete: reason.is_none(),
        };
        Some(AreaPart {
            state: assessment.answer().into(),
            figure: figure.unwrap_or_default(),
            reason,
            problems,
        })
    }

    fn unchecked(&self) -> impl Iterator<Item = &Unchecked> {
        let all = self.check.unchecked.iter();
        all.filter(|one| one.engine == self.engine.name)
    }

    fn coverage(&self, parts: &[CheckPart]) -> Coverage {
        let counts = parts.iter().filter_map(|part| self.check.checked.get(part));
        counts.fold(Coverage::default(), |sum, one| Coverage {
            checked: sum.checked + one.checked,
            of: sum.of + one.of,
        })
    }

    /// The routines and triggers that ran to their end, also if their results were not compared.
    fn code_that_ran(&self) -> Coverage {
        let Coverage { checked, of } = self.coverage(&CODE);
        let gaps = self.check.unchecked.iter();
        let ran = gaps.filter(|one| CODE.contains(&one.part) && one.has_run());
        let ran = ran.unique_by(|one| (&one.database, &one.engine, &one.object));
        Coverage {
            checked: of.min(checked + ran.count()),
            of,
        }
    }

    fn unrestored_databases(&self) -> usize {
        count_unrestored(self.check.problems_of(&self.engine.name))
    }

    fn figure(&self, name: AreaName) -> Option<String> {
        let share = |Coverage { checked, of }, what: &str| {
            let [checked_text, of_text] = [checked, of].map(|count| grouped(count as u64));
            (of > 0).then(|| format!("{checked_text} of {of_text} {what}"))
        };
        Some(match name {
            AreaName::Restore if self.check.tested.is_none() => String::new(),
            AreaName::Restore => format!(
                "{} of {} restored",
                self.databases.saturating_sub(self.unrestored_databases()),
                counted(self.databases, "database")
            ),
            AreaName::Data => {
                share(self.coverage(&[CheckPart::Tables]), "tables compared").unwrap_or_default()
            }
            AreaName::StoredCode => {
                let Coverage { checked, of } = self.coverage(&[CheckPart::StoredStatements]);
                let percent = (checked * 100).checked_div(of);
                let statements = percent.map(|percent| format!("{percent}% of statements ran"));
                let objects = share(self.code_that_ran(), "routines and triggers ran");
                let is_restored = self.unrestored_databases() == 0;
                let none = is_restored.then(|| "no routine or trigger to run".to_owned());
                objects.or(none).into_iter().chain(statements).join("; ")
            }
            AreaName::Application => share(
                self.coverage(&[CheckPart::Statements]),
                "statements checked",
            )?,
            AreaName::LoginsAndConfiguration => {
                let logins = share(self.coverage(&[CheckPart::Logins]), "logins tried");
                let keys = match self.unchecked().any(|one| one.reason == NO_SETTINGS) {
                    true => Some("no --config given".to_owned()),
                    false => share(self.coverage(&[CheckPart::ConfigKeys]), "keys reviewed"),
                };
                logins.into_iter().chain(keys).join("; ")
            }
            AreaName::Night | AreaName::Downtime => return None,
        })
    }

    /// Why the area cannot pass, whatever its problems are.
    fn gap(&self, name: AreaName) -> Option<String> {
        let none_compared = |part, what: &str| {
            let reason = format!("No {what} could be compared. The check's report says why.");
            self.check.has_compared_none(part).then_some(reason)
        };
        if name != AreaName::Restore && self.unrestored_databases() > 0 {
            return Some(NOT_RESTORED.to_owned());
        }
        match name {
            AreaName::Data => none_compared(CheckPart::Tables, "table"),
            AreaName::Application => none_compared(CheckPart::Statements, "statement"),
            AreaName::StoredCode => self.too_little_code().or_else(|| self.unproven_fix()),
            _ => None,
        }
    }

    fn too_little_code(&self) -> Option<String> {
        let Coverage { checked, of } = self.code_that_ran();
        let gaps = self.unchecked();
        let (accepted, open): (Vec<&Unchecked>, Vec<&Unchecked>) = gaps
            .filter(|one| CODE.contains(&one.part) && !one.has_run())
            .partition(|one| one.accepted.is_some());
        let mut not_run = of - checked;
        if !accepted.is_empty() {
            // An entry may be of an object that ran in part, so the accepted ones are not subtracted.
            let objects = open.iter().map(|one| (&one.database, &one.object));
            not_run = not_run.min(objects.unique().count());
        }
        ((of - not_run) * 100 < of * MIN_PERCENT_OF_CODE).then(|| {
            format!(
                "{not_run} of {of} routines and triggers did not run to their end on {}, and \
                 {MIN_PERCENT_OF_CODE}% must. Give a --trace that calls them, --allow their UDFs, or \
                 accept them by the ids in the check's report.",
                self.engine.baseline
            )
        })
    }

    fn unproven_fix(&self) -> Option<String> {
        let reason = "A part of the fix is not proven. The check's report names it.";
        let is_unproven = self.check.has_an_unproven_fix(&self.engine.name);
        is_unproven.then(|| reason.to_owned())
    }
}

impl AreaPart {
    fn missing(reason: &str) -> Self {
        Self {
            state: AreaState::NotDecided,
            figure: String::new(),
            reason: Some(reason.to_owned()),
            problems: Vec::new(),
        }
    }

    fn stops(&self) -> bool {
        self.state == AreaState::DoNotUpgradeYet
    }

    fn of_lab(name: AreaName, lab: &LabRecord, engine: &str) -> Self {
        let comparisons = compare(lab);
        let mut assessments = Assessment::of_lab(lab, &comparisons).into_iter();
        let Some(mut assessment) = assessments.find(|one| one.engine == engine) else {
            return Self::missing("The lab has no comparison.");
        };
        // The check has graded the warnings of the restores.
        let objections = &mut assessment.objections;
        objections.retain(|one| !matches!(one.ground, Ground::RestoreWarning(_)));
        // A migration happens once, so only its window can make it too slow.
        let has_a_window = |one: &Comparison| one.case.window_seconds().is_some();
        let is_only_timed = name == AreaName::Downtime && !comparisons.iter().any(has_a_window);
        if is_only_timed {
            objections.retain(|one| matches!(one.ground, Ground::RunFails | Ground::Corruption));
        }
        let state = match assessment.answer() {
            Answer::DoNotUpgradeYet => AreaState::DoNotUpgradeYet,
            _ if is_only_timed && !lab.has_failures() => AreaState::NotChecked,
            answer => answer.into(),
        };
        let mut all = answers(lab, &comparisons).into_iter();
        let reason = all.find(|one| one.engine == engine).map(|one| one.reason);
        let mut by_ratio = comparisons.iter().filter(|one| one.window.is_none());
        let doubt = by_ratio.find_map(|one| {
            let (case, doubt) = (one.case.name(), one.reason.as_ref()?);
            Some(format!(" There is no verdict on {case}, because {doubt}."))
        });
        let problems = assessment.objections.iter();
        Self {
            state,
            figure: match is_only_timed {
                true => time_of_the_migration(lab, engine),
                false => figure_of(lab, &comparisons, engine),
            },
            reason: reason.map(|reason| reason + &doubt.unwrap_or_default()),
            problems: problems.map(|one| problem_of(name, one)).collect(),
        }
    }
}

fn time_of_the_migration(lab: &LabRecord, engine: &str) -> String {
    let mut all = totals(lab).into_iter();
    let total = all.find(|one| one.engine == engine && one.missing.is_empty());
    let time = total.map(|total| format!("{}; no --downtime given", time_span(total.seconds)));
    time.unwrap_or_default()
}

/// The total that comes closest to its window, or else the worst ratio.
fn figure_of(lab: &LabRecord, comparisons: &[Comparison], engine: &str) -> String {
    let totals = totals(lab).into_iter().filter(|one| one.engine == engine);
    let windowed = totals.filter_map(|total| Some((total.window_seconds?, total)));
    let tightest = windowed.max_by(|a, b| (a.1.seconds / a.0).total_cmp(&(b.1.seconds / b.0)));
    if let Some((window, total)) = tightest {
        let mut figure = format!("{} of {}", time_span(total.seconds), duration(window));
        for projected in &total.projections {
            let time = time_span(projected.seconds);
            figure += &format!("; about {time} on {}", projected.storage);
        }
        if !total.missing.is_empty() {
            figure += &format!("; without {}", counted(total.missing.len(), "database"));
        }
        return figure;
    }
    let own = comparisons.iter().filter(|one| one.engine == engine);
    let shares = own.clone().filter_map(|one| one.coverage.as_ref());
    let least = shares.map(|one| one.executions).min_by(f64::total_cmp);
    let replayed = least.map(|share| format!("{}% of the trace ran", (share * 100.0).floor()));
    let ratios = own.filter_map(|one| one.ratio).collect_vec();
    let worst = ratios.iter().copied().max_by(f64::total_cmp);
    let bound = if ratios.len() > 1 { "up to " } else { "" };
    let time = worst.map(|worst| format!("{bound}{}× as long", ratio(worst)));
    replayed.into_iter().chain(time).join("; ")
}

/// How many databases these problems keep from being restored.
pub fn count_unrestored<'a>(problems: impl Iterator<Item = &'a Problem>) -> usize {
    let stops = problems.filter(|one| one.grade == Grade::StopsRestore);
    stops.map(|one| &one.database).unique().count()
}

fn area_of(problem: &Problem) -> AreaName {
    match problem.kind {
        ProblemKind::RestoreFails | ProblemKind::RestoreWarning | ProblemKind::InactiveIndex => {
            AreaName::Restore
        }
        ProblemKind::DataDiffers
        | ProblemKind::SequenceDiffers
        | ProblemKind::ConstraintChanged => AreaName::Data,
        ProblemKind::LoginFails
        | ProblemKind::Configuration
        | ProblemKind::Ownership
        | ProblemKind::PrivilegeRevoked => AreaName::LoginsAndConfiguration,
        ProblemKind::StatementFails | ProblemKind::PlanChanged => AreaName::Application,
        _ if problem.is_of_a_statement() => AreaName::Application,
        _ => AreaName::StoredCode,
    }
}

fn area_of_part(part: CheckPart) -> AreaName {
    match part {
        CheckPart::Baseline | CheckPart::Restores => AreaName::Restore,
        CheckPart::Tables | CheckPart::Sequences => AreaName::Data,
        CheckPart::Statements | CheckPart::TracedStatements => AreaName::Application,
        CheckPart::Rights | CheckPart::Logins | CheckPart::ConfigKeys => {
            AreaName::LoginsAndConfiguration
        }
        _ => AreaName::StoredCode,
    }
}

fn problem_of(area: AreaName, objection: &Objection) -> SignoffProblem {
    let problem = objection.problem();
    let operation = objection.case.map(|case| match objection.statement {
        Some(statement) => format!("{} of {}", statement.place(), case.operation),
        None => case.operation.clone(),
    });
    SignoffProblem {
        id: objection.id(),
        area,
        database: objection.database.to_owned(),
        object: problem.map_or(operation.unwrap_or_default(), |one| one.object.clone()),
        grade: problem.map(|one| one.grade),
        stops: objection.ground.severity() == Severity::Stop,
        cause: objection.cause(),
        evidence: problem.map_or_else(|| objection.sentence(), |one| one.evidence.clone()),
        remedy: objection.advice().to_owned(),
        change: objection.change().map(str::to_owned),
        accepted: objection.accepted().map(str::to_owned),
    }
}

fn accepted_gap(area: AreaName, gap: &Unchecked) -> Option<SignoffProblem> {
    Some(SignoffProblem {
        accepted: Some(gap.accepted.clone()?),
        id: gap.id.clone(),
        area,
        database: gap.database.clone(),
        object: gap.object.clone(),
        grade: None,
        stops: false,
        cause: NOT_CHECKED.to_owned(),
        evidence: format!(
            "fblab could not check this in full, because {}.",
            gap.reason
        ),
        remedy: String::new(),
        change: None,
    })
}

/// A check of an earlier release names only the databases in which it found something.
fn databases_of(check: &CheckRecord) -> Vec<String> {
    let migrations = check.migrations.iter().map(|one| &one.database);
    let problems = check.problems.iter().map(|one| &one.database);
    let gaps = check.unchecked.iter().map(|one| &one.database);
    let names = migrations.chain(problems).chain(gaps);
    names.unique().cloned().collect()
}

fn notes_of(check: &CheckRecord) -> Vec<String> {
    let gaps = check.unchecked.iter();
    let of_baseline = gaps.filter(|one| one.part == CheckPart::Baseline);
    let sentences = of_baseline.map(|one| capitalised(&one.reason) + ".");
    sentences.unique().collect()
}

fn objections_of(signoff: &Signoff) -> Vec<Identified> {
    let stopping = signoff.problems.iter().filter(|one| one.stops);
    let objections = stopping.map(|one| {
        let sentence = format!("{}: {} in {}.", one.cause, one.object, one.database);
        let accepted = one.accepted.as_deref();
        let mut objection = Identified::new(one.id.clone(), &one.database, accepted, sentence);
        objection.change.clone_from(&one.change);
        objection.advice = Some(one.remedy.clone());
        objection
    });
    objections.collect()
}

fn reason_of(signoff: &Signoff) -> String {
    let names_in = |state| {
        let areas = signoff.areas.iter().filter(|area| area.state == state);
        let names = areas.map(|area| format!("the {}", area.area.phrase()));
        Some(listed(&names.collect_vec())).filter(|names| !names.is_empty())
    };
    let accepted = signoff.problems.iter().filter(|one| one.accepted.is_some());
    let accepted = accepted
        .map(|one| (&one.database, &one.id))
        .unique()
        .count();
    let databases = match &signoff.databases[..] {
        [] => String::new(),
        few @ ([_] | [_, _]) => format!(", for {}", listed(few)),
        many => format!(", for {}", counted(many.len(), "database")),
    };
    let engine = &signoff.engine;
    let mut inputs = signoff.tested.iter().flat_map(|tested| &tested.inputs);
    let has_a_fix = inputs.any(|file| matches!(file.role, FileRole::Fix | FileRole::FixAfter));
    let fixed = if has_a_fix { " with the fix" } else { "" };
    let sentences = [
        Some(format!(
            "{}{fixed} against {}{databases}.",
            engine.name, engine.baseline
        )),
        names_in(AreaState::DoNotUpgradeYet)
            .map(|names| format!("fblab found problems in {names}.")),
        names_in(AreaState::NotDecided).map(|names| format!("fblab could not decide {names}.")),
        names_in(AreaState::NotChecked).map(|names| format!("fblab did not check {names}.")),
        (accepted > 0).then(|| format!("You accepted {}.", counted(accepted, "item"))),
    ];
    sentences.into_iter().flatten().join(" ")
}
