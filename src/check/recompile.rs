//! Compiles every stored source again on both engines, and rolls that back.

use anyhow::Result;

use super::diagnosis::{ReservedWords, message_of};
use super::externals::Externals;
use super::findings::{Findings, FoundProblem};
use super::prober::{Probe, Probers};
use super::sources::StoredSource;
use crate::firebird::status::RequestFailure;
use crate::results::{CheckPart, Grade, ProblemKind};

const NO_SOURCE: &str = "its source has been removed from the database";
const NEEDS_A_LIBRARY: &str = "it needs a library that one of the engines cannot load";

pub fn recompile(
    probers: &Probers,
    sources: &[StoredSource],
    externals: &Externals,
    findings: &mut Findings,
) -> Result<()> {
    let mut tried = Vec::new();
    let mut probes = Vec::new();
    for source in sources {
        let name = &source.object.name;
        match source.ddl() {
            None => findings.unchecked(CheckPart::Sources, name, NO_SOURCE, None),
            Some(_) if externals.lacks_a_library(&source.object) => {
                findings.unchecked(CheckPart::Sources, name, NEEDS_A_LIBRARY, None);
            }
            Some(ddl) => {
                tried.push(source);
                probes.push(Probe::of_ddl(ddl));
            }
        }
    }
    let answers = probers.ask("Recompiling the stored sources", &probes)?;
    let mut failed = Vec::new();
    for (source, answers) in tried.into_iter().zip(&answers) {
        if let Some(limit) = answers.exceeded_limit() {
            let reason = format!("compiling it exceeded {limit}");
            findings.unchecked(CheckPart::Sources, &source.object.name, &reason, None);
            continue;
        }
        // The DDL is fblab's own, so its name would mean nothing to the reader.
        match answers.failures() {
            (Some(old), _) if probers.older_production.is_none() => {
                already_broken(source, &old.cause_of_failed_ddl(), findings)
            }
            (_, Some(new)) => failed.push((source, new.cause_of_failed_ddl())),
            (_, None) => findings.checked(CheckPart::Sources, 1),
        }
    }
    findings.checked(CheckPart::Sources, failed.len());
    report_failures(probers, &failed, findings)
}

fn already_broken(source: &StoredSource, failure: &RequestFailure, findings: &mut Findings) {
    let name = &source.object.name;
    let reason = "its source does not compile on the baseline";
    findings.unchecked(CheckPart::Sources, name, reason, None);
    findings.add(FoundProblem {
        grade: Grade::Note,
        kind: ProblemKind::CompileFails,
        object: name.clone(),
        cause: "The source already fails to compile on the baseline".to_owned(),
        evidence: format!("{} says: {}.", findings.baseline, message_of(failure)),
        remedy: "Nothing, for the upgrade. Mend it before you next alter it.".to_owned(),
    });
}

fn report_failures(
    probers: &Probers,
    failed: &[(&StoredSource, RequestFailure)],
    findings: &mut Findings,
) -> Result<()> {
    let errors = failed
        .iter()
        .map(|(source, failure)| (failure, source.text.unwrap_or_default()));
    let reserved = ReservedWords::among(probers, errors)?;
    for (source, failure) in failed {
        let diagnosis = reserved.diagnose(failure, source.text.unwrap_or_default());
        let fails = match probers.older_production {
            None => "no longer compiles",
            Some(_) => "does not compile",
        };
        let opening = format!("The source of this {} {fails}.", source.object.kind);
        findings.add(FoundProblem {
            grade: Grade::BreaksOnAlter,
            kind: ProblemKind::CompileFails,
            object: source.object.name.clone(),
            evidence: diagnosis.evidence(&opening, &findings.engine),
            cause: diagnosis.cause,
            remedy: diagnosis.remedy,
        });
    }
    Ok(())
}
