//! Prepares a call of all stored code as the application's user. That is when an engine checks the
//! rights of all that a statement may reach, also in branches that no call takes.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::calls::{CallPlan, Entry};
use super::sandbox::Sandbox;
use crate::check::engines::ReservedWords;
use crate::check::problem::{Action, Findings, Object};
use crate::check::wording::message_of;
use crate::firebird::connection::Connection;
use crate::firebird::constants::isc_no_priv;
use crate::firebird::schema::ObjectId;
use crate::firebird::session::{Depth, TrialEnding, TrialResult};
use crate::firebird::sql::tokens;
use crate::firebird::status::RequestFailure;
use crate::results::CheckPart;
use crate::trial::{Pair, TestStatement, Tester};

const PART: CheckPart = CheckPart::Rights;
const ONLY_AS_SYSDBA: &str = "its stored code ran only as SYSDBA or as its owner, who have every \
    right. Give the application's login with --user";

/// The results by their SQL, which several calls may share.
type Results<'a> = BTreeMap<&'a String, Pair<TrialResult>>;

/// An entry, with the statements that need no more rights than an application does for it.
struct PlainCall<'a> {
    entry: &'a Entry<'a>,
    plain: Vec<String>,
}

pub fn check_rights(
    sandbox: &Sandbox,
    database: &str,
    login: Option<&Connection>,
) -> Result<Findings> {
    let mut findings = Findings::default();
    let plan = CallPlan::of(sandbox.schema, sandbox.fixed);
    let entries = plan.entries.iter().enumerate();
    let calls = entries.map(|(index, entry)| PlainCall {
        entry,
        plain: plan.plain_statements(index),
    });
    let mut calls: Vec<PlainCall> = calls.collect();
    calls.retain(|call| {
        !call.plain.is_empty() && plan.objects_of(call.entry).all(|id| sandbox.may_run(id))
    });
    if calls.is_empty() {
        return Ok(findings);
    }
    let Some(login) = login else {
        let database = Object::Database(database.to_owned());
        findings.partly_checked(PART, database, ONLY_AS_SYSDBA, None);
        return Ok(findings);
    };
    let user = login.user().to_owned();
    let testers = sandbox.engines.testers.map(|side| Tester {
        login: Some(login),
        ..side
    });
    for side in testers.both() {
        if let TrialEnding::Failed(failure) = side.log_in(login, &[])? {
            let reason = "the rights of that login could not be tried";
            findings.partly_checked(
                PART,
                Object::Login(user),
                reason,
                Some(message_of(&failure)),
            );
            return Ok(findings);
        }
    }

    let texts: BTreeSet<&String> = calls.iter().flat_map(|call| &call.plain).collect();
    let statements = texts
        .iter()
        .map(|&sql| TestStatement::own(sql, Depth::Prepare));
    let statements: Vec<TestStatement> = statements.collect();
    let results = testers.ask(&format!("Preparing the stored code as {user}"), &statements)?;
    let results: Results = texts.into_iter().zip(results).collect();
    findings.extend(coverage(&plan, &calls, &results));

    let mut told = BTreeSet::new();
    for call in &calls {
        if let Some(failure) = call.plain.iter().find_map(|sql| lost_right(&results[sql]))
            && let Some(object) = object_at_fault(sandbox, &plan, call.entry)
            && told.insert(object)
        {
            let (action, source) = (
                Action::CallAs(user.clone()),
                sandbox.fixed.sources.text_of(object),
            );
            let fault = sandbox
                .engines
                .fault_of(action, failure, source, &ReservedWords::new());
            findings.add(object, fault);
        }
    }
    Ok(findings)
}

/// A subject counts if the baseline lets the user prepare any of its calls.
fn coverage(plan: &CallPlan, calls: &[PlainCall], results: &Results) -> Findings {
    let mut is_tried: BTreeMap<usize, bool> = BTreeMap::new();
    for call in calls {
        let mut own = call.plain.iter().map(|sql| &results[sql]);
        let is_allowed =
            own.any(|one| one.baseline.failure().is_none() && one.exceeded_limit().is_none());
        for &subject in &call.entry.subjects {
            *is_tried.entry(subject).or_default() |= is_allowed;
        }
    }
    let mut findings = Findings::default();
    for (subject, is_tried) in is_tried {
        if is_tried {
            findings.checked(PART, 1);
        } else {
            let reason = "the baseline does not prepare it for that user";
            findings.unchecked(PART, &plan.subjects[subject].own_id, reason, None);
        }
    }
    findings
}

fn lost_right(results: &Pair<TrialResult>) -> Option<&RequestFailure> {
    match results.failures() {
        (None, Some(failure)) if failure.status.has_any(&[isc_no_priv]) => Some(failure),
        _ => None,
    }
}

/// The engine does not say which of a table's triggers lacks the right.
fn object_at_fault<'a>(
    sandbox: &Sandbox,
    plan: &'a CallPlan,
    call: &'a Entry,
) -> Option<&'a ObjectId> {
    let has_returning =
        |id: &&ObjectId| tokens(sandbox.sources.text_of(id)).any(|token| token.is("RETURNING"));
    let likeliest = plan.objects_of(call).find(has_returning);
    likeliest.or_else(|| plan.objects_of(call).next())
}
