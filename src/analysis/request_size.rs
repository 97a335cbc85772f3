//! The two findings that show in the size of the disk's read requests.

use super::finding::Detection;
use super::median::median;
use super::rates::Rates;
use super::sides::{Side, Sides};
use crate::results::{Flag, RunRecord};
use crate::support::units::{Bytes, KB, MB};

/// Up to this many pages per disk request, there is no read-ahead.
const MAX_PAGES_WITHOUT_READ_AHEAD: f64 = 1.5;
/// From this many pages per disk request, there is read-ahead.
const MIN_PAGES_WITH_READ_AHEAD: f64 = 2.0;
/// A run that read less than this from the disk has no request size to speak of.
const MIN_DISK_READ_BYTES: u64 = MB;
/// Up to this share of others' reads, the volume's request size counts as the engine's.
const MAX_OTHERS_SHARE: f64 = 0.125;
/// It stands in where the lab has no record of the copy.
const DEFAULT_PAGE_SIZE: u32 = 8192;

const BYPASS_CAUSE: &str = "the configuration bypasses the OS file cache";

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
pub fn kb_per_read(side: &Side) -> Option<f64> {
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
