//! The kinds of work that a lab can measure.

mod bench;
mod command;
mod contract;
mod maintenance;
mod night;
mod registry;
mod script;
mod sql_work;
mod statement_times;
mod trace;

pub use bench::{Bench, Input, Needs, Output, PlainBench, RunSite, TimedJob};
#[cfg(test)]
pub use contract::WorkOutcome;
pub use contract::{CalibrationSite, EngineOffer, Purpose, Workload};
pub use registry::{built_ins, of, public_job};
pub use sql_work::{DEFAULT_STATEMENT_TIMEOUT, FailureCounter, SqlWork, error_of, stored_text};
pub use trace::unsafe_triggers;
