//! This section compares the parts of runs: a restore's indices and a script's statements. Their
//! times are medians with no interval.

use crate::analysis::{Comparison, IndexTime, StatementChange};
use crate::report::formats::blocks::ColumnKind::{self, Number, Text};
use crate::report::formats::blocks::{Block, Table, or_na};
use crate::report::phrases::times;
use crate::support::units::{grouped, seconds};

/// A table has at most this many rows. `results.json` has them all.
const MAX_PARTS: usize = 10;
/// gbak counts in milliseconds, which is too coarse for the ratio of shorter steps.
const MIN_SECONDS_FOR_RATIO: f64 = 0.02;

const INDEX_COLUMNS: &[(&str, ColumnKind)] = &[
    ("index", Text),
    ("engine", Number),
    ("baseline", Number),
    ("ratio", Number),
];
const STATEMENT_COLUMNS: &[(&str, ColumnKind)] = &[
    ("line", Number),
    ("engine", Number),
    ("baseline", Number),
    ("rows", Number),
    ("plan", Text),
];

pub fn parts(comparisons: &[Comparison]) -> Vec<Block> {
    let mut blocks = Vec::new();
    for comparison in comparisons {
        let Comparison {
            indices,
            statements,
            ..
        } = comparison;
        if !indices.is_empty() {
            let rows = indices.iter().take(MAX_PARTS).map(index_row);
            blocks.push(heading(comparison, "indices", indices.len()));
            blocks.push(Table::block(INDEX_COLUMNS, rows));
        }
        if !statements.is_empty() {
            let rows = most_changed(statements).into_iter().map(statement_row);
            blocks.push(heading(comparison, "statements", statements.len()));
            blocks.push(Table::block(STATEMENT_COLUMNS, rows));
        }
    }
    blocks
}

fn heading(comparison: &Comparison, parts: &str, count: usize) -> Block {
    let Comparison {
        case,
        engine,
        baseline,
        ..
    } = comparison;
    let shown = if count > MAX_PARTS {
        format!("the {MAX_PARTS} of {count} {parts} that changed most")
    } else {
        parts.to_owned()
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

/// A changed plan counts for more than any change in time. The result is in the script's order.
fn most_changed(statements: &[StatementChange]) -> Vec<&StatementChange> {
    let mut chosen: Vec<&StatementChange> = statements.iter().collect();
    chosen.sort_by(|a, b| {
        let by_plan = b.is_plan_changed.cmp(&a.is_plan_changed);
        let by_time = seconds_changed(b).total_cmp(&seconds_changed(a));
        by_plan.then(by_time)
    });
    chosen.truncate(MAX_PARTS);
    chosen.sort_by_key(|statement| statement.line);
    chosen
}

fn seconds_changed(statement: &StatementChange) -> f64 {
    match (statement.engine_seconds, statement.baseline_seconds) {
        (Some(engine), Some(baseline)) => (engine - baseline).abs(),
        _ => 0.0,
    }
}

fn statement_row(statement: &StatementChange) -> Vec<String> {
    let mut rows = grouped(statement.rows);
    if statement.rows != statement.baseline_rows {
        rows += &format!(", was {}", grouped(statement.baseline_rows));
    }
    let mut plan = statement.plan.clone().unwrap_or_default();
    if statement.is_plan_changed {
        plan += "; was ";
        plan += statement.baseline_plan.as_deref().unwrap_or_default();
    }
    vec![
        statement.line.to_string(),
        or_na(statement.engine_seconds, seconds),
        or_na(statement.baseline_seconds, seconds),
        rows,
        plan,
    ]
}
