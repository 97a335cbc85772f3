//! What a lab stores of a replay: its groups, and how much of the trace it covers.

use std::collections::{BTreeMap, HashSet};

use super::ordering::Recording;
use super::replay::{Amount, GroupTally, Replay};
use super::step::Step;
use crate::results::{
    ListedStatement, NotReplayed, Obstacle, TraceCoverage, TraceLimit, TracedGroup,
};
use crate::support::files;
use crate::workload::sql_work::stored_text;

const DIGEST_LENGTH: usize = 16;

pub fn listing_of(recording: &Recording, replay: &Replay) -> Vec<ListedStatement> {
    let firsts: HashSet<usize> = replay
        .tallies
        .iter()
        .filter_map(|one| one.first_step)
        .collect();
    let mut listing = Vec::new();
    for (_, step) in recording.spool.steps(|step| firsts.contains(&step)) {
        let Step::Execute(first) = step else {
            continue;
        };
        let sql = recording.logins[first.login].charset.decode(&first.sql);
        let digest = files::digest(&recording.groups.all[first.group].fingerprint);
        let mut group = group_of(&replay.tallies[first.group]);
        if recording.file_names.len() > 1 {
            group.file = Some(recording.file_names[first.file].clone());
        }
        listing.push(ListedStatement {
            line: first.line,
            digest: digest[..DIGEST_LENGTH].to_owned(),
            sql: Some(stored_text(&sql, firsts.len()).into()),
            group: Some(Box::new(group)),
        });
    }
    listing
}

fn group_of(tally: &GroupTally) -> TracedGroup {
    let count = |amounts: &BTreeMap<Obstacle, Amount>| -> u64 {
        amounts.values().map(|amount| amount.executions).sum()
    };
    let mut obstacles = tally.hindered.keys().chain(tally.failed.keys());
    TracedGroup {
        executions: tally.whole.executions + count(&tally.hindered),
        replayed: tally.sampled.executions - count(&tally.failed),
        file: None,
        not_replayed: obstacles.next().copied(),
        replay_error: tally.first_error.clone(),
    }
}

pub fn coverage_of(recording: &Recording, replay: &Replay) -> TraceCoverage {
    let mut all = Amount::default();
    let mut missed: BTreeMap<Obstacle, Amount> = BTreeMap::new();
    let mut sampled_out = 0;
    for tally in &replay.tallies {
        add(&mut all, tally.whole);
        sampled_out += tally.whole.executions - tally.sampled.executions;
        for (&obstacle, &amount) in &tally.hindered {
            add(&mut all, amount);
            add(missed.entry(obstacle).or_default(), amount);
        }
        for (&obstacle, &amount) in &tally.failed {
            add(
                missed.entry(obstacle).or_default(),
                scaled_up(amount, tally),
            );
        }
    }
    if recording.seen.torn_records > 0 {
        let torn = Amount {
            executions: recording.seen.torn_records,
            seconds: 0.0,
        };
        add(&mut all, torn);
        missed.insert(Obstacle::LostEvents, torn);
    }
    if replay.maybe_nested.executions > 0 {
        add(&mut all, replay.maybe_nested);
        missed.insert(Obstacle::MaybeNested, replay.maybe_nested);
    }
    let mut all_missed = Amount::default();
    missed
        .values()
        .for_each(|&amount| add(&mut all_missed, amount));
    let mut limits = recording.seen.limits();
    limits.extend(
        replay
            .has_guessed_nesting
            .then_some(TraceLimit::NestingUncertain),
    );
    limits.extend(replay.may_lack_batches.then_some(TraceLimit::NoBatches));
    if replay.has_unfetched_rows {
        limits.push(TraceLimit::UnfetchedRows);
    }
    TraceCoverage {
        executions: 1.0 - all_missed.executions as f64 / all.executions.max(1) as f64,
        time: (all.seconds > 0.0).then(|| (1.0 - all_missed.seconds / all.seconds).max(0.0)),
        recorded_executions: all.executions,
        recorded_seconds: all.seconds,
        not_replayed: missed.into_iter().map(not_replayed).collect(),
        sampled_out,
        sample_seconds: replay.sample_seconds,
        nested: replay.nested,
        limits: limits.into_iter().collect(),
    }
}

fn add(total: &mut Amount, amount: Amount) {
    total.executions += amount.executions;
    total.seconds += amount.seconds;
}

/// A failure in a sample stands for as many as a success does.
fn scaled_up(failed: Amount, tally: &GroupTally) -> Amount {
    let GroupTally { whole, sampled, .. } = tally;
    let share_of_time = if sampled.seconds > 0.0 {
        failed.seconds / sampled.seconds
    } else {
        failed.executions as f64 / sampled.executions as f64
    };
    Amount {
        executions: failed.executions * whole.executions / sampled.executions,
        seconds: whole.seconds * share_of_time,
    }
}

fn not_replayed((obstacle, amount): (Obstacle, Amount)) -> NotReplayed {
    NotReplayed {
        cause: obstacle,
        executions: amount.executions,
        seconds: amount.seconds,
    }
}
