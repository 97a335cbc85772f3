//! The kinds of work that a lab can measure. Each is one file, which says all there is to know
//! about it.

mod bench;
mod contract;
mod maintenance;
mod needs;
mod plain;
mod registry;
mod script;

pub use bench::{Bench, RunSite, TimedJob, TimedScriptRun};
#[cfg(test)]
pub use contract::{AddedSwitches, WorkOutcome};
pub use contract::{EngineOffer, Workload};
pub use needs::{Input, Needs, Output};
pub use plain::PlainBench;
pub use registry::{built_in, built_ins, of};
