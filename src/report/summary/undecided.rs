//! What stayed undecided, and what can be said of it all the same.

use super::remark::Remark;
use super::wording::{Wording, cases_of};
use crate::analysis::{Comparison, ReadLikeness, Verdict};
use crate::report::phrases::{at_most, case_name, grouped_by, times};
use crate::support::text::{capitalised, listed};
use crate::support::units::counted;

/// Up to this many cases of one engine each get their own bound.
const MAX_SINGLE_BOUNDS: usize = 4;
/// Beyond this many different reasons, a remark leaves them to the notes.
const MAX_REASONS: usize = 2;

const INCONCLUSIVE: &str = "Inconclusive, which is not a pass";

pub fn undecided(wording: Wording, comparisons: &[Comparison], margin: f64) -> Vec<Remark> {
    let mut open = with_verdict(comparisons, Verdict::Inconclusive);
    if wording == Wording::TwoLabs {
        open.extend(comparisons.iter().filter(|one| one.waits_for_a_statement()));
    }
    let unlike = with_verdict(comparisons, Verdict::NotComparable);
    let mut remarks = Vec::new();
    if !open.is_empty() {
        remarks.push(inconclusive(wording, &open, margin));
    }
    if !unlike.is_empty() {
        remarks.push(Remark::new(
            format!("Not comparable: {}.", wording.list(&unlike)),
            format!("Not comparable: {}.", counted(unlike.len(), "comparison")),
        ));
    }
    remarks
}

fn with_verdict(comparisons: &[Comparison], verdict: Verdict) -> Vec<&Comparison> {
    let found = comparisons.iter().filter(|one| one.verdict == verdict);
    found.collect()
}

fn inconclusive(wording: Wording, open: &[&Comparison], margin: f64) -> Remark {
    let (bounded, unbounded): (Vec<&Comparison>, Vec<&Comparison>) =
        open.iter().partition(|one| one.upper_bound().is_some());
    let mut gist = format!("{INCONCLUSIVE}: {}", counted(open.len(), "comparison"));
    let mut sentences = vec![format!("{gist}.")];
    for (sides, group) in wording.by_sides(&bounded) {
        let sides = capitalised(&sides);
        let bounds = bounds(&group, margin);
        sentences.push(format!("{sides}, {bounds}{}.", counters(&group)));
    }
    sentences.extend(without_bound(wording, &unbounded));
    if unbounded.is_empty() {
        gist += &format!(", each {} as long", at_most(highest_bound(open)));
    }
    Remark::new(sentences.join(" "), gist + ".")
}

fn highest_bound(comparisons: &[&Comparison]) -> f64 {
    let bounds = comparisons.iter().filter_map(|one| one.upper_bound());
    bounds.fold(0.0, f64::max)
}

/// Gives "cold sweep of orders takes at most 1.18× as long and cold backup at most 1.21×".
fn bounds(group: &[&Comparison], margin: f64) -> String {
    if group.len() > MAX_SINGLE_BOUNDS {
        let bound = at_most(highest_bound(group));
        return format!("{} take {bound} as long", cases_of(group));
    }
    let mut parts = Vec::new();
    for (index, &comparison) in group.iter().enumerate() {
        let case = &comparison.case;
        let bound = at_most(highest_bound(&[comparison]));
        let mut part = if index == 0 {
            format!("{} takes {bound} as long", case_name(case))
        } else if group
            .iter()
            .all(|other| other.case.database == case.database)
        {
            format!("{} {bound}", case.phrase())
        } else {
            format!("{} {bound}", case_name(case))
        };
        // The bound alone would hide that a slowdown is the likelier outcome.
        if comparison.ratio > Some(1.0 + margin) {
            part += &format!(" (measured: {})", times(comparison.ratio));
        }
        parts.push(part);
    }
    listed(&parts)
}

/// Says what the counters show of all the cases.
fn counters(group: &[&Comparison]) -> &'static str {
    match group.iter().map(|one| one.read_likeness).min() {
        Some(ReadLikeness::SamePagesAndRequests) => {
            "; the engines read the same pages in the same requests"
        }
        Some(ReadLikeness::SimilarPages) => "; the engines read about as many pages",
        Some(ReadLikeness::NotShown) | None => "",
    }
}

fn without_bound(wording: Wording, unbounded: &[&Comparison]) -> Vec<String> {
    let by_reason = grouped_by(unbounded.iter().map(|&one| (&one.reason, one)));
    if by_reason.len() > MAX_REASONS {
        let cases = wording.list(unbounded);
        return vec![format!("There is no bound for {cases}. The notes say why.")];
    }
    let mut sentences = Vec::new();
    for (reason, group) in by_reason {
        let mut sentence = format!("There is no bound for {}", wording.list(&group));
        if let Some(reason) = reason {
            sentence += &format!(", because {reason}");
        }
        sentences.push(format!("{sentence}{}.", counters(&group)));
    }
    sentences
}
