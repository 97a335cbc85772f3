//! What every kind of work must be able to say and do.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use super::bench::{Bench, Needs, PlainBench};
use super::sql_work::SqlWork;
use crate::firebird::installation::Installation;
use crate::firebird::outcome::JobOutcome;
use crate::firebird::root::Root;
use crate::results::{Note, Reason, RunRecord, Via, WorkloadRecord};
use crate::support::error::refuse;

/// One operation of a matrix, as work that can be measured. The rest of fblab asks it, and never
/// looks at its kind.
pub trait Workload {
    /// The name in the matrix and in the results.
    fn name(&self) -> &str;

    /// What reports need to know of it.
    fn record(&self) -> WorkloadRecord;

    /// A hash of the user's own text in it, by which two labs know whether they did the same work.
    fn script_digest(&self) -> Option<String>;

    /// What an engine of this version runs, if that is judged statement by statement.
    fn sql_work(&self, _major_version: u32) -> Option<Box<dyn SqlWork + '_>> {
        None
    }

    /// Reads a large input. It is called once, before any copy is made.
    fn load(&mut self) -> Result<()> {
        Ok(())
    }

    /// Work that must see the data first has no `sql_work` until it has been calibrated.
    fn calibration(&self) -> Option<&dyn Calibration> {
        None
    }

    /// The programs that sent this work in production, where it says so.
    fn client_programs(&self) -> Vec<String> {
        Vec::new()
    }

    /// Whether the copy's database triggers must be active.
    fn fires_triggers(&self) -> bool {
        false
    }

    fn needs(&self) -> Needs;

    /// Whether a run may well leave most of its fresh copy alone, so that a reset is worth trying.
    fn may_change_few_pages(&self) -> bool {
        false
    }

    /// What fblab adds to the command that the user knows.
    fn added_switches(&self) -> Vec<AddedSwitches> {
        Vec::new()
    }

    /// Why this engine's runs are skipped, if they are.
    fn skip_reason(&self, _engine: &EngineOffer) -> Option<Reason> {
        None
    }

    /// What a reader must know of how this engine does the work.
    fn notes(&self, _engine: &EngineOffer) -> Vec<Note> {
        Vec::new()
    }

    /// Refuses an engine that cannot do this work. It is called before any copy is made.
    fn check_engine(&self, engine: &EngineOffer) -> Result<()>;

    /// Does the work once, and puts what only it knows into `run`, such as the time of each index.
    ///
    /// An engine's failure is an outcome. An error is the lab's own, and stops the lab.
    fn run(&self, bench: &mut dyn Bench, run: &mut RunRecord) -> Result<WorkOutcome>;

    /// The work as lines for someone without fblab.
    fn plain_commands(&self, bench: &PlainBench) -> String;
}

/// The part of a workload that settles what it will do, by a look at the baseline.
pub trait Calibration {
    fn is_settled(&self) -> bool;

    /// For timing, it may need a second call with a fresh copy to be settled.
    fn calibrate(&self, stage: &CalibrationSite) -> Result<()>;
}

/// The baseline, with a copy that may be changed.
pub struct CalibrationSite<'a> {
    pub root: &'a Root,
    pub database: &'a Path,
    /// The database triggers that are active in the source, as DDL names them.
    pub active_triggers: &'a [String],
    /// Those that are active in the copy. A check's copy has none yet.
    pub firing_triggers: &'a [String],
    pub purpose: Purpose,
}

/// What a workload is calibrated for.
#[derive(Clone, Copy)]
pub enum Purpose {
    /// The site has its libraries, so nothing may be executed there.
    Checking,
    Timing {
        /// The time that one run should take, if there is a budget.
        seconds_per_run: Option<f64>,
        statement_timeout: Duration,
    },
}

/// Switches that the report must list, because the user did not ask for them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AddedSwitches {
    /// A command such as `gbak -b`.
    pub command: String,
    pub switches: String,
}

/// An engine of the lab, as a workload would get it.
pub struct EngineOffer<'a> {
    pub name: &'a str,
    pub kit: &'a Installation,
    pub via: Via,
    pub workers: Option<u32>,
    /// The engine's `MaxParallelWorkers`.
    pub max_workers: u32,
}

impl EngineOffer<'_> {
    /// Refuses a kit that cannot host a session.
    pub fn check_is_loadable(&self, operation: &str) -> Result<()> {
        if self.kit.is_loadable() {
            return Ok(());
        }
        Err(refuse(
            format!(
                "the operation `{operation}` needs the client library, and the kit of `{}` works \
                 only through its tools",
                self.name
            ),
            "Time scripts on 64-bit kits, or leave this one out with --only.",
        ))
    }
}

/// How one run's work went.
#[derive(Debug, Default)]
pub struct WorkOutcome {
    pub engine: JobOutcome,
    /// Why the work had nothing to do, so that its time means little.
    pub no_work: Option<Reason>,
}

impl From<JobOutcome> for WorkOutcome {
    fn from(engine: JobOutcome) -> Self {
        Self {
            engine,
            no_work: None,
        }
    }
}
