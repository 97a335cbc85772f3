//! One engine's cases, counted by what the lab shows of them.

use std::collections::HashSet;

use crate::analysis::comparison::Comparison;
use crate::analysis::finding::FindingName;
use crate::analysis::verdict::Verdict;
use crate::results::{CaseKey, Flag, Grade, LabRecord, RunRecord};

/// Each number in a tally counts cases, unless it says otherwise. One case may be in several.
pub struct Tally<'a> {
    pub is_finished: bool,
    pub databases: Vec<&'a str>,
    pub planned: usize,
    pub compared: Vec<&'a Comparison>,
    /// A failed run on either side makes its case `not-comparable`, so none of these has one.
    pub cleared: usize,
    /// The engine found corruption, and the baseline did the same work without a fault.
    pub corrupt: usize,
    /// The engine failed or timed out, and the baseline did the same work without a fault.
    pub failing: usize,
    pub other_rows: usize,
    /// The number of databases whose restore says that some code cannot run, as the baseline's did
    /// not. A lab's check grades its warnings, so this and the next are then 0.
    pub newly_warned: usize,
    /// The same for any other new warning, which may be harmless.
    pub with_ungraded_warning: usize,
    /// The number of objects that the lab's check found to break or to change.
    pub broken: usize,
}

impl<'a> Tally<'a> {
    pub fn of(lab: &'a LabRecord, all: &'a [Comparison], engine: &str, baseline: &str) -> Self {
        let compared: Vec<&Comparison> = all
            .iter()
            .filter(|comparison| comparison.engine == engine)
            .collect();
        let databases = lab.all_databases();
        let sound = sound_cases(lab, baseline);
        let corrupt = cases_where(lab, engine, |run| run.has(Flag::Corruption));
        let failed = cases_where(lab, engine, |run| run.is_failure() && !run.is_ok());
        let mut failing = &failed & &sound;
        let with_new_failure = compared
            .iter()
            .filter(|one| one.has(FindingName::StatementFails));
        failing.extend(with_new_failure.map(|one| &one.case));
        let with_warning = |is_of_broken_code: bool| {
            let has_one = |database: &&&str| {
                let warnings = new_warnings(lab, database, engine, baseline);
                warnings
                    .iter()
                    .any(|warning| tells_of_broken_code(warning) == is_of_broken_code)
            };
            databases
                .iter()
                .filter(|_| lab.check.is_none())
                .filter(has_one)
                .count()
        };
        Self {
            is_finished: lab.finished.is_some() && !lab.is_unfinished(),
            planned: planned_cases(lab),
            cleared: compared.iter().filter(|one| one.is_cleared()).count(),
            corrupt: corrupt.intersection(&sound).count(),
            failing: failing.len(),
            other_rows: compared
                .iter()
                .filter(|one| !one.warnings.is_empty() && !one.has(FindingName::ResultChanged))
                .count(),
            newly_warned: with_warning(true),
            with_ungraded_warning: with_warning(false),
            broken: broken_objects(lab, engine),
            databases,
            compared,
        }
    }

    pub fn with_verdict(&self, verdict: Verdict) -> usize {
        let found = self.compared.iter().filter(|one| one.verdict == verdict);
        found.count()
    }

    pub fn with_finding(&self, name: FindingName) -> usize {
        self.compared.iter().filter(|one| one.has(name)).count()
    }

    /// The cases whose statements cost time by this finding.
    pub fn with_cause_in_statements(&self, name: FindingName) -> usize {
        let causes = self.compared.iter().map(|one| one.cause_in_statements());
        causes.filter(|&cause| cause == Some(name)).count()
    }

    /// The cases that are no slower as a whole, and whose statements are not settled.
    pub fn with_open_statements(&self) -> usize {
        let compared = self.compared.iter();
        let no_slower = compared.filter(|one| one.verdict.is_no_slower());
        no_slower
            .filter(|one| one.waits_for_a_statement() || one.lacks_a_result())
            .count()
    }

    pub fn newly_late(&self) -> usize {
        self.compared.iter().filter(|one| one.is_newly_late).count()
    }

    pub fn newly_blocking(&self) -> usize {
        self.compared
            .iter()
            .filter(|one| one.is_newly_blocking)
            .count()
    }

    /// Whether anything that the lab shows speaks against the engine.
    pub fn has_objection(&self) -> bool {
        let counts = [
            self.corrupt,
            self.failing,
            self.other_rows,
            self.newly_warned,
            self.broken,
            self.newly_late(),
            self.newly_blocking(),
            self.with_verdict(Verdict::Slower),
            self.with_finding(FindingName::ReadAheadLost),
            self.with_finding(FindingName::FileCacheBypassed),
        ];
        let mut compared = self.compared.iter();
        counts.iter().any(|&count| count > 0)
            || compared.any(|one| one.objection_of_statements().is_some())
    }
}

/// A lab that does not record its plan is held to the cases that any engine ran.
fn planned_cases(lab: &LabRecord) -> usize {
    let databases = lab.databases.len() + lab.unprepared.len();
    let planned = databases * lab.method.operations.len() * lab.method.caches.len();
    let measured: HashSet<&CaseKey> = lab.runs.iter().map(|run| &run.case).collect();
    planned.max(measured.len())
}

fn cases_where<'a>(
    lab: &'a LabRecord,
    engine: &str,
    holds: fn(&RunRecord) -> bool,
) -> HashSet<&'a CaseKey> {
    lab.runs
        .iter()
        .filter(|run| run.engine == engine && holds(run))
        .map(|run| &run.case)
        .collect()
}

/// The cases that the engine ran, and in which it never failed.
fn sound_cases<'a>(lab: &'a LabRecord, engine: &str) -> HashSet<&'a CaseKey> {
    let succeeded = cases_where(lab, engine, RunRecord::is_ok);
    let failed = cases_where(lab, engine, RunRecord::is_failure);
    &succeeded - &failed
}

fn broken_objects(lab: &LabRecord, engine: &str) -> usize {
    let problems = lab.check.iter().flat_map(|check| check.problems_of(engine));
    let serious = problems.filter(|problem| problem.is_at_least(Grade::OBJECTS));
    let objects: HashSet<_> = serious.map(|one| (&one.database, &one.object)).collect();
    objects.len()
}

fn tells_of_broken_code(warning: &str) -> bool {
    let signs = [
        "is not defined",
        "could not be found",
        "invalid request BLR",
        "is invalid",
    ];
    signs.iter().any(|sign| warning.contains(sign))
}

fn new_warnings<'a>(
    lab: &'a LabRecord,
    database: &str,
    engine: &str,
    baseline: &str,
) -> Vec<&'a str> {
    let mut own = lab.restore_warnings(database, engine).unwrap_or_default();
    let of_baseline = lab.restore_warnings(database, baseline).unwrap_or_default();
    own.retain(|warning| !of_baseline.contains(warning));
    own
}
