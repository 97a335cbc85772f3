//! Further calls of the code that a fix has rewritten. The search only tries to reach each statement,
//! and a wrong rewrite may give the right result for its few values.

use std::cmp::Reverse;
use std::collections::HashSet;

use anyhow::Result;
use itertools::Itertools;

use super::calls::{Call, CallPlan, Entry, EntryKind};
use super::choice::Choice;
use super::rows::writable;
use super::sandbox::Sandbox;
use super::setting::CallSetting;
use crate::changes::udf_replacements::edge_values_of_type;
use crate::firebird::schema::{Field, RowEvent, ValueClass};
use crate::firebird::session::Depth;
use crate::firebird::sql::tokens;
use crate::support::progress::Counter;

/// The values are put into this many of an entry's calls, which ran different statements.
const MAX_STARTING_CALLS: usize = 3;
/// How many calls of each entry the baseline tries in each round.
const CALLS_PER_ROUND: [usize; 4] = [2, 18, 60, 170];
/// A call is left out if the baseline needs more than this share of the timeout for it.
const SHARE_OF_THE_TIMEOUT: f64 = 0.1;
const MAX_TEXT_CHARACTERS: u32 = 260;

/// The calls of one entry that the baseline has yet to try.
struct Candidates {
    calls: std::vec::IntoIter<Call>,
    seconds: f64,
    has_ended_in_time: bool,
}

/// `found` are the calls of the search.
pub fn edge_calls(setting: &CallSetting, plan: &CallPlan, found: &[Call]) -> Result<Vec<Call>> {
    let sandbox = setting.sandbox;
    let rewritten = found
        .iter()
        .filter(|call| plan.is_rewritten(call.entry, sandbox.fixed));
    let by_entry = rewritten.into_group_map_by(|call| call.entry).into_iter();
    let entries = by_entry
        .sorted_by_key(|(entry, _)| *entry)
        .map(|(_, own)| Candidates {
            calls: candidates(sandbox, plan, &own).into_iter(),
            seconds: 0.0,
            has_ended_in_time: false,
        });
    let mut entries = entries.collect_vec();
    let baseline = sandbox.engines.testers.baseline;
    let timeout = baseline.timeout.mul_f64(SHARE_OF_THE_TIMEOUT);
    let mut kept = Vec::new();
    for count in CALLS_PER_ROUND {
        let mut calls = Vec::new();
        for (at, entry) in entries.iter_mut().enumerate() {
            calls.extend(entry.calls.by_ref().take(count).map(|call| (at, call)));
        }
        if calls.is_empty() {
            break;
        }
        let tests = calls.iter().map(|(_, call)| {
            let mut test = setting.test_of(plan, call, Depth::Time);
            test.timeout = Some(timeout);
            test
        });
        let counter = Counter::begin("Trying edge values on rewritten code", calls.len());
        let results = baseline.run(&tests.collect_vec(), &counter)?;
        for ((at, call), result) in calls.into_iter().zip(results) {
            if result.limit().is_some() {
                entries[at].seconds += timeout.as_secs_f64();
            } else {
                entries[at].seconds += result.seconds;
                entries[at].has_ended_in_time = true;
                kept.push(call);
            }
        }
        entries.retain(|one| one.has_ended_in_time && one.seconds < baseline.timeout.as_secs_f64());
    }
    Ok(kept)
}

/// First all inputs get different values at once, and then each gets its values by itself.
fn candidates(sandbox: &Sandbox, plan: &CallPlan, found: &[&Call]) -> Vec<Call> {
    let entry = &plan.entries[found[0].entry];
    let inputs = inputs_of(sandbox, plan, entry);
    let longest = inputs.iter().map(|(_, values)| values.len()).max();
    let indices = 0..longest.unwrap_or(0);
    let together = indices.clone().map(|index| {
        let all = inputs.iter().zip(index..);
        all.map(|((name, values), at)| (name, &values[at % values.len()]))
            .collect_vec()
    });
    let alone = indices.cartesian_product(&inputs);
    let alone = alone.filter_map(|(index, (name, values))| Some(vec![(name, values.get(index)?)]));
    let changes = together.chain(alone).collect_vec();

    let starts = found.iter().unique_by(|call| &call.statements);
    let starts = starts.sorted_by_key(|call| Reverse(call.statements.len()));
    let starts = starts.take(MAX_STARTING_CALLS).cartesian_product(&changes);
    let calls = starts.filter_map(|(start, change)| {
        let mut choice: Choice = start.choice.clone();
        let values = change
            .iter()
            .map(|&(name, value)| (name.clone(), value.clone()));
        choice.values.extend(values);
        // No real row has these values, so the statement must insert one to delete.
        if matches!(entry.kind, EntryKind::Row(_, RowEvent::Delete)) {
            choice.variant = choice.variant.max(1);
        }
        Some(Call {
            statements: start.statements.clone(),
            login: start.login,
            isolation: start.isolation,
            has_edge_values: true,
            ..plan.call(start.entry, choice)?
        })
    });
    calls.unique_by(|call| call.sql.clone()).collect()
}

/// Each parameter, or each column that the old or the new source names, with its values.
fn inputs_of(sandbox: &Sandbox, plan: &CallPlan, entry: &Entry) -> Vec<(String, Vec<String>)> {
    let values = |field| values_of(field, sandbox.schema.dialect);
    match entry.kind {
        EntryKind::Routine(routine) => {
            let inputs = routine.inputs.iter();
            inputs
                .map(|one| (one.name.clone(), values(&one.field)))
                .collect()
        }
        EntryKind::Row(table, event) => {
            let edited = plan
                .objects_of(entry)
                .filter(|id| sandbox.fixed.edits.contains_key(id));
            let sources = edited.flat_map(|id| {
                [
                    sandbox.sources.text_of(id),
                    sandbox.fixed.sources.text_of(id),
                ]
            });
            let names: HashSet<String> = sources
                .flat_map(tokens)
                .filter_map(|token| token.name())
                .collect();
            let row = if event == RowEvent::Delete {
                "OLD"
            } else {
                "NEW"
            };
            let columns = writable(table).filter(|one| names.contains(&one.name));
            columns
                .map(|one| (format!("{row}.{}", one.name), values(&one.field)))
                .collect()
        }
        EntryKind::View(_) | EntryKind::ComputedColumn(..) | EntryKind::Domain(_) => Vec::new(),
    }
}

/// The list is never empty.
fn values_of(field: &Field, dialect: u16) -> Vec<String> {
    let mut values = edge_values_of_type(field, dialect);
    if field.class() == ValueClass::Text {
        let length = field.length.min(MAX_TEXT_CHARACTERS) as usize;
        let text: String = ('a'..='z').chain('0'..='9').cycle().take(length).collect();
        values.insert(0, format!("'{text}'"));
    }
    values.push("null".to_owned());
    values
}
