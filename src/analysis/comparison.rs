//! One engine against its baseline on one case: the ratio, its interval, the verdict and the
//! findings.

use std::sync::Arc;

use serde::Serialize;

use super::case_fields::serialize_case;
use super::decision::Decision;
use super::details::{self, IndexTime};
use super::detection::detect_findings;
use super::doubt::Doubt;
use super::finding::{Finding, FindingName};
use super::interval::Estimate;
use super::likeness::ReadLikeness;
use super::night::Blocking;
use super::sides::{Side, Sides};
use super::statements::{ScriptComparison, StatementComparison};
use super::verdict::Verdict;
use crate::results::{CaseKey, Flag, RunRecord, Stopped, TraceCoverage, one_per_line};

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
    #[serde(skip_serializing_if = "Vec::is_empty", serialize_with = "one_per_line")]
    pub statements: Arc<Vec<StatementComparison>>,
    /// Only a trace has it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub coverage: Option<TraceCoverage>,
    /// The statements of the engine's variant that the baseline's script lacks.
    #[serde(skip)]
    pub unmatched_statements: usize,
    /// Whether the lab was to compare its values and types, and has not.
    #[serde(skip)]
    pub lacks_inspection: bool,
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
    /// Whether the engine exceeds its window, and the baseline does not.
    #[serde(skip)]
    pub is_newly_late: bool,
    /// Whether the engine blocks other databases, and the baseline was not seen to.
    #[serde(skip)]
    pub is_newly_blocking: bool,
}

impl Comparison {
    /// It lacks the findings that need both cache states, until `across_cache_states` adds them.
    pub fn of(sides: &Sides) -> Self {
        let estimate = sides.estimate(|run| run.seconds);
        let decision = Decision::of(sides, estimate);
        let (low, high) = estimate.and_then(Estimate::bounds).unzip();
        let script = ScriptComparison::of(sides);
        let detected = detect_findings(sides, &script);
        let needs_inspection =
            sides.is_paired && sides.engine.script.is_listed() && !script.statements.is_empty();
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
            baseline_seconds: estimate.and(sides.baseline.seconds()),
            engine_seconds: estimate.and(sides.engine.seconds()),
            runs: used_ids(sides),
            excluded: sides.excluded().map(|run| run.id.clone()).collect(),
            findings: detected.findings,
            undecided: detected.undecided,
            warnings: details::row_warnings(sides, &script.statements),
            indices: details::index_times(sides),
            coverage: sides.engine.script.coverage().cloned(),
            unmatched_statements: script.unmatched,
            lacks_inspection: needs_inspection && !script.is_inspected,
            statements: Arc::new(script.statements),
            read_likeness: ReadLikeness::of(sides),
            is_newly_late: false,
            is_newly_blocking: is_blocking(&sides.engine) && !is_blocking(&sides.baseline),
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
        self.finding(name).is_some()
    }

    pub fn finding(&self, name: FindingName) -> Option<&Finding> {
        self.findings.iter().find(|finding| finding.name == name)
    }

    /// The same comparison in the other cache state.
    pub fn counterpart<'a>(&self, all: &'a [Self]) -> Option<&'a Self> {
        all.iter().find(|other| {
            other.engine == self.engine && other.case.differs_only_in_cache(&self.case)
        })
    }
}

fn is_blocking(side: &Side) -> bool {
    Blocking::of(&side.all).and_then(Blocking::block).is_some()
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
