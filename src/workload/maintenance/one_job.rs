//! What is common to all operations that consist of one job.

use anyhow::Result;

use crate::firebird::job::{Job, Tool};
use crate::results::{Note, Reason, RunRecord, Via, WorkloadRecord};
use crate::support::error::refuse;
use crate::support::files;
use crate::workload::bench::{Bench, RunSite, TimedJob};
use crate::workload::contract::{AddedSwitches, EngineOffer, WorkOutcome, Workload};
use crate::workload::needs::Needs;
use crate::workload::plain::PlainBench;

/// One job, which is an operation by itself or a step of a night.
pub trait OneJob {
    fn name(&self) -> &str;

    fn record(&self) -> WorkloadRecord;

    fn needs(&self) -> Needs;

    fn added_switches(&self) -> Option<AddedSwitches>;

    fn check_engine(&self, _engine: &EngineOffer) -> Result<()> {
        Ok(())
    }

    fn skip_reason(&self, _engine: &EngineOffer) -> Option<Reason> {
        None
    }

    fn note(&self, _engine: &EngineOffer) -> Option<Note> {
        None
    }

    /// The untimed work that comes before the run.
    fn prepare(&self, _bench: &dyn Bench) -> Result<()> {
        Ok(())
    }

    /// The same work as lines for someone without fblab.
    fn plain_preparation(&self, _bench: &PlainBench) -> String {
        String::new()
    }

    fn job(&self, site: &RunSite) -> Job;

    fn review(&self, timed: TimedJob, site: &RunSite, run: &mut RunRecord) -> WorkOutcome;
}

/// A built-in operation.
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

/// The job of a built-in operation.
pub struct BuiltInJob(pub &'static dyn Maintenance);

impl OneJob for BuiltInJob {
    fn name(&self) -> &str {
        self.0.about().name
    }

    fn record(&self) -> WorkloadRecord {
        let about = self.0.about();
        WorkloadRecord::maintenance(about.command, about.noun)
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

    fn job(&self, site: &RunSite) -> Job {
        self.0.job(site)
    }

    fn review(&self, timed: TimedJob, site: &RunSite, run: &mut RunRecord) -> WorkOutcome {
        self.0.review(timed, site, run)
    }
}

/// Notes the size of the file that a job wrote, if it worked.
pub fn record_output(job: &Job, timed: &TimedJob, run: &mut RunRecord) {
    if timed.outcome.failure.is_none()
        && let Some(written) = job.written_file()
    {
        run.output_bytes = files::size(written).ok();
    }
}

/// The workload that times one job.
pub struct MaintenanceWorkload(pub Box<dyn OneJob>);

impl Workload for MaintenanceWorkload {
    fn name(&self) -> &str {
        self.0.name()
    }

    fn record(&self) -> WorkloadRecord {
        self.0.record()
    }

    fn script_digest(&self) -> Option<String> {
        None
    }

    fn needs(&self) -> Needs {
        self.0.needs()
    }

    fn added_switches(&self) -> Vec<AddedSwitches> {
        Vec::from_iter(self.0.added_switches())
    }

    fn check_engine(&self, engine: &EngineOffer) -> Result<()> {
        self.0.check_engine(engine)
    }

    fn skip_reason(&self, engine: &EngineOffer) -> Option<Reason> {
        self.0.skip_reason(engine)
    }

    fn notes(&self, engine: &EngineOffer) -> Vec<Note> {
        Vec::from_iter(self.0.note(engine))
    }

    fn run(&self, bench: &mut dyn Bench, run: &mut RunRecord) -> Result<WorkOutcome> {
        self.0.prepare(bench)?;
        let job = self.0.job(bench.site());
        let timed = bench.time_job(&job)?;
        record_output(&job, &timed, run);
        Ok(self.0.review(timed, bench.site(), run))
    }

    fn plain_commands(&self, bench: &PlainBench) -> String {
        let input = self.needs().input;
        let job = self.0.job(&bench.site(input));
        let preparation = bench.preparing_line(input) + &self.0.plain_preparation(bench);
        format!("{preparation}{}\n", job.tool_line())
    }
}
