//! Details of a comparison: the time of each index in a restore, and a script's row counts.

use serde::Serialize;

use super::sides::{Side, Sides};
use super::statements::StatementComparison;
use crate::support::units::grouped;

const MAX_ROW_WARNINGS: usize = 5;

/// This gives the time that each side's restore took for one index, as medians of the runs
/// compared.
#[derive(Clone, Debug, Serialize)]
pub struct IndexTime {
    pub name: String,
    pub baseline_seconds: f64,
    pub engine_seconds: f64,
}

impl IndexTime {
    fn change_in_seconds(&self) -> f64 {
        (self.engine_seconds - self.baseline_seconds).abs()
    }
}

/// The largest change comes first.
pub fn index_times(sides: &Sides) -> Vec<IndexTime> {
    let Some(run) = sides.engine.used.first() else {
        return Vec::new();
    };
    let mut times: Vec<IndexTime> = run
        .indices
        .keys()
        .filter_map(|name| index_time(sides, name))
        .collect();
    times.sort_by(|a, b| b.change_in_seconds().total_cmp(&a.change_in_seconds()));
    times
}

fn index_time(sides: &Sides, name: &str) -> Option<IndexTime> {
    Some(IndexTime {
        name: name.to_owned(),
        baseline_seconds: sides
            .baseline
            .median(|run| run.indices.get(name).copied())?,
        engine_seconds: sides.engine.median(|run| run.indices.get(name).copied())?,
    })
}

/// Names the statements whose row counts differ. Those that only a variant has are held to their
/// total.
pub fn row_warnings(sides: &Sides, statements: &[StatementComparison]) -> Vec<String> {
    let differing = statements.iter().filter(|one| one.has_other_row_count());
    let mut warnings = Vec::new();
    for statement in differing.take(MAX_ROW_WARNINGS) {
        let line = format!("line {}", statement.line);
        warnings.push(row_warning(
            sides,
            &line,
            statement.rows,
            statement.baseline_rows,
        ));
    }
    let are_shared_rows_equal = statements.iter().all(|one| one.rows == one.baseline_rows);
    if are_shared_rows_equal
        && let Some(rows) = total_rows(&sides.engine)
        && let Some(baseline_rows) = total_rows(&sides.baseline)
        && rows != baseline_rows
    {
        warnings.push(row_warning(sides, "the whole script", rows, baseline_rows));
    }
    warnings
}

fn total_rows(side: &Side) -> Option<u64> {
    let statements = &side.finished().next()?.statements;
    if statements.is_empty() {
        return None;
    }
    Some(statements.iter().map(|statement| statement.rows).sum())
}

fn row_warning(sides: &Sides, what: &str, rows: u64, baseline_rows: u64) -> String {
    format!(
        "Row counts differ: {what} gave {} on {} and {} on {}, so the two did not do the same \
         work.",
        grouped(rows),
        sides.engine.name,
        grouped(baseline_rows),
        sides.baseline.name
    )
}
