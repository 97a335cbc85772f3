//! After the rounds, each script is executed again with no clock. That shows its errors, types,
//! values and reads, the known change behind each, and which remedy helps.

mod causes;
mod comparison;
mod execution;
mod executor;
mod followers;
mod pending;
mod repetition;
mod suspect;
mod ties;

pub use pending::{inspect_pending, pending_inspections, record_listings};
