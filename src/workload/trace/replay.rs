//! What becomes of each step of a recording. It is settled once, and every run does the same.

use std::collections::BTreeMap;

use super::nesting::{Certainty, Nesting, StoredCode};
use super::ordering::Recording;
use super::requests::Fate;
use super::sampling::{Demand, sample_sizes};
use super::step::{Execution, Step};
use crate::firebird::trace::TracedCost;
use crate::results::Obstacle;
use crate::workload::contract::Purpose;

const SAMPLE_SEED: u64 = 1;
const MILLISECONDS: f64 = 1000.0;

/// A number of executions, and their recorded time.
#[derive(Clone, Copy, Default)]
pub struct Amount {
    pub executions: u64,
    pub seconds: f64,
}

/// What became of the clients' executions of one group.
#[derive(Clone, Default)]
pub struct GroupTally {
    /// The step of the first. It is `None` if only stored code runs the group.
    pub first_step: Option<usize>,
    /// Those that the trace holds whole.
    pub whole: Amount,
    /// Those of them that are in the sample.
    pub sampled: Amount,
    /// The others, by their cause.
    pub hindered: BTreeMap<Obstacle, Amount>,
    /// Those of the sample that did not get to their end on the baseline.
    pub failed: BTreeMap<Obstacle, Amount>,
    pub first_error: Option<String>,
    /// Its index in the listing.
    entry: usize,
}

/// The fates of all steps, and their totals.
pub struct Replay {
    pub fates: Vec<Fate>,
    /// One for each group.
    pub tallies: Vec<GroupTally>,
    pub nested: u64,
    /// The executions that are left out, and may just as well be a client's.
    pub maybe_nested: Amount,
    pub has_guessed_nesting: bool,
    /// Whether some query gives far more rows than its client fetched.
    pub has_unfetched_rows: bool,
    /// Whether the baseline has the batch API, which no trace shows.
    pub may_lack_batches: bool,
    pub sample_seconds: Option<f64>,
}

impl Amount {
    pub fn add(&mut self, seconds: f64) {
        self.executions += 1;
        self.seconds += seconds;
    }
}

/// It is `None` if the trace lacks the finish.
pub fn cost_of(recording: &Recording, step: usize, execution: &Execution) -> Option<TracedCost> {
    let late = recording.spans.get(&step).map(|span| span.cost);
    late.or(execution.cost)
}

pub fn seconds_of(recording: &Recording, step: usize, execution: &Execution) -> f64 {
    let cost = cost_of(recording, step, execution).unwrap_or_default();
    cost.milliseconds as f64 / MILLISECONDS
}

pub fn executions<'a>(
    recording: &'a Recording,
    is_wanted: impl Fn(usize) -> bool + Send + 'a,
) -> impl Iterator<Item = (usize, Execution)> + 'a {
    let steps = recording.spool.steps(is_wanted);
    steps.filter_map(|(index, step)| match step {
        Step::Execute(execution) => Some((index, execution)),
        _ => None,
    })
}

impl Replay {
    pub fn plan(recording: &Recording, code: &StoredCode, purpose: Purpose) -> Self {
        let mut replay = Self {
            fates: vec![Fate::Run; recording.spool.step_count],
            tallies: vec![GroupTally::default(); recording.groups.all.len()],
            nested: 0,
            maybe_nested: Amount::default(),
            has_guessed_nesting: false,
            has_unfetched_rows: false,
            may_lack_batches: false,
            sample_seconds: None,
        };
        replay.sort_out(recording, code);
        match purpose {
            Purpose::Preparing => replay.keep_the_first_of_each_group(),
            Purpose::Timing {
                seconds_per_run, ..
            } => {
                replay.sample_seconds = seconds_per_run;
                replay.take_the_sample(recording, code);
            }
        }
        replay
    }

    pub fn entry_count(&self) -> usize {
        self.tallies.iter().filter_map(|one| one.first_step).count()
    }

    pub fn entry_of(&self, group: usize) -> usize {
        self.tallies[group].entry
    }

    /// Of a group's executions that cannot be run, one is prepared if it is the group's first.
    fn sort_out(&mut self, recording: &Recording, code: &StoredCode) {
        let mut nesting = Nesting::new(recording, code);
        let mut entries = 0;
        for (step, execution) in executions(recording, |_| true) {
            let seconds = seconds_of(recording, step, &execution);
            if let Some(certainty) = nesting.certainty(step, &execution) {
                self.fates[step] = Fate::LeftOut;
                self.has_guessed_nesting |= certainty != Certainty::Certain;
                if certainty == Certainty::Possible {
                    self.maybe_nested.add(seconds);
                } else {
                    self.nested += 1;
                }
                continue;
            }
            let tally = &mut self.tallies[execution.group];
            let is_first = tally.first_step.is_none();
            if is_first {
                tally.first_step = Some(step);
                tally.entry = entries;
                entries += 1;
            }
            let Some(obstacle) = execution.obstacle else {
                tally.whole.add(seconds);
                continue;
            };
            tally.hindered.entry(obstacle).or_default().add(seconds);
            self.fates[step] = if is_first {
                Fate::OnlyPrepared
            } else {
                Fate::LeftOut
            };
        }
    }

    fn keep_the_first_of_each_group(&mut self) {
        self.fates.fill(Fate::LeftOut);
        for step in self.tallies.iter().filter_map(|one| one.first_step) {
            self.fates[step] = Fate::OnlyPrepared;
        }
    }

    /// Each execution of a group has the same chance.
    fn take_the_sample(&mut self, recording: &Recording, code: &StoredCode) {
        let groups = recording.groups.all.iter().zip(&self.tallies);
        let demands = groups.map(|(group, tally)| Demand {
            executions: tally.whole.executions,
            recorded_seconds: tally.whole.seconds,
            only_reads: self.sample_seconds.is_some() && code.only_reads(group),
        });
        let mut wanted = sample_sizes(&demands.collect::<Vec<_>>(), self.sample_seconds);
        let mut left: Vec<u64> = self
            .tallies
            .iter()
            .map(|one| one.whole.executions)
            .collect();
        let mut random = fastrand::Rng::with_seed(SAMPLE_SEED);
        let fates = self.fates.clone();
        for (step, execution) in executions(recording, |step| fates[step] == Fate::Run) {
            let group = execution.group;
            if random.u64(..left[group]) < wanted[group] {
                wanted[group] -= 1;
                let seconds = seconds_of(recording, step, &execution);
                self.tallies[group].sampled.add(seconds);
            } else {
                self.fates[step] = Fate::LeftOut;
            }
            left[group] -= 1;
        }
    }
}
