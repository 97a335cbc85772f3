//! Runs views, computed columns, routines and triggers on both engines, and compares their errors
//! and results. A clean recompile is not a pass.

mod calls;
mod judging;
mod problems;
mod rights;
mod row_changes;
mod running;
mod values;

pub use problems::BLOCKED;
pub use rights::check_rights;
pub use running::run_stored_code;

pub use calls::CallPlan;
