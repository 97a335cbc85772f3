//! The tables of bystanders and of clients.

use super::parts::{case_cell, titled};
use crate::analysis::{CaseRuns, median};
use crate::report::formats::blocks::ColumnKind::{self, Number, Text};
use crate::report::formats::blocks::{Block, Table, or_na};
use crate::results::{BystanderWaits, ClientsRecord, LabRecord};
use crate::support::units::{figure, grouped};

const MILLISECONDS_PER_SECOND: f64 = 1000.0;

const BYSTANDER_COLUMNS: &[(&str, ColumnKind)] = &[
    ("operation", Text),
    ("engine", Text),
    ("this database:\nconnect · query", Number),
    ("second database:\nconnect · query", Number),
    ("failed\nrequests", Number),
];
const BYSTANDER_METHOD: &str = "Each is the longest wait of a run in milliseconds, as the median of \
    the runs. These jobs went through the Services API, in the same process as their bystanders. \
    Their times are not compared with those of jobs that had none.";

const CLIENT_COLUMNS: &[(&str, ColumnKind)] = &[
    ("operation", Text),
    ("engine", Text),
    ("clients", Number),
    ("statements\na second", Number),
    ("median\nms", Number),
    ("99th\npercentile", Number),
    ("conflicts", Number),
];
const CLIENT_METHOD: &str = "Each figure is the median of the runs. A latency is that of one \
    statement. A conflict rolls its transaction back, so an engine with more of them did less work. \
    The results of these statements were not compared.";

fn milliseconds(seconds: f64) -> String {
    figure(seconds * MILLISECONDS_PER_SECOND)
}

pub fn bystanders(lab: &LabRecord, cases: &[CaseRuns]) -> Vec<Block> {
    let rows: Vec<Vec<String>> = cases
        .iter()
        .filter_map(|case| bystander_row(lab, case))
        .collect();
    let has_rows = !rows.is_empty();
    let method = Block::Paragraph(BYSTANDER_METHOD.into());
    titled(
        "Bystanders",
        has_rows,
        [Table::block(BYSTANDER_COLUMNS, rows), method],
    )
}

fn bystander_row(lab: &LabRecord, case: &CaseRuns) -> Option<Vec<String>> {
    let finished = case.runs.iter().filter(|run| run.is_ok());
    let all: Vec<BystanderWaits> = finished.filter_map(|run| run.bystanders).collect();
    let sums = all.iter().copied().reduce(BystanderWaits::and)?;
    let cell = |wait: fn(&BystanderWaits) -> Option<f64>| {
        or_na(median(all.iter().filter_map(wait)), milliseconds)
    };
    Some(vec![
        case_cell(lab, case.first()),
        case.first().engine.clone(),
        [
            cell(|one| one.attach_seconds),
            cell(|one| one.query_seconds),
        ]
        .join(" · "),
        [
            cell(|one| one.other_attach_seconds),
            cell(|one| one.other_query_seconds),
        ]
        .join(" · "),
        format!("{} of {}", grouped(sums.failed), grouped(sums.requests)),
    ])
}

pub fn clients(lab: &LabRecord, cases: &[CaseRuns]) -> Vec<Block> {
    let rows: Vec<Vec<String>> = cases
        .iter()
        .filter_map(|case| client_row(lab, case))
        .collect();
    let has_rows = !rows.is_empty();
    let method = Block::Paragraph(CLIENT_METHOD.into());
    titled(
        "Several clients",
        has_rows,
        [Table::block(CLIENT_COLUMNS, rows), method],
    )
}

fn client_row(lab: &LabRecord, case: &CaseRuns) -> Option<Vec<String>> {
    let mut runs = case.usable();
    if runs.is_empty() {
        runs = vec![case.median_run()];
    }
    let all: Vec<ClientsRecord> = runs.iter().filter_map(|run| run.clients).collect();
    let of_all = |value: fn(&ClientsRecord) -> Option<f64>| median(all.iter().filter_map(value));
    Some(vec![
        case_cell(lab, case.first()),
        case.first().engine.clone(),
        all.first()?.clients.to_string(),
        or_na(of_all(|one| Some(one.statements_per_second)), figure),
        or_na(of_all(|one| one.median_seconds), milliseconds),
        or_na(of_all(|one| one.p99_seconds), milliseconds),
        or_na(of_all(|one| Some(one.conflicts as f64)), |count| {
            grouped(count.round() as u64)
        }),
    ])
}
