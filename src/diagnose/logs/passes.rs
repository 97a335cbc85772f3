//! These types hold the times of the passes. Their field names are those of the JSON output.

use jiff::civil::{Date, DateTime};
use serde::Serialize;

use crate::support::words::words;

/// The result of `fblab logs` holds the times by night, or on each side of a split.
#[derive(Serialize)]
pub struct Passes<'a> {
    pub split: Option<DateTime>,
    /// This is filled only with a split.
    pub changes: Vec<SplitTimes<'a>>,
    /// This is filled only without one.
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

/// These figures sum up the times of one pass or more.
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

/// These counts say what the logs hold that gave no time.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct SkippedPasses {
    /// These passes started, and never ended.
    pub unfinished: u64,
    pub aborted: u64,
    pub ends_without_start: u64,
    /// These ran side by side on one database, so the log does not say which end is whose.
    pub overlapping: u64,
    /// These ended before they started.
    pub clock_set_back: u64,
    pub stray_lines: u64,
}
