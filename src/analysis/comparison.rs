//! One engine against its baseline on one case: the ratio, its interval, the verdict and the
//! findings.

use serde::Serialize;

use super::case_fields::serialize_case;
use super::decision::Decision;
use super::details::{self, IndexTime, StatementChange};
use super::detection::detect_findings;
use super::doubt::Doubt;
use super::finding::{Finding, FindingName};
use super::interval::Estimate;
use super::likeness::ReadLikeness;
use super::sides::Sides;
use super::verdict::Verdict;
use crate::results::{CaseKey, Flag, RunRecord, Stopped};

/// A comparison says how much slower or faster an engine is than its baseline on one case, and why.
#[derive(Clone, Debug, Serialize)]
pub struct Comparison {
    pub baseline: String,
    pub engine: String,
    #[serde(flatten, serialize_with = "serialize_case")]
    pub case: CaseKey,
    /// The engine's time over the baseline's. `None` where the two cannot be compared.
    pub ratio: Option<f64>,
    pub low: Option<f64>,
    pub high: Option<f64>,
    pub verdict: Verdict,
    /// Why the verdict is `inconclusive` or `not-comparable`.
    pub reason: Option<Doubt>,
    /// The number of usable rounds.
    pub rounds: usize,
    /// It is given only where there is an interval to go by, and more rounds could decide.
    pub rounds_needed: Option<usize>,
    /// Why it got no further rounds. It is there only with `rounds: auto`, once it has stopped.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stopped: Option<Stopped>,
    /// The medians of the runs compared.
    pub baseline_seconds: Option<f64>,
    pub engine_seconds: Option<f64>,
    /// The ids of the runs compared.
    pub runs: Vec<String>,
    /// Runs that have a recorded cause against them, and the other side's runs of those rounds.
    pub excluded: Vec<String>,
    pub findings: Vec<Finding>,
    /// The findings that these runs can neither show nor rule out.
    pub undecided: Vec<FindingName>,
    pub warnings: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub indices: Vec<IndexTime>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub statements: Vec<StatementChange>,
    /// Whether a warm run that is compared had to read from disk.
    #[serde(skip)]
    pub is_not_warm: bool,
    /// Whether a cold run that is compared may have been warm.
    #[serde(skip)]
    pub is_cold_unconfirmed: bool,
    /// Whether the interval reaches below the margin, so that `no-regression` does not rule out
    /// `faster`.
    #[serde(skip)]
    pub may_be_faster: bool,
    #[serde(skip)]
    pub read_likeness: ReadLikeness,
}

impl Comparison {
    /// It lacks the findings that need both cache states, until `across_cache_states` adds them.
    pub fn of(sides: &Sides) -> Self {
        let estimate = sides.estimate(|run| run.seconds);
        let decision = Decision::of(sides, estimate);
        let (low, high) = estimate.and_then(Estimate::bounds).unzip();
        let statements = details::statement_changes(sides);
        let detected = detect_findings(sides, &statements);
        Self {
            baseline: sides.baseline.name.clone(),
            engine: sides.engine.name.clone(),
            case: sides.case().clone(),
            ratio: estimate.map(Estimate::ratio),
            low,
            high,
            verdict: decision.verdict,
            rounds: estimate.map_or(0, |estimate| estimate.rounds),
            rounds_needed: decision.rounds_needed(),
            stopped: decision.stopped(sides),
            reason: decision.doubt,
            baseline_seconds: estimate.and(sides.baseline.median(|run| run.seconds)),
            engine_seconds: estimate.and(sides.engine.median(|run| run.seconds)),
            runs: used_ids(sides),
            excluded: sides.excluded().map(|run| run.id.clone()).collect(),
            findings: detected.findings,
            undecided: detected.undecided,
            warnings: details::row_warnings(sides, &statements),
            indices: details::index_times(sides),
            statements,
            read_likeness: ReadLikeness::of(sides),
            is_not_warm: sides.has(Flag::NotWarm),
            is_cold_unconfirmed: sides.has(Flag::ColdUnconfirmed),
            may_be_faster: low.is_none_or(|low| low < 1.0 / (1.0 + sides.margin)),
        }
    }

    /// Whether the run is on its engine's side.
    pub fn is_of(&self, run: &RunRecord) -> bool {
        self.engine == run.engine && self.case == run.case
    }

    pub fn has(&self, name: FindingName) -> bool {
        self.findings.iter().any(|finding| finding.name == name)
    }

    /// The same comparison in the other cache state.
    pub fn counterpart<'a>(&self, all: &'a [Self]) -> Option<&'a Self> {
        all.iter().find(|other| {
            other.engine == self.engine && other.case.differs_only_in_cache(&self.case)
        })
    }
}

/// Paired runs are of one lab, so their ids have a common order.
fn used_ids(sides: &Sides) -> Vec<String> {
    let mut runs: Vec<&RunRecord> = sides.used().collect();
    if sides.is_paired {
        // The length puts R9 before R10.
        runs.sort_by_key(|run| (run.id.len(), &run.id));
    }
    runs.iter().map(|run| run.id.clone()).collect()
}
