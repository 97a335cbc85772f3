//! Tests of the matrix, from its text to a plan or to a refusal, and what they share.

mod plans;
mod refusals;

use std::path::Path;

use super::{OperationSpec, Plan, parse};

pub use crate::workload::built_ins;

pub const MINIMAL: &str = "engines: [3.0.14, 5.0.4]\ndatabases: { generate: 1GB }\n";

pub fn plan(text: &str) -> Plan {
    parse(text, Path::new("m.yaml"), &built_ins()).unwrap()
}

pub fn engine_names(plan: &Plan) -> Vec<&str> {
    plan.engines
        .iter()
        .map(|engine| engine.name.as_str())
        .collect()
}

pub fn baselines(plan: &Plan) -> Vec<Option<&str>> {
    plan.engines
        .iter()
        .map(|engine| engine.baseline.as_deref())
        .collect()
}

pub fn operation_names(plan: &Plan) -> Vec<&str> {
    plan.operations.iter().map(OperationSpec::name).collect()
}
