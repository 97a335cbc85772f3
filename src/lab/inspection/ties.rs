//! Tells a changed result from rows that only tie in the order that a query asks for.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use itertools::Itertools;

use super::comparison::ScriptComparison;
use super::execution::{Execution, Outcome};
use super::executor::{TieBreak, Variation};
use crate::firebird::sql::is_sorted;
use crate::results::ResultCheck;
use crate::trial::Pair;

/// The executions whose ties are broken share this much time, beyond what they took before.
const TIME_FOR_SORTING: Duration = Duration::from_secs(60);

/// The statements whose ties are broken, by their position.
type TieBreaks = BTreeMap<usize, TieBreak>;

pub fn discount_ties(script: &mut ScriptComparison) -> Result<()> {
    let mut tie_breaks = statements_with_a_limit(script);
    let undecided = compare_without_ties(script, &tie_breaks)?;
    tie_breaks.retain(|at, _| !undecided.contains(at));
    let reordered = script.positions();
    let reordered = reordered.filter(|&at| script.statements[at].result == ResultCheck::OtherOrder);
    let positions = reordered.chain(undecided).collect_vec();
    compare_sort_keys(script, &positions, &tie_breaks)
}

/// The statements that give other rows, and take only the first rows of some query.
fn statements_with_a_limit(script: &ScriptComparison) -> TieBreaks {
    let suspects = script.suspects.keys().copied();
    let changed = suspects.filter(|&at| script.statements[at].result == ResultCheck::OtherValues);
    let entries: BTreeSet<usize> = changed
        .clone()
        .map(|at| script.indices[at].engine)
        .collect();
    if entries.is_empty() {
        return TieBreaks::new();
    }
    let executor = &script.sides.engine.executor;
    let limited = executor.limited_among(&entries);
    let executions = limited.values().sum::<usize>() as u32;
    let tie_breaks = changed.filter_map(|at| {
        let own_executions = *limited.get(&script.indices[at].engine)? as u32;
        let description = script.outcomes(at).engine.description.as_ref()?;
        let tie_break = TieBreak {
            column_count: description.columns.len(),
            timeout: TIME_FOR_SORTING / executions + executor.elapsed / own_executions,
        };
        Some((at, tie_break))
    });
    tie_breaks.collect()
}

/// Gives `None` if the budget has no time for it. The statements are then not confirmed.
fn execute(
    script: &mut ScriptComparison,
    positions: &[usize],
    tie_breaks: &TieBreaks,
    mut variations: Pair<Variation>,
) -> Result<Option<Pair<Execution>>> {
    if positions.is_empty() || !script.has_time_for(Pair::new(1, 1)) {
        for &at in positions {
            script.settle(at, ResultCheck::Unconfirmed);
        }
        return Ok(None);
    }
    for (&at, &tie_break) in tie_breaks {
        for (variation, index) in variations.as_mut().zip(script.indices[at]).both() {
            variation.without_ties.insert(index, tie_break);
        }
    }
    let sides = script.sides.as_mut().zip(variations);
    sides
        .try_map(|(side, variation)| side.executor.execute(&variation))
        .map(Some)
}

/// Returns the statements that took too long in that form, or that an engine refused.
fn compare_without_ties(
    script: &mut ScriptComparison,
    tie_breaks: &TieBreaks,
) -> Result<Vec<usize>> {
    let positions = tie_breaks.keys().copied().collect_vec();
    let variations = script.observing(positions.iter().copied());
    let Some(executions) = execute(script, &positions, tie_breaks, variations)? else {
        return Ok(Vec::new());
    };
    let mut undecided = Vec::new();
    for at in positions {
        let outcomes = script.outcomes_in(executions.as_ref(), at);
        let judgement = &script.suspects[&at].judgement;
        match outcomes.check_result() {
            ResultCheck::OtherValues if judgement.shows_between(outcomes.map(Outcome::digest)) => {}
            ResultCheck::OtherValues => script.settle(at, ResultCheck::Varies),
            ResultCheck::OtherOrder => script.statements[at].result = ResultCheck::OtherOrder,
            check @ (ResultCheck::Same | ResultCheck::PartlyRead) => script.settle(at, check),
            // With the same plan and no order, the same rows come first.
            _ if !is_sorted(script.sql(at)) && !script.outcomes(at).has_other_plan() => {}
            _ => undecided.push(at),
        }
    }
    Ok(undecided)
}

/// Both sides execute the queries with their sort keys as further columns.
fn compare_sort_keys(
    script: &mut ScriptComparison,
    positions: &[usize],
    tie_breaks: &TieBreaks,
) -> Result<()> {
    let mut variations = script.observing(positions.iter().copied());
    for &at in positions {
        let description = &script.outcomes(at).engine.description;
        for (variation, index) in variations.as_mut().zip(script.indices[at]).both() {
            let keyed = description.as_ref().map(|found| (index, Arc::clone(found)));
            variation.with_sort_keys.extend(keyed);
        }
    }
    let Some(with_keys) = execute(script, positions, tie_breaks, variations)? else {
        return Ok(());
    };
    for &at in positions {
        let outcomes = script.outcomes_in(with_keys.as_ref(), at);
        let orders = outcomes.map(|side| Some(side.digest()?.order)).transpose();
        let has_other_rows = script.statements[at].result == ResultCheck::OtherValues;
        let may_tie = outcomes.engine.may_tie || !is_sorted(script.sql(at));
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
