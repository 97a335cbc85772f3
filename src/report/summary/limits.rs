//! How far a lab holds: what it lacks, what weakens it, and what it did not look at.

use super::remark::Remark;
use crate::analysis::{self, Comparison};
use crate::results::{CheckPart, Flag, LabRecord};
use crate::support::text::listed;
use crate::support::units::counted;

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
    if cases.clone().any(|case| case.is_own_sql()) {
        sentences.push("Values that your SQL writes were compared only where it reads them back.");
    } else {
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
