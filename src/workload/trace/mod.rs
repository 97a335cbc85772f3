//! Production's own SQL, replayed from a trace.
//!
//! 1. `reading` goes through the files once, before any copy is made. `ordering` puts the events of
//!    all connections into one order, and `spool` keeps those steps in a temporary file.
//! 2. `replay` then decides the fate of each step. `nesting` needs the baseline's catalogue for
//!    that, `sampling` needs the budget, and `tryout` shows what fails on the baseline.
//! 3. `requests` turns the steps into the requests of each run.

mod choice;
mod coverage;
mod groups;
mod nesting;
mod ordering;
mod reading;
mod replay;
mod requests;
mod sampling;
mod seen;
mod spool;
mod step;
#[cfg(test)]
mod tests;
mod tryout;
mod whole;

pub use whole::TraceWorkload;
