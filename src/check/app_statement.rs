//! Compares the errors, the types and the plans of one statement of the application.

use super::diagnosis::{ReservedWords, message_of};
use super::findings::{Findings, FoundProblem};
use super::prober::Answers;
use crate::analysis::{effects_on_clients, is_same_plan, other_types};
use crate::firebird::description::Description;
use crate::firebird::session::TrialEnding;
use crate::lab::changes_of_type;
use crate::results::{CheckPart, Grade, ProblemKind};
use crate::support::text::{clipped, on_one_line};

const PART: CheckPart = CheckPart::Statements;
const MAX_SQL_CHARACTERS: usize = 100;

/// One statement, and its file and line.
pub struct AppStatement<'a> {
    pub object: String,
    pub sql: &'a str,
}

impl AppStatement<'_> {
    pub fn quoted(&self) -> String {
        format!("`{}`", clipped(&on_one_line(self.sql), MAX_SQL_CHARACTERS))
    }

    pub fn judge(&self, answers: &Answers, reserved: &ReservedWords, findings: &mut Findings) {
        let Answers { baseline, engine } = answers;
        if let Some(limit) = answers.exceeded_limit() {
            let reason = format!("preparing it exceeded {limit}");
            return findings.unchecked(PART, &self.object, &reason, None);
        }
        match (&baseline.ending, &engine.ending) {
            (TrialEnding::Failed(old), _) => {
                let reason = "the baseline cannot prepare it";
                findings.unchecked(PART, &self.object, reason, None);
                findings.add(FoundProblem {
                    grade: Grade::Note,
                    kind: ProblemKind::StatementFails,
                    object: self.object.clone(),
                    cause: "The baseline cannot prepare the statement either".to_owned(),
                    evidence: format!(
                        "{} fails on {}: {}.",
                        self.quoted(),
                        findings.baseline,
                        message_of(old)
                    ),
                    remedy: "If it needs what an earlier statement makes, time the script in a \
                             lab, which executes it."
                        .to_owned(),
                });
            }
            (_, TrialEnding::Failed(new)) => {
                let diagnosis = reserved.diagnose(new, self.sql);
                let opening = format!(
                    "{} works on {}, and fails.",
                    self.quoted(),
                    findings.baseline
                );
                findings.checked(PART, 1);
                findings.add(FoundProblem {
                    grade: Grade::Breaks,
                    kind: ProblemKind::StatementFails,
                    object: self.object.clone(),
                    evidence: diagnosis.evidence(&opening, &findings.engine),
                    cause: diagnosis.cause,
                    remedy: diagnosis.remedy,
                });
            }
            _ => {
                findings.checked(PART, 1);
                if let (Some(old), Some(new)) = (&baseline.description, &engine.description) {
                    self.compare_types(old, new, findings);
                    self.compare_plans(old, new, findings);
                }
            }
        }
    }

    fn compare_types(&self, old: &Description, new: &Description, findings: &mut Findings) {
        let changes = changes_of_type(old, new);
        let Some(claim) = other_types(&changes) else {
            return;
        };
        let (cause, remedy) = if changes.iter().any(|change| change.column.is_some()) {
            (
                "A result column has another type",
                "A CAST gives a column its old type.",
            )
        } else {
            (
                "A statement has another type",
                "Test the application's own driver with it.",
            )
        };
        findings.add(FoundProblem {
            grade: Grade::Changes,
            kind: ProblemKind::TypeChanged,
            object: self.object.clone(),
            cause: cause.to_owned(),
            evidence: format!("{} {claim}.", self.quoted()),
            remedy: format!("{} {remedy}", effects_on_clients(&changes).join(" ")),
        });
    }

    fn compare_plans(&self, old: &Description, new: &Description, findings: &mut Findings) {
        if let (Some(old), Some(new)) = (&old.plan, &new.plan)
            && !is_same_plan(old, new)
        {
            findings.add(FoundProblem {
                grade: Grade::Note,
                kind: ProblemKind::PlanChanged,
                object: self.object.clone(),
                cause: "A statement has another plan".to_owned(),
                evidence: format!("{} has {new} instead of {old}.", self.quoted()),
                remedy: "Time the script in a lab, which shows what each new plan costs."
                    .to_owned(),
            });
        }
    }
}
