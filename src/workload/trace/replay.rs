//! What becomes of each step of a recording. That is settled once, and every engine gets the same.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::nesting::{Certainty, Nesting};
use super::ordering::Recording;
use super::sample::{Demand, sample_sizes};
use super::step::Execution;
use super::stored_code::StoredCode;
use crate::results::Obstacle;
use crate::workload::contract::Purpose;

/// A check executes this many statements from the start of a trace, and then only the first few of
/// each kind.
const CHECKED_EXECUTIONS: usize = 5000;
const CHECKED_OF_A_GROUP: usize = 3;
/// To save memory, a statement may be prepared anew once it has been idle for this many steps.
const STEPS_OF_AN_IDLE_STATEMENT: usize = 100_000;
const SAMPLE_SEED: u64 = 1;

/// What a replay does with one step, and how the coverage counts it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct StepPlan {
    pub action: StepAction,
    pub share: Share,
    /// Whether a later step executes the same prepared statement.
    pub is_executed_again: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum StepAction {
    #[default]
    Run,
    OnlyPrepared,
    LeftOut,
}

/// The part of the coverage that an execution belongs to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Share {
    #[default]
    Replayed,
    /// The replayed executions of its group stand for it.
    SampledOut,
    /// Stored code ran it, and no client.
    Nested,
    /// The trace lacks something that it needs.
    Hindered(Obstacle),
    /// It worked in production, and did not get to its end on the baseline.
    Failed(Obstacle),
}

/// The plans of all steps.
#[derive(Clone, Default)]
pub struct Replay {
    pub plans: Vec<StepPlan>,
    /// The index in the listing of each group that a client sent.
    entries: HashMap<usize, usize>,
    /// The rows that a client fetched, by the step of a query that has more.
    pub row_limits: HashMap<usize, u64>,
    /// The steps that the stored code of an open cursor may have run, each with that cursor's step.
    pub maybe_nested: BTreeMap<usize, usize>,
    /// The baseline's message for the first failure of a group that worked in production.
    pub first_errors: HashMap<usize, String>,
    pub has_guessed_nesting: bool,
    pub sample_seconds: Option<f64>,
}

impl Replay {
    /// For timing, the plan still needs its try-out. `of_clients` are the groups that an earlier one
    /// has shown not to be nested.
    pub fn plan(
        recording: &Recording,
        code: &StoredCode,
        purpose: Purpose,
        of_clients: &HashSet<usize>,
    ) -> Self {
        let mut replay = Self {
            plans: vec![StepPlan::default(); recording.spool.step_count],
            ..Self::default()
        };
        replay.sort_out(recording, code, of_clients);
        match purpose {
            Purpose::Checking => replay.keep_the_first_executions(recording),
            Purpose::Timing {
                seconds_per_run, ..
            } => replay.take_the_sample(recording, code, seconds_per_run),
        }
        replay
    }

    /// Numbers the groups, and finds the statements that stay prepared. Call it last.
    pub fn finish(&mut self, recording: &Recording) {
        let mut last_steps: HashMap<(u64, u64), usize> = HashMap::new();
        for (step, execution) in recording.executions(|_| true) {
            if last_steps.len() == 2 * STEPS_OF_AN_IDLE_STATEMENT {
                last_steps.retain(|_, last| step - *last < STEPS_OF_AN_IDLE_STATEMENT);
            }
            let plan = &mut self.plans[step];
            if !plan.share.is_of_a_client() {
                continue;
            }
            let count = self.entries.len();
            // Each group is at least prepared.
            if *self.entries.entry(execution.group).or_insert(count) == count
                && matches!(plan.share, Share::Hindered(_))
            {
                plan.action = StepAction::OnlyPrepared;
            }
            if plan.action == StepAction::Run
                && let Some(number) = execution.prepared_number
                && let Some(earlier) =
                    last_steps.insert((execution.handle.connection, number), step)
            {
                self.plans[earlier].is_executed_again = true;
            }
        }
    }

    pub fn entry_count(&self) -> usize {
        self.entries.len()
    }

    pub fn entry_of(&self, group: usize) -> usize {
        self.entries[&group]
    }

    pub fn leave_out(&mut self, step: usize, share: Share) {
        self.plans[step].action = StepAction::LeftOut;
        self.plans[step].share = share;
    }

    fn sort_out(&mut self, recording: &Recording, code: &StoredCode, of_clients: &HashSet<usize>) {
        let mut nesting = Nesting::new(recording, code);
        let mut reads = HashMap::new();
        for (step, execution) in recording.executions(|_| true) {
            let group = &recording.groups.all[execution.group];
            let mut only_reads = || {
                let known = reads.entry(execution.group);
                *known.or_insert_with(|| code.only_reads(group))
            };
            match nesting.certainty(step, &execution) {
                Some(Certainty::Possible { .. }) if of_clients.contains(&execution.group) => {}
                Some(Certainty::Possible { is_likely, cursor }) => {
                    self.maybe_nested.insert(step, cursor);
                    let doubtful = Share::Hindered(Obstacle::MaybeNested);
                    self.leave_out(step, if is_likely { Share::Nested } else { doubtful });
                    continue;
                }
                Some(certainty) => {
                    self.has_guessed_nesting |= certainty != Certainty::Certain;
                    self.leave_out(step, Share::Nested);
                    continue;
                }
                None => {}
            }
            // A query would look for the made-up value, and do other work.
            let lacks_a_blob = execution.has_made_up_blob && only_reads();
            let blob = lacks_a_blob.then_some(Obstacle::BlobParameter);
            if let Some(obstacle) = execution.obstacle.or(blob) {
                self.leave_out(step, Share::Hindered(obstacle));
            }
        }
    }

    /// The executions that are to be run, as the plans are now.
    pub fn running<'a>(
        &self,
        recording: &'a Recording,
    ) -> impl Iterator<Item = (usize, Execution)> + use<'a> {
        let plans = self.plans.clone();
        recording.executions(move |step| plans[step].action == StepAction::Run)
    }

    fn keep_the_first_executions(&mut self, recording: &Recording) {
        let mut counts = vec![0; recording.groups.all.len()];
        for (earlier, (step, execution)) in self.running(recording).enumerate() {
            counts[execution.group] += 1;
            if earlier >= CHECKED_EXECUTIONS && counts[execution.group] > CHECKED_OF_A_GROUP {
                self.leave_out(step, Share::SampledOut);
            }
        }
    }

    /// Each execution of a group has the same chance.
    fn take_the_sample(&mut self, recording: &Recording, code: &StoredCode, seconds: Option<f64>) {
        self.sample_seconds = seconds;
        if seconds.is_none() {
            return;
        }
        let demands = recording.groups.all.iter().map(|group| Demand {
            executions: 0,
            recorded_seconds: 0.0,
            only_reads: code.only_reads(group),
        });
        let mut demands: Vec<Demand> = demands.collect();
        for (_, execution) in self.running(recording) {
            demands[execution.group].executions += 1;
            demands[execution.group].recorded_seconds += execution.seconds();
        }
        let mut wanted = sample_sizes(&demands, seconds);
        let mut random = fastrand::Rng::with_seed(SAMPLE_SEED);
        for (step, execution) in self.running(recording) {
            let left = &mut demands[execution.group].executions;
            if random.u64(..*left) < wanted[execution.group] {
                wanted[execution.group] -= 1;
            } else {
                self.leave_out(step, Share::SampledOut);
            }
            *left -= 1;
        }
    }
}

impl Share {
    /// Whether the execution belongs to a group of the listing.
    pub fn is_of_a_client(self) -> bool {
        !matches!(self, Self::Nested | Self::Hindered(Obstacle::MaybeNested))
    }
}
