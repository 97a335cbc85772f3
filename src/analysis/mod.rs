//! Pure functions from a stored lab to what it shows: comparisons, verdicts and findings.

mod accepting;
mod answer;
mod cases;
mod comparison;
mod detection;
mod disk_reads;
mod doubt;
mod facts;
mod finding;
#[cfg(test)]
pub mod fixtures;
mod gate;
mod id_list;
mod lab_pair;
pub mod night;
mod objection;
pub mod pressure;
mod projection;
mod release_steps;
mod sides;
mod statements;
mod statistics;
mod stopping_rule;
#[cfg(test)]
mod tests;
mod whole_lab;
mod window;
mod window_reasons;
mod window_rounds;

pub use accepting::{
    CORRUPTION_ADVICE, FAILURE_ADVICE, NO_CAUSE_ADVICE, ROWS_ADVICE, finding_id, slower_id,
    with_ids,
};
pub use answer::{EngineAnswer, answers};
pub use cases::{CaseRuns, Figures, Rates, serialize_case};
pub use comparison::{Comparison, IndexTime};
pub use disk_reads::ReadLikeness;
pub use doubt::Doubt;
pub use facts::{
    Difference, Fact, FactName, Facts, copy_facts, differing, engine_facts, host_facts,
    source_facts,
};
pub use finding::FindingName;
pub use gate::{
    Criterion, GateAnswer, Reply, decide_gate, failed_runs_that_stand, fails_check, is_incomplete,
    unasked,
};
pub use id_list::{IdList, Identified};
pub use lab_pair::{LabPair, differences};
pub use objection::{
    Answer, Assessment, Ground, Objection, Severity, grounds_against, is_cleared,
    objections_of_statements, shown_verdict, speaks_against,
};
pub use projection::{Projection, project};
pub use release_steps::{ReleaseStep, steps};
pub use sides::{Side, SideScript, Sides, StatementPair, match_statements};
pub use statements::{
    FailureSign, JudgedFailures, StatementComparison, UNKNOWN_CHANGE, differing_rows,
    effects_on_clients, errors_of, is_same_plan, judge_failures, other_types, plan_lines,
    range_of_counts, reads_far_more,
};
pub use statistics::{Estimate, Verdict, median};
pub use stopping_rule::StoppingRule;
pub use whole_lab::{across_cache_states, compare};
pub use window::WindowVerdict;
pub use window_rounds::{BatchWindows, WindowNeed};

pub use stopping_rule::SequentialTest;
