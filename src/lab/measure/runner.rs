//! What parts the order of runs from the making of one.

use anyhow::Result;

use crate::firebird::outcome::JobOutcome;
use crate::lab::schedule::ScheduledCase;
use crate::results::{Evidence, Flag, Reason, RunRecord, RunStatus};
use crate::support::progress::SeriesPosition;

/// Whatever can make a run. The real one has engines and copies.
pub trait Runner {
    /// An error is the lab's, such as a full disk. An engine's failure is a run like any other.
    fn measure(&self, order: &RunOrder) -> Result<Measured>;
}

/// The run that is to be made, and how it is shown while it lasts.
pub struct RunOrder<'a> {
    pub case: &'a ScheduledCase<'a>,
    /// Its index in the plan.
    pub engine: usize,
    /// The run's record, with nothing measured yet.
    pub blank: RunRecord,
    pub label: String,
    pub series: SeriesPosition,
    pub expected_bytes: Option<u64>,
}

/// A run that has been made.
pub struct Measured {
    pub run: RunRecord,
    /// A skipped run has none.
    pub evidence: Option<Evidence>,
    pub crashed_at_exit: bool,
}

impl Measured {
    /// Gives `run` the status that `outcome` calls for.
    pub fn new(mut run: RunRecord, outcome: &JobOutcome) -> Self {
        match outcome
            .failure
            .as_ref()
            .map(|failure| failure.reason.clone())
        {
            Some(reason @ (Reason::TimedOut | Reason::StatementsTimedOut { .. })) => {
                run.end_as(RunStatus::Timeout, reason);
            }
            Some(reason) => run.end_as(RunStatus::Failed, reason),
            None => run.status = RunStatus::Ok.into(),
        }
        if let Some(reason) = &outcome.corruption {
            run.raise(Flag::Corruption, reason.clone());
        }
        Self {
            run,
            evidence: None,
            crashed_at_exit: outcome.crashed_at_exit,
        }
    }

    pub fn skipped(mut run: RunRecord, reason: Reason) -> Self {
        run.end_as(RunStatus::Skipped, reason);
        Self {
            run,
            evidence: None,
            crashed_at_exit: false,
        }
    }
}
