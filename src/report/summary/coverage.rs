//! How far a lab's answer reaches: what was cleared, what stayed undecided, and what was left out.

use super::wording::{Remark, Wording, cases_of, cases_on_engines, comparisons_are};
use crate::analysis::{self, Comparison, FindingName, ReadLikeness, Verdict, is_cleared};
use crate::report::phrases::{at_most, grouped_by, times};
use crate::results::{CheckPart, Flag, LabRecord};
use crate::support::text::listed;
use crate::support::units::{counted, percent};

/// Up to this many cases of one engine each get their own bound.
const MAX_SINGLE_BOUNDS: usize = 4;
/// Beyond this many different reasons, a remark leaves them to the notes.
const MAX_REASONS: usize = 2;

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
        let margin = format!("within the margin of {}", percent(margin));
        let text = wording.for_each_pair(&level, |engine, baseline, group| {
            let cases = cases_of(group);
            format!("{engine} is no slower than {baseline} in {cases}, {margin}.")
        });
        let gist = format!("{} no slower, {margin}.", comparisons_are(level.len()));
        remarks.push(Remark::new(text, gist));
    }
    if !by_window.is_empty() {
        let text = wording.for_each_pair(&by_window, |engine, baseline, group| {
            format!(
                "{engine} keeps the window in {}. The lab did not decide whether it is slower there \
                 than {baseline}.",
                cases_of(group)
            )
        });
        let count = comparisons_are(by_window.len());
        let gist = format!("{count} inconclusive, but inside the window.");
        remarks.push(Remark::new(text, gist));
    }
    remarks.extend(gains(wording, &faster));
    remarks.extend(differences(&cleared));
    remarks
}

fn gains(wording: Wording, faster: &[&Comparison]) -> Option<Remark> {
    let text = match faster {
        [] => return None,
        [only] => format!("{} That is faster.", wording.measured_change(only)),
        _ => wording.with_ratios("faster", faster),
    };
    let gist = format!("{} faster.", comparisons_are(faster.len()));
    Some(Remark::new(text, gist))
}

/// A changed plan or a larger file cost no time here, and a reader should still learn of it.
fn differences(cleared: &[&Comparison]) -> Option<Remark> {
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
        .map(|(name, cases)| {
            let cases = cases_on_engines(cases);
            format!("The finding {name} shows in {cases}, with no slowdown.")
        })
        .collect();
    let gist = format!("Some cases are no slower, but show {}.", listed(&names));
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
        let text = wording.for_each_pair(&unlike, |engine, baseline, group| {
            let cases = cases_of(group);
            format!("{engine} is not comparable with {baseline} in {cases}.")
        });
        let gist = format!("{} not comparable.", comparisons_are(unlike.len()));
        remarks.push(Remark::new(text + " The notes say why.", gist));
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
    let count = comparisons_are(open.len());
    let mut gist = format!("{count} inconclusive, which is not a pass.");
    let mut sentences = vec![gist.clone()];
    if !bounded.is_empty() {
        sentences.push(wording.for_each_pair(&bounded, |engine, baseline, group| {
            let (bounds, counters) = (bounds(group, margin), counters(group));
            format!("Compared with {baseline}, {engine} takes {bounds}.{counters}")
        }));
    }
    sentences.extend(without_bound(&unbounded));
    if unbounded.is_empty() {
        gist += &format!(" Each takes {} as long.", at_most(highest_bound(open)));
    }
    Remark::new(sentences.join(" "), gist)
}

fn highest_bound(comparisons: &[&Comparison]) -> f64 {
    let bounds = comparisons.iter().filter_map(|one| one.upper_bound());
    bounds.fold(0.0, f64::max)
}

/// Gives "at most 1.18× as long for cold sweep of orders and at most 1.21× for cold backup".
fn bounds(group: &[&Comparison], margin: f64) -> String {
    if group.len() > MAX_SINGLE_BOUNDS {
        let bound = at_most(highest_bound(group));
        return format!("{bound} as long for {}", cases_of(group));
    }
    let mut parts = Vec::new();
    for (index, &comparison) in group.iter().enumerate() {
        let case = &comparison.case;
        let bound = at_most(highest_bound(&[comparison]));
        let mut part = if index == 0 {
            format!("{bound} as long for {}", case.name())
        } else if group
            .iter()
            .all(|other| other.case.database == case.database)
        {
            format!("{bound} for {}", case.phrase())
        } else {
            format!("{bound} for {}", case.name())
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
            " Both sides read the same pages in the same requests."
        }
        Some(ReadLikeness::SimilarPages) => " Both sides read about as many pages.",
        Some(ReadLikeness::NotShown) | None => "",
    }
}

fn without_bound(unbounded: &[&Comparison]) -> Vec<String> {
    let by_reason = grouped_by(unbounded.iter().map(|&one| (&one.reason, one)));
    if by_reason.len() > MAX_REASONS {
        let cases = cases_on_engines(unbounded);
        return vec![format!(
            "The lab has no upper bound for {cases}. The notes say why."
        )];
    }
    let mut sentences = Vec::new();
    for (reason, group) in by_reason {
        let mut sentence = format!(
            "The lab has no upper bound for {}",
            cases_on_engines(&group)
        );
        if let Some(reason) = reason {
            sentence += &format!(", because {reason}");
        }
        sentences.push(format!("{sentence}.{}", counters(&group)));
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
        "{runs} could not be confirmed to be cold. Such a run cannot rule out a slowdown."
    )))
}

fn steady_load(lab: &LabRecord) -> Option<Remark> {
    const GIST: &str = "The machine was under a steady load";
    let loads = analysis::pressure::steady_loads(lab);
    if loads.is_empty() {
        return None;
    }
    let text = format!(
        "{GIST}: {}. An equal load on both engines does not prevent a verdict. Times may be \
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
    let mut limits = Vec::new();
    if !lab.method.only.is_empty() {
        let part = lab.method.only.join(", ");
        limits.push(format!("only a part of the matrix ({part})"));
    }
    if cases.clone().all(|case| case.is_cold()) {
        limits.push("only a cold cache".to_owned());
    } else if cases.clone().all(|case| case.is_warm()) {
        limits.push("only a warm cache".to_owned());
    }
    if !cases.clone().any(|case| case.is_own_sql()) {
        limits.push("none of your own SQL".to_owned());
    }
    let covers = format!("This lab covers {}.", listed(&limits));
    let mut sentences = Vec::from_iter((!limits.is_empty()).then_some(covers.as_str()));
    sentences.push(match lab.check {
        Some(_) => {
            "Stored code was compiled and not run. Only `fblab check` runs it, compares all rows, \
             and logs in."
        }
        None => "Stored code and logins are the job of `fblab check`, which a rehearsal includes.",
    });
    let mut unchecked = lab.check.iter().flat_map(|check| &check.unchecked);
    if unchecked.any(|one| one.part == CheckPart::Baseline) {
        sentences.push(
            "There was no true baseline: an older Firebird wrote the source. fblab did not compare \
             that version with the baseline.",
        );
    }
    Remark::short(sentences.join(" "))
}
