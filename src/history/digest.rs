//! A history keeps only a digest of each lab, so that years of labs fit in memory.

use jiff::Timestamp;

use super::circumstances::{comparable_conditions, followed_case, side_facts, update_facts};
use super::night::Night;
use super::trend::TrendDigest;
use crate::analysis::{Comparison, Facts, compare};
use crate::results::{CaseKey, LabRecord};

/// Labs of the same origin are nights of one matrix on one host.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct LabOrigin {
    pub host: Option<String>,
    /// The name of the matrix, which its labs bear.
    pub matrix: String,
}

/// A lab's digest holds what a history needs of it.
pub struct LabDigest {
    pub origin: LabOrigin,
    pub started: Timestamp,
    /// `None` if `--only` may have left some out.
    pub engines: Option<Vec<String>>,
    pub is_unfinished: bool,
    /// The databases that could not be prepared.
    pub unprepared: Vec<String>,
    pub comparisons: Vec<ComparisonDigest>,
    pub trends: Vec<TrendDigest>,
}

/// A comparison's digest holds its night, and what decides the series that this night belongs to.
pub struct ComparisonDigest {
    pub case: CaseKey,
    pub baseline: String,
    pub engine: String,
    pub margin: f64,
    /// Nights are comparable only while all of these hold.
    pub conditions: Facts,
    /// The compared engine's build and config. A change in them is marked within a series.
    pub engine_facts: Facts,
    /// The versions of the OS and of fblab. A change in them is marked too.
    pub update_facts: Facts,
    pub night: Night,
}

impl LabDigest {
    pub fn of(lab: &LabRecord, folder: &str) -> Self {
        let engines = lab
            .engines
            .iter()
            .map(|engine| engine.name.clone())
            .collect();
        let comparisons = compare(lab).into_iter();
        Self {
            origin: LabOrigin {
                host: lab.host.name.clone(),
                matrix: lab.name.clone(),
            },
            started: lab.started,
            engines: lab.method.only.is_empty().then_some(engines),
            is_unfinished: lab.is_unfinished(),
            unprepared: lab.unprepared_names(),
            trends: TrendDigest::all(lab, folder),
            comparisons: comparisons
                .map(|one| ComparisonDigest::of(lab, folder, one))
                .collect(),
        }
    }

    /// Whether it has every comparison of its matrix, so that a series which it lacks has ended.
    pub fn is_whole(&self) -> bool {
        self.engines.is_some()
            && !self.is_unfinished
            && self.unprepared.is_empty()
            && !self.comparisons.is_empty()
    }
}

impl ComparisonDigest {
    fn of(lab: &LabRecord, folder: &str, comparison: Comparison) -> Self {
        let night = night(lab, folder, &comparison);
        let Comparison {
            case,
            baseline,
            engine,
            ..
        } = comparison;
        Self {
            conditions: comparable_conditions(lab, &case, &baseline),
            engine_facts: side_facts(lab, &case.database, &engine),
            update_facts: update_facts(lab),
            margin: lab.method.margin,
            case: followed_case(lab, &case),
            baseline,
            engine,
            night,
        }
    }
}

/// Its changes stay empty until its series, and so the night before it, is known.
fn night(lab: &LabRecord, folder: &str, comparison: &Comparison) -> Night {
    let engine = lab.engine(&comparison.engine);
    Night {
        started: lab.started,
        lab: folder.to_owned(),
        build: engine
            .map(|engine| engine.build.clone())
            .unwrap_or_default(),
        ratio: comparison.ratio,
        low: comparison.low,
        high: comparison.high,
        baseline_seconds: comparison.baseline_seconds,
        engine_seconds: comparison.engine_seconds,
        database_bytes: lab
            .copy(&comparison.case.database, &comparison.baseline)
            .map(|copy| copy.bytes),
        verdict: comparison.verdict,
        findings: comparison
            .findings
            .iter()
            .map(|finding| finding.name)
            .collect(),
        undecided: comparison.undecided.clone(),
        is_cold_unconfirmed: comparison.is_cold_unconfirmed,
        engine_changes: Vec::new(),
        host_changes: Vec::new(),
    }
}
