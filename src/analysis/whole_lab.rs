//! All the comparisons of one lab, with the findings that take several of them.

use super::accepting::with_ids;
use super::cases::{CaseRuns, RunPair};
use super::comparison::Comparison;
use super::doubt::Doubt;
use super::finding::{Detection, Finding, FindingName};
use super::night::{Blocking, Total, blocking_advice, totals};
use super::sides::{Side, Sides};
use super::statistics::Verdict;
use super::stopping_rule::{SequentialTest, StoppingRule};
use super::window::WindowVerdict;
use crate::results::{Cache, CaseKey, LabRecord, Stopped};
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
    with_ids(lab, with_windows(lab, across_cache_states(comparisons)))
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
        if comparison.case.window_seconds().is_some() {
            settle_window(lab, comparison, &totals);
        }
    }
    comparisons
}

fn settle_window(lab: &LabRecord, comparison: &mut Comparison, totals: &[Total]) {
    let name = FindingName::WindowExceeded;
    let Some(total) = Total::find(totals, &comparison.case, &comparison.engine) else {
        comparison.window = Some(WindowVerdict::Undecided);
        return;
    };
    let rival = total.rival(lab, totals);
    comparison.window = total.window;
    let cold_case = CaseKey {
        cache: Cache::Cold,
        ..comparison.case.clone()
    };
    comparison.has_room_on_every_disk = total.window == Some(WindowVerdict::Inside)
        && Total::find(totals, &cold_case, &total.engine)
            .is_some_and(Total::has_room_on_every_disk);
    if total.is_late().is_some() {
        comparison.undecided.retain(|&open| open != name);
    }
    let evidence = total.against_its_window();
    if let Some(evidence) = evidence.filter(|_| total.exceeds_its_window()) {
        comparison.findings.push(Finding::new(name, evidence));
        comparison.is_newly_late = !rival.is_some_and(|rival| total.is_no_later_than(rival));
    }
    let stops = lab
        .method
        .auto
        .as_ref()
        .is_some_and(|auto| auto.stops_at_windows);
    let is_ratio_open = matches!(comparison.stopped, None | Some(Stopped::Budget));
    if stops && is_ratio_open && total.is_settled(rival) {
        comparison.stopped = Some(Stopped::Window);
        if matches!(
            comparison.reason,
            Some(Doubt::BudgetSpent | Doubt::LabStoppedEarly)
        ) {
            comparison.reason = Some(Doubt::WindowDecided);
        }
    }
}
