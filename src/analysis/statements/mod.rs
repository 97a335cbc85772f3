//! A script's statements, compared one by one: their times, errors, types, values and plans.

mod advice;
mod evidence;
mod judged;
mod plan;
mod script;
#[cfg(test)]
mod tests;
mod times;

pub use advice::effects_on_clients;
pub use evidence::{differing_rows, other_types};
pub use judged::{StatementComparison, reads_far_more};
pub use plan::{is_same_plan, plan_lines};
pub use script::ScriptComparison;
pub use times::TimeJudge;
