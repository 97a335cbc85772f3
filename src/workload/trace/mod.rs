//! Production's own SQL, replayed from a trace.
//!
//! 1. `reading` goes through the files once, before any copy is made. `ordering` puts the events of
//!    all connections into one order, and `step` keeps those in a temporary file.
//! 2. `replay` then plans each step. That needs the baseline's `stored_code` for `nesting`, the
//!    budget for the `sample`, and a `tryout` on the baseline.
//! 3. `requests` turns the steps into the requests of each run.

mod coverage;
mod nesting;
mod ordering;
mod reading;
mod replay;
mod requests;
mod sample;
mod step;
mod stored_code;
#[cfg(test)]
mod tests;
mod triggers;
mod tryout;
mod whole;

pub use triggers::unsafe_triggers;
pub use whole::TraceWorkload;
