//! This section has a table of ratios and verdicts for each database.

use crate::analysis::{Comparison, shown_verdict};
use crate::report::formats::blocks::ColumnKind::{self, Number, Text, Word};
use crate::report::formats::blocks::{Block, Table, or_na};
use crate::report::phrases::{grouped_by, times};
use crate::report::summary::Wording;
use crate::results::Stopped;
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
        legend += " Each comparison stopped when it was decided, when more rounds were futile, or \
                   at the budget or the limit of rounds.";
    }
    legend
}
