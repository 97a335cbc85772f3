//! After the rounds, each script is executed again with no clock. That shows its errors, types,
//! values and reads, and which remedy helps.

mod aspects;
mod candidates;
mod differences;
mod execution;
mod followers;
mod pair;
mod pending;
mod remedies;
mod repetition;
mod subject;
mod ties;

pub use aspects::changes_of_type;
pub use differences::{first_missing, has_steady_other_count, row_difference};
pub use pending::{inspect_pending, pending_inspections, record_listings};
