//! Writes one row per run, with the stored totals and the table's rates. A figure that
//! is unavailable is an empty cell.

use anyhow::Result;
use serde_json::Value;

use super::names::exported_operation;
use crate::analysis::Rates;
use crate::results::{LabRecord, RunRecord};

/// Each of these is a field of a run in `results.json`.
const STORED_COLUMNS: [&str; 23] = [
    "id",
    "round",
    "repeat",
    "engine",
    "database",
    "operation",
    "cache",
    "status",
    "flags",
    "ods",
    "database_bytes",
    "seconds",
    "cpu_seconds",
    "peak_memory_bytes",
    "disk_reads",
    "disk_read_bytes",
    "disk_writes",
    "disk_write_bytes",
    "engine_reads",
    "engine_read_bytes",
    "engine_writes",
    "engine_write_bytes",
    "output_bytes",
];

const RATE_COLUMNS: [&str; 5] = [
    "disk_reads_per_second",
    "kb_per_read",
    "mb_per_second",
    "engine_reads_per_second",
    "engine_reads_per_disk_read",
];

/// A spreadsheet would run a name that starts with one of these as a formula.
const FORMULA_STARTS: [char; 6] = ['=', '+', '-', '@', '\t', '\r'];

pub fn render(lab: &LabRecord) -> Result<String> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(STORED_COLUMNS.iter().chain(&RATE_COLUMNS))?;
    for run in &lab.runs {
        let mut stored = serde_json::to_value(run)?;
        stored["operation"] = exported_operation(lab, &run.case.operation).into();
        let stored_cells = STORED_COLUMNS.iter().map(|name| cell(&stored[name]));
        writer.write_record(stored_cells.chain(rate_cells(run)))?;
    }
    Ok(String::from_utf8(writer.into_inner()?)?)
}

fn rate_cells(run: &RunRecord) -> [String; RATE_COLUMNS.len()] {
    let rates = Rates::of(run);
    let values = [
        rates.disk_reads_per_second,
        rates.kb_per_read,
        rates.mb_per_second,
        rates.engine_reads_per_second,
        rates.engine_reads_per_disk_read,
    ];
    values.map(|rate| match rate {
        Some(rate) => format!("{rate:.3}"),
        None => String::new(),
    })
}

fn cell(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::Array(items) => items.iter().map(cell).collect::<Vec<_>>().join(" "),
        Value::String(text) if text.starts_with(FORMULA_STARTS) => format!("'{text}"),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}
