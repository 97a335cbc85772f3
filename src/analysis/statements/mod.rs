//! A script's statements, compared one by one: their times, errors, types, values and plans.

mod failures;
mod findings;
mod plan;
mod script;
mod statement;
#[cfg(test)]
mod tests;
mod times;

pub use failures::{
    FailureSign, JudgedFailures, errors_of, judge_failures, one_sided_failures, times_without,
};
pub use findings::{
    UNKNOWN_CHANGE, differing_rows, effects_on_clients, other_types, range_of_counts,
};
pub use plan::{is_same_plan, plan_lines};
pub use script::ScriptComparison;
pub use statement::{StatementComparison, reads_far_more};
pub use times::StatementTimes;
