//! What a lab stores of a replay: its groups, and how much of the trace it covers.

use std::collections::BTreeMap;

use super::ordering::Recording;
use super::replay::{Replay, Share};
use super::step::Execution;
use crate::results::{
    ListedStatement, NotReplayed, Obstacle, TraceCoverage, TraceLimit, TracedGroup,
};
use crate::support::files;
use crate::workload::sql_work::stored_text;

const DIGEST_LENGTH: usize = 16;

/// A number of executions, and their recorded time.
#[derive(Clone, Copy, Default)]
struct Amount {
    executions: u64,
    seconds: f64,
}

/// What becomes of the clients' executions of one group.
#[derive(Default)]
struct GroupTally {
    /// The executions that the trace has whole.
    whole: Amount,
    /// The whole executions that are in the sample.
    sampled: Amount,
    /// The others, by their cause.
    hindered: BTreeMap<Obstacle, Amount>,
    /// The executions in the sample that did not get to their end on the baseline.
    failed: BTreeMap<Obstacle, Amount>,
}

/// Gives the groups, and the coverage as far as the trace and the plans show it.
pub fn describe(recording: &Recording, replay: &Replay) -> (Vec<ListedStatement>, TraceCoverage) {
    let mut coverage = TraceCoverage {
        sample_seconds: replay.sample_seconds,
        limits: recording.seen.limits(),
        ..TraceCoverage::default()
    };
    let mut listing = Vec::new();
    let mut tallies: Vec<GroupTally> = Vec::new();
    // These belong to no group.
    let mut others = GroupTally::default();
    for (step, execution) in recording.executions(|_| true) {
        let share = replay.plans[step].share;
        coverage.nested += u64::from(share == Share::Nested);
        coverage.made_up_blobs += u64::from(share == Share::Replayed && execution.has_made_up_blob);
        if !share.is_of_a_client() {
            others.add(share, &execution);
            continue;
        }
        let entry = replay.entry_of(execution.group);
        if entry == listing.len() {
            listing.push(listed(recording, replay, &execution));
            tallies.push(GroupTally::default());
        }
        tallies[entry].add(share, &execution);
    }
    for (statement, tally) in listing.iter_mut().zip(&tallies) {
        tally.describe(statement.group.get_or_insert_default());
    }
    if replay.has_guessed_nesting || !replay.maybe_nested.is_empty() {
        coverage.limits.push(TraceLimit::NestingUncertain);
    }
    if recording.seen.torn_records > 0 {
        let torn = others.hindered.entry(Obstacle::LostEvents).or_default();
        torn.executions = recording.seen.torn_records;
    }
    tallies.push(others);
    add_the_shares(&mut coverage, &tallies);
    (listing, coverage)
}

fn listed(recording: &Recording, replay: &Replay, first: &Execution) -> ListedStatement {
    let sql = recording.logins[first.login].charset.decode(&first.sql);
    let has_several_files = recording.file_names.len() > 1;
    let group = TracedGroup {
        file: has_several_files.then(|| recording.file_names[first.file].clone()),
        replay_error: replay.first_errors.get(&first.group).cloned(),
        ..TracedGroup::default()
    };
    ListedStatement {
        line: first.line,
        digest: digest_of(&recording.groups.all[first.group].fingerprint),
        sql: Some(stored_text(&sql, replay.entry_count()).into()),
        group: Some(Box::new(group)),
    }
}

pub fn digest_of(fingerprint: &str) -> String {
    files::digest(&fingerprint)[..DIGEST_LENGTH].to_owned()
}

fn add_the_shares(coverage: &mut TraceCoverage, tallies: &[GroupTally]) {
    let mut all = Amount::default();
    let mut missed: BTreeMap<Obstacle, Amount> = BTreeMap::new();
    for tally in tallies {
        all.add(tally.whole);
        coverage.sampled_out += tally.whole.executions - tally.sampled.executions;
        for (&obstacle, &amount) in &tally.hindered {
            all.add(amount);
            missed.entry(obstacle).or_default().add(amount);
        }
        for (&obstacle, &amount) in &tally.failed {
            let scaled = tally.scaled_up(amount);
            missed.entry(obstacle).or_default().add(scaled);
        }
    }
    let lost = total(&missed);
    coverage.executions = 1.0 - lost.executions as f64 / all.executions.max(1) as f64;
    coverage.time = (all.seconds > 0.0).then(|| (1.0 - lost.seconds / all.seconds).max(0.0));
    coverage.recorded_executions = all.executions;
    coverage.recorded_seconds = all.seconds;
    let causes = missed.into_iter().map(|(cause, amount)| NotReplayed {
        cause,
        executions: amount.executions,
        seconds: amount.seconds,
    });
    coverage.not_replayed = causes.collect();
}

impl Amount {
    fn add(&mut self, other: Self) {
        self.executions += other.executions;
        self.seconds += other.seconds;
    }
}

fn total(amounts: &BTreeMap<Obstacle, Amount>) -> Amount {
    let mut sum = Amount::default();
    amounts.values().for_each(|&amount| sum.add(amount));
    sum
}

impl GroupTally {
    fn add(&mut self, share: Share, execution: &Execution) {
        let amount = Amount {
            executions: 1,
            seconds: execution.seconds(),
        };
        match share {
            Share::Nested => return,
            Share::Hindered(cause) => return self.hindered.entry(cause).or_default().add(amount),
            Share::SampledOut => return self.whole.add(amount),
            Share::Failed(cause) => self.failed.entry(cause).or_default().add(amount),
            Share::Replayed => {}
        }
        self.whole.add(amount);
        self.sampled.add(amount);
    }

    fn describe(&self, group: &mut TracedGroup) {
        let mut obstacles = self.hindered.keys().chain(self.failed.keys());
        group.executions = self.whole.executions + total(&self.hindered).executions;
        group.replayed = self.sampled.executions - total(&self.failed).executions;
        group.not_replayed = obstacles.next().copied();
    }

    /// A failure in a sample stands for as many as a success does.
    fn scaled_up(&self, failed: Amount) -> Amount {
        let Self { whole, sampled, .. } = self;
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
}
