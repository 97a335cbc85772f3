//! Turns the verdicts of the calls into problems and coverage.

use anyhow::Result;

use super::calls::Subject;
use super::judging::CallVerdict;
use super::running::{CallRunner, Heard};
use crate::analysis::differing_rows;
use crate::check::blocked::is_blocked;
use crate::check::diagnosis::{ReservedWords, message_of};
use crate::check::examination::Examination;
use crate::check::findings::{Findings, FoundProblem};
use crate::check::prober::Answers;
use crate::firebird::schema::{ObjectId, ObjectKind};
use crate::firebird::session::Limit;
use crate::firebird::status::RequestFailure;
use crate::results::{Grade, ProblemKind, RowDifference};
use crate::support::units::{counted, grouped, seconds};

pub const BLOCKED: &str = "it tried to reach something outside its database, and was blocked";

impl CallRunner<'_> {
    pub fn report(&self, findings: &mut Findings) -> Result<()> {
        let reserved = self.reserved_words()?;
        for (index, subject) in self.plan.subjects.iter().enumerate() {
            if self.examination.is_wanted(&subject.id.name) {
                self.report_subject(index, subject, &reserved, findings);
            }
        }
        for (&table, &heard) in &self.tables {
            let id = ObjectKind::Table.named(table);
            self.report_difference(&id, &self.heard[heard], &reserved, findings);
        }
        Ok(())
    }

    fn reserved_words(&self) -> Result<ReservedWords> {
        let errors = self.heard.iter().filter_map(|heard| match &heard.verdict {
            CallVerdict::Fails(failure) => Some((failure, "")),
            _ => None,
        });
        ReservedWords::among(&self.examination.probers, errors)
    }

    fn report_subject(
        &self,
        index: usize,
        subject: &Subject,
        reserved: &ReservedWords,
        findings: &mut Findings,
    ) {
        let Subject { part, id, name } = subject;
        if let Some(obstacle) = self.examination.obstacles.of(id) {
            return findings.unchecked(*part, name, obstacle.reason, Some(obstacle.needed));
        }
        let Some(heard) = self.by_subject.get(&index).map(|&at| &self.heard[at]) else {
            let reason = "something else of its table failed first, or may not be run";
            return findings.unchecked(*part, name, reason, None);
        };
        let exceeded;
        let (reason, failure) = match &heard.verdict {
            CallVerdict::Changed(..) if self.readers_of_the_file_name.contains_key(id) => (
                "it ran, and its result may hold the name of the database's file",
                None,
            ),
            CallVerdict::Fails(_)
            | CallVerdict::Hangs { .. }
            | CallVerdict::Changed(..)
            | CallVerdict::Same => {
                self.report_difference(id, heard, reserved, findings);
                return findings.checked(*part, 1);
            }
            CallVerdict::RefusesMadeUpText(failure) => (
                "only the new engine refuses a text that fblab made up, so try it with real values",
                Some(failure),
            ),
            CallVerdict::Varies => (
                "it ran, and its result varies from one call to the next",
                None,
            ),
            CallVerdict::ReadInPart(limit) => {
                exceeded =
                    format!("it was read in part, and reading all its rows exceeded {limit}");
                (exceeded.as_str(), None)
            }
            CallVerdict::Stopped(limit) => {
                exceeded = format!("it exceeded {limit}");
                (exceeded.as_str(), None)
            }
            CallVerdict::NoRows => ("its table has no row to try it on", None),
            CallVerdict::FailsOnBaseline(failure) if is_blocked(failure) => {
                (BLOCKED, Some(failure))
            }
            CallVerdict::FailsOnBaseline(failure) => (
                "it fails on the baseline, with the values that fblab gave it",
                Some(failure),
            ),
        };
        let detail = failure.map(|failure| message_of(&self.to_show(id, failure)));
        findings.unchecked(*part, name, reason, detail.as_deref());
    }

    fn to_show(&self, id: &ObjectId, failure: &RequestFailure) -> RequestFailure {
        if self.readers_of_passwords.contains_key(id) {
            return failure.clone().without_values();
        }
        failure.clone()
    }

    fn report_difference(
        &self,
        id: &ObjectId,
        heard: &Heard,
        reserved: &ReservedWords,
        findings: &mut Findings,
    ) {
        let action = &heard.call.action;
        match &heard.verdict {
            CallVerdict::Fails(failure) => {
                let failure = self.to_show(id, failure);
                findings.add(self.failure(id, action, &failure, reserved, findings));
            }
            CallVerdict::Hangs {
                limit,
                baseline_seconds,
            } => {
                findings.add(hang(id, action, *limit, *baseline_seconds, findings));
            }
            CallVerdict::Changed(answers, difference) => {
                let is_secret = self.readers_of_passwords.contains_key(id);
                let shown = if is_secret {
                    &RowDifference::default()
                } else {
                    difference
                };
                findings.add(change(id, action, answers, shown, findings));
            }
            _ => {}
        }
    }

    fn failure(
        &self,
        id: &ObjectId,
        action: &str,
        failure: &RequestFailure,
        reserved: &ReservedWords,
        findings: &Findings,
    ) -> FoundProblem {
        let callers = self.examination.sources.callers(failure);
        let innermost = callers.first().unwrap_or(id);
        let mut opening = self.examination.probers.failure_of_action(action);
        if innermost != id {
            opening += &format!(
                " The error comes from the {} {}.",
                innermost.kind, innermost.name
            );
        }
        let diagnosis = reserved.diagnose(failure, &self.code_of(innermost));
        FoundProblem {
            grade: Grade::Breaks,
            kind: ProblemKind::RunFails,
            object: id.name.clone(),
            evidence: diagnosis.evidence(&opening, &findings.engine),
            cause: diagnosis.cause,
            remedy: diagnosis.remedy,
        }
    }

    /// A table's own code is the defaults of its columns.
    fn code_of(&self, id: &ObjectId) -> String {
        let Examination {
            schema, sources, ..
        } = self.examination;
        let Some(table) = schema
            .tables
            .get(&id.name)
            .filter(|_| id.kind == ObjectKind::Table)
        else {
            return sources.text_of(id).to_owned();
        };
        let mut lines = Vec::new();
        for column in table.columns.iter().filter(|column| column.has_default) {
            let of_domain = schema
                .domains
                .iter()
                .find(|domain| domain.name == column.domain);
            let of_domain = of_domain.and_then(|domain| domain.default_source.as_ref());
            let default = column.default_source.as_ref().or(of_domain);
            lines.extend(default.map(|default| format!("{} {default}", column.name)));
        }
        lines.join("\n")
    }
}

fn hang(
    id: &ObjectId,
    action: &str,
    limit: Limit,
    baseline_seconds: f64,
    findings: &Findings,
) -> FoundProblem {
    FoundProblem {
        grade: Grade::Breaks,
        kind: ProblemKind::RunFails,
        object: id.name.clone(),
        cause: "Stored code no longer ends in time".to_owned(),
        evidence: format!(
            "{action} takes {} on {}, and exceeds {limit} on {}.",
            seconds(baseline_seconds),
            findings.baseline,
            findings.engine
        ),
        remedy:
            "Time the call in a lab, which tries the known remedies, or give a longer --timeout."
                .to_owned(),
    }
}

fn change(
    id: &ObjectId,
    action: &str,
    answers: &Answers,
    difference: &RowDifference,
    findings: &Findings,
) -> FoundProblem {
    let Findings {
        baseline, engine, ..
    } = findings;
    let mut evidence = if answers.baseline.rows == answers.engine.rows {
        format!("{action} gives other values than on {baseline}")
    } else {
        let rows = counted(answers.engine.rows as usize, "row");
        format!(
            "{action} gives {rows} instead of {}",
            grouped(answers.baseline.rows)
        )
    };
    if *difference != RowDifference::default() {
        evidence += &format!(": {}", differing_rows(difference, baseline, engine));
    }
    FoundProblem {
        grade: Grade::Changes,
        kind: ProblemKind::ResultChanged,
        object: id.name.clone(),
        cause: "Stored code gives another result".to_owned(),
        evidence: evidence + ".",
        remedy: "Find out which result the application needs, and whether the release notes name \
                 the change."
            .to_owned(),
    }
}
