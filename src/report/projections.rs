//! The section on what the cold runs would take on each disk that the matrix describes.

use super::formats::blocks::ColumnKind::{self, Number, Text, Word};
use super::formats::blocks::{Block, Table};
use super::phrases::times;
use crate::analysis::{self, Projection};
use crate::results::{LabRecord, Storage};
use crate::support::units::{Bytes, milliseconds, seconds};

const COLUMNS: &[(&str, ColumnKind)] = &[
    ("operation", Text),
    ("engine", Text),
    ("from", Word),
    ("estimate", Number),
    ("limited by", Word),
    ("against\nbaseline", Number),
];

const NO_ESTIMATE: &str = "There is no estimate, because that needs cold runs with disk counters.";
const CAVEAT: &str = "This estimate is rough, and covers reads only. It is the largest of requests × latency, \
                      bytes / bandwidth and CPU time, for a cold run on a database of this size.";

pub fn projections(lab: &LabRecord) -> Vec<Block> {
    let projections = analysis::project(lab);
    let mut blocks = Vec::new();
    for storage in &lab.method.storage {
        let rows: Vec<Vec<String>> = projections
            .iter()
            .filter(|projection| projection.storage == storage.name)
            .map(|projection| row(lab, projection))
            .collect();
        blocks.push(heading(storage));
        if rows.is_empty() {
            blocks.push(Block::Paragraph(NO_ESTIMATE.into()));
        } else {
            blocks.push(Table::block(COLUMNS, rows));
            blocks.push(Block::Paragraph(CAVEAT.into()));
        }
    }
    blocks
}

fn heading(storage: &Storage) -> Block {
    Block::Heading(format!(
        "Projected onto {}: {} ms a request, {}/s",
        storage.name,
        milliseconds(storage.latency_seconds),
        Bytes(storage.bytes_per_second)
    ))
}

fn row(lab: &LabRecord, projection: &Projection) -> Vec<String> {
    let mut operation = projection.case.command();
    if lab.databases.len() > 1 {
        operation += &format!(" of {}", projection.case.database);
    }
    let against_baseline = match projection.ratio {
        Some(ratio) => times(Some(ratio)),
        None => String::new(),
    };
    vec![
        operation,
        projection.engine.clone(),
        projection.run.clone(),
        seconds(projection.seconds),
        projection.limited_by.to_string(),
        against_baseline,
    ]
}
