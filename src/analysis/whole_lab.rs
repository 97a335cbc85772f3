//! All the comparisons of one lab, with the findings that take several of them.

use super::cases::{CaseRuns, RunPair};
use super::comparison::Comparison;
use super::finding::{Detection, Finding, FindingName};
use super::night::{Blocking, Total, blocking_advice, totals};
use super::sides::{Side, Sides};
use super::statistics::Verdict;
use super::stopping_rule::{SequentialTest, StoppingRule};
use crate::results::LabRecord;
use crate::support::units::interval;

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

/// Compares `runs` with the same case on the engine `baseline`, if `all` has that.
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
        let test = SequentialTest::of(lab, &rule, baseline_runs, runs);
        pairs.truncate(test.judged_rounds());
        let last_round = pairs.last().map_or(0, |pair| pair.engine.round);
        sequence = Some(test.sequence(lab, &rule, last_round));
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

/// Gives the comparisons back with `cold-only` added where it holds or stays undecided.
pub fn across_cache_states(comparisons: Vec<Comparison>) -> Vec<Comparison> {
    comparisons
        .iter()
        .map(|comparison| completed(comparison, comparison.counterpart(&comparisons)))
        .collect()
}

fn completed(comparison: &Comparison, counterpart: Option<&Comparison>) -> Comparison {
    let mut comparison = comparison.clone();
    if comparison.case.is_cold() {
        let name = FindingName::ColdOnly;
        match cold_only(comparison.verdict, counterpart) {
            Detection::Present(evidence) => comparison.findings.push(Finding::new(name, evidence)),
            Detection::Absent => {}
            Detection::Undecided => comparison.undecided.push(name),
        }
    } else if counterpart.is_none() {
        // Only cold runs could show these.
        comparison.undecided.push(FindingName::ReadAheadLost);
        comparison.undecided.push(FindingName::MoreDiskRequests);
        comparison.undecided.push(FindingName::ColdOnly);
    }
    comparison
}

fn cold_only(cold: Verdict, warm: Option<&Comparison>) -> Detection {
    if cold.is_no_slower() {
        return Detection::Absent;
    }
    let Some(warm) = warm.filter(|warm| !warm.is_not_warm) else {
        return Detection::Undecided;
    };
    if warm.verdict == Verdict::Slower {
        return Detection::Absent;
    }
    match warm.low.zip(warm.high) {
        Some(bounds) if cold == Verdict::Slower && warm.verdict.is_no_slower() => {
            Detection::Present(format!("Warm runs are no slower ({}).", interval(bounds)))
        }
        _ => Detection::Undecided,
    }
}

/// `runs` are those of the comparison's engine.
fn advise_on_blocking(lab: &LabRecord, runs: &CaseRuns, comparison: &mut Comparison) {
    let Some(block) = Blocking::of(&runs.runs).and_then(Blocking::block) else {
        return;
    };
    let mut findings = comparison.findings.iter_mut();
    if let Some(finding) = findings.find(|one| one.name == FindingName::BlocksOtherDatabases) {
        finding.advice = blocking_advice(lab, &comparison.engine, &block).to_owned();
    }
}

/// A window is for all databases, so it takes the whole lab to decide it for a comparison.
fn with_windows(lab: &LabRecord, mut comparisons: Vec<Comparison>) -> Vec<Comparison> {
    if comparisons
        .iter()
        .all(|one| one.case.window_seconds().is_none())
    {
        return comparisons;
    }
    let totals = totals(lab);
    for comparison in &mut comparisons {
        let total_of = |engine| {
            totals
                .iter()
                .find(|one| one.covers(&comparison.case, engine))
        };
        if let Some(total) = total_of(&comparison.engine) {
            let before = total_of(&comparison.baseline);
            let was_late = before.is_some_and(|before| total.is_no_later_than(before));
            settle_window(comparison, total, was_late);
        }
    }
    comparisons
}

fn settle_window(comparison: &mut Comparison, total: &Total, was_late: bool) {
    let name = FindingName::WindowExceeded;
    let evidence = total
        .against_its_window()
        .filter(|_| total.exceeds_its_window());
    if total.is_late().is_some() {
        comparison.undecided.retain(|&open| open != name);
    }
    if let Some(evidence) = evidence {
        comparison.findings.push(Finding::new(name, evidence));
        comparison.is_newly_late = !was_late;
    }
}
