//! The findings that rest on the size and the number of the disk's read requests.
//!
//! The volume counts everyone's requests, and of a neighbour's mostly the bytes are known. A few
//! of its bytes in small reads can outnumber the engine's own requests, so each count is a range.

use super::cases::Rates;
use super::finding::Detection;
use super::sides::{Side, Sides, median_count};
use super::statistics::median;
use crate::results::{Flag, RunRecord};
use crate::support::units::{Bytes, KB, MB, grouped, seconds};

/// Up to this many pages per disk request, there is no read-ahead.
const MAX_PAGES_WITHOUT_READ_AHEAD: f64 = 1.5;
/// From this many pages per disk request, there is read-ahead.
const MIN_PAGES_WITH_READ_AHEAD: f64 = 2.0;
/// A run that read less than this from the disk has no request size to speak of.
const MIN_DISK_READ_BYTES: u64 = MB;
/// Up to this share of others' reads, the volume's request size counts as the engine's.
const MAX_OTHERS_SHARE: f64 = 0.125;
/// The page size to assume where the lab has no record of the copy.
const DEFAULT_PAGE_SIZE: u32 = 8192;

const BYPASS_CAUSE: &str = "the configuration bypasses the OS file cache";

/// Releases that read alike differ by up to 1.4 times, and equal engines by a few requests.
const MIN_FACTOR: f64 = 2.0;
/// Starting an engine can account for this many requests.
const MIN_MORE_REQUESTS: f64 = 500.0;
/// A neighbour's bytes are taken to have come in requests this small.
const MIN_REQUEST_BYTES: u64 = 4 * KB;
/// The evidence says what the requests would cost on a disk with this latency.
const EXAMPLE_LATENCY_SECONDS: f64 = 0.001;
/// Equal engines stay well within this factor, in page reads and in disk requests.
const MAX_FACTOR_FOR_SAME: f64 = 1.02;
/// The copies of different releases differ in size by a few percent.
const MAX_FACTOR_FOR_SIMILAR: f64 = 1.1;

pub fn read_ahead_lost(sides: &Sides) -> Detection {
    if !sides.case().is_cold() || only_the_engine_bypasses_cache(sides) {
        return Detection::Absent;
    }
    // Where the baseline's configuration rules read-ahead out, it cannot be seen to go.
    if bypasses_cache(&sides.baseline) {
        return Detection::Undecided;
    }
    let Some(engine_kb) = kb_per_read(&sides.engine) else {
        return Detection::Undecided;
    };
    let Some(baseline_kb) = kb_per_read(&sides.baseline) else {
        return Detection::Undecided;
    };
    let had_read_ahead =
        baseline_kb >= MIN_PAGES_WITH_READ_AHEAD * page_kb(&sides.baseline).max(engine_kb);
    if had_read_ahead && is_page_by_page(&sides.engine, engine_kb) {
        let sizes = request_sizes(engine_kb, baseline_kb);
        return Detection::Present(format!("{sizes}: read-ahead is lost."));
    }
    Detection::Absent
}

pub fn file_cache_bypassed(sides: &Sides) -> Detection {
    if sides.engine.copy.is_none() {
        return Detection::Undecided;
    }
    if !only_the_engine_bypasses_cache(sides) {
        return Detection::Absent;
    }
    let Some(engine_kb) = kb_per_read(&sides.engine) else {
        return Detection::Undecided;
    };
    if !sides.case().is_cold() {
        return read_although_cached(&sides.engine);
    }
    if !is_page_by_page(&sides.engine, engine_kb) {
        return Detection::Absent;
    }
    let sizes = match kb_per_read(&sides.baseline) {
        Some(baseline_kb) if baseline_kb >= MIN_PAGES_WITH_READ_AHEAD * engine_kb => {
            request_sizes(engine_kb, baseline_kb)
        }
        _ => format!("The disk read {engine_kb:.0} KB per request"),
    };
    Detection::Present(format!("{sizes}: {BYPASS_CAUSE}."))
}

/// In warm runs, a bypassed cache shows as reads from the disk.
fn read_although_cached(side: &Side) -> Detection {
    let not_warm = side.finished().filter(|run| run.has(Flag::NotWarm));
    let read_bytes = not_warm.filter_map(|run| run.disk_read_bytes);
    match median(read_bytes.map(|bytes| bytes as f64)) {
        Some(bytes) => Detection::Present(format!(
            "With the file cached, the disk still delivered {}: {BYPASS_CAUSE}.",
            Bytes(bytes as u64)
        )),
        None => Detection::Absent,
    }
}

/// The volume's counters speak only for runs that were cold and undisturbed.
fn kb_per_read(side: &Side) -> Option<f64> {
    let sizes = side
        .finished()
        .filter(|run| run.is_usable() && !run.has(Flag::ColdUnconfirmed))
        .filter(|run| run.disk_read_bytes >= Some(MIN_DISK_READ_BYTES))
        .filter_map(|run| own_kb_per_read(run, page_kb(side)));
    median(sizes)
}

/// A neighbour only adds requests. So beside one, large requests can still be shown, and small
/// ones cannot.
fn own_kb_per_read(run: &RunRecord, page_kb: f64) -> Option<f64> {
    if run.has_own_disk_reads(MAX_OTHERS_SHARE) {
        return Rates::of(run).kb_per_read;
    }
    let others_bytes = run.others?.read_bytes.unwrap_or(0);
    let own_bytes = run.disk_read_bytes?.saturating_sub(others_bytes);
    let min_kb = own_bytes as f64 / KB as f64 / run.disk_reads?.max(1) as f64;
    (min_kb >= MIN_PAGES_WITH_READ_AHEAD * page_kb).then_some(min_kb)
}

impl RunRecord {
    /// Whether the volume's counters have so many reads of others that they misstate the engine's.
    pub fn shares_the_disk(&self) -> bool {
        let bytes = self.disk_read_bytes.unwrap_or(0);
        // On Windows, the engine's own read-ahead can pass for others' bytes, but not for their calls.
        let calls = self.others.and_then(|others| others.call_bytes);
        bytes >= MIN_DISK_READ_BYTES
            && !self.has_own_disk_reads(MAX_OTHERS_SHARE)
            && calls.is_none_or(|calls| calls as f64 > MAX_OTHERS_SHARE * bytes as f64)
    }
}

fn is_page_by_page(side: &Side, kb_per_read: f64) -> bool {
    kb_per_read <= MAX_PAGES_WITHOUT_READ_AHEAD * page_kb(side)
}

fn page_kb(side: &Side) -> f64 {
    let page_size = side.copy.map_or(DEFAULT_PAGE_SIZE, |copy| copy.page_size);
    f64::from(page_size) / KB as f64
}

fn bypasses_cache(side: &Side) -> bool {
    side.copy.is_some_and(|copy| !copy.file_cache)
}

fn only_the_engine_bypasses_cache(sides: &Sides) -> bool {
    bypasses_cache(&sides.engine) && !bypasses_cache(&sides.baseline)
}

fn request_sizes(engine_kb: f64, baseline_kb: f64) -> String {
    format!("The disk read {engine_kb:.0} KB per request instead of {baseline_kb:.0}")
}

/// The medians of one side's cold runs.
#[derive(Clone, Copy)]
struct OwnRequests {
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

/// How much the counters show two sides' reading to be alike, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ReadLikeness {
    /// The counters differ, or are missing.
    NotShown,
    SimilarPages,
    SamePagesAndRequests,
}

impl ReadLikeness {
    pub(super) fn of(sides: &Sides) -> Self {
        let Some(pages) = factor_of_pages(sides) else {
            return Self::NotShown;
        };
        let has_same_requests = sides.case().is_cold()
            && factor_of_requests(sides).is_some_and(|factor| factor <= MAX_FACTOR_FOR_SAME);
        if pages <= MAX_FACTOR_FOR_SAME && has_same_requests {
            Self::SamePagesAndRequests
        } else if pages <= MAX_FACTOR_FOR_SIMILAR {
            Self::SimilarPages
        } else {
            Self::NotShown
        }
    }
}

fn factor_of_pages(sides: &Sides) -> Option<f64> {
    let engine = median_count(&sides.engine, |run| run.engine_reads)?;
    let baseline = median_count(&sides.baseline, |run| run.engine_reads)?;
    factor(engine.max(baseline), engine.min(baseline))
}

/// The most by which the two sides' own requests may differ.
fn factor_of_requests(sides: &Sides) -> Option<f64> {
    let engine = OwnRequests::of(&sides.engine)?;
    let baseline = OwnRequests::of(&sides.baseline)?;
    factor(engine.max.max(baseline.max), engine.min.min(baseline.min))
}

fn factor(more: f64, less: f64) -> Option<f64> {
    (less > 0.0).then(|| more / less)
}
