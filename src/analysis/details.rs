//! The parts of a run: a restore's indices and a script's statements.

use std::sync::LazyLock;

use regex::Regex;
use serde::Serialize;

use super::cases::median;
use super::comparison::{Side, Sides};
use crate::results::StatementResult;
use crate::units::grouped;

/// Medians over the runs compared.
#[derive(Clone, Debug, Serialize)]
pub struct IndexTime {
    pub name: String,
    pub baseline_seconds: f64,
    pub engine_seconds: f64,
}

/// A statement that both sides ran. One that only a variant has is not among them.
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

/// The largest change first.
pub fn indices(sides: &Sides) -> Vec<IndexTime> {
    let time = |side: &Side, name: &String| median(side.used.iter().filter_map(|run| run.indices.get(name).copied()));
    let names = sides.engine.used.iter().take(1).flat_map(|run| run.indices.keys());
    let timed = |name: &String| {
        Some(IndexTime {
            name: name.clone(),
            baseline_seconds: time(&sides.baseline, name)?,
            engine_seconds: time(&sides.engine, name)?,
        })
    };
    let mut indices: Vec<IndexTime> = names.filter_map(timed).collect();
    let change = |index: &IndexTime| (index.engine_seconds - index.baseline_seconds).abs();
    indices.sort_by(|a, b| change(b).total_cmp(&change(a)));
    indices
}

fn script<'a>(side: &Side<'a>) -> &'a [StatementResult] {
    side.finished().next().map_or(&[], |run| &run.statements)
}

/// A plan without what versions merely print differently: spaces, quotes, the default schema, and places in a block.
fn bare(plan: &Option<String>) -> Option<String> {
    static NOISE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"-- line \d+, column \d+|"?PUBLIC"?\.|[ "]"#).expect("constant"));
    plan.as_ref().map(|plan| NOISE.replace_all(plan, "").into_owned())
}

pub fn statements(sides: &Sides) -> Vec<StatementChange> {
    let time =
        |side: &Side, index: usize| median(side.used.iter().filter_map(|run| Some(run.statements.get(index)?.seconds)));
    let mut unmatched: Vec<(usize, &StatementResult)> = script(&sides.baseline).iter().enumerate().collect();
    let change = |(index, now): (usize, &StatementResult)| {
        let (baseline_index, before) =
            unmatched.remove(unmatched.iter().position(|(_, before)| before.digest == now.digest)?);
        Some(StatementChange {
            line: now.line,
            baseline_seconds: time(&sides.baseline, baseline_index),
            engine_seconds: time(&sides.engine, index),
            baseline_rows: before.rows,
            rows: now.rows,
            baseline_plan: before.plan.clone(),
            plan: now.plan.clone(),
            is_plan_changed: bare(&now.plan).zip(bare(&before.plan)).is_some_and(|(now, before)| now != before),
        })
    };
    script(&sides.engine).iter().enumerate().filter_map(change).collect()
}

pub fn row_warnings(sides: &Sides, statements: &[StatementChange]) -> Vec<String> {
    let Sides { baseline, engine, .. } = sides;
    let warning = |what: String, rows: u64, baseline_rows: u64| {
        let (rows, baseline_rows) = (grouped(rows), grouped(baseline_rows));
        format!(
            "Row counts differ: {what} gave {rows} on {} and {baseline_rows} on {}, so the two did not do the same work.",
            engine.name, baseline.name
        )
    };
    let differing = statements.iter().filter(|statement| statement.rows != statement.baseline_rows);
    let mut warnings: Vec<String> = differing
        .map(|statement| warning(format!("line {}", statement.line), statement.rows, statement.baseline_rows))
        .take(5)
        .collect();
    let total = |side: &Side| {
        Some(script(side))
            .filter(|script| !script.is_empty())
            .map(|script| script.iter().map(|statement| statement.rows).sum())
    };
    if let Some((rows, baseline_rows)) =
        total(engine).zip(total(baseline)).filter(|(now, before)| now != before && warnings.is_empty())
    {
        warnings.push(warning("the whole script".to_owned(), rows, baseline_rows));
    }
    warnings
}
