//! Proves on the work volume that the counters count and that eviction evicts.

use std::path::Path;

use anyhow::Result;

use crate::host::{Access, Volume};
use crate::probe::{Pattern, Subject, timed};
use crate::results::probes::Health::{Problem, Unknown, Warning};
use crate::results::probes::{Check, Trial};
use crate::units::{Bytes, KB, MB, grouped};

pub const REPORT_IT: &str = "Please send the output of `fblab doctor --format json` in a bug report.";

pub fn self_test(scratch: &Path) -> Result<Vec<Check>> {
    let mut subject = Subject::scratch(scratch, 1, 1, Bytes(64 * MB))?;
    let region = subject.fresh(1);
    let read = |access| timed(&subject, &region, Pattern { access, block: 256 * KB, is_parallel: false });
    subject.evict_if_ours()?;
    let direct = read(Access::Direct)?;
    read(Access::Buffered)?;
    let warm = read(Access::Buffered)?;
    subject.evict_if_ours()?;
    let evicted = read(Access::Buffered)?;
    Ok(vec![counters(&direct), eviction(&warm, &evicted)])
}

fn counters(direct: &Trial) -> Check {
    const NAME: &str = "disk counters";
    let Some((reads, counted)) = direct.disk_reads.zip(direct.disk_read_bytes) else {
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
    match counted as f64 / direct.bytes as f64 {
        ..0.9 => Check::new(NAME, Problem, found, format!("They miss reads, or the volume compresses. {REPORT_IT}")),
        ..1.1 => Check::ok(NAME, found),
        _ => Check::new(NAME, Warning, found, "Something else read from the volume. Try again while it is quiet."),
    }
}

fn eviction(warm: &Trial, evicted: &Trial) -> Check {
    const NAME: &str = "eviction";
    let Some((before, after)) = warm.disk_read_bytes.zip(evicted.disk_read_bytes) else {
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
    match evicted.cold {
        Some(true) if before < warm.bytes / 5 => Check::ok(NAME, found),
        Some(true) => Check::new(
            NAME,
            Unknown,
            found,
            "The volume is busy, or the OS does not cache it. Try again while it is quiet.",
        ),
        _ => Check::new(
            NAME,
            Problem,
            found,
            format!(
                "Cold runs will be flagged not-cold. Exclude the work folder from virus scanning. If that does not help: {REPORT_IT}"
            ),
        ),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::results::probes::Health;

    fn trial(delivered: Option<u64>) -> Trial {
        Trial::new(1.0, 10, 1000, delivered.map(|bytes| (10, bytes)))
    }

    #[test]
    fn counters_must_move_by_the_amount_read() {
        assert_eq!(
            [Some(1010), Some(500), Some(2000), None].map(|bytes| counters(&trial(bytes)).status),
            [Health::Ok, Problem, Warning, Warning]
        );
    }

    #[test]
    fn eviction_is_proven_only_by_a_file_that_was_cached_before() {
        let statuses = [(Some(0), Some(1000)), (Some(0), Some(0)), (Some(1000), Some(1000)), (None, None)]
            .map(|(warm, cold)| eviction(&trial(warm), &trial(cold)).status);
        assert_eq!(statuses, [Health::Ok, Problem, Unknown, Unknown]);
    }
}
