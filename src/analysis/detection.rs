//! Looks for each finding in two sides. Counters repeat from run to run, so most findings hold
//! from one round.

use super::disk_reads::{file_cache_bypassed, more_disk_requests, read_ahead_lost};
use super::finding::{Detection, Finding, FindingName};
use super::night::blocks_other_databases;
use super::sides::{Sides, median_count};
use super::statements::ScriptComparison;
use super::statistics::Verdict;
use crate::results::RunRecord;
use crate::sql::names::with_plain_names;
use crate::support::units::{Bytes, MB, grouped, interval, ratio, seconds};

/// Counts and sizes must differ by more than this factor.
const MIN_FACTOR: f64 = 1.2;
/// Starting an engine can account for this many page reads.
const MIN_MORE_READS: f64 = 500.0;
/// Starting an engine or growing a file can account for this many bytes.
const MIN_MORE_BYTES: f64 = 4.0 * MB as f64;

/// Parallel workers do nothing for SQL.
const MORE_CPU_IN_A_SCRIPT: &str =
    "Faster storage will not remove this part. Look for the statements that add the most time.";

/// The findings that are present for two sides, and those that cannot be decided.
#[derive(Default)]
pub struct DetectedFindings {
    pub findings: Vec<Finding>,
    pub undecided: Vec<FindingName>,
}

pub fn detect_findings(sides: &Sides, script: &ScriptComparison) -> DetectedFindings {
    let mut detected = DetectedFindings::default();
    for &name in FindingName::ALL {
        match detect(name, sides, script) {
            Detection::Present(evidence) => detected.findings.push(Finding {
                advice: advice(name, sides, script),
                ..Finding::new(name, evidence)
            }),
            Detection::Absent => {}
            Detection::Undecided => detected.undecided.push(name),
        }
    }
    detected
}

fn advice(name: FindingName, sides: &Sides, script: &ScriptComparison) -> String {
    if name == FindingName::MoreCpu && sides.case().is_script() {
        return MORE_CPU_IN_A_SCRIPT.to_owned();
    }
    let of_a_statement = script.advice(name);
    of_a_statement.unwrap_or_else(|| name.advice().to_owned())
}

fn detect(name: FindingName, sides: &Sides, script: &ScriptComparison) -> Detection {
    match name {
        // It takes two comparisons, so `across_cache_states` answers it.
        FindingName::ColdOnly => Detection::Absent,
        _ if sides.difference_in_work().is_some() => Detection::Undecided,
        FindingName::ReadAheadLost => read_ahead_lost(sides),
        FindingName::FileCacheBypassed => file_cache_bypassed(sides),
        FindingName::MoreDiskRequests => more_disk_requests(sides),
        FindingName::MorePagesRead => pages_read(sides, Amounts::has_grown),
        FindingName::FewerPagesRead => pages_read(sides, Amounts::has_shrunk),
        FindingName::MoreWrites => more_writes(sides),
        FindingName::MoreCpu => more_cpu(sides),
        FindingName::LargerFile => file_size(sides, Amounts::has_grown),
        FindingName::SmallerFile => file_size(sides, Amounts::has_shrunk),
        FindingName::PlanChanged
        | FindingName::StatementFails
        | FindingName::ResultChanged
        | FindingName::TypeChanged
        | FindingName::StatementSlower => script.detect(name),
        FindingName::RestoreWarning => restore_warning(sides),
        FindingName::BlocksOtherDatabases => blocks_other_databases(sides),
        // `with_windows` answers it.
        FindingName::WindowExceeded => match sides.case().window_seconds() {
            Some(_) => Detection::Undecided,
            None => Detection::Absent,
        },
    }
}

/// One count or size from each side.
#[derive(Clone, Copy)]
struct Amounts {
    engine: f64,
    baseline: f64,
}

impl Amounts {
    fn of_counter(sides: &Sides, counter: fn(&RunRecord) -> Option<u64>) -> Option<Self> {
        Some(Self {
            engine: median_count(&sides.engine, counter)?,
            baseline: median_count(&sides.baseline, counter)?,
        })
    }

    fn has_grown(self, min_difference: f64) -> bool {
        clearly_exceeds(self.engine, self.baseline, min_difference)
    }

    fn has_shrunk(self, min_difference: f64) -> bool {
        clearly_exceeds(self.baseline, self.engine, min_difference)
    }

    /// "140 MB instead of 70.0 MB"
    fn as_sizes(self) -> String {
        let engine = Bytes(self.engine as u64);
        let baseline = Bytes(self.baseline as u64);
        format!("{engine} instead of {baseline}")
    }
}

fn clearly_exceeds(more: f64, less: f64, min_difference: f64) -> bool {
    more > less * MIN_FACTOR && more - less > min_difference
}

fn pages_read(sides: &Sides, has_changed: fn(Amounts, f64) -> bool) -> Detection {
    let Some(reads) = Amounts::of_counter(sides, |run| run.engine_reads) else {
        return Detection::Undecided;
    };
    if !has_changed(reads, MIN_MORE_READS) {
        return Detection::Absent;
    }
    Detection::Present(format!(
        "The engine made {} page reads instead of {}.",
        grouped(reads.engine as u64),
        grouped(reads.baseline as u64)
    ))
}

fn more_writes(sides: &Sides) -> Detection {
    let Some(written) = Amounts::of_counter(sides, |run| run.engine_write_bytes) else {
        return Detection::Undecided;
    };
    if !written.has_grown(MIN_MORE_BYTES) {
        return Detection::Absent;
    }
    Detection::Present(format!("The engine wrote {}.", written.as_sizes()))
}

fn file_size(sides: &Sides, has_changed: fn(Amounts, f64) -> bool) -> Detection {
    let sizes = Amounts {
        engine: sides.engine.all[0].database_bytes as f64,
        baseline: sides.baseline.all[0].database_bytes as f64,
    };
    if sizes.engine == 0.0 || sizes.baseline == 0.0 {
        return Detection::Undecided;
    }
    if !has_changed(sizes, MIN_MORE_BYTES) {
        return Detection::Absent;
    }
    Detection::Present(format!("The database file takes {}.", sizes.as_sizes()))
}

/// CPU time wavers as the run's time does, so it needs an interval too.
fn more_cpu(sides: &Sides) -> Detection {
    if sides.unlike_load.is_some() {
        return Detection::Undecided;
    }
    let Some(estimate) = sides.estimate(|run| run.cpu_seconds) else {
        return Detection::Undecided;
    };
    let bounds = estimate.bounds();
    let verdict = Verdict::between(bounds, sides.margin);
    if verdict.is_no_slower() {
        return Detection::Absent;
    }
    if verdict == Verdict::Slower
        && let Some(bounds) = bounds
        && let Some(engine) = sides.engine.median(|run| run.cpu_seconds)
        && let Some(baseline) = sides.baseline.median(|run| run.cpu_seconds)
    {
        return Detection::Present(format!(
            "It used {}× as much CPU time ({}; {} instead of {}).",
            ratio(estimate.ratio()),
            interval(bounds),
            seconds(engine),
            seconds(baseline)
        ));
    }
    Detection::Undecided
}

/// The finding is present whether or not the baseline had the same warning.
fn restore_warning(sides: &Sides) -> Detection {
    let Some(warnings) = &sides.engine.restore_warnings else {
        return Detection::Undecided;
    };
    let of_baseline = sides
        .baseline
        .restore_warnings
        .as_deref()
        .unwrap_or_default();
    let of_baseline: Vec<_> = of_baseline.iter().copied().map(with_plain_names).collect();
    if let Some(new) = warnings
        .iter()
        .find(|warning| !of_baseline.contains(&with_plain_names(warning)))
    {
        return Detection::Present(format!("The restore warned: {new}."));
    }
    match warnings.first() {
        Some(shared) => Detection::Present(format!(
            "The restore warned, as the baseline's did: {shared}."
        )),
        None => Detection::Absent,
    }
}
