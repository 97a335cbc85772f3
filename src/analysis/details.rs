//! The parts of a run, compared one by one: a restore's indices and a script's statements.

use std::sync::LazyLock;

use regex::Regex;
use serde::Serialize;

use super::sides::{Side, Sides};
use crate::results::StatementResult;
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

/// This compares a statement that both sides ran. A statement that only a variant has gets none.
#[derive(Clone, Debug, Serialize)]
pub struct StatementChange {
    pub line: usize,
    pub baseline_seconds: Option<f64>,
    pub engine_seconds: Option<f64>,
    pub baseline_rows: u64,
    pub rows: u64,
    pub baseline_plan: Option<String>,
    pub plan: Option<String>,
    #[serde(rename = "plan_changed")]
    pub is_plan_changed: bool,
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

/// Statements are matched by their text. Those with the same text are matched in their order.
pub fn statement_changes(sides: &Sides) -> Vec<StatementChange> {
    let baseline_script = script(&sides.baseline);
    let mut unmatched: Vec<usize> = (0..baseline_script.len()).collect();
    let mut changes = Vec::new();
    for (index, statement) in script(&sides.engine).iter().enumerate() {
        let found = unmatched
            .iter()
            .position(|&candidate| baseline_script[candidate].digest == statement.digest);
        let Some(found) = found else { continue };
        let baseline_index = unmatched.remove(found);
        let baseline = &baseline_script[baseline_index];
        changes.push(StatementChange {
            line: statement.line,
            baseline_seconds: statement_seconds(&sides.baseline, baseline_index),
            engine_seconds: statement_seconds(&sides.engine, index),
            baseline_rows: baseline.rows,
            rows: statement.rows,
            baseline_plan: baseline.plan.clone(),
            plan: statement.plan.clone(),
            is_plan_changed: is_plan_changed(baseline, statement),
        });
    }
    changes
}

fn script<'a>(side: &Side<'a>) -> &'a [StatementResult] {
    side.finished().next().map_or(&[], |run| &run.statements)
}

fn statement_seconds(side: &Side, index: usize) -> Option<f64> {
    side.median(|run| Some(run.statements.get(index)?.seconds))
}

fn is_plan_changed(baseline: &StatementResult, engine: &StatementResult) -> bool {
    match (&baseline.plan, &engine.plan) {
        (Some(baseline), Some(engine)) => bare_plan(baseline) != bare_plan(engine),
        _ => false,
    }
}

/// A plan without what versions merely print differently: spaces, quotes, the default schema, and
/// positions in a block.
fn bare_plan(plan: &str) -> String {
    static NOISE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"-- line \d+, column \d+|"?PUBLIC"?\.|[ "]"#).expect("constant")
    });
    NOISE.replace_all(plan, "").into_owned()
}

/// Names the statements whose row counts differ. If there is none, the whole script's may.
pub fn row_warnings(sides: &Sides, statements: &[StatementChange]) -> Vec<String> {
    let differing = statements
        .iter()
        .filter(|statement| statement.rows != statement.baseline_rows);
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
    if warnings.is_empty()
        && let Some(rows) = total_rows(&sides.engine)
        && let Some(baseline_rows) = total_rows(&sides.baseline)
        && rows != baseline_rows
    {
        warnings.push(row_warning(sides, "the whole script", rows, baseline_rows));
    }
    warnings
}

fn total_rows(side: &Side) -> Option<u64> {
    let statements = script(side);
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
