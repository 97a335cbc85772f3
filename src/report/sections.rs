//! The sections of a lab's report, in order.

use super::document::Kind::{Number, Text, Word};
use super::document::{Block, NOT_AVAILABLE, Table, or_na};
use super::environment::environment;
use crate::analysis::{self, Case, Rates};
use crate::results::{Lab, Maintenance, Run};
use crate::units::{Bytes, counted, figure, seconds};

pub fn brief(lab: &Lab) -> Vec<Block> {
    [opening(lab), headline(lab), ratios(lab), cautions(lab), environment(lab)].into_iter().flatten().collect()
}

pub fn full(lab: &Lab) -> Vec<Block> {
    brief(lab).into_iter().chain(every_run(lab)).collect()
}

fn opening(lab: &Lab) -> Vec<Block> {
    let mut about = format!(
        "Measured on {} by fblab {}, in {}.",
        lab.started.strftime("%F at %R UTC"),
        lab.fblab,
        counted(lab.method.rounds as usize, "round")
    );
    if lab.finished.is_none() {
        about += &format!(" This lab is unfinished: it has {} of {} runs.", lab.runs.len(), lab.planned_runs());
    }
    vec![Block::Title(lab.name.clone()), Block::Paragraph(about)]
}

/// An operation under the name that operators know it by.
fn command_name(operation: &str) -> &str {
    match Maintenance::ALL.iter().find(|job| job.word() == operation) {
        Some(Maintenance::Validate) => "gfix -v -full",
        Some(Maintenance::OnlineValidate) => "online validation",
        Some(Maintenance::Backup) => "gbak -b -g",
        Some(Maintenance::Sweep) => "gfix -sweep",
        Some(Maintenance::Mend) => "gfix -mend",
        None => operation,
    }
}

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

/// The databases that have runs, in their order.
fn databases(lab: &Lab) -> Vec<&str> {
    let mut names: Vec<&str> = Vec::new();
    for run in &lab.runs {
        if !names.contains(&run.database.as_str()) {
            names.push(&run.database);
        }
    }
    names
}

fn headline(lab: &Lab) -> Vec<Block> {
    let cases = Case::all(lab);
    let of = |database: &str| {
        let medians = cases.iter().map(Case::median_run).filter(|run| run.database == database);
        [Block::Heading(format!("{database}: the median run of each case")), run_table(medians)]
    };
    databases(lab).into_iter().flat_map(of).collect()
}

fn ratios(lab: &Lab) -> Vec<Block> {
    let comparisons = analysis::compare(lab);
    let columns = [
        ("operation", Text),
        ("engine", Text),
        ("baseline", Text),
        ("engine's\nmedian", Number),
        ("baseline's\nmedian", Number),
        ("ratio", Number),
    ];
    let of = |database: &str| {
        let rows = comparisons.iter().filter(|comparison| comparison.database == database).map(|comparison| {
            vec![
                format!("{}, {}", command_name(&comparison.operation), comparison.cache),
                comparison.engine.clone(),
                comparison.baseline.clone(),
                or_na(comparison.engine_seconds, seconds),
                or_na(comparison.baseline_seconds, seconds),
                or_na(comparison.ratio, |ratio| format!("{}×", figure(ratio))),
            ]
        });
        [Block::Heading(format!("{database}: time against the baseline")), Table::block(&columns, rows)]
    };
    databases(lab).into_iter().filter(|_| !comparisons.is_empty()).flat_map(of).collect()
}

/// The lab's notes, then each flag and failure with its cause and its runs.
fn cautions(lab: &Lab) -> Vec<Block> {
    let mut causes: Vec<(String, Vec<&str>)> = Vec::new();
    for run in &lab.runs {
        for cause in
            run.reasons.iter().map(|(mark, reason)| format!("{mark}, because {}.", reason.trim_end_matches('.')))
        {
            match causes.iter_mut().find(|(earlier, _)| *earlier == cause) {
                Some((_, ids)) => ids.push(&run.id),
                None => causes.push((cause, vec![&run.id])),
            }
        }
    }
    let items: Vec<String> = lab
        .notes
        .iter()
        .cloned()
        .chain(causes.iter().map(|(cause, ids)| format!("{}: {cause}", id_ranges(ids))))
        .collect();
    if items.is_empty() { Vec::new() } else { vec![Block::Heading("Notes".into()), Block::List(items)] }
}

/// "R1–R3, R7"
pub fn id_ranges(ids: &[impl AsRef<str>]) -> String {
    let mut numbers: Vec<u64> = ids.iter().filter_map(|id| id.as_ref().strip_prefix('R')?.parse().ok()).collect();
    numbers.sort_unstable();
    let ranges = numbers.chunk_by(|a, b| b - a <= 1).map(|range| match range {
        [first, .., last] if first != last => format!("R{first}–R{last}"),
        _ => format!("R{}", range[0]),
    });
    ranges.collect::<Vec<_>>().join(", ")
}

fn every_run(lab: &Lab) -> Vec<Block> {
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
    databases(lab).into_iter().flat_map(of).collect()
}
