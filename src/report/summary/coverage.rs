//! How far a lab's answer reaches: what was cleared, what stayed undecided, and what was left out.

use super::wording::{Remark, Wording, cases_of, range_of_ratios};
use crate::analysis::{self, Comparison, FindingName, ReadLikeness, Verdict, is_cleared};
use crate::report::phrases::{at_most, case_name, grouped_by, times};
use crate::results::{CheckPart, Flag, LabRecord};
use crate::support::text::{capitalised, listed};
use crate::support::units::{counted, percent};

/// Up to this many cases of one engine each get their own bound.
const MAX_SINGLE_BOUNDS: usize = 4;
/// Beyond this many different reasons, a remark leaves them to the notes.
const MAX_REASONS: usize = 2;
const INCONCLUSIVE: &str = "Inconclusive, which is not a pass";

pub fn cleared(wording: Wording, comparisons: &[Comparison], margin: f64) -> Vec<Remark> {
    let (cleared, by_window): (Vec<&Comparison>, Vec<&Comparison>) = comparisons
        .iter()
        .filter(|one| is_cleared(one) && !one.costs_time())
        .partition(|one| one.verdict.is_no_slower());
    let (faster, mut level): (Vec<&Comparison>, Vec<&Comparison>) = cleared
        .iter()
        .partition(|one| one.verdict == Verdict::Faster);
    // `differences` tells of these.
    level.retain(|one| !one.has(FindingName::PlanChanged));
    let mut remarks = Vec::new();
    if !level.is_empty() {
        let title = format!("No regression beyond {}", percent(margin));
        remarks.push(Remark::new(
            format!("{title}: {}.", wording.list(&level)),
            format!("{title}: {}.", counted(level.len(), "comparison")),
        ));
    }
    if !by_window.is_empty() {
        let title = "Inside the window, with an inconclusive ratio";
        remarks.push(Remark::new(
            format!("{title}: {}.", wording.list(&by_window)),
            format!("{title}: {}.", counted(by_window.len(), "comparison")),
        ));
    }
    remarks.extend(gains(wording, &faster));
    remarks.extend(differences(wording, &cleared));
    remarks
}

fn gains(wording: Wording, faster: &[&Comparison]) -> Option<Remark> {
    let text = match faster {
        [] => return None,
        [only] => format!("{} That is faster.", wording.measured_change(only)),
        _ => {
            let mut parts = Vec::new();
            for (sides, group) in wording.by_sides(faster) {
                let ratios = range_of_ratios(&group);
                parts.push(format!("{} {sides} ({ratios})", cases_of(&group)));
            }
            format!("Faster: {}.", parts.join("; "))
        }
    };
    let gist = format!("Faster: {}.", counted(faster.len(), "comparison"));
    Some(Remark::new(text, gist))
}

/// A changed plan or a larger file cost no time here, and a reader should still learn of it.
fn differences(wording: Wording, cleared: &[&Comparison]) -> Option<Remark> {
    let mut found = Vec::new();
    for &comparison in cleared {
        for finding in &comparison.findings {
            if finding.name.explains_time() {
                found.push((finding.name, comparison));
            }
        }
    }
    let groups = grouped_by(found);
    if groups.is_empty() {
        return None;
    }
    let names: Vec<String> = groups.iter().map(|(name, _)| name.to_string()).collect();
    let sentences: Vec<String> = groups
        .iter()
        .map(|(name, cases)| format!("No slower, but with {name}: {}.", wording.list(cases)))
        .collect();
    let gist = format!("Some are no slower, but have {}.", listed(&names));
    Some(Remark::new(sentences.join(" "), gist))
}

pub fn undecided(wording: Wording, comparisons: &[Comparison], margin: f64) -> Vec<Remark> {
    let mut open = with_verdict(comparisons, Verdict::Inconclusive);
    open.retain(|one| one.has_open_time());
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

pub fn unfinished(lab: &LabRecord) -> Option<Remark> {
    if !lab.is_unfinished() {
        return None;
    }
    // With `rounds: auto`, nobody knows how many runs are missing.
    let runs = match lab.method.auto {
        Some(_) => counted(lab.runs.len(), "run") + " so far",
        None if lab.completed_runs() == lab.planned_runs() && !lab.listings.is_empty() => {
            "all its runs, and has yet to compare its scripts' results".to_owned()
        }
        None => format!("{} of {} runs", lab.completed_runs(), lab.planned_runs()),
    };
    Some(Remark::short(format!(
        "This lab is unfinished: it has {runs}."
    )))
}

pub fn limits(lab: &LabRecord, comparisons: &[Comparison]) -> Vec<Remark> {
    let remarks = [
        unconfirmed_cold(lab),
        steady_load(lab),
        Some(scope(lab, comparisons)),
    ];
    remarks.into_iter().flatten().collect()
}

fn unconfirmed_cold(lab: &LabRecord) -> Option<Remark> {
    let unconfirmed = lab.runs.iter().filter(|run| run.has(Flag::ColdUnconfirmed));
    let runs = match unconfirmed.count() {
        0 => return None,
        count => counted(count, "cold run"),
    };
    Some(Remark::short(format!(
        "{runs} could not be confirmed to be cold, and cannot rule out a slowdown."
    )))
}

fn steady_load(lab: &LabRecord) -> Option<Remark> {
    const GIST: &str = "The machine was under a steady load";
    let loads = analysis::pressure::steady_loads(lab);
    if loads.is_empty() {
        return None;
    }
    let text = format!(
        "{GIST}: {}. A load that both sides have alike does not prevent a verdict. Times may be \
         longer than on a quiet machine.",
        listed(&loads)
    );
    Some(Remark::new(text, format!("{GIST}.")))
}

fn scope(lab: &LabRecord, comparisons: &[Comparison]) -> Remark {
    if comparisons.is_empty() {
        return Remark::short("Nothing is compared: that needs runs of two engines.");
    }
    let cases = comparisons.iter().map(|comparison| &comparison.case);
    let mut sentences = Vec::new();
    if cases.clone().all(|case| case.is_cold()) {
        sentences.push("All of this is for a cold cache only.");
    } else if cases.clone().all(|case| case.is_warm()) {
        sentences.push("All of this is for a warm cache only.");
    }
    if !cases.clone().any(|case| case.is_own_sql()) {
        sentences.push("No SQL of your own was compared.");
    }
    sentences.push(match lab.check {
        Some(_) => {
            "Stored code was compiled and not run. Only `fblab check` runs it, compares all rows, \
             and logs in."
        }
        None => "For stored code and logins, run `fblab check`.",
    });
    let mut unchecked = lab.check.iter().flat_map(|check| &check.unchecked);
    if unchecked.any(|one| one.part == CheckPart::Baseline) {
        sentences.push(
            "There was no true baseline: an older Firebird wrote the source, and what changed \
             between that and the baseline is not compared.",
        );
    }
    if !lab.method.only.is_empty() {
        sentences.push("`--only` narrowed the matrix.");
    }
    Remark::short(sentences.join(" "))
}
