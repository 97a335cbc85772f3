//! One untimed replay on the baseline, which shows what fails there.

use std::collections::BTreeMap;

use anyhow::{Context, Result};

use super::ordering::Recording;
use super::replay::{Replay, cost_of, executions, seconds_of};
use super::requests::Fate;
use crate::firebird::failure::Failure;
use crate::firebird::outcome::failure_of_sql;
use crate::firebird::root::Root;
use crate::firebird::session::{Depth, Request, Session, Stage, TrialEnding, TrialResult};
use crate::results::Obstacle;
use crate::support::progress::Counter;
use crate::workload::sql_work::{Requests, stored_text};

/// The copy's data is not quite production's, so only this many times as many rows count.
const MIN_FACTOR_OF_UNFETCHED_ROWS: u64 = 2;
const MIN_UNFETCHED_ROWS: u64 = 1000;

impl Replay {
    /// Each trial's entry is its step.
    pub fn try_out(
        &mut self,
        recording: &Recording,
        requests: Requests,
        root: &Root,
        name: &str,
    ) -> Result<()> {
        let sent = self.fates.iter().filter(|&&fate| fate != Fate::LeftOut);
        let counter = Counter::begin(&format!("Trying out {name} on the baseline"), sent.count());
        let mut hearing = Hearing::default();
        let requests = requests.map(|mut request| {
            if let Request::Try(trial) = &mut request {
                trial.depth = Depth::Profile;
            }
            request
        });
        let session = Session::of_trials(requests, |result| {
            counter.step();
            hearing.add(result, &mut self.fates);
        });
        root.reset()?;
        let result = root.session_call(session)?.run_untimed(&mut |_| ())?;
        root.take_log()?;
        if let Some(failure) = hearing.full_disk.take().or(failure_of_sql(&result)) {
            return Err(failure.into_error())
                .with_context(|| format!("the baseline cannot replay the trace `{name}`"));
        }
        self.count_failures(recording, &hearing);
        self.has_unfetched_rows = hearing.has_unfetched_rows(recording);
        Ok(())
    }

    fn count_failures(&mut self, recording: &Recording, hearing: &Hearing) {
        let group_count = self.tallies.len();
        for (step, execution) in executions(recording, |step| hearing.obstacles.contains_key(&step))
        {
            if execution.obstacle.is_some() {
                continue;
            }
            let tally = &mut self.tallies[execution.group];
            let seconds = seconds_of(recording, step, &execution);
            tally
                .failed
                .entry(hearing.obstacles[&step])
                .or_default()
                .add(seconds);
            if tally.first_error.is_none() {
                let message = hearing.messages.get(&step);
                tally.first_error = message.map(|message| stored_text(message, group_count));
            }
        }
    }
}

/// The steps that did not get to their end on the baseline, and those that gave many rows.
#[derive(Default)]
struct Hearing {
    obstacles: BTreeMap<usize, Obstacle>,
    messages: BTreeMap<usize, String>,
    row_counts: BTreeMap<usize, u64>,
    full_disk: Option<Failure>,
}

impl Hearing {
    /// Only so many messages are kept.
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

    fn add(&mut self, result: TrialResult, fates: &mut [Fate]) {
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
                fates[step] = Fate::OnlyPrepared;
                Obstacle::Timeout
            }
            TrialEnding::Failed(failure) => {
                let stage = if is_described {
                    Stage::Executing
                } else {
                    Stage::Preparing
                };
                fates[step] = Fate::Fails(stage);
                if self.full_disk.is_none() {
                    self.full_disk = Failure::of_a_full_disk(&failure);
                }
                if self.messages.len() < Self::MAX_MESSAGES {
                    self.messages.insert(step, failure.message);
                }
                Obstacle::ErrorsOnBothSides
            }
        };
        self.obstacles.insert(step, obstacle);
    }
}
