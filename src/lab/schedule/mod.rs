//! The order of runs. It depends only on the plan and the journal, so a resumed lab continues where
//! it stopped.

mod auto;
mod budget;
mod case_state;
mod cases;
mod fixed;
mod order;
#[cfg(test)]
mod tests;

pub use auto::{longest_rest, settle_rounds};
pub use cases::{Schedule, ScheduledCase, Slot};
