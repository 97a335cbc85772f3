//! The summary of one lab says what went wrong in it, what it found, and how far that holds.

use super::verdicts::Summary;
use crate::analysis::{self, Comparison};
use crate::report::phrases::id_ranges;
use crate::report::restore_warnings;
use crate::results::{Flag, LabRecord};
use crate::support::text::listed;
use crate::support::units::counted;

/// Gives the sentences that a lab's report opens with.
pub fn summary(lab: &LabRecord, comparisons: &[Comparison]) -> Vec<String> {
    let mut sentences = Vec::new();
    if lab.is_unfinished() {
        sentences.push(format!(
            "This lab is unfinished: it has {} of {} runs.",
            lab.completed_runs(),
            lab.planned_runs()
        ));
    }
    sentences.extend(failures(lab));
    let verdicts = Summary {
        comparisons,
        steps: &analysis::steps(lab, comparisons),
        margin: lab.method.margin,
        is_diff: false,
    };
    sentences.extend(verdicts.sentences());
    sentences.extend(restore_warnings::sentences(lab));
    sentences.extend(steady_load(lab));
    if comparisons.is_empty() {
        sentences.push("Nothing is compared: that needs runs of two engines.".to_owned());
    } else if comparisons
        .iter()
        .all(|comparison| comparison.case.is_cold())
    {
        sentences.push("All of this is for a cold cache only.".to_owned());
    }
    sentences
}

/// Gives one sentence for the runs that found corruption, and one for the others that failed.
pub fn failures(lab: &LabRecord) -> Vec<String> {
    let mut corrupt = Vec::new();
    let mut failed = Vec::new();
    for run in &lab.runs {
        if run.has(Flag::Corruption) {
            corrupt.push(&run.id);
        } else if run.is_failure() {
            failed.push(&run.id);
        }
    }
    let mut sentences = Vec::new();
    if !corrupt.is_empty() {
        sentences.push(format!(
            "The engine found corruption in {}. The original may be damaged too.",
            id_ranges(&corrupt)
        ));
    }
    if !failed.is_empty() {
        sentences.push(format!(
            "{} failed or timed out ({}); the notes say why.",
            counted(failed.len(), "run"),
            id_ranges(&failed)
        ));
    }
    sentences
}

fn steady_load(lab: &LabRecord) -> Option<String> {
    let loads = analysis::pressure::steady_loads(lab);
    if loads.is_empty() {
        return None;
    }
    Some(format!(
        "The machine was under a steady load: {}. Both sides bore it alike, so no run is left out \
         for it. Times may be longer than on a quiet machine.",
        listed(&loads)
    ))
}
