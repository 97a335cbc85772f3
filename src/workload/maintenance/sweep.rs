//! A sweep, which removes the garbage of the whole database.

use super::one_job::{About, Maintenance};
use crate::firebird::failure::Failure;
use crate::firebird::job::Job;
use crate::results::{Reason, RunRecord};
use crate::workload::bench::{RunSite, TimedJob};
use crate::workload::contract::WorkOutcome;
use crate::workload::needs::{Input, Needs, Output};

/// The operation `sweep`.
pub struct Sweep;

impl Maintenance for Sweep {
    fn about(&self) -> About {
        About {
            name: "sweep",
            spellings: &["gfix -sweep"],
            command: "gfix -sweep",
            noun: "sweep",
            schema_description: Some("gfix -sweep"),
            is_default: true,
            added_switches: None,
        }
    }

    fn needs(&self) -> Needs {
        Needs {
            input: Input::FreshCopy,
            output: Output::Nothing,
            garbage: true,
        }
    }

    fn job(&self, site: &RunSite) -> Job {
        Job::sweep(&site.input, site.parallel_switch)
    }

    fn review(&self, timed: TimedJob, site: &RunSite, _run: &mut RunRecord) -> WorkOutcome {
        let mut engine = timed.outcome;
        if engine.failure.is_none()
            && let Some(wanted) = site.workers
            && let Some(had) = engine.workers
            && had != wanted
        {
            engine.failure = Some(Failure::new(Reason::WrongWorkers { had, wanted }));
        }
        WorkOutcome {
            engine,
            no_work: site.no_garbage.clone(),
        }
    }
}
