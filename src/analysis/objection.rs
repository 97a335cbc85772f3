//! What speaks against an engine: one list of objections, from a lab or from a check.
//!
//! The headlines, the gates and JUnit read this list, and have no such rules of their own.

use std::collections::HashSet;

use super::comparison::{Comparison, HIDDEN_COSTS};
use super::finding::FindingName;
use super::statements::StatementComparison;
use super::statistics::Verdict;
use crate::results::{CaseKey, CheckPart, CheckRecord, Flag, Grade, LabRecord, Problem, RunRecord};
use crate::sql::names::with_plain_names;
use crate::support::words::words;

/// A restore's warning with one of these texts names code that cannot run.
const SIGNS_OF_BROKEN_CODE: [&str; 4] = [
    "is not defined",
    "could not be found",
    "invalid request BLR",
    "is invalid",
];

words! {
    /// What a whole lab or check says of one engine against its baseline.
    pub enum Answer {
        DoNotUpgradeYet = "do-not-upgrade-yet",
        NotDecided = "not-decided",
        NothingFound = "nothing-found",
    }
}

/// One engine against its baseline: the objections, and whether everything was compared.
pub struct Assessment<'a> {
    pub engine: &'a str,
    pub baseline: &'a str,
    pub objections: Vec<Objection<'a>>,
    /// Whether enough was compared and cleared for a pass.
    pub is_complete: bool,
}

/// One thing that speaks against an engine, and where it was seen.
#[derive(Clone, Copy, Debug)]
pub struct Objection<'a> {
    pub database: &'a str,
    /// `None` for an objection to the whole database, or to one of its objects.
    pub case: Option<&'a CaseKey>,
    pub ground: Ground<'a>,
    /// The comparison that shows it, and the statement at fault.
    pub(super) comparison: Option<&'a Comparison>,
    pub statement: Option<&'a StatementComparison>,
    pub(super) accepted: Option<&'a str>,
}

/// The reason for an objection.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ground<'a> {
    /// A run failed or timed out, and the baseline did the same work without a fault.
    RunFails,
    /// A run found corruption, and the baseline did the same work without a fault.
    Corruption,
    /// The row counts differ, and no changed result explains that.
    OtherRows,
    Slower,
    /// A finding that counts against the engine. `plan-changed` counts only if the new plan reads
    /// far more, and an exceeded window or a blocked database only if the baseline has none.
    Finding(FindingName),
    /// A warning that the baseline's restore did not give.
    RestoreWarning(&'a str),
    Problem(&'a Problem),
}

/// What an objection does to the answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    /// The answer is "do not upgrade yet".
    Stop,
    /// The answer cannot be "nothing found".
    Open,
    /// The answer stays as it is.
    Mild,
}

impl<'a> Assessment<'a> {
    /// One for each engine that has a baseline, in the order of the matrix.
    pub fn of_lab(lab: &'a LabRecord, comparisons: &'a [Comparison]) -> Vec<Self> {
        let planned = planned_cases(lab);
        let mut assessments = Vec::new();
        for (engine, baseline) in lab.compared_engines() {
            let compared = comparisons.iter().filter(|one| one.engine == engine);
            let mut objections = failed_cases(lab, engine, baseline);
            for comparison in compared.clone() {
                // The statements at fault stand for the runs that failed with them.
                if comparison.has(FindingName::StatementFails) {
                    objections.retain(|one| !one.is_only_for_statements(lab, comparison));
                }
                objections.extend(Objection::of_comparison(comparison));
            }
            // A check grades the warnings of the restores itself.
            objections.extend(match &lab.check {
                Some(check) => problems(check, engine, baseline),
                None => new_restore_warnings(lab, engine, baseline),
            });
            let cleared = compared
                .filter(|one| is_cleared(one) || one.is_cleared_by_accepting())
                .count();
            assessments.push(Self {
                engine,
                baseline,
                objections: objections
                    .into_iter()
                    .map(|one| one.marked_by(lab))
                    .collect(),
                is_complete: is_finished(lab) && planned > 0 && cleared == planned,
            });
        }
        assessments
    }

    /// One for each engine that was checked, in the order of the record.
    pub fn of_check(check: &'a CheckRecord) -> Vec<Self> {
        let is_complete = !check.has_compared_none(CheckPart::Tables)
            && !check.has_compared_none(CheckPart::Statements);
        let assessments = check.engines.iter().map(|engine| Self {
            engine: &engine.name,
            baseline: &engine.baseline,
            objections: problems(check, &engine.name, &engine.baseline),
            is_complete: is_complete && !check.has_an_unproven_fix(&engine.name),
        });
        assessments.collect()
    }

    pub fn answer(&self) -> Answer {
        let has = |severity| self.objections.iter().any(|one| one.severity() == severity);
        if has(Severity::Stop) {
            Answer::DoNotUpgradeYet
        } else if has(Severity::Open) || !self.is_complete {
            Answer::NotDecided
        } else {
            Answer::NothingFound
        }
    }
}

impl<'a> Objection<'a> {
    fn to_database(database: &'a str, ground: Ground<'a>) -> Self {
        Self {
            database,
            case: None,
            ground,
            comparison: None,
            statement: None,
            accepted: None,
        }
    }

    pub(super) fn to_case(case: &'a CaseKey, ground: Ground<'a>) -> Self {
        Self {
            case: Some(case),
            ..Self::to_database(&case.database, ground)
        }
    }

    pub(super) fn to_problem(problem: &'a Problem) -> Self {
        Self {
            accepted: problem.accepted.as_deref(),
            ..Self::to_database(&problem.database, Ground::Problem(problem))
        }
    }

    pub(super) fn to_warning(database: &'a str, warning: &'a str) -> Self {
        Self::to_database(database, Ground::RestoreWarning(warning))
    }

    pub fn severity(&self) -> Severity {
        match self.accepted {
            Some(_) => Severity::Mild,
            None => self.ground.severity(),
        }
    }

    pub fn problem(&self) -> Option<&'a Problem> {
        match self.ground {
            Ground::Problem(problem) => Some(problem),
            _ => None,
        }
    }

    /// Whether `check --fail-on` with this grade exits with 1 for the objection.
    pub fn fails_at(&self, grade: Grade) -> bool {
        self.accepted.is_none() && self.problem().is_some_and(|one| one.is_at_least(grade))
    }
}

impl Ground<'_> {
    pub fn severity(self) -> Severity {
        match self {
            Self::Problem(problem) if !problem.is_at_least(Grade::OBJECTS) => Severity::Mild,
            Self::RestoreWarning(warning) if !tells_of_broken_code(warning) => Severity::Open,
            Self::Finding(FindingName::MoreDiskRequests) => Severity::Open,
            _ => Severity::Stop,
        }
    }
}

/// The grounds that a comparison shows by itself.
pub fn grounds_against(comparison: &Comparison) -> Vec<Ground<'static>> {
    let mut grounds = Vec::new();
    if comparison.is_too_slow() {
        grounds.push(Ground::Slower);
    }
    if !comparison.warnings.is_empty() && !comparison.has(FindingName::ResultChanged) {
        grounds.push(Ground::OtherRows);
    }
    let of_night = [
        (FindingName::WindowExceeded, comparison.is_newly_late),
        (
            FindingName::BlocksOtherDatabases,
            comparison.is_newly_blocking,
        ),
    ];
    let mut names: Vec<FindingName> = objections_of_statements(comparison).collect();
    if !comparison.has_room_on_every_disk {
        names.extend(HIDDEN_COSTS.iter().filter(|&&name| comparison.has(name)));
    }
    names.extend(
        of_night
            .iter()
            .filter(|(_, is_new)| *is_new)
            .map(|(name, _)| name),
    );
    grounds.extend(names.into_iter().map(Ground::Finding));
    grounds
}

/// The findings by which a script's statements speak against the engine, the weightiest first.
pub fn objections_of_statements(comparison: &Comparison) -> impl Iterator<Item = FindingName> {
    let names = FindingName::OF_STATEMENTS.into_iter();
    let faults = names.filter(|&name| !name.explains_time() && comparison.has(name));
    faults.chain(comparison.cause_in_statements())
}

/// Whether one statement is a reason for an objection to its script.
pub fn speaks_against(statement: &StatementComparison) -> bool {
    let mut findings = statement
        .findings
        .iter()
        .filter(|one| one.accepted.is_none());
    findings.any(|finding| finding.name != FindingName::PlanChanged || statement.has_costly_plan())
}

/// Whether a comparison is in time, is decided in all its statements, and has no objection.
pub fn is_cleared(comparison: &Comparison) -> bool {
    comparison.is_in_time()
        && !comparison.has_open_statements()
        && grounds_against(comparison).is_empty()
}

/// The verdict for a reader. A script that is no slower as a whole does not pass while its
/// statements do not.
pub fn shown_verdict(comparison: &Comparison) -> &'static str {
    match objections_of_statements(comparison).next() {
        Some(name) if comparison.verdict.is_no_slower() => name.word(),
        _ if comparison.has_open_statements() => Verdict::Inconclusive.word(),
        _ => comparison.verdict.word(),
    }
}

pub(super) fn is_finished(lab: &LabRecord) -> bool {
    lab.finished.is_some() && !lab.is_unfinished()
}

/// For a lab that does not record its plan, these are the cases that any engine ran.
pub(super) fn planned_cases(lab: &LabRecord) -> usize {
    let databases = lab.databases.len() + lab.unprepared.len();
    let planned = databases * lab.method.operations.len() * lab.method.caches.len();
    let measured: HashSet<&CaseKey> = lab.runs.iter().map(|run| &run.case).collect();
    planned.max(measured.len())
}

fn failed_cases<'a>(lab: &'a LabRecord, engine: &str, baseline: &str) -> Vec<Objection<'a>> {
    let succeeded = cases_where(lab, baseline, RunRecord::is_ok);
    let failed = cases_where(lab, baseline, RunRecord::is_failure);
    let mut sound = &succeeded - &failed;
    let failing = cases_where(lab, engine, |run| run.is_failure() && !run.is_ok());
    let corrupt = cases_where(lab, engine, |run| run.has(Flag::Corruption));
    let mut objections = Vec::new();
    for case in lab.runs.iter().filter_map(|run| sound.take(&run.case)) {
        if failing.contains(case) {
            objections.push(Objection::to_case(case, Ground::RunFails));
        }
        if corrupt.contains(case) {
            objections.push(Objection::to_case(case, Ground::Corruption));
        }
    }
    objections
}

fn cases_where<'a>(
    lab: &'a LabRecord,
    engine: &str,
    is_wanted: fn(&RunRecord) -> bool,
) -> HashSet<&'a CaseKey> {
    let runs = lab
        .runs
        .iter()
        .filter(|run| run.engine == engine && is_wanted(run));
    runs.map(|run| &run.case).collect()
}

/// What a fix breaks on the old engine speaks against the upgrade too.
fn problems<'a>(check: &'a CheckRecord, engine: &'a str, baseline: &'a str) -> Vec<Objection<'a>> {
    let mut old_engines = check
        .fixes
        .iter()
        .filter_map(|fix| fix.old_engine.as_deref());
    let is_fixed_first = old_engines.any(|old| old == baseline);
    let before_the_upgrade = check.problems_of(baseline).filter(|_| is_fixed_first);
    let objections = check
        .problems_of(engine)
        .chain(before_the_upgrade)
        .map(Objection::to_problem);
    objections.collect()
}

fn new_restore_warnings<'a>(
    lab: &'a LabRecord,
    engine: &str,
    baseline: &str,
) -> Vec<Objection<'a>> {
    let mut objections = Vec::new();
    for database in lab.all_databases() {
        let mut warnings = lab.restore_warnings(database, engine).unwrap_or_default();
        let of_baseline = lab.restore_warnings(database, baseline).unwrap_or_default();
        let of_baseline: Vec<_> = of_baseline.into_iter().map(with_plain_names).collect();
        warnings.retain(|warning| !of_baseline.contains(&with_plain_names(warning)));
        objections.extend(
            warnings
                .into_iter()
                .map(|warning| Objection::to_warning(database, warning)),
        );
    }
    objections
}

fn tells_of_broken_code(warning: &str) -> bool {
    SIGNS_OF_BROKEN_CODE
        .iter()
        .any(|sign| warning.contains(sign))
}
