//! Prepares a call of each piece of stored code, which makes the engine load that code. This shows
//! what a warning of the restore means, and runs nothing.

use std::collections::BTreeMap;

use anyhow::Result;

use super::blocked::is_blocked;
use super::diagnosis::ReservedWords;
use super::externals::Externals;
use super::findings::{Findings, FoundProblem};
use super::prober::{Probe, Probers};
use super::source_index::SourceIndex;
use super::stored_code::CallPlan;
use crate::firebird::schema::{ObjectId, Schema};
use crate::firebird::session::Depth;
use crate::results::{Grade, ProblemKind};

pub fn load_stored_code(
    probers: &Probers,
    schema: &Schema,
    sources: &SourceIndex,
    externals: &Externals,
    findings: &mut Findings,
) -> Result<()> {
    let plan = CallPlan::of(schema);
    let mut statements: BTreeMap<&String, ObjectId> = BTreeMap::new();
    for call in &plan.calls {
        let mut objects = plan.objects_of(call);
        if !objects.any(|object| externals.lacks_a_library(object)) {
            let object = plan.object_that_is_named(call);
            statements.extend(call.plain.iter().map(|sql| (sql, object.clone())));
        }
    }
    let probes: Vec<Probe> = statements
        .keys()
        .map(|&sql| Probe::own(sql.clone(), Depth::Prepare))
        .collect();
    let answers = probers.ask("Loading the stored code", &probes)?;
    let mut failures = BTreeMap::new();
    for ((sql, object), answers) in statements.into_iter().zip(&answers) {
        let failure = probers.failure_to_prepare(answers);
        if let Some(failure) = failure.filter(|failure| !is_blocked(failure)) {
            failures.entry(object).or_insert((sql, failure));
        }
    }
    for (object, (sql, failure)) in failures {
        let diagnosis = ReservedWords::default().diagnose(failure, sources.text_of(&object));
        let opening = probers.failure_of_action(&format!("`{sql}`"));
        findings.add(FoundProblem {
            grade: Grade::Breaks,
            kind: ProblemKind::RunFails,
            object: object.name,
            evidence: diagnosis.evidence(&opening, &findings.engine),
            cause: diagnosis.cause,
            remedy: diagnosis.remedy,
        });
    }
    Ok(())
}
