//! All the comparisons of one lab: each engine's runs are paired with its baseline's, by round.

use super::cache_states::across_cache_states;
use super::cases::CaseRuns;
use super::comparison::Comparison;
use super::course::Course;
use super::pairs::RunPair;
use super::sides::{Side, Sides};
use super::stopping_rule::StoppingRule;
use super::whole_lab::{advise_on_blocking, with_windows};
use crate::results::LabRecord;

/// One comparison for each case and each engine that has a baseline, in the order of the matrix.
pub fn compare(lab: &LabRecord) -> Vec<Comparison> {
    let all = CaseRuns::all(lab);
    let mut comparisons = Vec::new();
    for runs in &all {
        if let Some(baseline) = lab.baseline_of(&runs.first().engine) {
            comparisons.extend(compare_with(lab, &all, runs, baseline));
        }
    }
    with_windows(lab, across_cache_states(comparisons))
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
    let mut pairs = RunPair::by_round(baseline_runs, runs);
    let mut sequence = None;
    if let Some(auto) = &lab.method.auto {
        let rule = StoppingRule::new(&auto.looks, lab.method.margin);
        let course = Course::of(lab, &rule, baseline_runs, runs);
        pairs.truncate(course.judged_rounds());
        let last_round = pairs.last().map_or(0, |pair| pair.engine.round);
        sequence = Some(course.sequence(lab, &rule, last_round));
    }
    let baseline_used = pairs.iter().map(|pair| pair.baseline).collect();
    let engine_used = pairs.iter().map(|pair| pair.engine).collect();
    let mut comparison = Comparison::of(&Sides {
        baseline: Side::new(lab, baseline_runs, baseline_used),
        engine: Side::new(lab, runs, engine_used),
        is_paired: true,
        sequence,
        margin: lab.method.margin,
        unlike_work: None,
        unlike_load: None,
    });
    advise_on_blocking(lab, runs, &mut comparison);
    Some(comparison)
}
