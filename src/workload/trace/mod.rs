//! Production's own SQL, replayed from a trace.
//!
//! 1. `reading` goes through the files once, before any copy is made. `ordering` puts the events of
//!    all connections into one order, and `step` keeps those in a temporary file.
//! 2. `replay` then plans each step. That needs the baseline's schema for `nesting`, the budget for
//!    sampling, and a replay on the baseline to show what fails there.
//! 3. `requests` turns the steps into the requests of each run.

mod coverage;
mod nesting;
mod ordering;
mod reading;
mod replay;
mod requests;
mod step;
#[cfg(test)]
mod tests;
mod whole;

pub use whole::TraceWorkload;
