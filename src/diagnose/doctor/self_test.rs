//! The self-test proves on the work volume that the counters count and that eviction evicts.

use std::path::Path;

use anyhow::Result;

use super::check::Health::{Problem, Unknown, Warning};
use super::check::{Check, REPORT_IT};
use crate::diagnose::probe::{ProbeFiles, ReadPattern, Threading, Trial, time_reads};
use crate::host::{Access, Volume};
use crate::support::units::{Bytes, KB, MB, grouped};

const TEST_FILE_SIZE: Bytes = Bytes(64 * MB);
const REQUEST_BYTES: u64 = 256 * KB;
/// The counters must move by at least this share of the bytes that were read.
const MIN_COUNTED_SHARE: f64 = 0.9;
/// From this share on, the counters hold someone else's reads too.
const MAX_COUNTED_SHARE: f64 = 1.1;

pub(super) fn self_test(scratch: &Path) -> Result<Vec<Check>> {
    let mut files = ProbeFiles::write_scratch(scratch, 1, 1, TEST_FILE_SIZE)?;
    let whole_file = files.take_unread_regions(1);

    files.evict_if_scratch()?;
    let direct = time_reads(&files, &whole_file, pattern(Access::Direct))?;

    // The first buffered read only brings the file into the cache.
    time_reads(&files, &whole_file, pattern(Access::Buffered))?;
    let warm = time_reads(&files, &whole_file, pattern(Access::Buffered))?;

    files.evict_if_scratch()?;
    let evicted = time_reads(&files, &whole_file, pattern(Access::Buffered))?;

    Ok(vec![disk_counters(&direct), eviction(&warm, &evicted)])
}

fn pattern(access: Access) -> ReadPattern {
    ReadPattern {
        access,
        block_bytes: REQUEST_BYTES,
        threading: Threading::Serial,
    }
}

fn disk_counters(direct: &Trial) -> Check {
    const NAME: &str = "disk counters";
    let (Some(reads), Some(counted)) = (direct.disk_reads, direct.disk_read_bytes) else {
        return Check::new(
            NAME,
            Warning,
            "the volume gives none, so cold runs will be cold-unconfirmed",
            Volume::NO_COUNTERS_REMEDY,
        );
    };
    let found = format!(
        "reading {} past the cache moved them by {} in {} reads",
        Bytes(direct.bytes),
        Bytes(counted),
        grouped(reads)
    );
    let counted_share = counted as f64 / direct.bytes as f64;
    if counted_share < MIN_COUNTED_SHARE {
        let remedy = format!("They miss reads, or the volume compresses. {REPORT_IT}");
        Check::new(NAME, Problem, found, remedy)
    } else if counted_share < MAX_COUNTED_SHARE {
        Check::ok(NAME, found)
    } else {
        let remedy = "Something else read from the volume. Try again while it is quiet.";
        Check::new(NAME, Warning, found, remedy)
    }
}

fn eviction(warm: &Trial, evicted: &Trial) -> Check {
    const NAME: &str = "eviction";
    /// A file counts as cached if the disk delivers less than one in this many of its bytes.
    const CACHED_ONE_IN: u64 = 5;
    let (Some(before), Some(after)) = (warm.disk_read_bytes, evicted.disk_read_bytes) else {
        let found = format!(
            "a cached read took {:.0} ms, and {:.0} ms after eviction",
            warm.seconds * 1000.0,
            evicted.seconds * 1000.0
        );
        return Check::new(NAME, Unknown, found, "Only disk counters can prove it.");
    };
    let found = format!(
        "of a cached file of {}, the disk delivered {} before and {} after",
        Bytes(warm.bytes),
        Bytes(before),
        Bytes(after)
    );
    if evicted.cold != Some(true) {
        let remedy = format!(
            "Cold runs will be flagged not-cold. Exclude the work folder from virus scanning. If \
             that does not help: {REPORT_IT}"
        );
        Check::new(NAME, Problem, found, remedy)
    } else if before < warm.bytes / CACHED_ONE_IN {
        Check::ok(NAME, found)
    } else {
        let remedy =
            "The volume is busy, or the OS does not cache it. Try again while it is quiet.";
        Check::new(NAME, Unknown, found, remedy)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnose::doctor::Health;
    use crate::diagnose::fixtures::small_trial;

    #[test]
    fn counters_must_move_by_the_amount_read() {
        for (delivered, status) in [
            (Some(1010), Health::Ok),
            (Some(500), Problem),
            (Some(2000), Warning),
            (None, Warning),
        ] {
            let check = disk_counters(&small_trial(1.0, delivered));
            assert_eq!(check.status, status, "{}", check.found);
        }
    }

    #[test]
    fn eviction_is_proven_only_by_a_file_that_was_cached_before() {
        for (before, after, status) in [
            (Some(0), Some(1000), Health::Ok),
            (Some(0), Some(0), Problem),
            (Some(1000), Some(1000), Unknown),
            (None, None, Unknown),
        ] {
            let check = eviction(&small_trial(1.0, before), &small_trial(1.0, after));
            assert_eq!(check.status, status, "{}", check.found);
        }
    }
}
