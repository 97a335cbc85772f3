//! The report on production's logs.

use super::document::Kind::{Number, Text, Word};
use super::document::{Block, Table, or_na};
use super::words::times;
use crate::results::passes::{Change, Durations, Job, Night, Passes};
use crate::units::grouped;

/// The log has whole seconds.
fn mean(durations: Durations) -> String {
    let seconds = durations.mean_seconds;
    if seconds < 10.0 && seconds.fract() != 0.0 {
        format!("{seconds:.1} s")
    } else {
        format!("{} s", grouped(seconds.round() as u64))
    }
}

fn row<const N: usize>(job: &Job, cells: [String; N]) -> Vec<String> {
    [job.server.clone(), job.database.clone(), job.job.to_string()].into_iter().chain(cells).collect()
}

/// In parts, because years of nights on many databases make a table too large to lay out at once.
pub fn passes<'a>(passes: &'a Passes) -> impl Iterator<Item = Vec<Block>> + 'a {
    const ROWS: usize = 1000;
    let title = match passes.split {
        Some(split) => format!("Mean time of a pass, before and after {}", split.strftime("%F %R")),
        None => "Time of a pass, by night from noon to noon".to_owned(),
    };
    let none = (passes.changes.is_empty() && passes.nights.is_empty())
        .then(|| Block::Paragraph("These logs hold no finished validation or sweep.".into()));
    let tables = passes.changes.chunks(ROWS).map(changes).chain(passes.nights.chunks(ROWS).map(nights));
    std::iter::once(Block::Title(title)).chain(none).chain(tables).chain([skipped(passes)]).map(|block| vec![block])
}

fn changes(changes: &[Change]) -> Block {
    let columns = [
        ("server", Text),
        ("database", Text),
        ("job", Word),
        ("passes", Number),
        ("mean\nbefore", Number),
        ("mean\nafter", Number),
        ("ratio", Number),
    ];
    let change = |change: &Change| {
        let [before, after] = [change.before, change.after].map(|side| grouped(side.map_or(0, |side| side.passes)));
        row(
            change.job,
            [format!("{before} + {after}"), or_na(change.before, mean), or_na(change.after, mean), times(change.ratio)],
        )
    };
    Table::block(&columns, changes.iter().map(change))
}

fn nights(nights: &[Night]) -> Block {
    let columns = [
        ("server", Text),
        ("database", Text),
        ("job", Word),
        ("night of", Word),
        ("passes", Number),
        ("mean", Number),
        ("longest", Number),
    ];
    let night = |Night { job, night, durations }: &Night| {
        row(
            job,
            [
                night.to_string(),
                grouped(durations.passes),
                mean(*durations),
                format!("{} s", grouped(durations.most_seconds as u64)),
            ],
        )
    };
    Table::block(&columns, nights.iter().map(night))
}

fn skipped(passes: &Passes) -> Block {
    let skipped = passes.skipped;
    let counts = [
        (skipped.unfinished, "unfinished"),
        (skipped.aborted, "aborted"),
        (skipped.ends_without_start, "with no start"),
        (skipped.overlapping, "overlapping"),
        (skipped.clock_set_back, "with the clock set back"),
    ];
    let counts: Vec<String> = counts
        .iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, why)| format!("{} {why}", grouped(*count)))
        .collect();
    let counts = if counts.is_empty() { "none".to_owned() } else { counts.join(", ") };
    Block::Paragraph(format!(
        "Passes skipped: {counts}. Lines not understood: {}. The log counts whole seconds, and does not tell full, mend \
         and online validation apart.",
        grouped(skipped.stray_lines)
    ))
}
