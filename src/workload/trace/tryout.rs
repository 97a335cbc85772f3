//! One untimed replay on the baseline, which shows what fails there.

use std::collections::BTreeMap;

use anyhow::{Context, Result};

use super::ordering::Recording;
use super::replay::{Replay, cost_of, executions, seconds_of};
use super::requests::Fate;
use crate::firebird::root::Root;
use crate::firebird::session::{Depth, Request, Stage, TrialEnding, TrialResult};
use crate::results::Obstacle;
use crate::support::progress::Counter;
use crate::trial::{TrialResults, TrialRunner};
use crate::workload::sql_work::{Requests, stored_text};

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
        let sent = self.fates.iter().filter(|&&fate| fate != Fate::LeftOut);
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
        for (&step, &fate) in &results.fates {
            self.fates[step] = fate;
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
    fates: BTreeMap<usize, Fate>,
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
                self.fates.insert(step, Fate::OnlyPrepared);
                Obstacle::Timeout
            }
            TrialEnding::Failed(failure) => {
                let stage = if is_described {
                    Stage::Executing
                } else {
                    Stage::Preparing
                };
                self.fates.insert(step, Fate::Fails(stage));
                if self.messages.len() < Self::MAX_MESSAGES {
                    self.messages.insert(step, failure.message);
                }
                Obstacle::ErrorsOnBothSides
            }
        };
        self.obstacles.insert(step, obstacle);
    }
}
