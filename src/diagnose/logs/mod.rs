//! `fblab logs` finds how long validations and sweeps took in production's `firebird.log` files.
//!
//! A pass is one validation or sweep of one database. The lines of a file become events, each start
//! is paired with its end, and the report shows the times of those passes.

mod entry;
mod pairing;
mod passes;
#[cfg(test)]
mod tests;

#[cfg(test)]
pub use entry::read_events;
pub use pairing::{Pairing, read_logs};
pub use passes::report_parts;
