//! Collects what is found for one database on one engine.

use std::collections::{HashMap, HashSet};

use crate::firebird::sql::without_passwords;
use crate::results::{CheckPart, CheckRecord, Grade, Problem, ProblemKind, Unchecked};
use crate::support::text::capitalised;

/// A problem, apart from its database and its engine. `Problem` explains the fields.
#[derive(Clone, Debug)]
pub struct FoundProblem {
    pub grade: Grade,
    pub kind: ProblemKind,
    pub object: String,
    pub cause: String,
    pub evidence: String,
    pub remedy: String,
}

/// The part of a check's record that is about one database on one engine.
pub struct Findings {
    pub database: String,
    pub engine: String,
    pub baseline: String,
    pub record: CheckRecord,
    /// Whether a restore stopped and gbak blamed no object, so that no table has its rows.
    pub has_lost_all_rows: bool,
    /// Whether the engine's restore gave a warning that the baseline's did not.
    pub has_new_warning: bool,
}

impl Findings {
    pub fn new(database: &str, baseline: &str, engine: &str) -> Self {
        Self {
            database: database.to_owned(),
            engine: engine.to_owned(),
            baseline: baseline.to_owned(),
            record: CheckRecord::default(),
            has_lost_all_rows: false,
            has_new_warning: false,
        }
    }

    /// An empty one for the same database and engines.
    pub fn fresh(&self) -> Self {
        Self::new(&self.database, &self.baseline, &self.engine)
    }

    /// Several stages may come upon the same fault. It is told once, where it was found first.
    pub fn tidy(&mut self) {
        let problems = &mut self.record.problems;
        let with_udf = problems
            .iter()
            .filter(|problem| problem.kind == ProblemKind::Udf);
        let with_udf: HashSet<String> = with_udf.map(|problem| problem.object.clone()).collect();
        problems.retain(|one| {
            one.kind != ProblemKind::RestoreWarning || !with_udf.contains(&one.object)
        });
        let mut told = HashMap::new();
        let mut evidence = HashSet::new();
        problems.retain(|one| {
            let fault = (one.object.clone(), one.grade.to_string(), one.cause.clone());
            let first_kind = told.entry(fault.clone()).or_insert(one.kind);
            // One object may have the same fault at several places, but it fails to run only once.
            let has_places = one.kind != ProblemKind::RunFails;
            let place = has_places.then(|| one.evidence.clone());
            *first_kind == one.kind && evidence.insert((fault, place))
        });
        problems.sort_by_key(|a| a.grade);
        self.record.unchecked.dedup();
    }

    pub fn has_failed_restore(&self, table: &str) -> bool {
        let problems = self.record.problems.iter();
        let mut failures = problems.filter(|problem| problem.kind == ProblemKind::RestoreFails);
        self.has_lost_all_rows || failures.any(|problem| problem.object == table)
    }

    pub fn into_record(mut self) -> CheckRecord {
        self.tidy();
        self.record
    }

    pub fn add(&mut self, found: FoundProblem) {
        self.record.problems.push(Problem {
            database: self.database.clone(),
            engine: self.engine.clone(),
            grade: found.grade,
            kind: found.kind,
            object: found.object,
            cause: capitalised(&found.cause),
            evidence: without_passwords(&found.evidence),
            remedy: found.remedy,
            cured_by_config: false,
            change: None,
        });
    }

    /// Counts things that were compared on both engines, whatever that showed.
    pub fn checked(&mut self, part: CheckPart, count: usize) {
        let coverage = self.record.checked.entry(part).or_default();
        coverage.checked += count;
        coverage.of += count;
    }

    /// Counts and lists one thing that was not. `Unchecked` explains the arguments.
    pub fn unchecked(&mut self, part: CheckPart, object: &str, reason: &str, detail: Option<&str>) {
        self.record.checked.entry(part).or_default().of += 1;
        self.partly_checked(part, object, reason, detail);
    }

    /// Lists a limit of something that is counted elsewhere.
    pub fn partly_checked(
        &mut self,
        part: CheckPart,
        object: &str,
        reason: &str,
        detail: Option<&str>,
    ) {
        self.record.unchecked.push(Unchecked {
            database: self.database.clone(),
            engine: self.engine.clone(),
            part,
            object: object.to_owned(),
            reason: reason.to_owned(),
            detail: detail.map(without_passwords),
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_warnings_of_one_object_are_both_told_and_a_repeated_one_once() {
        let mut findings = Findings::new("shop", "3.0", "5.0");
        for evidence in ["first", "second", "first"] {
            findings.add(FoundProblem {
                grade: Grade::Note,
                kind: ProblemKind::RestoreWarning,
                object: "P".to_owned(),
                cause: "gbak warns".to_owned(),
                evidence: evidence.to_owned(),
                remedy: String::new(),
            });
        }
        let told = findings.into_record().problems.into_iter();
        assert_eq!(
            told.map(|one| one.evidence).collect::<Vec<_>>(),
            ["first", "second"]
        );
    }
}
