//! Tells a changed result from rows that only tie in the order that a query asks for.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::Result;
use itertools::Itertools;

use super::comparison::ScriptComparison;
use super::execution::{Execution, Outcome};
use super::executor::Variation;
use crate::firebird::session::PartName;
use crate::firebird::sql::is_sorted;
use crate::results::ResultCheck;
use crate::trial::Pair;

/// All executions without their limits give about this many further rows together.
const MAX_FURTHER_ROWS: u64 = 2_000_000;
const MIN_FURTHER_ROWS_OF_ONE: u64 = 1000;

/// The most rows that each execution of a query gives without its limit, by its position.
type RowCaps = BTreeMap<usize, u64>;

pub fn discount_ties(script: &mut ScriptComparison) -> Result<()> {
    let caps = limited_queries(script);
    let too_long = compare_without_limits(script, &caps)?;
    let reordered = script.positions();
    let reordered = reordered.filter(|&at| script.statements[at].result == ResultCheck::OtherOrder);
    let positions = reordered.chain(too_long).collect_vec();
    compare_sort_keys(script, &positions, &caps)
}

/// The queries that give as many rows but other ones, and end at a limit or where their client did.
fn limited_queries(script: &ScriptComparison) -> RowCaps {
    let candidates = script.suspects.iter().filter(|(at, suspect)| {
        let rows = suspect.judgement.rows();
        script.statements[**at].result == ResultCheck::OtherValues
            && suspect.judgement.differing_part() == Some(&PartName::Result)
            && rows.baseline == rows.engine
    });
    let candidates = candidates.map(|(&at, _)| at).collect_vec();
    if candidates.is_empty() {
        return RowCaps::new();
    }
    let entries: BTreeSet<usize> = candidates
        .iter()
        .map(|&at| script.indices[at].engine)
        .collect();
    let limited = script.sides.engine.executor.limited_among(&entries);
    let executions = limited.values().sum::<usize>().max(1) as u64;
    let further = (MAX_FURTHER_ROWS / executions).max(MIN_FURTHER_ROWS_OF_ONE);
    let chosen = candidates
        .into_iter()
        .filter(|&at| limited.contains_key(&script.indices[at].engine));
    chosen
        .map(|at| (at, script.outcomes(at).engine.most_rows + further))
        .collect()
}

/// Gives `None` if the budget has no time for it. The statements are then not confirmed.
fn execute(
    script: &mut ScriptComparison,
    positions: &[usize],
    caps: &RowCaps,
    mut variations: Pair<Variation>,
) -> Result<Option<Pair<Execution>>> {
    if positions.is_empty() || !script.has_time_for(Pair::new(1, 1)) {
        for &at in positions {
            script.settle(at, ResultCheck::Unconfirmed);
        }
        return Ok(None);
    }
    for (&at, &cap) in caps {
        for (variation, index) in variations.as_mut().zip(script.indices[at]).both() {
            variation.unlimited.insert(index, cap);
        }
    }
    let sides = script.sides.as_mut().zip(variations);
    sides
        .try_map(|(side, variation)| side.executor.execute(&variation))
        .map(Some)
}

/// Rows that tie at a limit are the same once the limit is lifted. Returns the queries that have too
/// many rows to show that.
fn compare_without_limits(script: &mut ScriptComparison, caps: &RowCaps) -> Result<Vec<usize>> {
    let positions = caps.keys().copied().collect_vec();
    let variations = script.observing(positions.iter().copied());
    let Some(executions) = execute(script, &positions, caps, variations)? else {
        return Ok(Vec::new());
    };
    let mut too_long = Vec::new();
    for (&at, &cap) in caps {
        let outcomes = script.outcomes_in(executions.as_ref(), at);
        let judgement = &script.suspects[&at].judgement;
        let is_cut = outcomes.both().iter().any(|side| side.most_rows >= cap);
        match outcomes.check_result() {
            ResultCheck::OtherValues if !judgement.shows_between(outcomes.map(Outcome::digest)) => {
                script.settle(at, ResultCheck::Varies);
            }
            // With the same plan and no order, the same rows come first.
            ResultCheck::OtherValues if is_cut => {
                let may_tie = is_sorted(script.sql(at)) || outcomes.has_other_plan();
                too_long.extend(may_tie.then_some(at));
            }
            ResultCheck::OtherValues => {}
            ResultCheck::OtherOrder => script.statements[at].result = ResultCheck::OtherOrder,
            ResultCheck::Failed | ResultCheck::NotInspected => {
                script.settle(at, ResultCheck::OrderUnknown)
            }
            check => script.settle(at, check),
        }
    }
    Ok(too_long)
}

/// Both sides execute the queries with their sort keys as further columns.
fn compare_sort_keys(
    script: &mut ScriptComparison,
    positions: &[usize],
    caps: &RowCaps,
) -> Result<()> {
    let mut variations = script.observing(positions.iter().copied());
    for &at in positions {
        let description = &script.outcomes(at).engine.description;
        for (variation, index) in variations.as_mut().zip(script.indices[at]).both() {
            let keyed = description.as_ref().map(|found| (index, Arc::clone(found)));
            variation.with_sort_keys.extend(keyed);
        }
    }
    let Some(with_keys) = execute(script, positions, caps, variations)? else {
        return Ok(());
    };
    for &at in positions {
        let outcomes = script.outcomes_in(with_keys.as_ref(), at);
        let orders = outcomes.map(|side| Some(side.digest()?.order)).transpose();
        let has_other_rows = script.statements[at].result == ResultCheck::OtherValues;
        let may_tie = outcomes.engine.has_ties || !is_sorted(script.sql(at));
        let result = match outcomes.check_result() {
            ResultCheck::Failed | ResultCheck::NotRun | ResultCheck::Varies => {
                ResultCheck::OrderUnknown
            }
            _ if orders.is_none_or(|orders| orders.baseline != orders.engine) => continue,
            _ if has_other_rows && may_tie => ResultCheck::OrderUnknown,
            _ if has_other_rows => continue,
            ResultCheck::OtherValues => ResultCheck::Varies,
            check => check,
        };
        script.settle(at, result);
    }
    Ok(())
}
