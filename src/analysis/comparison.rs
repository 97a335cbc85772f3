//! One engine against its baseline on one case: the ratio, the verdict, and what lies behind them.

use std::sync::Arc;

use serde::Serialize;

use super::cases::serialize_case;
use super::detection::detect_findings;
use super::disk_reads::ReadLikeness;
use super::doubt::Doubt;
use super::finding::{Finding, FindingName};
use super::night::Blocking;
use super::sides::{Side, Sides, is_only_the_baseline_unconfirmed};
use super::statements::{ScriptComparison, StatementComparison, times_without};
use super::statistics::{Estimate, MIN_ROUNDS, Verdict};
use super::window::WindowVerdict;
use crate::results::{CaseKey, Flag, RunRecord, Stopped, TraceCoverage, one_per_line};
use crate::support::units::grouped;

/// The findings that can lie behind a slowdown. Each may bring about those after it, so the first
/// one counts.
const CAUSES: [FindingName; 8] = [
    FindingName::ReadAheadLost,
    FindingName::FileCacheBypassed,
    FindingName::PlanChanged,
    FindingName::MorePagesRead,
    FindingName::MoreDiskRequests,
    FindingName::MoreWrites,
    FindingName::LargerFile,
    FindingName::MoreCpu,
];
/// The findings that cost time in production even where the lab's own disk hides them.
pub const HIDDEN_COSTS: [FindingName; 3] = [
    FindingName::ReadAheadLost,
    FindingName::FileCacheBypassed,
    FindingName::MoreDiskRequests,
];
const MAX_ROW_WARNINGS: usize = 5;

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
    /// The id of a slowdown, and the reason for which that is accepted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub accepted: Option<String>,
    /// The reason for which other row counts are accepted.
    #[serde(skip)]
    pub accepted_rows: Option<String>,
    /// Why the verdict is `inconclusive` or `not-comparable`.
    pub reason: Option<Doubt>,
    /// The number of usable rounds.
    pub rounds: usize,
    /// Given only where there is an interval to go by, and more rounds could decide.
    pub rounds_needed: Option<usize>,
    /// Why it got no further rounds. Present only with `rounds: auto`, once it has stopped.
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
    /// The verdict on the engine's total, if the operation has a window. Two labs have none.
    #[serde(skip)]
    pub window: Option<WindowVerdict>,
    /// Whether the window is kept, and every projection fits it twice over.
    #[serde(skip)]
    pub has_room_on_every_disk: bool,
    /// Whether the engine exceeds its window, and the baseline does not excuse that.
    #[serde(skip)]
    pub is_newly_late: bool,
    /// Whether the engine blocks other databases, and the baseline was not seen to.
    #[serde(skip)]
    pub is_newly_blocking: bool,
}

impl Comparison {
    /// The comparison lacks the findings that need both cache states, until `across_cache_states`
    /// adds them.
    pub fn of(sides: &Sides) -> Self {
        let script = ScriptComparison::of(sides);
        let times = times_without(&sides.baseline.used, &sides.engine.used, &script.left_out);
        let [baseline_times, engine_times] = times.unwrap_or_default();
        let estimate = sides.estimate_from(&baseline_times, &engine_times);
        let rounds = estimate.map_or(0, |estimate| estimate.rounds);
        let estimate = estimate.filter(|_| !sides.engine.script.covers_too_little());
        let decision = Decision::of(sides, estimate);
        let (low, high) = estimate.and_then(Estimate::bounds).unzip();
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
            id: None,
            accepted: None,
            accepted_rows: None,
            rounds,
            rounds_needed: decision.rounds_needed(),
            stopped: decision.stopped(sides),
            reason: decision.doubt,
            baseline_seconds: estimate.and(sides.baseline.seconds(&baseline_times)),
            engine_seconds: estimate.and(sides.engine.seconds(&engine_times)),
            runs: used_ids(sides),
            excluded: sides.excluded().map(|run| run.id.clone()).collect(),
            findings: detected.findings,
            undecided: detected.undecided,
            warnings: row_warnings(sides, &script.statements),
            indices: index_times(sides),
            coverage: sides.engine.script.coverage().cloned(),
            unmatched_statements: script.unmatched,
            lacks_inspection: needs_inspection && !script.is_inspected,
            statements: Arc::new(script.statements),
            read_likeness: ReadLikeness::of(sides),
            window: None,
            has_room_on_every_disk: false,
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

    /// Whether it is a script of which each statement has an accepted failure.
    pub fn has_only_accepted_failures(&self) -> bool {
        let mut statements = self.statements.iter();
        !self.statements.is_empty() && statements.all(|one| one.has_an_accepted_failure())
    }

    /// The same comparison in the other cache state.
    pub fn counterpart<'a>(&self, all: &'a [Self]) -> Option<&'a Self> {
        all.iter().find(|other| {
            other.engine == self.engine && other.case.differs_only_in_cache(&self.case)
        })
    }

    /// The findings, without one that only says again what another explains.
    pub fn distinct_findings(&self) -> impl Iterator<Item = &Finding> {
        let reads_page_by_page = self.reads_page_by_page();
        self.findings.iter().filter(move |finding| {
            !(reads_page_by_page && finding.name == FindingName::MoreDiskRequests)
        })
    }

    pub fn reads_page_by_page(&self) -> bool {
        self.has(FindingName::ReadAheadLost) || self.has(FindingName::FileCacheBypassed)
    }

    /// The finding that best explains a slowdown. Without a slowdown, it is one that would cost
    /// time on another disk.
    pub fn cause(&self) -> Option<FindingName> {
        let candidates: &[FindingName] = match self.verdict {
            Verdict::Slower => &CAUSES,
            _ => &HIDDEN_COSTS,
        };
        candidates.iter().copied().find(|&name| self.has(name))
    }

    /// The finding by which single statements cost time, whatever the whole script takes.
    pub fn cause_in_statements(&self) -> Option<FindingName> {
        if self.has(FindingName::StatementSlower) {
            return Some(FindingName::StatementSlower);
        }
        let has_costly_plan = self.has(FindingName::PlanChanged)
            && self.statements.iter().any(|one| one.has_costly_plan());
        has_costly_plan.then_some(FindingName::PlanChanged)
    }

    /// Whether the time is shown to be acceptable: by the window if there is one, or else by the ratio.
    pub fn is_in_time(&self) -> bool {
        match self.window {
            Some(window) => {
                window == WindowVerdict::Inside && self.verdict != Verdict::NotComparable
            }
            None => self.verdict.is_no_slower(),
        }
    }

    /// Whether the ratio is inconclusive, and no kept window makes up for that.
    pub fn has_open_time(&self) -> bool {
        self.verdict == Verdict::Inconclusive && !self.is_in_time()
    }

    /// Whether the case is slower, and has no window that it may still keep.
    pub fn is_too_slow(&self) -> bool {
        self.verdict == Verdict::Slower
            && self
                .window
                .is_none_or(|window| window == WindowVerdict::Outside)
    }

    /// Whether the case or one of its statements is slower, or would be on another disk.
    pub fn costs_time(&self) -> bool {
        self.verdict == Verdict::Slower
            || self.cause().is_some()
            || self.cause_in_statements().is_some()
    }

    /// Whether the whole script is no slower, and a statement that could matter is undecided.
    pub fn waits_for_a_statement(&self) -> bool {
        self.verdict.is_no_slower()
            && self.undecided.contains(&FindingName::StatementSlower)
            && self.statements.iter().any(|one| one.is_open)
    }

    /// Whether the whole script is no slower, and some statement's time or result is not settled.
    pub fn has_open_statements(&self) -> bool {
        let mut statements = self.statements.iter();
        let lacks_a_result =
            self.lacks_inspection || statements.any(StatementComparison::is_left_uncompared);
        self.waits_for_a_statement() || (self.verdict.is_no_slower() && lacks_a_result)
    }

    /// The difference of the medians, if it is `slower`. Otherwise only its slower statements add
    /// time.
    pub fn added_seconds(&self) -> f64 {
        let slower = self
            .statements
            .iter()
            .filter(|one| one.verdict == Verdict::Slower);
        match (self.verdict, self.engine_seconds, self.baseline_seconds) {
            (Verdict::Slower, Some(engine), Some(baseline)) => engine - baseline,
            _ => slower.fold(0.0, |sum, one| sum + one.added_seconds()),
        }
    }

    /// The most that the ratio can be. Runs that may have been warm give no such bound, and neither
    /// do sides under unlike loads.
    pub fn upper_bound(&self) -> Option<f64> {
        if self.is_cold_unconfirmed || matches!(self.reason, Some(Doubt::UnlikeLoad { .. })) {
            return None;
        }
        self.high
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

/// A decision is a verdict, with the doubt behind it if it is not a decided one.
struct Decision {
    pub verdict: Verdict,
    pub doubt: Option<Doubt>,
}

impl Decision {
    /// `estimate` is that of the sides' times.
    pub fn of(sides: &Sides, estimate: Option<Estimate>) -> Self {
        if let Some(fault) = sides.fault() {
            return Self {
                verdict: Verdict::NotComparable,
                doubt: Some(fault),
            };
        }
        if sides.engine.script.covers_too_little() {
            return Self::inconclusive(Doubt::LowCoverage);
        }
        if let Some(load) = &sides.unlike_load {
            return Self::inconclusive(load.clone());
        }
        if is_only_the_baseline_unconfirmed(sides) {
            return Self::inconclusive(Doubt::BaselineNotConfirmedCold);
        }
        let verdict = Verdict::of(estimate, sides.margin);
        let threshold = 1.0 + sides.margin;
        let shows_no_slowdown = verdict != Verdict::Slower
            && estimate.is_some_and(|estimate| estimate.ratio() <= threshold);
        // Runs that may have been warm can show a slowdown, but cannot rule one out.
        if shows_no_slowdown && sides.has(Flag::ColdUnconfirmed) {
            return Self::inconclusive(Doubt::NotConfirmedCold);
        }
        if verdict == Verdict::Inconclusive {
            return Self::inconclusive(match &sides.sequence {
                Some(sequence) => sequence.doubt_if_open.clone(),
                None => lack_of_rounds(estimate, threshold),
            });
        }
        Self {
            verdict,
            doubt: None,
        }
    }

    pub fn rounds_needed(&self) -> Option<usize> {
        match self.doubt {
            Some(Doubt::NeedsRounds { rounds }) => Some(rounds),
            _ => None,
        }
    }

    /// Times that have a verdict end the rounds also where something else keeps it from standing.
    pub fn stopped(&self, sides: &Sides) -> Option<Stopped> {
        match sides.sequence.as_ref()?.stopped? {
            Stopped::Decided if !self.verdict.is_decided() => Some(Stopped::Futile),
            stopped => Some(stopped),
        }
    }

    fn inconclusive(doubt: Doubt) -> Self {
        Self {
            verdict: Verdict::Inconclusive,
            doubt: Some(doubt),
        }
    }
}

/// What it would take for an interval to lie on one side of `threshold`.
fn lack_of_rounds(estimate: Option<Estimate>, threshold: f64) -> Doubt {
    let usable = estimate.map_or(0, |estimate| estimate.rounds);
    if usable < MIN_ROUNDS {
        return Doubt::TooFewRounds { usable };
    }
    match estimate.and_then(|estimate| estimate.rounds_to_clear(threshold)) {
        Some(rounds) => Doubt::NeedsRounds { rounds },
        None => Doubt::TooCloseToMargin,
    }
}

/// The time that each side's restore took for one index, as medians of the runs
/// compared.
#[derive(Clone, Debug, Serialize)]
pub struct IndexTime {
    pub name: String,
    pub baseline_seconds: f64,
    pub engine_seconds: f64,
}

impl IndexTime {
    fn change_in_seconds(&self) -> f64 {
        (self.engine_seconds - self.baseline_seconds).abs()
    }
}

/// The largest change comes first.
pub fn index_times(sides: &Sides) -> Vec<IndexTime> {
    let Some(run) = sides.engine.used.first() else {
        return Vec::new();
    };
    let mut times: Vec<IndexTime> = run
        .indices
        .keys()
        .filter_map(|name| index_time(sides, name))
        .collect();
    times.sort_by(|a, b| b.change_in_seconds().total_cmp(&a.change_in_seconds()));
    times
}

fn index_time(sides: &Sides, name: &str) -> Option<IndexTime> {
    Some(IndexTime {
        name: name.to_owned(),
        baseline_seconds: sides
            .baseline
            .median(|run| run.indices.get(name).copied())?,
        engine_seconds: sides.engine.median(|run| run.indices.get(name).copied())?,
    })
}

/// Names the statements whose row counts differ. Those that only a variant has are held to their
/// total.
fn row_warnings(sides: &Sides, statements: &[StatementComparison]) -> Vec<String> {
    let differing = statements.iter().filter(|one| one.has_other_row_count());
    let mut warnings = Vec::new();
    for statement in differing.take(MAX_ROW_WARNINGS) {
        let line = format!("line {}", statement.line);
        warnings.push(row_warning(
            sides,
            &line,
            statement.rows,
            statement.baseline_rows,
        ));
    }
    let are_shared_rows_equal = statements.iter().all(|one| one.rows == one.baseline_rows);
    if are_shared_rows_equal
        && sides.baseline.script.digests() != sides.engine.script.digests()
        && let Some(rows) = total_rows(&sides.engine)
        && let Some(baseline_rows) = total_rows(&sides.baseline)
        && rows != baseline_rows
    {
        warnings.push(row_warning(sides, "the whole script", rows, baseline_rows));
    }
    warnings
}

fn total_rows(side: &Side) -> Option<u64> {
    let statements = &side.finished().next()?.statements;
    if statements.is_empty() {
        return None;
    }
    Some(statements.iter().map(|statement| statement.rows).sum())
}

fn row_warning(sides: &Sides, what: &str, rows: u64, baseline_rows: u64) -> String {
    format!(
        "Row counts differ: {what} gave {} on {} and {} on {}, so the two did not do the same \
         work.",
        grouped(rows),
        sides.engine.name,
        grouped(baseline_rows),
        sides.baseline.name
    )
}
