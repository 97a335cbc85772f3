//! The sections that show single runs, in tables with the shape of the incident's hand-built lab.

use super::formats::blocks::ColumnKind::{self, Number, Text, Word};
use super::formats::blocks::{Block, NOT_AVAILABLE, Table, or_na};
use super::phrases::{grouped_by, id_ranges};
use crate::analysis::{CaseRuns, Rates};
use crate::results::{LabRecord, RunRecord};
use crate::support::units::{Bytes, figure, seconds};

/// From here on, a ratio of reads is shown without a decimal.
const MIN_WHOLE_RATIO: f64 = 100.0;

pub const RATE_COLUMNS: &[(&str, ColumnKind)] = &[
    ("run", Word),
    ("engine", Text),
    ("operation", Text),
    ("time", Number),
    ("disk: reads/s ·\nKB/read · MB/s", Number),
    ("engine\npage\nreads/s", Number),
    ("engine\nreads per\ndisk read", Number),
];

const COST_COLUMNS: &[(&str, ColumnKind)] = &[
    ("run", Word),
    ("round", Number),
    ("engine", Text),
    ("operation", Text),
    ("CPU\ntime", Number),
    ("peak\nmemory", Number),
    ("engine\nwrote", Number),
    ("disk\nwrote", Number),
];

pub fn median_runs(lab: &LabRecord, databases: &[&str]) -> Vec<Block> {
    let cases = CaseRuns::all(lab);
    let mut blocks = Vec::new();
    for &database in databases {
        let medians = cases
            .iter()
            .filter(|runs| runs.first().case.database == database)
            .map(CaseRuns::median_run);
        blocks.push(Block::Heading(format!(
            "{database}: the median run of each case"
        )));
        blocks.push(Table::block(RATE_COLUMNS, medians.map(rate_row)));
    }
    blocks
}

pub fn every_run(lab: &LabRecord, databases: &[&str]) -> Vec<Block> {
    let mut blocks = Vec::new();
    for &database in databases {
        let runs = lab.runs.iter().filter(|run| run.case.database == database);
        blocks.push(Block::Heading(format!("{database}: every run")));
        blocks.push(Table::block(RATE_COLUMNS, runs.clone().map(rate_row)));
        blocks.push(Table::block(COST_COLUMNS, runs.map(cost_row)));
    }
    blocks
}

/// Each flag and failure, with its runs and its cause.
fn marks(lab: &LabRecord) -> impl Iterator<Item = [String; 3]> {
    let ids = lab
        .runs
        .iter()
        .flat_map(|run| run.reasons.iter().map(|cause| (cause, &run.id)));
    grouped_by(ids).into_iter().map(|((mark, reason), ids)| {
        let reason = reason.trim_end_matches('.').to_owned();
        [id_ranges(&ids), mark.clone(), reason]
    })
}

/// The marks as sentences, for a report that shows as many as it has room for.
pub fn cautions(lab: &LabRecord) -> Vec<String> {
    let sentences = marks(lab)
        .map(|[runs, mark, reason]| format!("fblab marked {runs} as {mark}, because {reason}."));
    sentences.collect()
}

pub fn marked_runs(lab: &LabRecord) -> Vec<Block> {
    let rows = marks(lab).map(Vec::from).collect();
    let columns = [("runs", Text), ("mark", Word), ("reason", Text)];
    Table::section("Marked runs", &columns, rows)
}

pub fn rate_row(run: &RunRecord) -> Vec<String> {
    let rates = Rates::of(run);
    let is_own = !run.shares_the_disk();
    let reads_per_disk_read = rates.engine_reads_per_disk_read.filter(|_| is_own);
    vec![
        run.id.clone(),
        run.engine.clone(),
        operation_cell(run),
        or_na(run.seconds, seconds),
        disk_cell(&rates),
        or_na(rates.engine_reads_per_second, figure),
        or_na(reads_per_disk_read, ratio_of_reads),
    ]
}

fn cost_row(run: &RunRecord) -> Vec<String> {
    vec![
        run.id.clone(),
        run.round.to_string(),
        run.engine.clone(),
        operation_cell(run),
        or_na(run.cpu_seconds, seconds),
        size_cell(run.peak_memory_bytes),
        size_cell(run.engine_write_bytes),
        size_cell(run.disk_write_bytes),
    ]
}

fn operation_cell(run: &RunRecord) -> String {
    let operation = run.case.command_and_cache();
    let mut marks = run.marks();
    if marks.is_empty() && run.shares_the_disk() {
        marks.push("others read too".to_owned());
    }
    if marks.is_empty() {
        operation
    } else {
        format!("{operation} ({})", marks.join(", "))
    }
}

fn disk_cell(rates: &Rates) -> String {
    let disk = [
        rates.disk_reads_per_second,
        rates.kb_per_read,
        rates.mb_per_second,
    ];
    if disk.iter().all(Option::is_none) {
        return NOT_AVAILABLE.to_owned();
    }
    disk.map(|rate| or_na(rate, figure)).join(" · ")
}

fn ratio_of_reads(ratio: f64) -> String {
    if ratio < MIN_WHOLE_RATIO {
        format!("{ratio:.1}")
    } else {
        figure(ratio)
    }
}

fn size_cell(bytes: Option<u64>) -> String {
    or_na(bytes, |bytes| Bytes(bytes).to_string())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::fixtures::two;
    use crate::results::OthersLoad;
    use crate::support::units::MB;

    #[test]
    fn a_steady_neighbours_reads_do_not_pass_for_lost_read_ahead() {
        let row = |others_mb: u64, call_mb: Option<u64>| {
            rate_row(&RunRecord {
                disk_reads: Some(4000),
                disk_read_bytes: Some(240 * MB),
                engine_reads: Some(8000),
                others: Some(OthersLoad {
                    read_bytes: Some(others_mb * MB),
                    call_bytes: call_mb.map(|mb| mb * MB),
                    ..OthersLoad::default()
                }),
                ..two(&[1.0]).runs.remove(0)
            })
        };
        let shared = row(170, None);
        assert!(shared[2].ends_with("(others read too)"), "{shared:?}");
        assert_eq!(shared[6], NOT_AVAILABLE);
        assert_eq!(row(170, Some(170)), shared);
        assert_eq!(row(10, None)[6], "2.0");
        assert_eq!(row(170, Some(1)), row(10, None));
    }
}
