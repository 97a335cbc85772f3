//! All the comparisons of one lab: each engine's runs are paired with its baseline's, by round.

use std::collections::BTreeMap;

use super::cache_states::across_cache_states;
use super::cases::CaseRuns;
use super::comparison::Comparison;
use super::sides::{Side, Sides};
use crate::results::{LabRecord, RunRecord};

/// A pair is the two runs of one round that were made back to back.
struct RunPair<'a> {
    baseline: &'a RunRecord,
    engine: &'a RunRecord,
}

/// One comparison for each case and each engine that has a baseline, in the order of the matrix.
pub fn compare(lab: &LabRecord) -> Vec<Comparison> {
    let all = CaseRuns::all(lab);
    let mut comparisons = Vec::new();
    for runs in &all {
        if let Some(baseline) = lab.baseline_of(&runs.first().engine) {
            comparisons.extend(compare_with(lab, &all, runs, baseline));
        }
    }
    across_cache_states(comparisons)
}

/// Holds `runs` against the same case on the engine `baseline`, if `all` has that.
pub fn compare_with(
    lab: &LabRecord,
    all: &[CaseRuns],
    runs: &CaseRuns,
    baseline: &str,
) -> Option<Comparison> {
    let case = &runs.first().case;
    let baseline_runs = all.iter().find(|other| other.is_of(case, baseline))?;
    let pairs = pair_by_round(baseline_runs, runs);
    let baseline_used = pairs.iter().map(|pair| pair.baseline).collect();
    let engine_used = pairs.iter().map(|pair| pair.engine).collect();
    Some(Comparison::of(&Sides {
        baseline: Side::new(lab, baseline_runs, baseline_used),
        engine: Side::new(lab, runs, engine_used),
        is_paired: true,
        margin: lab.method.margin,
        unlike_work: None,
        unlike_load: None,
    }))
}

/// One pair per round: of its attempts, the last in which both runs are usable.
fn pair_by_round<'a>(baseline_runs: &CaseRuns<'a>, engine_runs: &CaseRuns<'a>) -> Vec<RunPair<'a>> {
    let partners = baseline_runs.usable();
    let mut by_round = BTreeMap::new();
    for engine in engine_runs.usable() {
        if let Some(&baseline) = partners.iter().find(|run| run.is_same_attempt(engine)) {
            by_round.insert(engine.round, RunPair { baseline, engine });
        }
    }
    by_round.into_values().collect()
}
