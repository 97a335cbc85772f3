//! Prepares the texts that stored code gives to `EXECUTE STATEMENT`. No recompiling looks at them.

use anyhow::Result;

use super::diagnosis::{ReservedWords, message_of};
use super::externals::call_of_a_lost_udf;
use super::findings::{Findings, FoundProblem};
use super::prober::{Probe, Probers};
use super::sources::StoredSource;
use crate::firebird::session::Depth;
use crate::firebird::sql::{DynamicStatement, dynamic_statements, with_question_marks};
use crate::results::{CheckPart, Grade, ProblemKind};

const PART: CheckPart = CheckPart::DynamicStatements;
const BUILT_AT_RUN_TIME: &str = "its text is put together at run time";
const RUNS_ELSEWHERE: &str = "it runs on another database";

/// `loses_udfs` is that of `CheckPair`.
pub fn prepare_dynamic_sql(
    probers: &Probers,
    sources: &[StoredSource],
    loses_udfs: bool,
    findings: &mut Findings,
) -> Result<()> {
    let mut tried: Vec<(&StoredSource, DynamicStatement)> = Vec::new();
    for source in sources {
        let name = &source.object.name;
        for statement in dynamic_statements(source.text.unwrap_or_default()) {
            let line = format!("line {}", statement.line);
            if statement.is_external {
                findings.unchecked(PART, name, RUNS_ELSEWHERE, Some(&line));
            } else if statement.text.is_empty() {
                findings.unchecked(PART, name, BUILT_AT_RUN_TIME, Some(&line));
            } else {
                tried.push((source, statement));
            }
        }
    }
    let texts = tried
        .iter()
        .map(|(_, statement)| with_question_marks(&statement.text));
    let probes: Vec<Probe> = texts.map(|sql| Probe::new(sql, Depth::Prepare)).collect();
    let answers = probers.ask("Preparing the texts of EXECUTE STATEMENT", &probes)?;
    let errors = tried.iter().zip(&answers);
    let errors = errors.filter_map(|((_, one), answers)| Some((answers.failures().1?, &*one.text)));
    let reserved = ReservedWords::among(probers, errors)?;

    for ((source, statement), answers) in tried.iter().zip(&answers) {
        let name = &source.object.name;
        let line = statement.line;
        let (old, new) = answers.failures();
        // The start of a text fails on both engines, and on the new one perhaps earlier.
        let fails_earlier = new.filter(|new| {
            !statement.is_whole
                && reserved.is_the_cause_of(new)
                && (probers.older_production.is_some()
                    || old.and_then(|old| old.status.unknown_token()) != new.status.unknown_token())
        });
        let fails = probers
            .failure_to_prepare(answers)
            .filter(|_| statement.is_whole || old.is_none());
        let kind = source.object.kind;
        let opening = format!("The EXECUTE STATEMENT at line {line} of this {kind} fails.");
        if let Some(limit) = answers.exceeded_limit() {
            findings.unchecked(
                PART,
                name,
                &format!("preparing it exceeded {limit}"),
                Some(&format!("line {line}")),
            );
        } else if loses_udfs
            && let Some(problem) = call_of_a_lost_udf(answers, name, &opening, &findings.engine)
        {
            findings.checked(PART, 1);
            findings.add(problem);
        } else if let Some(failure) = fails.or(fails_earlier) {
            let diagnosis = reserved.diagnose(failure, &statement.text);
            findings.checked(PART, 1);
            findings.add(FoundProblem {
                grade: Grade::Breaks,
                kind: ProblemKind::DynamicSqlFails,
                object: name.clone(),
                evidence: diagnosis.evidence(&opening, &findings.engine),
                cause: diagnosis.cause,
                remedy: diagnosis.remedy,
            });
        } else if !statement.is_whole {
            findings.unchecked(PART, name, BUILT_AT_RUN_TIME, Some(&format!("line {line}")));
        } else if let Some(old) = old {
            let detail = format!("line {line}: {}", message_of(old));
            let reason = "the baseline cannot prepare it either";
            findings.unchecked(PART, name, reason, Some(&detail));
        } else {
            findings.checked(PART, 1);
        }
    }
    Ok(())
}
