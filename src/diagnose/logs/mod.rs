//! `fblab logs` finds how long validations and sweeps took in production's `firebird.log` files.
//!
//! A pass is one validation or sweep of one database. The lines of a file become events, each start
//! is paired with its end, and the report shows the times of those passes.

mod entry;
mod files;
mod pairing;
mod passes;
mod reader;
mod report;
#[cfg(test)]
mod tests;

pub use files::read_logs;
pub use pairing::Pairing;
#[cfg(test)]
pub use reader::read_events;
pub use report::report_parts;
