//! Validations and sweeps as production's logs record them. Field names are those of the JSON output.

use jiff::civil::{Date, DateTime};
use serde::Serialize;

use crate::words;

words! {
    /// The log does not tell full, mend and online validation apart.
    pub enum PassKind {
        Validation = "validation",
        Sweep = "sweep",
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    Start,
    End,
    Abort,
}

pub struct Event {
    pub server: String,
    /// In the server's local time.
    pub at: DateTime,
    pub kind: PassKind,
    pub mark: Mark,
    pub database: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Skipped {
    /// Started, and never ended.
    pub unfinished: u64,
    pub aborted: u64,
    pub ends_without_start: u64,
    /// Ran side by side on one database, so that the log does not say which end is whose.
    pub overlapping: u64,
    /// Ended before they started.
    pub clock_set_back: u64,
    pub stray_lines: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Job {
    pub server: String,
    pub database: String,
    pub job: PassKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Durations {
    pub passes: u64,
    pub mean_seconds: f64,
    pub least_seconds: i64,
    pub most_seconds: i64,
}

#[derive(Serialize)]
pub struct Night<'a> {
    #[serde(flatten)]
    pub job: &'a Job,
    /// From noon of this day to noon of the next.
    pub night: Date,
    #[serde(flatten)]
    pub durations: Durations,
}

#[derive(Serialize)]
pub struct Change<'a> {
    #[serde(flatten)]
    pub job: &'a Job,
    pub before: Option<Durations>,
    pub after: Option<Durations>,
    pub ratio: Option<f64>,
}

#[derive(Serialize)]
pub struct Passes<'a> {
    pub split: Option<DateTime>,
    /// Filled with a split.
    pub changes: Vec<Change<'a>>,
    /// Filled without one.
    pub nights: Vec<Night<'a>>,
    pub skipped: &'a Skipped,
}
