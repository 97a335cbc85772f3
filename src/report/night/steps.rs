//! The time of each step of a night or an upgrade.

use super::parts::{case_cell, titled};
use crate::analysis::CaseRuns;
use crate::report::formats::blocks::ColumnKind::{self, Number, Text, Word};
use crate::report::formats::blocks::{Block, Table, or_na};
use crate::results::{LabRecord, RunRecord};
use crate::support::units::seconds;

const COLUMNS: &[(&str, ColumnKind)] = &[
    ("operation", Text),
    ("engine", Text),
    ("run", Word),
    ("step", Text),
    ("time", Number),
];

/// The steps are those of the median run, so that they add up to its total.
pub fn blocks(lab: &LabRecord, cases: &[CaseRuns]) -> Vec<Block> {
    let runs = cases.iter().map(CaseRuns::median_run);
    let with_steps = runs.filter(|run| run.steps.len() > 1);
    let rows: Vec<Vec<String>> = with_steps.flat_map(|run| rows(lab, run)).collect();
    titled(
        "Steps of the median runs",
        !rows.is_empty(),
        [Table::block(COLUMNS, rows)],
    )
}

fn rows(lab: &LabRecord, run: &RunRecord) -> Vec<Vec<String>> {
    let total = match &run.marks()[..] {
        [] => "total".to_owned(),
        marks => format!("total ({})", marks.join(", ")),
    };
    let mut rows = vec![vec![
        case_cell(lab, run),
        run.engine.clone(),
        run.id.clone(),
        total,
        or_na(run.seconds, seconds),
    ]];
    for step in &run.steps {
        let mut row = vec![String::new(); COLUMNS.len() - 2];
        row.extend([step.name.clone(), seconds(step.seconds)]);
        rows.push(row);
    }
    rows
}
