//! What becomes of each step of a recording: whether it is sampled, and what an untimed replay on
//! the baseline shows of it. That is settled once, and every engine gets the same.

use std::collections::BTreeMap;

use anyhow::{Context, Result};

use super::nesting::{Certainty, Nesting, StoredCode};
use super::ordering::Recording;
use super::requests::StepPlan;
use super::step::{Execution, Step};
use crate::firebird::root::Root;
use crate::firebird::session::{Depth, Request, Stage, TrialEnding, TrialResult};
use crate::firebird::trace::TracedCost;
use crate::results::Obstacle;
use crate::support::progress::Counter;
use crate::trial::{TrialResults, TrialRunner};
use crate::workload::contract::Purpose;
use crate::workload::sql_work::{Requests, stored_text};

/// A check executes this many statements from the start of a trace, and then only the first few of
/// each kind.
const CHECKED_EXECUTIONS: usize = 5000;
const CHECKED_OF_A_GROUP: usize = 3;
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
    /// The executions that the trace has whole.
    pub whole: Amount,
    /// The whole executions that are in the sample.
    pub sampled: Amount,
    /// The others, by their cause.
    pub hindered: BTreeMap<Obstacle, Amount>,
    /// The executions in the sample that did not get to their end on the baseline.
    pub failed: BTreeMap<Obstacle, Amount>,
    pub first_error: Option<String>,
    /// The group's index in the listing.
    entry: usize,
}

/// The plans of all steps, and their totals.
pub struct Replay {
    pub plans: Vec<StepPlan>,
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

/// Gives `None` if the trace lacks the finish.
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
            plans: vec![StepPlan::Run; recording.spool.step_count],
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
            Purpose::Checking => replay.keep_the_first_executions(recording),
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
                self.plans[step] = StepPlan::LeftOut;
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
            self.plans[step] = if is_first {
                StepPlan::OnlyPrepared
            } else {
                StepPlan::LeftOut
            };
        }
    }

    fn keep_the_first_executions(&mut self, recording: &Recording) {
        let mut counts = vec![0; self.tallies.len()];
        let plans = self.plans.clone();
        let whole = executions(recording, |step| plans[step] == StepPlan::Run);
        for (earlier, (step, execution)) in whole.enumerate() {
            counts[execution.group] += 1;
            if earlier >= CHECKED_EXECUTIONS && counts[execution.group] > CHECKED_OF_A_GROUP {
                self.plans[step] = StepPlan::LeftOut;
            }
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
        let plans = self.plans.clone();
        for (step, execution) in executions(recording, |step| plans[step] == StepPlan::Run) {
            let group = execution.group;
            if random.u64(..left[group]) < wanted[group] {
                wanted[group] -= 1;
                let seconds = seconds_of(recording, step, &execution);
                self.tallies[group].sampled.add(seconds);
            } else {
                self.plans[step] = StepPlan::LeftOut;
            }
            left[group] -= 1;
        }
    }
}

/// A trace counts whole milliseconds. A replay also prepares each execution.
const ADDED_SECONDS_PER_EXECUTION: f64 = 0.0005;
/// A group keeps this many, whatever they cost.
const MIN_SAMPLE: u64 = 3;
/// Each halves the error of the time that a group may take.
const BISECTIONS: usize = 50;

/// The executions of one group that can be replayed.
#[derive(Clone, Copy)]
pub struct Demand {
    pub executions: u64,
    pub recorded_seconds: f64,
    pub only_reads: bool,
}

impl Demand {
    fn seconds_of(&self, executions: u64) -> f64 {
        let mean = self.recorded_seconds / self.executions.max(1) as f64;
        executions as f64 * (mean + ADDED_SECONDS_PER_EXECUTION)
    }

    fn executions_within(&self, seconds: f64) -> u64 {
        if !self.only_reads {
            return self.executions;
        }
        let fitting = (seconds / self.seconds_of(1)) as u64;
        fitting.max(MIN_SAMPLE).min(self.executions)
    }
}

/// All groups of reads get the same time at most, so a rare statement is kept whole.
pub fn sample_sizes(demands: &[Demand], seconds: Option<f64>) -> Vec<u64> {
    let total = |per_group: f64| -> f64 {
        let costs = demands
            .iter()
            .map(|one| one.seconds_of(one.executions_within(per_group)));
        costs.sum()
    };
    let mut fitting = f64::INFINITY;
    if let Some(seconds) = seconds.filter(|&seconds| total(fitting) > seconds) {
        fitting = 0.0;
        let mut too_much = seconds;
        for _ in 0..BISECTIONS {
            let middle = fitting.midpoint(too_much);
            if total(middle) <= seconds {
                fitting = middle;
            } else {
                too_much = middle;
            }
        }
    }
    demands
        .iter()
        .map(|one| one.executions_within(fitting))
        .collect()
}

/// The copy's data is not quite production's, so only this many times as many rows count.
const MIN_FACTOR_OF_UNFETCHED_ROWS: u64 = 2;
const MIN_UNFETCHED_ROWS: u64 = 1000;

impl Replay {
    /// Each trial's entry is its step.
    pub fn try_out<'a>(
        &mut self,
        recording: &Recording,
        requests: impl Fn() -> Requests<'a>,
        root: &Root,
        name: &str,
    ) -> Result<()> {
        let sent = self.plans.iter().filter(|&&plan| plan != StepPlan::LeftOut);
        let counter = Counter::begin(&format!("Trying out {name} on the baseline"), sent.count());
        let runner = TrialRunner {
            counter: Some(&counter),
            ..TrialRunner::new(root)
        };
        let mut results = BaselineResults::default();
        let requests = |_: &mut BaselineResults| Ok(requests().map(profiled));
        if let Some(end) = runner.run(&mut results, requests, &mut drop)? {
            return Err(end.failure.into_error())
                .with_context(|| format!("the baseline cannot replay the trace `{name}`"));
        }
        for (&step, &plan) in &results.plans {
            self.plans[step] = plan;
        }
        self.count_failures(recording, &results);
        self.has_unfetched_rows = results.has_unfetched_rows(recording);
        Ok(())
    }

    fn count_failures(&mut self, recording: &Recording, results: &BaselineResults) {
        let group_count = self.tallies.len();
        for (step, execution) in executions(recording, |step| results.obstacles.contains_key(&step))
        {
            if execution.obstacle.is_some() {
                continue;
            }
            let tally = &mut self.tallies[execution.group];
            let seconds = seconds_of(recording, step, &execution);
            tally
                .failed
                .entry(results.obstacles[&step])
                .or_default()
                .add(seconds);
            if tally.first_error.is_none() {
                let message = results.messages.get(&step);
                tally.first_error = message.map(|message| stored_text(message, group_count));
            }
        }
    }
}

fn profiled(mut request: Request) -> Request {
    if let Request::Try(trial) = &mut request {
        trial.depth = Depth::Profile;
    }
    request
}

/// The steps that did not get to their end on the baseline, and those that gave many rows.
#[derive(Default)]
struct BaselineResults {
    obstacles: BTreeMap<usize, Obstacle>,
    messages: BTreeMap<usize, String>,
    row_counts: BTreeMap<usize, u64>,
    plans: BTreeMap<usize, StepPlan>,
}

impl BaselineResults {
    const MAX_MESSAGES: usize = 10_000;

    fn has_unfetched_rows(&self, recording: &Recording) -> bool {
        let mut long = executions(recording, |step| self.row_counts.contains_key(&step));
        long.any(|(step, execution)| {
            let cost = cost_of(recording, step, &execution);
            let rows = self.row_counts[&step];
            recording.groups.all[execution.group].is_query()
                && cost.is_some_and(|cost| rows / MIN_FACTOR_OF_UNFETCHED_ROWS > cost.fetched_rows)
        })
    }
}

impl TrialResults for BaselineResults {
    fn add(&mut self, result: TrialResult) {
        let step = result.entry;
        let is_described = result.description.is_some();
        if result.rows >= MIN_UNFETCHED_ROWS {
            self.row_counts.insert(step, result.rows);
        }
        let obstacle = match result.ending {
            TrialEnding::Done => return,
            // The end of a transaction has no description.
            TrialEnding::NotRun if !is_described => return,
            TrialEnding::NotRun => Obstacle::BinaryParameter,
            TrialEnding::Stopped(_) => {
                self.plans.insert(step, StepPlan::OnlyPrepared);
                Obstacle::Timeout
            }
            TrialEnding::Failed(failure) => {
                let stage = if is_described {
                    Stage::Executing
                } else {
                    Stage::Preparing
                };
                self.plans.insert(step, StepPlan::Fails(stage));
                if self.messages.len() < Self::MAX_MESSAGES {
                    self.messages.insert(step, failure.message);
                }
                Obstacle::ErrorsOnBothSides
            }
        };
        self.obstacles.insert(step, obstacle);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn writes_and_rare_reads_stay_whole_and_the_frequent_reads_share_the_rest() {
        let demand = |executions: u64, only_reads| Demand {
            executions,
            recorded_seconds: executions as f64 * 0.0095,
            only_reads,
        };
        let demands = [
            demand(500, false),
            demand(100, true),
            demand(9000, true),
            demand(800, true),
        ];
        assert_eq!(sample_sizes(&demands, None), [500, 100, 9000, 800]);
        assert_eq!(sample_sizes(&demands, Some(1000.0)), [500, 100, 9000, 800]);
        assert_eq!(sample_sizes(&demands, Some(10.005)), [500, 100, 200, 200]);
        assert_eq!(sample_sizes(&demands, Some(1.0)), [500, 3, 3, 3]);
    }
}
