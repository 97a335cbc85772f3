//! Sorts nights into trends, and finds where each steps.

use jiff::Timestamp;
use serde::Serialize;

use super::digest::{TrendDigest, TrendNight};
use crate::analysis::{Facts, median, serialize_case};
use crate::history::change_points;
use crate::history::shift::Direction;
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

/// One engine's nights of one case on one host.
#[derive(Serialize)]
pub struct Trend {
    /// The name of the matrix.
    pub name: String,
    pub host: Option<String>,
    #[serde(flatten, serialize_with = "serialize_case")]
    pub case: CaseKey,
    /// Its name on the last night.
    pub engine: String,
    /// Whether its labs had no other engine to tell a change of the host by.
    pub alone: bool,
    pub margin: f64,
    /// Whether its last night is recent.
    pub current: bool,
    /// They come oldest first, and there is at least one.
    pub nights: Vec<TrendNight>,
    pub change_points: Vec<TrendStep>,
    #[serde(skip)]
    conditions: Facts,
}

/// A step of one measure, beyond the margin.
#[derive(Serialize)]
pub struct TrendStep {
    pub measure: Measure,
    /// The first night of the new level.
    pub night: Timestamp,
    /// The medians of the two levels.
    pub before: f64,
    pub after: f64,
    /// The size of the data on the new level, over that on the old one.
    pub data_growth: f64,
    /// It is `within-margin` where the size of the data explains the step.
    pub direction: Direction,
    pub recent: bool,
    pub build_before: String,
    pub build_after: String,
}

/// `digests` come oldest first. Those from the Unix time `recent_since` on are recent.
pub fn trends(digests: impl Iterator<Item = TrendDigest>, recent_since: i64) -> Vec<Trend> {
    let mut trends: Vec<Trend> = Vec::new();
    for digest in digests {
        match trends.iter_mut().rfind(|trend| trend.takes(&digest)) {
            Some(trend) => trend.add(digest),
            None => trends.push(Trend::new(digest)),
        }
    }
    for trend in &mut trends {
        trend.current = trend.last_night().started.as_second() >= recent_since;
        let steps = Measure::ALL
            .iter()
            .flat_map(|&measure| trend.steps(measure, recent_since));
        trend.change_points = steps.collect();
    }
    trends
}

impl Measure {
    pub fn of(self, night: &TrendNight) -> Option<f64> {
        match self {
            Self::Time => night.seconds,
            Self::EngineReads => night.engine_reads,
            Self::DiskReads => night.disk_reads,
        }
    }
}

impl Trend {
    fn new(digest: TrendDigest) -> Self {
        Self {
            name: digest.name,
            host: digest.host,
            case: digest.case,
            engine: digest.engine,
            alone: digest.is_alone,
            margin: digest.margin,
            current: false,
            nights: vec![digest.night],
            change_points: Vec::new(),
            conditions: digest.conditions,
        }
    }

    /// A lab's only engine is followed even if a new build renames it.
    fn takes(&self, digest: &TrendDigest) -> bool {
        self.name == digest.name
            && self.case == digest.case
            && self.alone == digest.is_alone
            && (self.alone || self.engine == digest.engine)
            && self.conditions == digest.conditions
    }

    fn add(&mut self, digest: TrendDigest) {
        self.engine = digest.engine;
        self.margin = digest.margin;
        self.nights.push(digest.night);
    }

    pub fn last_night(&self) -> &TrendNight {
        &self.nights[self.nights.len() - 1]
    }

    /// The nights that have the measure.
    pub fn nights_with(&self, measure: Measure) -> Vec<&TrendNight> {
        let has_it = |night: &&TrendNight| measure.of(night).is_some_and(|value| value > 0.0);
        self.nights.iter().filter(has_it).collect()
    }

    fn steps(&self, measure: Measure, recent_since: i64) -> Vec<TrendStep> {
        let nights = self.nights_with(measure);
        let values = nights.iter().filter_map(|night| measure.of(night));
        let mut bounds = vec![0];
        bounds.extend(change_points::find(
            &values.map(f64::ln).collect::<Vec<_>>(),
        ));
        bounds.push(nights.len());
        let levels = bounds.array_windows();
        let steps = levels.filter_map(|&[start, step, end]| {
            self.step(
                measure,
                &nights[start..step],
                &nights[step..end],
                recent_since,
            )
        });
        steps.collect()
    }

    fn step(
        &self,
        measure: Measure,
        old: &[&TrendNight],
        new: &[&TrendNight],
        recent_since: i64,
    ) -> Option<TrendStep> {
        let level =
            |nights: &[&TrendNight]| median(nights.iter().filter_map(|night| measure.of(night)));
        let (before, after) = (level(old)?, level(new)?);
        let is_few = measure != Measure::Time && (after - before).abs() < MIN_MORE_READS;
        if is_few || Direction::of(after / before, self.margin) == Direction::WithinMargin {
            return None;
        }
        let data_growth = growth(old, new);
        Some(TrendStep {
            measure,
            night: new.first()?.started,
            before,
            after,
            data_growth,
            direction: Direction::beyond_growth(after / before, data_growth, self.margin),
            recent: new.first()?.started.as_second() >= recent_since,
            build_before: old.last()?.build.clone(),
            build_after: new.first()?.build.clone(),
        })
    }
}

/// It is 1 if a size is not on record.
fn growth(old: &[&TrendNight], new: &[&TrendNight]) -> f64 {
    let size =
        |nights: &[&TrendNight]| median(nights.iter().map(|night| night.database_bytes as f64));
    let growth = size(new).zip(size(old)).map(|(new, old)| new / old);
    growth.filter(|growth| growth.is_normal()).unwrap_or(1.0)
}
