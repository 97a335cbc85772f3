//! The kinds of work that a lab can measure.

mod bench;
mod command;
mod contract;
mod maintenance;
mod needs;
mod night;
mod plain;
mod registry;
mod script;
mod sql_work;
mod statement_times;
mod trace;

pub use bench::{Bench, RunSite, TimedJob};
#[cfg(test)]
pub use contract::{AddedSwitches, WorkOutcome};
pub use contract::{EngineOffer, Purpose, RehearsalSite, Workload};
pub use needs::{Input, Needs, Output};
pub use plain::PlainBench;
pub use registry::{built_ins, of, public_job};
pub use sql_work::{DEFAULT_STATEMENT_TIMEOUT, SqlWork, error_of, stored_text};
