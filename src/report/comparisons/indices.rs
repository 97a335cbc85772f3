//! This section compares the indices of a restore. Their times are medians with no interval.

use crate::analysis::{Comparison, IndexTime};
use crate::report::formats::blocks::ColumnKind::{self, Number, Text};
use crate::report::formats::blocks::{Block, Table};
use crate::report::phrases::times;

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

pub fn indices(comparisons: &[Comparison]) -> Vec<Block> {
    let mut blocks = Vec::new();
    for comparison in comparisons.iter().filter(|one| !one.indices.is_empty()) {
        let rows = comparison.indices.iter().take(MAX_INDICES).map(index_row);
        blocks.push(heading(comparison));
        blocks.push(Table::block(INDEX_COLUMNS, rows));
    }
    blocks
}

fn heading(comparison: &Comparison) -> Block {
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
