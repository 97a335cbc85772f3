//! One measured run: the same start, the cache state, the work, and its counters.

mod attribution;
mod cache;
mod engine_bench;
mod engine_runner;
mod observation;
mod runner;
mod watch;
mod write_cost;

pub use engine_runner::{EngineRunner, refuse_if_full};
pub use runner::{Measured, RunOrder, Runner};
pub use write_cost::measure_write_cost;
