//! What a comparison learns only from the rest of its lab.

use super::cases::CaseRuns;
use super::comparison::Comparison;
use super::finding::{Finding, FindingName};
use super::night::{Blocking, Total, blocking_advice, totals};
use crate::results::LabRecord;

/// `runs` are those of the comparison's engine.
pub fn advise_on_blocking(lab: &LabRecord, runs: &CaseRuns, comparison: &mut Comparison) {
    let Some(block) = Blocking::of(&runs.runs).and_then(Blocking::block) else {
        return;
    };
    let mut findings = comparison.findings.iter_mut();
    if let Some(finding) = findings.find(|one| one.name == FindingName::BlocksOtherDatabases) {
        finding.advice = blocking_advice(lab, &comparison.engine, &block).to_owned();
    }
}

/// A window is for all databases, so it takes the whole lab to hold a comparison against it.
pub fn with_windows(lab: &LabRecord, mut comparisons: Vec<Comparison>) -> Vec<Comparison> {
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
