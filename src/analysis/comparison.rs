//! Each engine against its baseline.

use serde::Serialize;

use super::cases::{Case, median};
use crate::results::{Flag, Lab};

#[derive(Clone, Debug, Serialize)]
pub struct Comparison {
    pub baseline: String,
    pub engine: String,
    pub database: String,
    pub operation: String,
    pub cache: String,
    /// The engine's median time over the baseline's.
    pub ratio: Option<f64>,
    pub baseline_seconds: Option<f64>,
    pub engine_seconds: Option<f64>,
    pub runs: Vec<String>,
}

pub fn compare(lab: &Lab) -> Vec<Comparison> {
    let cases = Case::all(lab);
    let against_baseline = |case: &Case| {
        let first = case.first();
        let name = lab.engine(&first.engine)?.baseline.as_ref()?;
        let baseline = cases.iter().find(|other| other.first().is_same_job(first) && other.first().engine == *name)?;
        let time = |case: &Case| {
            median(case.usable().iter().filter(|run| !run.has(Flag::NoWork)).filter_map(|run| run.seconds))
        };
        Some(Comparison {
            baseline: name.clone(),
            engine: first.engine.clone(),
            database: first.database.clone(),
            operation: first.operation.clone(),
            cache: first.cache.to_string(),
            ratio: time(case).zip(time(baseline)).map(|(engine, baseline)| engine / baseline),
            baseline_seconds: time(baseline),
            engine_seconds: time(case),
            runs: [baseline.usable(), case.usable()].concat().iter().map(|run| run.id.clone()).collect(),
        })
    };
    cases.iter().filter_map(against_baseline).collect()
}
