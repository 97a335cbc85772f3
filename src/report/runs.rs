//! The tables of runs, in the shape of the incident's hand-built lab.

use super::document::Kind::{Number, Text, Word};
use super::document::{Block, NOT_AVAILABLE, Table, or_na};
use super::words::{command_name, grouped_by, id_ranges};
use crate::analysis::{Case, Rates};
use crate::results::{Lab, Run};
use crate::units::{Bytes, figure, seconds};

fn operation_cell(run: &Run) -> String {
    let marks = run.marks();
    let marks = if marks.is_empty() { String::new() } else { format!(" ({})", marks.join(", ")) };
    format!("{}, {}{marks}", command_name(&run.operation), run.cache)
}

fn run_table<'a>(runs: impl Iterator<Item = &'a Run>) -> Block {
    let columns = [
        ("run", Word),
        ("engine", Text),
        ("operation", Text),
        ("time", Number),
        ("disk: reads/s ·\nKB/read · MB/s", Number),
        ("engine\npage\nreads/s", Number),
        ("engine\nreads per\ndisk read", Number),
    ];
    let row =
        |run: &Run| {
            let rates = Rates::of(run);
            let disk = [rates.disk_reads_per_second, rates.kb_per_read, rates.mb_per_second];
            let disk = if disk == [None; 3] {
                NOT_AVAILABLE.to_owned()
            } else {
                disk.map(|rate| or_na(rate, figure)).join(" · ")
            };
            let per_read = or_na(rates.engine_reads_per_disk_read, |ratio| {
                if ratio < 100.0 { format!("{ratio:.1}") } else { figure(ratio) }
            });
            vec![
                run.id.clone(),
                run.engine.clone(),
                operation_cell(run),
                or_na(run.seconds, seconds),
                disk,
                or_na(rates.engine_reads_per_second, figure),
                per_read,
            ]
        };
    Table::block(&columns, runs.map(row))
}

pub fn headline(lab: &Lab) -> Vec<Block> {
    let cases = Case::all(lab);
    let of = |database: &str| {
        let medians = cases.iter().map(Case::median_run).filter(|run| run.database == database);
        [Block::Heading(format!("{database}: the median run of each case")), run_table(medians)]
    };
    lab.measured_databases().into_iter().flat_map(of).collect()
}

/// Each flag and failure, with its cause and its runs.
pub fn cautions(lab: &Lab) -> Vec<String> {
    let causes = grouped_by(lab.runs.iter().flat_map(|run| run.reasons.iter().map(move |cause| (cause, &run.id))));
    causes
        .iter()
        .map(|((mark, reason), ids)| format!("{}: {mark}, because {}.", id_ranges(ids), reason.trim_end_matches('.')))
        .collect()
}

pub fn every_run(lab: &Lab) -> Vec<Block> {
    let columns = [
        ("run", Word),
        ("round", Number),
        ("engine", Text),
        ("operation", Text),
        ("CPU\ntime", Number),
        ("peak\nmemory", Number),
        ("engine\nwrote", Number),
        ("disk\nwrote", Number),
    ];
    let size = |bytes: Option<u64>| or_na(bytes, |bytes| Bytes(bytes).to_string());
    let of = |database: &str| {
        let runs = lab.runs.iter().filter(|run| run.database == database);
        let costs = runs.clone().map(|run| {
            let what = [
                run.id.clone(),
                run.round.to_string(),
                run.engine.clone(),
                operation_cell(run),
                or_na(run.cpu_seconds, seconds),
            ];
            what.into_iter()
                .chain([run.peak_memory_bytes, run.engine_write_bytes, run.disk_write_bytes].map(size))
                .collect()
        });
        [Block::Heading(format!("{database}: every run")), run_table(runs.clone()), Table::block(&columns, costs)]
    };
    lab.measured_databases().into_iter().flat_map(of).collect()
}
