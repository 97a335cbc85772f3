//! What a trend needs of one lab.

use jiff::Timestamp;
use serde::Serialize;

use crate::analysis::{CaseRuns, Facts, median};
use crate::history::circumstances::{conditions_of_a_trend, followed_case, series_of};
use crate::results::{CaseKey, Flag, LabRecord, RunRecord};

/// One engine's case in one lab, and what decides the trend that it belongs to.
pub struct TrendDigest {
    /// The name of the matrix.
    pub name: String,
    pub host: Option<String>,
    pub case: CaseKey,
    pub engine: String,
    /// Whether the lab had no other engine.
    pub is_alone: bool,
    pub margin: f64,
    pub conditions: Facts,
    pub night: TrendNight,
}

/// The medians of one night's usable runs. They are `None` if a run failed.
#[derive(Clone, Serialize)]
pub struct TrendNight {
    pub started: Timestamp,
    /// The lab's folder.
    pub lab: String,
    pub build: String,
    pub database_bytes: u64,
    pub seconds: Option<f64>,
    pub engine_reads: Option<f64>,
    pub disk_reads: Option<f64>,
    #[serde(skip)]
    pub is_cold_unconfirmed: bool,
}

impl TrendDigest {
    pub fn all(lab: &LabRecord, folder: &str) -> Vec<Self> {
        let is_alone = lab.engines.len() == 1;
        // `--only` may have left a single engine of a matrix that compares.
        let is_of_one_engine = is_alone && lab.method.only.is_empty();
        if !is_of_one_engine && lab.databases.iter().all(|one| one.series.is_none()) {
            return Vec::new();
        }
        let mut digests = Vec::new();
        for runs in CaseRuns::all(lab) {
            let RunRecord { case, engine, .. } = runs.first();
            if is_of_one_engine || series_of(lab, &case.database).is_some() {
                digests.push(Self {
                    name: lab.name.clone(),
                    host: lab.host.name.clone(),
                    case: followed_case(lab, case),
                    engine: engine.clone(),
                    is_alone,
                    margin: lab.method.margin,
                    conditions: conditions_of_a_trend(lab, case, engine),
                    night: TrendNight::of(lab, folder, &runs),
                });
            }
        }
        digests
    }
}

impl TrendNight {
    fn of(lab: &LabRecord, folder: &str, runs: &CaseRuns) -> Self {
        let has_failed = runs.runs.iter().any(|run| run.is_failure());
        let usable = if has_failed {
            Vec::new()
        } else {
            runs.usable()
        };
        let count = |counter: fn(&RunRecord) -> Option<u64>| {
            median(
                usable
                    .iter()
                    .copied()
                    .filter_map(counter)
                    .map(|count| count as f64),
            )
        };
        let engine = lab.engine(&runs.first().engine);
        Self {
            started: lab.started,
            lab: folder.to_owned(),
            build: engine
                .map(|engine| engine.build.clone())
                .unwrap_or_default(),
            database_bytes: runs.first().database_bytes,
            seconds: median(usable.iter().filter_map(|run| run.seconds)),
            engine_reads: count(|run| run.engine_reads),
            disk_reads: count(|run| run.disk_reads),
            is_cold_unconfirmed: usable.iter().any(|run| run.has(Flag::ColdUnconfirmed)),
        }
    }
}
