//! The findings that need a case's cold and warm comparisons together.

use super::comparison::Comparison;
use super::finding::{Detection, Finding, FindingName};
use super::verdict::Verdict;
use crate::support::units::interval;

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
