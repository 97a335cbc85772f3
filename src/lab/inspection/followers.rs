//! Finds the failures and the changed results that only follow from another statement's.

use anyhow::Result;
use itertools::Itertools;

use super::comparison::ScriptComparison;
use crate::results::ResultCheck;
use crate::trial::Pair;

/// A statement names this many failures that it may follow from.
const MAX_NAMED_FAILURES: usize = 3;

/// The baseline executes the script once more, and takes back each statement that fails on the
/// engine. What then fails or changes on the baseline too is not the engine's doing.
pub fn discount_failures_of_the_engine(script: &mut ScriptComparison) -> Result<()> {
    let fails = |script: &ScriptComparison, at| script.outcomes(at).fails_only_on_the_engine();
    let failing = script
        .positions()
        .filter(|&at| fails(script, at))
        .collect_vec();
    let Some(&first) = failing.first() else {
        return Ok(());
    };
    // A group that begins before the first failure may also be executed after it.
    let has_groups = script.sides.engine.executor.has_groups();
    let start = if has_groups { 0 } else { first };
    let affected = start..script.indices.len();
    let differs = |at: usize| {
        fails(script, at)
            || script.has_other_result(at)
            || !script.statements[at].type_changes.is_empty()
    };
    if !affected.clone().any(|at| at != first && differs(at)) {
        return Ok(());
    }
    if !script.has_time_for(Pair::new(1, 0)) {
        leave_unconfirmed(script, start);
        return Ok(());
    }
    let mut variation = script.observing(script.suspects.keys().copied()).baseline;
    variation.undone = failing
        .iter()
        .map(|&at| script.indices[at].baseline)
        .collect();
    let without_them = script.sides.baseline.executor.execute(&variation)?;

    let mut causes = Vec::new();
    let mut followers = Vec::new();
    for at in affected {
        let engine = script.outcomes(at).engine;
        let again = &without_them.outcomes[script.indices[at].baseline];
        if fails(script, at) {
            let is_same_error = again.error_codes == engine.error_codes;
            if again.error().is_some() && is_same_error && at > first {
                followers.push(at);
            } else {
                causes.push(at);
            }
        } else if let Some(suspect) = script.suspects.get(&at) {
            let before = suspect.judgement.last().baseline;
            if suspect
                .judgement
                .shows_between(Pair::new(before, again.digest()))
            {
                followers.push(at);
            }
        }
        if again.description.is_some() {
            script.statements[at].type_changes = Pair::new(again, engine).type_changes();
        }
    }
    for at in followers {
        let earlier = causes.partition_point(|&cause| has_groups || cause < at);
        mark_as_follower(script, at, &causes[..earlier]);
    }
    Ok(())
}

/// The other way round: a result may differ because the baseline lacks a statement's changes.
pub fn discount_failures_of_the_baseline(script: &mut ScriptComparison) -> Result<()> {
    let failing = script.positions().filter(|&at| {
        let Pair { baseline, engine } = script.outcomes(at);
        baseline.error().is_some() && engine.error().is_none()
    });
    let failing = failing.collect_vec();
    let Some(&first) = failing.first() else {
        return Ok(());
    };
    let changed = script
        .suspects
        .range(first + 1..)
        .map(|(&at, _)| at)
        .collect_vec();
    if changed.is_empty() {
        return Ok(());
    }
    if !script.has_time_for(Pair::new(0, 1)) {
        leave_unconfirmed(script, first + 1);
        return Ok(());
    }
    let mut variation = script.observing(changed.iter().copied()).engine;
    variation.undone = failing
        .iter()
        .map(|&at| script.indices[at].engine)
        .collect();
    let without_them = script.sides.engine.executor.execute(&variation)?;

    for at in changed {
        let again = &without_them.outcomes[script.indices[at].engine];
        let judgement = &script.suspects[&at].judgement;
        if judgement.shows_between(Pair::new(judgement.last().engine, again.digest())) {
            let outcomes = Pair::new(script.outcomes(at).baseline, again);
            script.statements[at].type_changes = outcomes.type_changes();
            let earlier = failing.partition_point(|&failed| failed < at);
            mark_as_follower(script, at, &failing[..earlier]);
        }
    }
    Ok(())
}

/// The rows of a table that the database triggers write include those that a statement wrote.
pub fn discount_writes_of_statements(script: &mut ScriptComparison) {
    let part_of = |at: &usize| script.suspects[at].judgement.differing_part()?.table();
    let (of_triggers, others): (Vec<usize>, Vec<usize>) = script
        .suspects
        .keys()
        .partition(|&&at| script.is_of_the_triggers(at));
    if let [at] = of_triggers[..]
        && others.iter().any(|other| part_of(other) == part_of(&at))
    {
        script.settle(at, ResultCheck::NotInspected);
    }
}

fn leave_unconfirmed(script: &mut ScriptComparison, start: usize) {
    for at in script.suspects.split_off(&start).into_keys() {
        script.settle(at, ResultCheck::Unconfirmed);
    }
}

/// A query seldom changes anything, so it is named only if nothing else has failed.
fn mark_as_follower(script: &mut ScriptComparison, position: usize, causes: &[usize]) {
    let latest = causes.iter().rev().copied();
    let changing = latest
        .clone()
        .filter(|&at| !script.outcomes(at).baseline.is_query());
    let mut named: Vec<usize> = changing.take(MAX_NAMED_FAILURES).collect();
    if named.is_empty() {
        named.extend(latest.take(MAX_NAMED_FAILURES));
    }
    let lines = named.iter().rev().map(|&at| script.statements[at].line);
    script.statements[position].follows = lines.collect();
    if script.has_other_result(position) {
        script.settle(position, ResultCheck::FollowsFailure);
    }
}
