//! What is common to all operations that consist of one job.

use anyhow::Result;

use crate::firebird::job::{Job, Tool};
use crate::results::{RunRecord, Via, WorkloadRecord};
use crate::support::error::refuse;
use crate::support::files;
use crate::workload::bench::{Bench, RunSite, TimedJob};
use crate::workload::contract::{AddedSwitches, EngineOffer, WorkOutcome, Workload};
use crate::workload::needs::Needs;
use crate::workload::plain::PlainBench;

/// A built-in operation. `MaintenanceWorkload` makes a whole workload of it.
pub trait Maintenance {
    fn about(&self) -> About;

    fn needs(&self) -> Needs;

    /// The job for the tools and for the Services API, with the proof that it worked.
    fn job(&self, site: &RunSite) -> Job;

    /// Takes more from the finished job than its proof did. It may add to `run`.
    fn review(&self, timed: TimedJob, _site: &RunSite, _run: &mut RunRecord) -> WorkOutcome {
        timed.outcome.into()
    }
}

/// The words for a built-in operation.
pub struct About {
    /// Its name in a matrix and in the results. Released names never change.
    pub name: &'static str,
    /// Other ways to write it in a matrix. Their words may come in any order.
    pub spellings: &'static [&'static str],
    /// What operators know it by, for the tables of a report. It is only a label.
    pub command: &'static str,
    /// Its name in a sentence, as in "cold validation".
    pub noun: &'static str,
    /// What an editor shows beside its name.
    pub schema_description: Option<&'static str>,
    /// Whether a matrix with no `operations` measures it.
    pub is_default: bool,
    /// Switches of the job that `command` does not show. The report lists them.
    pub added_switches: Option<AddedSwitches>,
}

/// The workload that times one job.
pub struct MaintenanceWorkload(pub &'static dyn Maintenance);

impl Workload for MaintenanceWorkload {
    fn name(&self) -> &str {
        self.0.about().name
    }

    fn record(&self) -> WorkloadRecord {
        let about = self.0.about();
        WorkloadRecord::maintenance(about.command, about.noun)
    }

    fn script_digest(&self) -> Option<String> {
        None
    }

    fn needs(&self) -> Needs {
        self.0.needs()
    }

    fn added_switches(&self) -> Option<AddedSwitches> {
        self.0.about().added_switches
    }

    /// gfix follows `ParallelWorkers` when it lacks the switch, and gbak does not.
    fn check_engine(&self, engine: &EngineOffer) -> Result<()> {
        let is_gbak = self.0.job(&RunSite::default()).tool.program == Tool::Gbak;
        let is_parallel = engine.workers.is_some_and(|workers| workers > 1);
        let tools = engine.kit.tools_build.as_ref();
        let lacks_switch = tools.is_some_and(|tools| !tools.version.has_workers());
        if is_gbak && is_parallel && lacks_switch && engine.via == Via::Tools {
            return Err(refuse(
                format!(
                    "the gbak in the kit of `{}` is older than its engine and has no -parallel \
                     switch",
                    engine.name
                ),
                "Use `via: services`, or an official kit.",
            ));
        }
        Ok(())
    }

    fn run(&self, bench: &mut dyn Bench, run: &mut RunRecord) -> Result<WorkOutcome> {
        let job = self.0.job(bench.site());
        let timed = bench.time_job(&job)?;
        if timed.outcome.failure.is_none()
            && let Some(written) = job.written_file()
        {
            run.output_bytes = files::size(written).ok();
        }
        Ok(self.0.review(timed, bench.site(), run))
    }

    fn plain_commands(&self, bench: &PlainBench) -> String {
        let input = self.needs().input;
        let job = self.0.job(&bench.site(input));
        format!("{}{}\n", bench.preparing_line(input), job.tool_line())
    }
}
