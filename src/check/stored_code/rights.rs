//! Stored code runs as SYSDBA, who has every right. So it is also prepared as the application's
//! user, which is when an engine checks the rights of all that a statement may reach.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::calls::{Call, CallPlan};
use crate::check::diagnosis::{ReservedWords, message_of};
use crate::check::examination::Examination;
use crate::check::findings::{Findings, FoundProblem};
use crate::check::prober::{Answers, Probe, Probers};
use crate::firebird::connection::Connection;
use crate::firebird::constants::isc_no_priv;
use crate::firebird::schema::ObjectId;
use crate::firebird::session::Depth;
use crate::firebird::sql::tokens;
use crate::firebird::status::RequestFailure;
use crate::results::{CheckPart, Grade, ProblemKind};

const PART: CheckPart = CheckPart::Rights;
const NOT_FOR_THAT_USER: &str = "the baseline does not prepare it for that user";
const ONLY_AS_SYSDBA: &str = "its stored code ran only as SYSDBA, who has every right. Give the \
    application's login with --user";
const CANNOT_CONNECT: &str = "the rights of that login could not be tried";

pub fn check_rights(
    examination: &Examination,
    login: Option<&Connection>,
    findings: &mut Findings,
) -> Result<()> {
    let plan = CallPlan::of(examination.schema);
    let mut calls: Vec<&Call> = plan.calls.iter().collect();
    calls.retain(|call| plan.objects_of(call).all(|id| examination.may_run(id)));
    if calls.is_empty() {
        return Ok(());
    }
    let Some(login) = login else {
        let database = findings.database.clone();
        findings.partly_checked(PART, &database, ONLY_AS_SYSDBA, None);
        return Ok(());
    };
    let probers = examination.probers.logged_in_as(login);
    if let Some(failure) = probers.refusal_to_connect()? {
        let detail = message_of(&failure);
        findings.partly_checked(PART, login.user(), CANNOT_CONNECT, Some(&detail));
        return Ok(());
    }
    let answers = prepare_each(&probers, &calls, login)?;
    count_subjects(&plan, &calls, &answers, findings);
    let mut told = BTreeSet::new();
    for call in calls {
        if let Some(failure) = call.plain.iter().find_map(|sql| lost_right(&answers[sql]))
            && let Some(culprit) = culprit(examination, &plan, call)
            && told.insert(culprit)
        {
            let problem = problem(examination, culprit, login, failure, findings);
            findings.add(problem);
        }
    }
    Ok(())
}

/// The answers go by their SQL, which several calls may share.
fn prepare_each(
    probers: &Probers,
    calls: &[&Call],
    login: &Connection,
) -> Result<BTreeMap<String, Answers>> {
    let texts: BTreeSet<String> = calls.iter().flat_map(|call| call.plain.clone()).collect();
    let probes: Vec<Probe> = texts
        .iter()
        .map(|sql| Probe::own(sql.clone(), Depth::Prepare))
        .collect();
    let label = format!("Preparing the stored code as {}", login.user());
    let answers = probers.ask(&label, &probes)?;
    Ok(texts.into_iter().zip(answers).collect())
}

fn count_subjects(
    plan: &CallPlan,
    calls: &[&Call],
    answers: &BTreeMap<String, Answers>,
    findings: &mut Findings,
) {
    let mut is_tried: BTreeMap<usize, bool> = BTreeMap::new();
    for call in calls {
        let mut own = call.plain.iter().map(|sql| &answers[sql]);
        let is_allowed = own.any(is_allowed_on_the_baseline);
        for &subject in &call.subjects {
            *is_tried.entry(subject).or_default() |= is_allowed;
        }
    }
    for (subject, is_tried) in is_tried {
        if is_tried {
            findings.checked(PART, 1);
        } else {
            findings.unchecked(PART, &plan.subjects[subject].name, NOT_FOR_THAT_USER, None);
        }
    }
}

fn is_allowed_on_the_baseline(answers: &Answers) -> bool {
    answers.failures().0.is_none() && answers.exceeded_limit().is_none()
}

fn lost_right(answers: &Answers) -> Option<&RequestFailure> {
    match answers.failures() {
        (None, Some(failure)) if failure.status.has_any(&[isc_no_priv]) => Some(failure),
        _ => None,
    }
}

/// The engine does not say which of a table's triggers lacks the right.
fn culprit<'a>(examination: &Examination, plan: &'a CallPlan, call: &Call) -> Option<&'a ObjectId> {
    let has_returning =
        |id: &&ObjectId| tokens(examination.sources.text_of(id)).any(|token| token.is("RETURNING"));
    let likeliest = plan.objects_of(call).find(has_returning);
    likeliest.or_else(|| plan.objects_of(call).next())
}

fn problem(
    examination: &Examination,
    culprit: &ObjectId,
    login: &Connection,
    failure: &RequestFailure,
    findings: &Findings,
) -> FoundProblem {
    let source = examination.sources.text_of(culprit);
    let diagnosis = ReservedWords::default().diagnose(failure, source);
    let opening = format!(
        "{} may run this {} on {}, and may not on {}.",
        login.user(),
        culprit.kind,
        findings.baseline,
        findings.engine
    );
    FoundProblem {
        grade: Grade::Breaks,
        kind: ProblemKind::RunFails,
        object: culprit.name.clone(),
        evidence: diagnosis.evidence(&opening, &findings.engine),
        cause: diagnosis.cause,
        remedy: diagnosis.remedy,
    }
}
