//! The sections that need only comparisons: ratios, findings, indices and cautions.

use super::formats::blocks::ColumnKind::{Number, Text, Word};
use super::formats::blocks::{Block, ColumnKind, Table, WHAT_TO_TRY, or_na};
use super::phrases::{cases_in_words, grouped_by, id_ranges, times, warning_in};
use super::summary::Wording;
use crate::analysis::{Comparison, FindingName, IndexTime, Verdict, shown_verdict};
use crate::results::{CaseKey, Stopped};
use crate::support::text::listed;
use crate::support::units::{interval, percent};

const COLUMNS: &[(&str, ColumnKind)] = &[
    ("operation", Text),
    ("engine", Text),
    ("baseline", Text),
    ("ratio", Number),
    ("95%\ninterval", Number),
    ("rounds", Number),
    ("verdict", Word),
];
const STOPPED_COLUMN: (&str, ColumnKind) = ("stopped", Word);

/// A table has at most this many rows. `results.json` has them all.
const MAX_INDICES: usize = 10;
/// gbak counts in milliseconds, which is too coarse for the ratio of shorter steps.
const MIN_SECONDS_FOR_RATIO: f64 = 0.02;
const INDEX_COLUMNS: &[(&str, ColumnKind)] = &[
    ("index", Text),
    ("engine", Number),
    ("baseline", Number),
    ("ratio", Number),
];
const MIN_TELLING_SECONDS: f64 = 1.0;
const SHORT_RUNS: &str = "Some runs took under a second, so the start of the engine is a real part of \
                          their time. A larger database gives more exact ratios.";

pub fn ratios(comparisons: &[Comparison], margin: f64, wording: Wording) -> Vec<Block> {
    if comparisons.is_empty() {
        return Vec::new();
    }
    let mut columns = COLUMNS.to_vec();
    let has_stopped = comparisons.iter().any(|one| one.stopped.is_some());
    if has_stopped {
        columns.push(STOPPED_COLUMN);
    }
    let rows = comparisons.iter().map(|comparison| {
        (
            &comparison.case.database,
            row(comparison, wording, has_stopped),
        )
    });
    let mut blocks = Vec::new();
    for (database, rows) in grouped_by(rows) {
        blocks.push(Block::Heading(format!(
            "{database}: time against the baseline"
        )));
        blocks.push(Table::block(&columns, rows));
    }
    blocks.push(Block::Paragraph(legend(comparisons, margin, wording)));
    blocks
}

fn row(comparison: &Comparison, wording: Wording, has_stopped: bool) -> Vec<String> {
    let mut cells = vec![
        comparison.case.command_and_cache(),
        comparison.engine.clone(),
        comparison.baseline.clone(),
        times(comparison.ratio),
        or_na(comparison.low.zip(comparison.high), interval),
        rounds_cell(comparison, wording),
        shown_verdict(comparison).to_owned(),
    ];
    if has_stopped {
        cells.push(
            comparison
                .stopped
                .map_or("not yet", Stopped::word)
                .to_owned(),
        );
    }
    cells
}

/// One lab can decide its comparisons with `--rounds auto`. Two labs need a number of rounds.
fn rounds_cell(comparison: &Comparison, wording: Wording) -> String {
    let rounds = comparison.rounds;
    match comparison.rounds_needed {
        Some(needed) if wording == Wording::TwoLabs => {
            format!("{rounds} of {needed}")
        }
        _ => rounds.to_string(),
    }
}

fn legend(comparisons: &[Comparison], margin: f64, wording: Wording) -> String {
    let mut legend = format!(
        "A ratio above 1 means more time. The margin is {}.",
        percent(margin)
    );
    if wording == Wording::TwoLabs
        && comparisons
            .iter()
            .any(|comparison| comparison.rounds_needed.is_some())
    {
        legend += " Rounds read \"3 of 12\" where about 12 would be needed to decide.";
    }
    if comparisons.iter().any(|one| one.stopped.is_some()) {
        legend += " The last column says why the rounds stopped. \"Futile\" means that more rounds \
                   would not have decided the comparison.";
    }
    legend
}

/// The cases in which two engines show the same finding share one subheading.
#[derive(PartialEq)]
struct FindingTopic<'a> {
    name: FindingName,
    advice: &'a str,
    engine: &'a str,
    baseline: &'a str,
}

/// What one case shows of a finding.
struct CaseEvidence<'a> {
    case: &'a CaseKey,
    evidence: &'a str,
}

pub fn findings(comparisons: &[Comparison]) -> Vec<Block> {
    let mut found = Vec::new();
    for comparison in comparisons {
        for finding in comparison.distinct_findings() {
            let topic = FindingTopic {
                name: finding.name,
                advice: &finding.advice,
                engine: &comparison.engine,
                baseline: &comparison.baseline,
            };
            let evidence = CaseEvidence {
                case: &comparison.case,
                evidence: &finding.evidence,
            };
            found.push((topic, evidence));
        }
    }
    if found.is_empty() {
        return Vec::new();
    }
    let mut blocks = vec![Block::Heading("Findings".into())];
    for (topic, cases) in grouped_by(found) {
        blocks.push(subheading(&topic));
        blocks.push(Block::Paragraph(format!("{WHAT_TO_TRY} {}", topic.advice)));
        blocks.push(evidence_table(cases));
    }
    blocks
}

fn subheading(topic: &FindingTopic) -> Block {
    let FindingTopic {
        name,
        engine,
        baseline,
        ..
    } = topic;
    Block::Subheading(format!("{name}: {engine} against {baseline}"))
}

/// The cases of one database that have the same evidence share a row.
fn evidence_table(cases: Vec<CaseEvidence>) -> Block {
    let keyed = cases
        .iter()
        .map(|one| ((&one.case.database, one.evidence), one.case.phrase()));
    let rows = grouped_by(keyed).into_iter();
    Table::block(
        &[("database", Text), ("case", Text), ("evidence", Text)],
        rows.map(|((database, evidence), work)| {
            vec![database.clone(), listed(&work), evidence.to_owned()]
        }),
    )
}

pub fn indices(comparisons: &[Comparison]) -> Vec<Block> {
    let mut blocks = Vec::new();
    for comparison in comparisons.iter().filter(|one| !one.indices.is_empty()) {
        let rows = comparison.indices.iter().take(MAX_INDICES).map(index_row);
        blocks.push(index_heading(comparison));
        blocks.push(Table::block(INDEX_COLUMNS, rows));
    }
    blocks
}

fn index_heading(comparison: &Comparison) -> Block {
    let count = comparison.indices.len();
    let Comparison {
        case,
        engine,
        baseline,
        ..
    } = comparison;
    let shown = if count > MAX_INDICES {
        format!("the {MAX_INDICES} of {count} indices that changed most")
    } else {
        "indices".to_owned()
    };
    Block::Heading(format!(
        "{}: {shown} in {}, {engine} against {baseline} (medians)",
        case.database,
        case.phrase()
    ))
}

fn index_row(index: &IndexTime) -> Vec<String> {
    let shorter = index.baseline_seconds.min(index.engine_seconds);
    let ratio = index.engine_seconds / index.baseline_seconds;
    vec![
        index.name.clone(),
        format!("{:.3} s", index.engine_seconds),
        format!("{:.3} s", index.baseline_seconds),
        times((shorter >= MIN_SECONDS_FOR_RATIO).then_some(ratio)),
    ]
}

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
            cases.push((open, &comparison.case));
        }
    }
    let mut sentences = Vec::new();
    for (open, cases) in grouped_by(cases) {
        let OpenVerdict {
            engine,
            verdict,
            reason,
        } = open;
        let cases = cases_in_words(cases);
        sentences.push(format!(
            "On {engine}, the verdict for {cases} is {verdict}, because {reason}."
        ));
    }
    sentences
}

fn warnings(comparisons: &[Comparison]) -> Vec<String> {
    let mut sentences = Vec::new();
    for comparison in comparisons {
        for warning in &comparison.warnings {
            sentences.push(warning_in(&comparison.case, warning));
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
        "The ratios leave out {}. In those rounds, a run was disturbed, not cold, repeated, \
         interrupted or unfinished.",
        id_ranges(&excluded)
    ))
}
