//! These notes say why comparisons stayed open, what weakens them, and what was left out of them.

use crate::analysis::{Comparison, Verdict};
use crate::report::phrases::{case_name, grouped_by, id_ranges};
use crate::support::text::listed;

const MIN_TELLING_SECONDS: f64 = 1.0;
const SHORT_RUNS: &str = "Some runs took under a second, where starting the engine is a real part \
                          of the time. A larger database gives truer ratios.";

/// The cases that stayed open on one engine for the same reason share one sentence.
#[derive(PartialEq)]
struct OpenVerdict<'a> {
    engine: &'a str,
    verdict: Verdict,
    reason: String,
}

/// `with_runs` also names the runs that were left out. Their ids are ambiguous across labs.
pub fn cautions(comparisons: &[Comparison], with_runs: bool) -> Vec<String> {
    let mut cautions = open_verdicts(comparisons);
    cautions.extend(warnings(comparisons));
    if comparisons.iter().any(has_short_runs) {
        cautions.push(SHORT_RUNS.to_owned());
    }
    if with_runs {
        cautions.extend(excluded_runs(comparisons));
    }
    cautions
}

/// Leaves out those that only need more rounds, as the summary says that.
fn open_verdicts(comparisons: &[Comparison]) -> Vec<String> {
    let mut cases = Vec::new();
    for comparison in comparisons {
        if let Some(reason) = &comparison.reason
            && comparison.rounds_needed.is_none()
        {
            let open = OpenVerdict {
                engine: &comparison.engine,
                verdict: comparison.verdict,
                reason: reason.to_string(),
            };
            cases.push((open, case_name(&comparison.case)));
        }
    }
    let mut sentences = Vec::new();
    for (open, cases) in grouped_by(cases) {
        let OpenVerdict {
            engine,
            verdict,
            reason,
        } = open;
        let cases = listed(&cases);
        sentences.push(format!(
            "On {engine}, {cases}: {verdict}, because {reason}."
        ));
    }
    sentences
}

fn warnings(comparisons: &[Comparison]) -> Vec<String> {
    let mut sentences = Vec::new();
    for comparison in comparisons {
        let command = comparison.case.command_and_cache();
        let database = &comparison.case.database;
        for warning in &comparison.warnings {
            sentences.push(format!("{command} of {database}: {warning}"));
        }
    }
    sentences
}

fn has_short_runs(comparison: &Comparison) -> bool {
    let medians = [comparison.baseline_seconds, comparison.engine_seconds];
    medians
        .into_iter()
        .flatten()
        .any(|seconds| seconds < MIN_TELLING_SECONDS)
}

fn excluded_runs(comparisons: &[Comparison]) -> Option<String> {
    let excluded: Vec<&String> = comparisons
        .iter()
        .filter(|comparison| comparison.verdict != Verdict::NotComparable)
        .flat_map(|comparison| &comparison.excluded)
        .collect();
    if excluded.is_empty() {
        return None;
    }
    Some(format!(
        "Left out of a ratio, because they or their round's other run were disturbed, not cold, \
         repeated, interrupted or unfinished: {}.",
        id_ranges(&excluded)
    ))
}
