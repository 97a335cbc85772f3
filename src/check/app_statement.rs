//! Compares the errors, the types and the plans of one statement of the application.

use super::diagnosis::{ReservedWords, message_of};
use super::findings::{Findings, FoundProblem};
use super::prober::{Answers, Probers, failure_of};
use crate::analysis::{effects_on_clients, is_same_plan, other_types};
use crate::firebird::description::Description;

use crate::lab::changes_of_type;
use crate::results::TypeChange;
use crate::results::{CheckPart, Grade, ProblemKind};
use crate::support::text::{clipped, on_one_line};

const PART: CheckPart = CheckPart::Statements;
const MAX_SQL_CHARACTERS: usize = 100;
/// INT128, DECFLOAT and time zones came with this version.
const FIRST_MAJOR_WITH_NEW_TYPES: u32 = 4;
const FOR_OLD_CLIENTS: &str = "Put `DataTypeCompatibility = 3.0` in firebird.conf, or CAST the \
    value to its old type. If the application's driver and client library are for Firebird 4.0 or \
    later, say so with --client-version.";

/// One statement, and its file and line.
pub struct AppStatement<'a> {
    pub object: String,
    pub sql: &'a str,
    /// The major version that its client was built for.
    pub client_major: u32,
}

impl AppStatement<'_> {
    pub fn quoted(&self) -> String {
        format!("`{}`", clipped(&on_one_line(self.sql), MAX_SQL_CHARACTERS))
    }

    pub fn judge(
        &self,
        probers: &Probers,
        answers: &Answers,
        reserved: &ReservedWords,
        findings: &mut Findings,
    ) {
        let Answers { baseline, engine } = answers;
        if let Some(limit) = answers.exceeded_limit() {
            let reason = format!("preparing it exceeded {limit}");
            return findings.unchecked(PART, &self.object, &reason, None);
        }
        match (failure_of(baseline), probers.failure_to_prepare(answers)) {
            (Some(old), None) => {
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
            (_, Some(new)) => {
                let diagnosis = reserved.diagnose(new, self.sql);
                let opening = probers.failure_of_action(&self.quoted());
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
                    match self.unreadable_types(old, new) {
                        Some(problem) => findings.add(problem),
                        None => self.compare_types(old, new, findings),
                    }
                    self.compare_plans(old, new, findings);
                }
            }
        }
    }

    /// An old client fails on a column or a parameter of a type that it does not know.
    fn unreadable_types(&self, old: &Description, new: &Description) -> Option<FoundProblem> {
        let mut changes = changes_of_type(old, new);
        let parameters = old.parameters.iter().zip(&new.parameters).zip(1..);
        for ((old, new), number) in parameters.filter(|((old, new), _)| old != new) {
            changes.push(TypeChange {
                column: Some(format!("parameter {number}")),
                baseline: old.clone(),
                engine: new.clone(),
            });
        }
        let has_a_new_type = changes.iter().any(TypeChange::is_to_a_new_type);
        let claim = other_types(&changes)?;
        (has_a_new_type && self.client_major < FIRST_MAJOR_WITH_NEW_TYPES).then(|| FoundProblem {
        grade: Grade::Breaks,
        kind: ProblemKind::TypeChanged,
        object: self.object.clone(),
        cause: "A statement has a type that old clients cannot read".to_owned(),
        evidence: format!(
            "{} {claim}. Clients that were built for Firebird 3.0 or earlier fail with \"Data type unknown\".",
            self.quoted()
        ),
        remedy: FOR_OLD_CLIENTS.to_owned(),
    })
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
