//! A trend follows one engine's own time and counters across the labs, beside the size of its data.

use jiff::Timestamp;
use serde::Serialize;

use super::digest::TrendEntry;
use super::grouping::Group;
use super::timeline::{Direction, Sample, Step, Timeline};
use crate::analysis::serialize_case;
use crate::results::CaseKey;
use crate::support::words::words;

/// Counters repeat so well that any difference is a step. One this small is no news.
const MIN_MORE_READS: f64 = 500.0;

words! {
    /// What a trend follows.
    pub enum Measure {
        Time = "time",
        EngineReads = "page reads",
        DiskReads = "disk requests",
    }
}

/// One engine's entries of one case on one host.
#[derive(Serialize)]
pub struct Trend {
    /// The name of the matrix.
    pub name: String,
    pub host: Option<String>,
    #[serde(flatten, serialize_with = "serialize_case")]
    pub case: CaseKey,
    /// The name in the last lab.
    pub engine: String,
    /// Whether its labs had no other engine to tell a change of the host by.
    pub alone: bool,
    pub margin: f64,
    /// Whether the trend reaches the newest whole lab of its host and name, and that is recent.
    pub current: bool,
    /// Oldest first. Never empty.
    #[serde(rename = "nights")]
    pub entries: Vec<TrendEntry>,
    pub change_points: Vec<TrendStep>,
    #[serde(skip)]
    pub time: Timeline,
}

/// A step of one measure, beyond the margin.
#[derive(Serialize)]
pub struct TrendStep {
    pub measure: Measure,
    /// The first lab of the new level.
    #[serde(rename = "night")]
    pub started: Timestamp,
    /// The medians of the two levels.
    pub before: f64,
    pub after: f64,
    /// The size of the data on the new level, over that on the old one.
    pub data_growth: f64,
    /// `within-margin` where the size of the data explains the step.
    pub direction: Direction,
    pub recent: bool,
    pub build_before: String,
    pub build_after: String,
}

impl Measure {
    fn of(self, entry: &TrendEntry) -> Option<f64> {
        match self {
            Self::Time => entry.seconds,
            Self::EngineReads => entry.engine_reads,
            Self::DiskReads => entry.disk_reads,
        }
    }
}

impl Trend {
    /// If the trend is current, its last `recent_count` entries are recent.
    pub fn of(group: Group<TrendEntry>, recent_count: usize) -> Self {
        let first_recent = group.first_recent(recent_count);
        let Group {
            entries, margin, ..
        } = group;
        let mut change_points = Vec::new();
        let [time, ..] = [Measure::Time, Measure::EngineReads, Measure::DiskReads].map(|measure| {
            let samples = entries.iter().map(|entry| Sample {
                value: measure.of(entry),
                bytes: Some(entry.database_bytes),
            });
            let timeline = Timeline::of(&Vec::from_iter(samples), margin, first_recent);
            let steps = timeline
                .steps
                .iter()
                .filter(|step| is_news(measure, step, margin));
            change_points.extend(steps.map(|step| TrendStep::of(measure, step, &entries)));
            timeline
        });
        Self {
            name: group.origin.matrix,
            host: group.origin.host,
            case: group.case,
            engine: group.engine,
            alone: group.has_one_engine,
            margin,
            current: group.is_current,
            entries,
            change_points,
            time,
        }
    }

    pub fn last(&self) -> &TrendEntry {
        &self.entries[self.entries.len() - 1]
    }
}

fn is_news(measure: Measure, step: &Step, margin: f64) -> bool {
    let is_few = measure != Measure::Time && (step.after - step.before).abs() < MIN_MORE_READS;
    !is_few && Direction::of(step.factor(), margin) != Direction::WithinMargin
}

impl TrendStep {
    fn of(measure: Measure, step: &Step, entries: &[TrendEntry]) -> Self {
        let first_new = &entries[step.first_new()];
        Self {
            measure,
            started: first_new.started,
            before: step.before,
            after: step.after,
            data_growth: step.data_growth,
            direction: step.direction,
            recent: step.is_recent,
            build_before: entries[step.last_old()].build.clone(),
            build_after: first_new.build.clone(),
        }
    }
}
