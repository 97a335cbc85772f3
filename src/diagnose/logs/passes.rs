//! The times of the passes, and their report. The field names are those of the JSON output.

use jiff::civil::{Date, DateTime};
use serde::Serialize;

use crate::report::formats::blocks::ColumnKind::{Number, Text, Word};
use crate::report::formats::blocks::{Block, Table, or_na};
use crate::report::phrases::times;
use crate::support::units::grouped;
use crate::support::words::words;

/// The result of `fblab logs`: the times by night, or on each side of a split.
#[derive(Serialize)]
pub struct Passes<'a> {
    pub split: Option<DateTime>,
    /// The times on each side of a split. Empty without a split.
    pub changes: Vec<SplitTimes<'a>>,
    /// The times of each night. Empty with a split.
    pub nights: Vec<LoggedNight<'a>>,
    pub skipped: &'a SkippedPasses,
}

words! {
    /// A pass is one of these. The log does not tell full, mend and online validation apart.
    pub enum PassKind {
        Validation = "validation",
        Sweep = "sweep",
    }
}

/// A job is one kind of pass on one database. Its passes are counted together.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct LoggedJob {
    pub server: String,
    pub database: String,
    #[serde(rename = "job")]
    pub kind: PassKind,
}

/// A job took these times before the split and after it.
#[derive(Serialize)]
pub struct SplitTimes<'a> {
    #[serde(flatten)]
    pub job: &'a LoggedJob,
    pub before: Option<Durations>,
    pub after: Option<Durations>,
    /// The mean after the split over the mean before it.
    pub ratio: Option<f64>,
}

/// A job took these times in one night.
#[derive(Serialize)]
pub struct LoggedNight<'a> {
    #[serde(flatten)]
    pub job: &'a LoggedJob,
    /// The night lasts from noon of this day to noon of the next.
    pub night: Date,
    #[serde(flatten)]
    pub durations: Durations,
}

/// A summary of the times of one pass or more.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Durations {
    pub passes: u64,
    pub mean_seconds: f64,
    #[serde(rename = "least_seconds")]
    pub min_seconds: i64,
    #[serde(rename = "most_seconds")]
    pub max_seconds: i64,
}

impl Durations {
    pub(super) fn of_one(seconds: i64) -> Self {
        Self {
            passes: 1,
            mean_seconds: seconds as f64,
            min_seconds: seconds,
            max_seconds: seconds,
        }
    }

    pub(super) fn add(&mut self, seconds: i64) {
        self.passes += 1;
        self.mean_seconds += (seconds as f64 - self.mean_seconds) / self.passes as f64;
        self.min_seconds = self.min_seconds.min(seconds);
        self.max_seconds = self.max_seconds.max(seconds);
    }
}

/// The counts of what the logs contain that gave no time.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct SkippedPasses {
    /// Passes that started, and never ended.
    pub unfinished: u64,
    pub aborted: u64,
    pub ends_without_start: u64,
    /// Passes that ran side by side on one database, so the log does not say which end is whose.
    pub overlapping: u64,
    /// Passes that ended before they started.
    pub clock_set_back: u64,
    pub stray_lines: u64,
}

const MAX_TABLE_ROWS: usize = 1000;
/// The log has whole seconds, so only a mean below this is shown with a decimal.
const SHORT_MEAN_SECONDS: f64 = 10.0;

/// Makes each part only when it is asked for, because years of nights on many databases make a
/// table too large to lay out at once.
pub fn report_parts<'a>(passes: &'a Passes) -> impl Iterator<Item = Vec<Block>> + 'a {
    let split_tables = passes.changes.chunks(MAX_TABLE_ROWS).map(split_table);
    let night_tables = passes.nights.chunks(MAX_TABLE_ROWS).map(night_table);
    opening(passes)
        .into_iter()
        .chain(split_tables)
        .chain(night_tables)
        .chain([skipped_paragraph(passes.skipped)])
        .map(|block| vec![block])
}

fn opening(passes: &Passes) -> Vec<Block> {
    let title = match passes.split {
        Some(split) => format!(
            "Mean time of a pass, before and after {}",
            split.strftime("%F %R")
        ),
        None => "Time of a pass, by night from noon to noon".to_owned(),
    };
    let mut blocks = vec![Block::Title(title)];
    if passes.changes.is_empty() && passes.nights.is_empty() {
        blocks.push(Block::Paragraph(
            "These logs hold no finished validation or sweep.".into(),
        ));
    }
    blocks
}

fn split_table(changes: &[SplitTimes]) -> Block {
    let columns = [
        ("server", Text),
        ("database", Text),
        ("job", Word),
        ("passes", Number),
        ("mean\nbefore", Number),
        ("mean\nafter", Number),
        ("ratio", Number),
    ];
    Table::block(&columns, changes.iter().map(split_row))
}

fn split_row(change: &SplitTimes) -> Vec<String> {
    let passes_before = change.before.map_or(0, |durations| durations.passes);
    let passes_after = change.after.map_or(0, |durations| durations.passes);
    let mut cells = job_cells(change.job);
    cells.extend([
        format!("{} + {}", grouped(passes_before), grouped(passes_after)),
        or_na(change.before, mean_time),
        or_na(change.after, mean_time),
        times(change.ratio),
    ]);
    cells
}

fn night_table(nights: &[LoggedNight]) -> Block {
    let columns = [
        ("server", Text),
        ("database", Text),
        ("job", Word),
        ("night of", Word),
        ("passes", Number),
        ("mean", Number),
        ("longest", Number),
    ];
    Table::block(&columns, nights.iter().map(night_row))
}

fn night_row(night: &LoggedNight) -> Vec<String> {
    let mut cells = job_cells(night.job);
    cells.extend([
        night.night.to_string(),
        grouped(night.durations.passes),
        mean_time(night.durations),
        format!("{} s", grouped(night.durations.max_seconds as u64)),
    ]);
    cells
}

fn job_cells(job: &LoggedJob) -> Vec<String> {
    vec![
        job.server.clone(),
        job.database.clone(),
        job.kind.to_string(),
    ]
}

fn mean_time(durations: Durations) -> String {
    let seconds = durations.mean_seconds;
    if seconds < SHORT_MEAN_SECONDS && seconds.fract() != 0.0 {
        format!("{seconds:.1} s")
    } else {
        format!("{} s", grouped(seconds.round() as u64))
    }
}

fn skipped_paragraph(skipped: &SkippedPasses) -> Block {
    let mut phrases = Vec::new();
    for (count, why) in [
        (skipped.unfinished, "unfinished"),
        (skipped.aborted, "aborted"),
        (skipped.ends_without_start, "with no start"),
        (skipped.overlapping, "overlapping"),
        (skipped.clock_set_back, "with the clock set back"),
    ] {
        if count > 0 {
            phrases.push(format!("{} {why}", grouped(count)));
        }
    }
    let passes = if phrases.is_empty() {
        "none".to_owned()
    } else {
        phrases.join(", ")
    };
    Block::Paragraph(format!(
        "Passes skipped: {passes}. Lines not understood: {}. The log counts whole seconds, and \
         does not tell full, mend and online validation apart.",
        grouped(skipped.stray_lines)
    ))
}
