//! Turns typed problems into the records that a check stores and its reports show.

mod faults;
mod quoting;

use std::collections::{HashMap, HashSet};

use faults::{FaultWords, ON_BOTH};
use itertools::Itertools;
use quoting::source_of;

use super::problem::{Fault, Findings, Problem};
use crate::firebird::sql::{sql_without_passwords, without_passwords};
use crate::firebird::status::RequestFailure;
use crate::results::{self, CheckRecord, ProblemKind, Unchecked};
use crate::support::text::capitalised;

pub use quoting::message_of;

/// The names that the sentences of one database on one engine use.
pub struct Wording {
    pub database: String,
    pub baseline: String,
    pub engine: String,
    /// Production's major version, if that is older than the baseline's.
    pub older_production: Option<u32>,
}

impl Wording {
    /// The worst come first.
    pub fn problems<'p>(
        &self,
        all: impl Iterator<Item = &'p Problem> + Clone,
    ) -> Vec<results::Problem> {
        let udfs = all
            .clone()
            .filter(|one| matches!(one.fault, Fault::NotLoaded { error: Some(_), .. }));
        let udfs = udfs.map(|one| self.problem(one)).collect_vec();
        let problems = all.map(|one| match &one.fault {
            Fault::CallsLostUdf { failure, .. } => {
                with_its_library(self.problem(one), failure, &udfs)
            }
            _ => self.problem(one),
        });
        let mut problems = told_once(problems.sorted_by_key(|one| one.grade).collect());
        results::give_problem_ids(&mut problems);
        problems
    }

    pub fn record(&self, findings: &Findings) -> CheckRecord {
        let gaps = findings.gaps.iter().map(|gap| Unchecked {
            id: String::new(),
            accepted: None,
            statement_key: gap.object.statement_key(),
            database: self.database.to_owned(),
            engine: self.engine.to_owned(),
            part: gap.part,
            object: gap.object.to_string(),
            reason: gap.reason.clone(),
            is_partial: gap.is_partial,
            detail: gap.detail.as_deref().map(without_passwords),
        });
        let mut record = CheckRecord {
            problems: self.problems(findings.problems.iter()),
            checked: findings.coverage.clone(),
            unchecked: gaps.unique().collect(),
            ..CheckRecord::default()
        };
        record.give_ids();
        record
    }

    fn problem(&self, problem: &Problem) -> results::Problem {
        let words = FaultWords {
            baseline: &self.baseline,
            engine: &self.engine,
            older_production: self.older_production,
        };
        let text = words.of_problem(problem);
        let change = text.change;
        results::Problem {
            id: String::new(),
            accepted: None,
            statement_key: problem.object.statement_key(),
            database: self.database.to_owned(),
            engine: self.engine.to_owned(),
            grade: problem.grade(),
            kind: problem.fault.kind(),
            object: problem.object.to_string(),
            cause: capitalised(&text.cause),
            evidence: without_passwords(&text.evidence),
            remedy: text.remedy,
            cured_by_config: problem.is_cured,
            change: change.map(|change| change.name.to_owned()),
            source: source_of(problem),
            with_the_fix: problem.with_the_fix,
            statement: problem
                .with_the_fix
                .and(problem.statement())
                .map(sql_without_passwords),
            rewritten: problem.rewritten.as_deref().map(sql_without_passwords),
        }
    }
}

/// Several stages may come upon the same fault. A report tells it once, where it was found first.
fn told_once(mut problems: Vec<results::Problem>) -> Vec<results::Problem> {
    let with_udf = problems.iter().filter(|one| one.kind == ProblemKind::Udf);
    let with_udf: HashSet<String> = with_udf.map(|one| one.object.clone()).collect();
    problems
        .retain(|one| one.kind != ProblemKind::RestoreWarning || !with_udf.contains(&one.object));
    let mut first_kinds = HashMap::new();
    let mut told = HashSet::new();
    problems.retain(|one| {
        let fault = (one.object.clone(), one.cause.clone());
        let first_kind = *first_kinds
            .entry((fault.clone(), one.grade))
            .or_insert(one.kind);
        let (grade, place) = match one.kind {
            // Of the two restores, the worse one stays.
            ProblemKind::RestoreFails | ProblemKind::InactiveIndex => (None, ""),
            ProblemKind::RestoreWarning => (None, one.evidence.trim_end_matches(ON_BOTH)),
            // One object may have the same fault at several places, but it fails to run only once.
            ProblemKind::RunFails => (Some(one.grade), ""),
            _ => (Some(one.grade), one.evidence.as_str()),
        };
        first_kind == one.kind && told.insert((fault, one.kind, grade, place.to_owned()))
    });
    problems
}

/// A statement that calls a lost UDF gets the cause and the remedy of that UDF.
fn with_its_library(
    mut problem: results::Problem,
    failure: &RequestFailure,
    udfs: &[results::Problem],
) -> results::Problem {
    let is_named = |udf: &&results::Problem| {
        failure
            .message
            .contains(&format!("function {} ", udf.object))
    };
    if let Some(udf) = udfs.iter().find(is_named) {
        problem.cause.clone_from(&udf.cause);
        problem.remedy.clone_from(&udf.remedy);
    }
    problem
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::changes::restore_failures;
    use crate::check::problem::{Object, Sides};
    use crate::firebird::conditions::Messages;
    use crate::firebird::gbak_output::{Rejected, Rejection};
    use crate::firebird::schema::{Name, ObjectKind};
    use crate::results::Grade;

    fn wording() -> Wording {
        Wording {
            database: "shop".to_owned(),
            baseline: "3.0".to_owned(),
            engine: "5.0".to_owned(),
            older_production: None,
        }
    }

    #[test]
    fn two_warnings_of_one_object_are_both_told_and_a_repeated_one_once() {
        let mut findings = Findings::default();
        for text in ["first", "second", "first"] {
            let warning = crate::firebird::gbak_output::Warning {
                messages: Messages::of_lines([text]),
                earlier_release: None,
            };
            let sides = Sides::Engine;
            let object = Object::NamedByGbak("P".to_owned());
            findings.add(object, Fault::RestoreWarning { warning, sides });
        }
        let told = wording().record(&findings).problems.into_iter();
        assert_eq!(
            told.map(|one| one.evidence).collect_vec(),
            ["gbak warns on 5.0: first.", "gbak warns on 5.0: second."]
        );
    }

    #[test]
    fn a_table_that_both_restores_reject_has_the_worse_problem_only() {
        let mut findings = Findings::default();
        for sides in [Sides::Baseline, Sides::Engine] {
            let error = Messages::of_lines(["Malformed string"]);
            let fault = Fault::Rejected {
                cause: restore_failures::cause_of_failure(&error, false),
                rejection: Rejection::of(Rejected::Table, &Name::plain("T"), error),
                sides,
                long_values: Vec::new(),
                is_lost_udf: false,
            };
            findings.add(ObjectKind::Table.named(&Name::plain("T")), fault);
        }
        let told = wording().record(&findings).problems.into_iter();
        assert_eq!(
            told.map(|one| one.grade).collect_vec(),
            [Grade::StopsRestore]
        );
    }
}
