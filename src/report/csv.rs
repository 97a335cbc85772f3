//! One row per run, with the stored totals and the table's rates. What is unavailable is empty.

use anyhow::Result;
use serde_json::Value;

use crate::analysis::Rates;
use crate::results::Lab;

const STORED: [&str; 23] = [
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
const DERIVED: [&str; 5] =
    ["disk_reads_per_second", "kb_per_read", "mb_per_second", "engine_reads_per_second", "engine_reads_per_disk_read"];

pub fn render(lab: &Lab) -> Result<String> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(STORED.iter().chain(&DERIVED))?;
    for run in &lab.runs {
        let (stored, rates) = (serde_json::to_value(run)?, Rates::of(run));
        let derived = [
            rates.disk_reads_per_second,
            rates.kb_per_read,
            rates.mb_per_second,
            rates.engine_reads_per_second,
            rates.engine_reads_per_disk_read,
        ];
        let derived = derived.map(|rate| rate.map_or(String::new(), |rate| format!("{rate:.3}")));
        writer.write_record(STORED.iter().map(|name| cell(&stored[name])).chain(derived))?;
    }
    Ok(String::from_utf8(writer.into_inner()?)?)
}

fn cell(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::Array(items) => items.iter().map(cell).collect::<Vec<_>>().join(" "),
        // A spreadsheet would run such a name as a formula.
        Value::String(text) if text.starts_with(['=', '+', '-', '@', '\t', '\r']) => format!("'{text}"),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}
