//! The runs of an engine and its baseline that were made back to back.

use std::collections::BTreeMap;

use super::cases::CaseRuns;
use crate::results::RunRecord;

/// The two runs of one round.
pub struct RunPair<'a> {
    pub baseline: &'a RunRecord,
    pub engine: &'a RunRecord,
}

impl<'a> RunPair<'a> {
    /// One pair for each round: of its attempts, the last in which both runs are usable.
    pub fn by_round(baseline_runs: &CaseRuns<'a>, engine_runs: &CaseRuns<'a>) -> Vec<Self> {
        let partners = baseline_runs.usable();
        let mut by_round = BTreeMap::new();
        for engine in engine_runs.usable() {
            if let Some(&baseline) = partners.iter().find(|run| run.is_same_attempt(engine)) {
                by_round.insert(engine.round, RunPair { baseline, engine });
            }
        }
        by_round.into_values().collect()
    }
}
