//! What every kind of work must be able to say and do.

use anyhow::Result;

use super::bench::Bench;
use super::needs::Needs;
use super::plain::PlainBench;
use crate::firebird::installation::Installation;
use crate::firebird::outcome::JobOutcome;
use crate::results::{Reason, RunRecord, Via, WorkloadRecord};

/// One operation of a matrix, as work that can be measured. The rest of fblab asks it, and never
/// looks at its kind.
pub trait Workload {
    /// Its name in the matrix and in the results.
    fn name(&self) -> &str;

    /// What reports need to know of it.
    fn record(&self) -> WorkloadRecord;

    /// A hash of the user's own text in it, by which two labs know whether they did the same work.
    fn script_digest(&self) -> Option<String>;

    fn needs(&self) -> Needs;

    /// What fblab adds to the command that the user knows.
    fn added_switches(&self) -> Option<AddedSwitches>;

    /// Refuses an engine that cannot do this work. It is called before any copy is made.
    fn check_engine(&self, engine: &EngineOffer) -> Result<()>;

    /// Does the work once, and puts what only it knows into `run`, such as the time of each index.
    ///
    /// An engine's failure is an outcome. An error is the lab's own, and stops the lab.
    fn run(&self, bench: &mut dyn Bench, run: &mut RunRecord) -> Result<WorkOutcome>;

    /// The same work as lines for someone without fblab.
    fn plain_commands(&self, bench: &PlainBench) -> String;
}

/// Switches that the report must list, because the user did not ask for them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AddedSwitches {
    /// Such as `gbak -b`.
    pub command: &'static str,
    pub switches: String,
}

/// An engine of the lab, as a workload would get it.
pub struct EngineOffer<'a> {
    pub name: &'a str,
    pub kit: &'a Installation,
    pub via: Via,
    pub workers: Option<u32>,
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
