//! What an engine really did. Exit codes mislead both ways, so the log, the output and the files
//! decide.

mod complaint;
mod proof;

pub use complaint::failure_of_sql;
pub use proof::{JobOutcome, REPEATS_AFTER_A_CRASH};
