//! Pure functions from a stored lab to what it shows: comparisons, verdicts and findings.

mod answer;
mod baselines;
mod cache_states;
mod case_fields;
mod cases;
mod causes;
mod comparison;
mod course;
mod decision;
mod details;
mod detection;
mod disk_requests;
mod doubt;
mod facts;
mod figures;
mod finding;
#[cfg(test)]
pub mod fixtures;
mod gate;
mod interval;
mod lab_differences;
mod lab_pair;
mod likeness;
mod matching;
mod median;
pub mod night;
mod objection;
mod pairs;
pub mod pressure;
mod projection;
mod rates;
mod request_size;
mod sides;
mod statements;
mod steps;
mod stopping_rule;
#[cfg(test)]
mod tests;
mod trigger;
mod verdict;
mod whole_lab;

pub use answer::{EngineAnswer, answers};
pub use baselines::compare;
pub use cache_states::across_cache_states;
pub use case_fields::serialize_case;
pub use cases::CaseRuns;
pub use comparison::Comparison;
pub use course::Course;
pub use details::IndexTime;
pub use doubt::Doubt;
pub use facts::{
    Difference, Fact, FactName, Facts, copy_facts, differing, engine_facts, host_facts,
    source_facts,
};
pub use figures::Figures;
pub use finding::FindingName;
pub use gate::{GateAnswer, Reply, decide_gate, fails_check, unasked};
pub use interval::Estimate;
pub use lab_differences::differences;
pub use lab_pair::LabPair;
pub use likeness::ReadLikeness;
pub use matching::{SideScript, StatementPair, match_statements};
pub use median::median;
pub use objection::{
    Answer, Assessment, Ground, Objection, Severity, grounds_against, is_cleared,
    objections_of_statements, shown_verdict, speaks_against,
};
pub use projection::{Projection, project};
pub use rates::Rates;
pub use sides::{Side, Sides};
pub use statements::{
    StatementComparison, differing_rows, effects_on_clients, is_same_plan, other_types, plan_lines,
    reads_far_more,
};
pub use steps::{ReleaseStep, steps};
pub use stopping_rule::StoppingRule;
pub use trigger::Trigger;
pub use verdict::Verdict;
