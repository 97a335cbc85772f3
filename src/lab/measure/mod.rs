//! One measured run: the same start, the cache state, the work, and its counters.

mod attribution;
mod cache;
mod observation;
mod runner;
mod written_pages;

pub use attribution::measure_write_cost;
pub use runner::{EngineRunner, Measured, RunOrder, Runner, refuse_if_full};
pub use written_pages::WrittenPages;
