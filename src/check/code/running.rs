//! Makes the calls, finds the object that each difference comes from, and reports each object.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use itertools::Itertools;

use super::calls::{Call, CallPlan, Subject};
use super::judging::{CallVerdict, judge_calls};
use super::sandbox::Sandbox;
use crate::check::data::ARRAYS;
use crate::check::engines::{BLOCKED, ReservedWords, is_blocked};
use crate::check::problem::{Fault, Findings};
use crate::check::wording::message_of;
use crate::firebird::schema::{Name, ObjectId, ObjectKind};
use crate::firebird::sql::{Token, mentions_a_password, tokens};
use crate::firebird::status::RequestFailure;
use crate::results::{CheckPart, RowDifference};

/// A trigger that fails hides those after it. This many are turned off in turn.
const MAX_PASSES: usize = 8;
/// A rollback keeps the session's variables, and one of them may switch later code off.
const FORGET_VARIABLES: &str = "execute block as \
    declare name varchar(320) character set none; begin \
    for select mon$variable_name from mon$context_variables \
    where mon$attachment_id = current_connection into name \
    do rdb$set_context('USER_SESSION', name, null); when any do begin end end";
const VARIABLE_WITH_THE_FILE_NAME: &str = "DB_NAME";
const COLUMNS_WITH_THE_FILE_NAME: [&str; 2] = ["MON$DATABASE_NAME", "MON$ATTACHMENT_NAME"];

struct JudgedCall<'a> {
    call: &'a Call,
    verdict: CallVerdict,
}

/// The calls that have been made, by what they show.
struct CallRunner<'a> {
    sandbox: &'a Sandbox<'a>,
    plan: &'a CallPlan,
    judged: Vec<JudgedCall<'a>>,
    /// The index in `judged` of the call that is reported for each subject.
    by_subject: BTreeMap<usize, usize>,
    /// The same for a difference that no trigger of the table accounts for.
    by_table: BTreeMap<&'a Name, usize>,
    /// The two copies have different names, so the results of these may differ for that alone.
    readers_of_the_file_name: BTreeMap<ObjectId, ObjectId>,
    /// Any value that these give may be made from a password.
    readers_of_passwords: BTreeMap<ObjectId, ObjectId>,
}

/// Runs views, computed columns, routines and triggers on both engines, and compares their errors
/// and results. It tries only the objects that `is_wanted` takes.
pub fn run_stored_code(
    sandbox: &Sandbox,
    is_wanted: impl Fn(&ObjectId) -> bool,
) -> Result<Findings> {
    let plan = CallPlan::of(sandbox.schema);
    let readers = |is_read: fn(&Token) -> bool| {
        let direct = sandbox.sources.objects_with(is_read);
        sandbox.schema.dependencies.reaching(&direct)
    };
    let mut runner = CallRunner {
        sandbox,
        plan: &plan,
        judged: Vec::new(),
        by_subject: BTreeMap::new(),
        by_table: BTreeMap::new(),
        readers_of_the_file_name: readers(is_the_file_name),
        readers_of_passwords: readers(|token| mentions_a_password(token.text)),
    };
    let allowed = plan.calls.iter().filter(|call| {
        let table = call
            .table
            .as_ref()
            .map(|name| ObjectKind::Table.named(name));
        let mut objects = plan.objects_of(call).chain(&table);
        objects.clone().any(&is_wanted) && objects.all(|id| sandbox.may_run(id))
    });
    // A routine may turn triggers off or delete rows, in a transaction of its own.
    let (of_routines, others) = allowed.partition(|call| {
        let mut subjects = call.subjects.iter();
        subjects.any(|&at| plan.subjects[at].part == CheckPart::Routines)
    });
    runner.make_calls(others)?;
    runner.make_calls(of_routines)?;
    runner.report(is_wanted)
}

fn is_the_file_name(token: &Token) -> bool {
    token.string().as_deref() == Some(VARIABLE_WITH_THE_FILE_NAME)
        || COLUMNS_WITH_THE_FILE_NAME.iter().any(|name| token.is(name))
}

impl<'a> CallRunner<'a> {
    fn make_calls(&mut self, mut calls: Vec<&'a Call>) -> Result<()> {
        let sandbox = self.sandbox;
        let mut preparation = Vec::new();
        if sandbox.sources.may_have("RDB$SET_CONTEXT") {
            preparation.push(FORGET_VARIABLES.to_owned());
        }
        let mut turned_off: Vec<usize> = Vec::new();
        for _ in 0..MAX_PASSES {
            let resets = || sandbox.resets_of_sequences();
            let verdicts = judge_calls(&sandbox.engines, &calls, &preparation, resets)?;
            let mut failing_triggers = BTreeSet::new();
            let mut again = Vec::new();
            for (call, verdict) in calls.into_iter().zip(verdicts) {
                let active = call.subjects.iter().filter(|one| !turned_off.contains(one));
                let active: Vec<usize> = active.copied().collect();
                if let Some(at_fault) = self.add(JudgedCall { call, verdict }, &active)
                    && active.len() > 1
                    && self.plan.subjects[at_fault].id.kind == ObjectKind::Trigger
                {
                    failing_triggers.insert(at_fault);
                    again.push(call);
                }
            }
            calls = again;
            let failing_triggers = Vec::from_iter(failing_triggers);
            if calls.is_empty() || self.set_triggers(&failing_triggers, false).is_err() {
                break;
            }
            turned_off.extend(failing_triggers);
        }
        self.set_triggers(&turned_off, true)
    }

    fn set_triggers(&self, subjects: &[usize], are_active: bool) -> Result<()> {
        let names = subjects.iter().map(|&at| &self.plan.subjects[at].id.name);
        let names = names.map(|name| self.sandbox.schema.name_in_ddl(name));
        let testers = self.sandbox.engines.testers;
        testers.set_triggers(&names.collect_vec(), are_active)
    }

    /// Returns the subject that a difference comes from, if it is one of `subjects`.
    fn add(&mut self, judged: JudgedCall<'a>, subjects: &[usize]) -> Option<usize> {
        let is_difference = judged.verdict.is_a_difference();
        let at_fault = self.subject_at_fault(&judged.verdict, subjects);
        let call = judged.call;
        self.judged.push(judged);
        let newest = self.judged.len() - 1;
        let concerned = if is_difference {
            at_fault.as_slice()
        } else {
            subjects
        };
        for &subject in concerned {
            let best = self.by_subject.entry(subject).or_insert(newest);
            if self.judged[newest].verdict.rank() < self.judged[*best].verdict.rank() {
                *best = newest;
            }
        }
        if is_difference
            && at_fault.is_none()
            && let Some(table) = &call.table
        {
            self.by_table.entry(table).or_insert(newest);
        }
        at_fault
    }

    fn subject_at_fault(&self, verdict: &CallVerdict, subjects: &[usize]) -> Option<usize> {
        let sources = self.sandbox.sources;
        let is_at_fault = |trigger: &ObjectId| match verdict {
            CallVerdict::Fails(failure) => sources.callers(&failure.status).contains(trigger),
            CallVerdict::Changed { difference, .. } => {
                names_a_changed_column(sources.text_of(trigger), difference.as_ref())
            }
            _ => false,
        };
        let mut candidates = subjects
            .iter()
            .copied()
            .filter(|_| verdict.is_a_difference());
        candidates.find(|&at| {
            let id = &self.plan.subjects[at].id;
            id.kind != ObjectKind::Trigger || is_at_fault(id)
        })
    }

    fn report(&self, is_wanted: impl Fn(&ObjectId) -> bool) -> Result<Findings> {
        let errors = self
            .judged
            .iter()
            .filter_map(|judged| match &judged.verdict {
                CallVerdict::Fails(failure) => Some((failure, "")),
                _ => None,
            });
        let reserved = self.sandbox.engines.reserved_behind(errors)?;
        let mut findings = Findings::default();
        for (index, Subject { part, id, own_id }) in self.plan.subjects.iter().enumerate() {
            if !is_wanted(id) {
                continue;
            }
            let judged = self.by_subject.get(&index).map(|&at| &self.judged[at]);
            if let Some(skip) = self.sandbox.skipped.reason_for(id) {
                findings.unchecked(*part, own_id, skip.reason, Some(skip.needed));
            } else if let Some((reason, detail)) = self.reason_to_leave_unchecked(id, judged) {
                findings.unchecked(*part, own_id, &reason, detail);
            } else if let Some(judged) = judged {
                findings.checked(*part, 1);
                if let CallVerdict::Same { has_arrays: true } = judged.verdict {
                    findings.partly_checked(*part, own_id, ARRAYS, None);
                }
                if let Some(fault) = self.fault(id, judged, &reserved) {
                    findings.add(id, fault);
                }
            }
        }
        for (table, &at) in &self.by_table {
            let id = ObjectKind::Table.named(table);
            if let Some(fault) = self.fault(&id, &self.judged[at], &reserved) {
                findings.add(id, fault);
            }
        }
        Ok(findings)
    }

    /// The reason comes with the engine's message, if there is one.
    fn reason_to_leave_unchecked(
        &self,
        id: &ObjectId,
        judged: Option<&JudgedCall>,
    ) -> Option<(String, Option<String>)> {
        let plain = |reason: &str| Some((reason.to_owned(), None));
        let with_message = |reason: &str, failure| {
            let message = message_of(&self.to_show(id, failure));
            Some((reason.to_owned(), Some(message)))
        };
        let Some(judged) = judged else {
            return plain("something else of its table failed first, or may not be run");
        };
        match &judged.verdict {
            CallVerdict::Changed { .. } if self.readers_of_the_file_name.contains_key(id) => {
                plain("it ran, and its result may hold the name of the database's file")
            }
            CallVerdict::Fails(_)
            | CallVerdict::Hangs { .. }
            | CallVerdict::Changed { .. }
            | CallVerdict::Same { .. } => None,
            CallVerdict::RefusesMadeUpText(failure) => with_message(
                "only the new engine refuses a text that fblab made up, so try it with real values",
                failure,
            ),
            CallVerdict::Varies => plain("it ran, and its result varies from one call to the next"),
            CallVerdict::ReadInPart(limit) => plain(&format!(
                "it was read in part, and reading all its rows exceeded {limit}"
            )),
            CallVerdict::Stopped(limit) => plain(&format!("it exceeded {limit}")),
            CallVerdict::NoRows => plain("its table has no row to try it on"),
            CallVerdict::FailsOnBaseline(failure) if is_blocked(failure) => {
                with_message(BLOCKED, failure)
            }
            CallVerdict::FailsOnBaseline(failure) => with_message(
                "it fails on the baseline, with the values that fblab gave it",
                failure,
            ),
        }
    }

    fn to_show(&self, id: &ObjectId, failure: &RequestFailure) -> RequestFailure {
        if self.readers_of_passwords.contains_key(id) {
            return failure.clone().without_values();
        }
        failure.clone()
    }

    fn fault(&self, id: &ObjectId, judged: &JudgedCall, reserved: &ReservedWords) -> Option<Fault> {
        let engines = &self.sandbox.engines;
        let action = judged.call.action.clone();
        match &judged.verdict {
            CallVerdict::Fails(failure) => {
                let failure = self.to_show(id, failure);
                let callers = self.sandbox.sources.callers(&failure.status);
                let origin = callers
                    .into_iter()
                    .next()
                    .filter(|innermost| innermost != id);
                let code = self.code_of(origin.as_ref().unwrap_or(id));
                Some(Fault::Fails {
                    diagnosis: engines.diagnose(&failure, &code, reserved),
                    action,
                    failure,
                    origin,
                })
            }
            &CallVerdict::Hangs {
                limit,
                baseline_seconds,
            } => Some(Fault::Hangs {
                action,
                limit,
                baseline_seconds,
            }),
            CallVerdict::Changed { rows, difference } => {
                let is_secret = self.readers_of_passwords.contains_key(id);
                Some(Fault::OtherResult {
                    action,
                    rows: *rows,
                    difference: difference.clone().filter(|_| !is_secret),
                    diagnosis: engines.upgrade.explain_result(&self.code_of(id)),
                })
            }
            _ => None,
        }
    }

    /// A table's own code is the defaults of its columns.
    fn code_of(&self, id: &ObjectId) -> String {
        let schema = self.sandbox.schema;
        let table = schema.tables.get(&id.name);
        let Some(table) = table.filter(|_| id.kind == ObjectKind::Table) else {
            return self.sandbox.sources.text_of(id).to_owned();
        };
        let mut lines = Vec::new();
        for column in table.columns.iter().filter(|column| column.has_default) {
            let domain = schema.domains.iter().find(|one| one.name == column.domain);
            let of_domain = domain.and_then(|domain| domain.default_source.as_ref());
            let default = column.default_source.as_ref().or(of_domain);
            lines.extend(default.map(|default| format!("{} {default}", column.name)));
        }
        lines.join("\n")
    }
}

/// If no row is known, any trigger may be the one.
fn names_a_changed_column(source: &str, difference: Option<&RowDifference>) -> bool {
    let Some(RowDifference {
        columns,
        baseline: Some(baseline),
        engine: Some(engine),
    }) = difference
    else {
        return true;
    };
    let values = columns.iter().zip(baseline.iter().zip(engine));
    let changed = values.filter(|(_, (old, new))| old != new);
    let changed: Vec<&String> = changed.map(|(name, _)| name).collect();
    tokens(source).any(|token| token.name().is_some_and(|name| changed.contains(&&name)))
}
