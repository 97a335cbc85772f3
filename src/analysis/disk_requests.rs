//! The number of read requests that an engine sent to the disk, and the finding that rests on it.
//!
//! The volume counts everyone's requests, and of a neighbour's mostly the bytes are known. A few
//! of its bytes in small reads can outnumber the engine's own requests, so each count is a range.

use super::finding::Detection;
use super::median::median;
use super::request_size::kb_per_read;
use super::sides::{Side, Sides};
use crate::results::{Flag, RunRecord};
use crate::support::units::{KB, grouped, seconds};

/// Releases that read alike differ by up to 1.4 times, and equal engines by a few requests.
const MIN_FACTOR: f64 = 2.0;
/// Starting an engine can account for this many requests.
const MIN_MORE_REQUESTS: f64 = 500.0;
/// A neighbour's bytes are taken to have come in requests this small.
const MIN_REQUEST_BYTES: u64 = 4 * KB;
/// The evidence says what the requests would cost on a disk with this latency.
const EXAMPLE_LATENCY_SECONDS: f64 = 0.001;

/// This holds the medians of one side's cold runs.
#[derive(Clone, Copy)]
pub struct OwnRequests {
    pub min: f64,
    pub max: f64,
}

impl OwnRequests {
    /// The volume's counters speak only for runs that were cold and undisturbed.
    pub fn of(side: &Side) -> Option<Self> {
        let runs: Vec<&RunRecord> = side
            .finished()
            .filter(|run| run.is_usable() && !run.has(Flag::ColdUnconfirmed))
            .collect();
        Some(Self {
            min: median(runs.iter().copied().filter_map(min_own_requests))?,
            max: median(runs.iter().copied().filter_map(max_own_requests))?,
        })
    }
}

fn min_own_requests(run: &RunRecord) -> Option<f64> {
    let others = run.others.unwrap_or_default();
    let by_bytes = others.read_bytes.unwrap_or(0) / MIN_REQUEST_BYTES;
    let of_others = by_bytes.max(others.reads.unwrap_or(0));
    Some(run.disk_reads?.saturating_sub(of_others) as f64)
}

fn max_own_requests(run: &RunRecord) -> Option<f64> {
    let of_others = run.others.unwrap_or_default().reads.unwrap_or(0);
    Some(run.disk_reads?.saturating_sub(of_others) as f64)
}

pub fn more_disk_requests(sides: &Sides) -> Detection {
    if !sides.case().is_cold() {
        return Detection::Absent;
    }
    let Some(engine) = OwnRequests::of(&sides.engine) else {
        return Detection::Undecided;
    };
    let Some(baseline) = OwnRequests::of(&sides.baseline) else {
        return Detection::Undecided;
    };
    if clearly_exceeds(engine.min, baseline.max) {
        let requests = requests_in_words(engine, baseline);
        let sizes = sizes_in_words(sides).unwrap_or_default();
        let added_seconds = (engine.min - baseline.max) * EXAMPLE_LATENCY_SECONDS;
        Detection::Present(format!(
            "{requests}{sizes}. On a disk that takes 1 ms a request, that would add about {}.",
            seconds(added_seconds)
        ))
    } else if clearly_exceeds(engine.max, baseline.min) {
        Detection::Undecided
    } else {
        Detection::Absent
    }
}

fn clearly_exceeds(more: f64, less: f64) -> bool {
    more > less * MIN_FACTOR && more - less > MIN_MORE_REQUESTS
}

fn requests_in_words(engine: OwnRequests, baseline: OwnRequests) -> String {
    let at_least = if engine.min < engine.max {
        "at least "
    } else {
        ""
    };
    format!(
        "The disk got {at_least}{} read requests instead of {}",
        grouped(engine.min as u64),
        grouped(baseline.max as u64)
    )
}

fn sizes_in_words(sides: &Sides) -> Option<String> {
    let engine_kb = kb_per_read(&sides.engine)?;
    let baseline_kb = kb_per_read(&sides.baseline)?;
    Some(format!(
        ", of {engine_kb:.0} KB each instead of {baseline_kb:.0}"
    ))
}
