//! Checks that try something out: the counters count, eviction evicts, and each kit starts.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;

use super::check::Health::{self, Problem, Unknown, Warning};
use super::check::{Check, REPORT_IT};
use crate::dataset::WorkDir;
use crate::diagnose::probe::{ProbeFiles, ReadPattern, Threading, TimedRead, time_reads};
use crate::firebird::installation::Platform;
use crate::firebird::root::check_engine_folder;
use crate::host::{Access, LoadFault, Volume};
use crate::kit::{self, Kit, KitStore};
use crate::matrix::Plan;
use crate::support::interrupt;
use crate::support::units::{Bytes, KB, MB, grouped};

const TEST_FILE_SIZE: Bytes = Bytes(64 * MB);
const REQUEST_BYTES: u64 = 256 * KB;
/// The counters must move by at least this share of the bytes that were read.
const MIN_COUNTED_SHARE: f64 = 0.9;
/// From this share on, the counters contain someone else's reads too.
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

fn disk_counters(direct: &TimedRead) -> Check {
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

fn eviction(warm: &TimedRead, evicted: &TimedRead) -> Check {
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

const NAME: &str = "kit start";

/// Checks the kits of `plan` that are here or, with no plan, all in the store.
pub(super) fn check_kits(
    work_dir: &WorkDir,
    store: &KitStore,
    plan: Option<&Plan>,
) -> Result<Vec<Check>> {
    let platform = Platform::of_host();
    let mut checks = Vec::new();
    let mut checked_hashes = BTreeSet::new();
    for opened in open_kits(store, plan, &platform)? {
        match opened {
            Ok(kit) => {
                if !kit.installation.platform.runs_on(&platform) {
                    continue;
                }
                let is_new = checked_hashes.insert(kit.sha256.clone());
                if !is_new {
                    continue;
                }
                checks.push(check_kit(&kit, work_dir));
            }
            Err(error) => checks.push(Check::failed(NAME, &error, "a kit cannot be opened")),
        }
        interrupt::check()?;
    }
    if checks.is_empty() {
        let remedy = "Run `fblab kits fetch 5.0`, and then the doctor again.";
        checks.push(Check::new(
            NAME,
            Health::Unknown,
            "no kit is here yet",
            remedy,
        ));
    }
    Ok(checks)
}

/// A kit that cannot be opened leaves its error in the list, so that the others are still checked.
fn open_kits(
    store: &KitStore,
    plan: Option<&Plan>,
    platform: &Platform,
) -> Result<Vec<Result<Kit>>> {
    let mut kits = Vec::new();
    if let Some(plan) = plan {
        for engine in &plan.engines {
            if let Some(opened) = store.find(&engine.kit, platform).transpose() {
                kits.push(opened);
            }
        }
    } else {
        for archive in store.archives()? {
            kits.push(store.open(&archive));
        }
    }
    Ok(kits)
}

fn check_kit(kit: &Kit, work_dir: &WorkDir) -> Check {
    let installation = &kit.installation;
    let build = format!("{} for {}", installation.build.name, installation.platform);
    if let Err(error) = check_engine_folder(work_dir.folder(), "--work") {
        let shared = format!("{build} cannot use the path of the work folder");
        return Check::failed(NAME, &error, shared);
    }
    let root = work_dir.root("verify");
    match kit::smoke_test_every_way(installation, &work_dir.own, &root, &work_dir.scratch()) {
        Ok(()) => Check::ok(NAME, format!("{build} made and validated a database")),
        Err(error) => {
            let shared = match error.downcast_ref::<LoadFault>() {
                Some(fault) => format!("{build}: {fault}"),
                None => format!("{build}: it failed its smoke test"),
            };
            Check::failed(NAME, &error, shared)
        }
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
