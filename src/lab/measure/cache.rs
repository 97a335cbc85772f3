//! Makes a run's file cold or warm, and checks afterwards that it was. Only counters decide, never
//! time.

use std::path::Path;

use anyhow::{Context, Result};

use crate::host::{self, Access, AlignedBuffer, Meter, Reader, Volume};
use crate::results::{Cache, Flag, Reason, RunRecord};
use crate::support::files;
use crate::support::units::{KB, MB};

const MIN_COLD_SHARE: f64 = 0.8;
/// A warm run may read this share of its bytes from disk, and a cold one may find this share
/// cached.
const MAX_STRAY_SHARE: f64 = 0.1;
/// The engine's bytes include its configuration, messages and libraries, which are warm by design.
const START_UP_BYTES: u64 = MB;

/// What shows that a file had left the OS cache when its run began.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Eviction {
    #[default]
    Unproved,
    /// The OS told which share of the file was still cached.
    Counted { resident_share: f64 },
    /// Test reads all over the file came from the disk.
    Sampled,
}

/// What is known of a run's file besides the run's stored counters.
#[derive(Clone, Copy, Debug, Default)]
pub struct CacheEvidence {
    /// The size of the file that the run reads.
    pub input_bytes: u64,
    pub eviction: Eviction,
    /// The share of the file that was cached after the run, and so was read at least once.
    pub resident_share_after: Option<f64>,
    /// The bytes that the engine's own process made the disk deliver.
    pub fetched_bytes: Option<u64>,
}

pub fn set_cache(file: &Path, cache: Cache, volume: &Volume) -> Result<Eviction> {
    if cache == Cache::Warm {
        files::sync(file)?;
        if host::resident_share(file) != Some(1.0) {
            files::warm(file)?;
        }
        return Ok(Eviction::Unproved);
    }
    evict(file)?;
    if let Some(resident_share) = host::resident_share(file) {
        return Ok(Eviction::Counted { resident_share });
    }
    if volume.counters().is_none() {
        return Ok(Eviction::Unproved);
    }
    let is_cold = samples_come_from_disk(file, volume)?;
    evict(file)?;
    Ok(if is_cold {
        Eviction::Sampled
    } else {
        Eviction::Unproved
    })
}

fn evict(file: &Path) -> Result<()> {
    files::retry_while_locked(|| host::evict(file))
        .with_context(|| format!("cannot evict {} from the OS cache", file.display()))
}

/// Reads pages from all over the file. Each must cost one request, and far more requests may be
/// someone else's.
fn samples_come_from_disk(file: &Path, volume: &Volume) -> Result<bool> {
    const SAMPLES: u64 = 32;
    const SAMPLE_BYTES: u64 = 4 * KB;
    const MIN_SPACING: u64 = 256 * KB;
    let spacing = files::size(file)? / SAMPLES / MIN_SPACING * MIN_SPACING;
    if spacing == 0 {
        return Ok(false);
    }
    let reader = files::retry_while_locked(|| Reader::open(file, Access::NoReadAhead))?;
    let mut buffer = AlignedBuffer::new(SAMPLE_BYTES as usize);
    let mut meter = Meter::start(volume.counters());
    for sample in 0..SAMPLES {
        reader.fill(buffer.bytes(), sample * spacing)?;
    }
    let disk = meter.total_at(volume.counters());
    Ok(disk.is_some_and(|disk| (SAMPLES..2 * SAMPLES).contains(&disk.reads)))
}

fn share(part: u64, whole: u64) -> f64 {
    part as f64 / whole.max(1) as f64
}

/// The volume's bytes, less other people's.
fn delivered_bytes(run: &RunRecord) -> Option<u64> {
    let others = run.others.and_then(|others| others.read_bytes).unwrap_or(0);
    Some(run.disk_read_bytes?.saturating_sub(others))
}

/// An upper bound on the different bytes that the engine read.
fn needed_bytes(run: &RunRecord, evidence: CacheEvidence) -> Option<u64> {
    Some(
        run.engine_read_bytes?
            .saturating_sub(START_UP_BYTES)
            .min(evidence.input_bytes),
    )
}

/// A flag on a run's cache state.
#[derive(Debug, PartialEq)]
pub struct CacheFlag {
    pub flag: Flag,
    pub reason: Reason,
}

pub fn cache_flag(run: &RunRecord, evidence: CacheEvidence) -> Option<CacheFlag> {
    if run.case.is_warm() {
        warm_flag(run, evidence)
    } else {
        cold_flag(run, evidence)
    }
}

fn warm_flag(run: &RunRecord, evidence: CacheEvidence) -> Option<CacheFlag> {
    let delivered = evidence.fetched_bytes.or(delivered_bytes(run))?;
    let needed = needed_bytes(run, evidence).unwrap_or(evidence.input_bytes);
    if delivered <= START_UP_BYTES || share(delivered, needed) <= MAX_STRAY_SHARE {
        return None;
    }
    Some(CacheFlag {
        flag: Flag::NotWarm,
        reason: Reason::ReadFromDisk { bytes: delivered },
    })
}

fn cold_flag(run: &RunRecord, evidence: CacheEvidence) -> Option<CacheFlag> {
    if let Eviction::Counted { resident_share } = evidence.eviction
        && resident_share > MAX_STRAY_SHARE
    {
        return Some(not_cold(Reason::StayedCached {
            share: resident_share,
        }));
    }
    let Some(delivered) = delivered_bytes(run) else {
        return Some(unconfirmed(Reason::NoDiskCounters));
    };
    if evidence.eviction == Eviction::Sampled
        || share(delivered, evidence.input_bytes) >= MIN_COLD_SHARE
    {
        return None;
    }
    let Some(mut needed) = needed_bytes(run, evidence) else {
        return Some(unconfirmed(Reason::EngineReadsUnknown));
    };
    // An engine reads some pages twice. What the run left in an empty cache is what it needed from
    // the disk.
    let is_evicted = evidence.eviction != Eviction::Unproved;
    if is_evicted && let Some(resident_share) = evidence.resident_share_after {
        needed = needed.min((resident_share * evidence.input_bytes as f64) as u64);
    }
    if needed == 0 || share(delivered, needed) >= MIN_COLD_SHARE {
        return None;
    }
    // A script may also write new pages, and read a small part of the file many times over.
    if run.case.is_own_sql() {
        return (!is_evicted).then(|| unconfirmed(Reason::PagesMayRepeat));
    }
    Some(not_cold(Reason::TooLittleFromDisk {
        delivered_bytes: delivered,
        needed_bytes: needed,
    }))
}

fn not_cold(reason: Reason) -> CacheFlag {
    CacheFlag {
        flag: Flag::NotCold,
        reason,
    }
}

fn unconfirmed(reason: Reason) -> CacheFlag {
    CacheFlag {
        flag: Flag::ColdUnconfirmed,
        reason,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::results::{CaseKey, OthersLoad, incident};

    fn run(cache: Cache, disk_mb: Option<u64>, engine_mb: Option<u64>) -> RunRecord {
        RunRecord {
            case: CaseKey::new("O", "sweep", cache),
            disk_read_bytes: disk_mb.map(|mb| mb * MB),
            engine_read_bytes: engine_mb.map(|mb| mb * MB),
            ..RunRecord::default()
        }
    }

    fn flag_of(run: &RunRecord, evidence: CacheEvidence) -> Option<Flag> {
        cache_flag(run, evidence).map(|found| found.flag)
    }

    fn file_of(mb: u64, eviction: Eviction) -> CacheEvidence {
        CacheEvidence {
            input_bytes: mb * MB,
            eviction,
            ..CacheEvidence::default()
        }
    }

    fn flag(cache: Cache, disk_mb: Option<u64>, engine_mb: Option<u64>) -> Option<Flag> {
        flag_of(
            &run(cache, disk_mb, engine_mb),
            file_of(1000, Eviction::Unproved),
        )
    }

    #[test]
    fn cold_needs_four_fifths_of_the_smaller_of_engine_bytes_and_file() {
        assert_eq!(flag(Cache::Cold, Some(800), Some(3000)), None);
        assert_eq!(
            flag(Cache::Cold, Some(790), Some(3000)),
            Some(Flag::NotCold)
        );
        assert_eq!(flag(Cache::Cold, Some(400), Some(500)), None);
        assert_eq!(flag(Cache::Cold, Some(390), Some(500)), Some(Flag::NotCold));
    }

    #[test]
    fn what_cannot_be_known_is_unconfirmed() {
        assert_eq!(
            flag(Cache::Cold, None, Some(500)),
            Some(Flag::ColdUnconfirmed)
        );
        assert_eq!(
            flag(Cache::Cold, Some(400), None),
            Some(Flag::ColdUnconfirmed)
        );
        assert_eq!(flag(Cache::Cold, Some(950), None), None);
    }

    #[test]
    fn the_incidents_runs_were_cold() {
        for run in incident::runs()
            .iter()
            .filter(|run| incident::QUIET.contains(&run.id.as_str()))
        {
            let evidence = CacheEvidence {
                input_bytes: run.database_bytes,
                ..CacheEvidence::default()
            };
            assert_eq!(cache_flag(run, evidence), None, "{}", run.id);
        }
    }

    #[test]
    fn a_sweep_that_reads_pages_twice_is_cold_if_the_eviction_is_proved() {
        let sweep = run(Cache::Cold, Some(100), Some(158));
        let counted = CacheEvidence {
            resident_share_after: Some(100.0 / 148.0),
            ..file_of(
                148,
                Eviction::Counted {
                    resident_share: 0.0,
                },
            )
        };
        assert_eq!(flag_of(&sweep, counted), None);
        assert_eq!(flag_of(&sweep, file_of(148, Eviction::Sampled)), None);
        assert_eq!(
            flag_of(&sweep, file_of(148, Eviction::Unproved)),
            Some(Flag::NotCold)
        );
        // A cache of the file system's own served most of it.
        assert_eq!(
            flag_of(&run(Cache::Cold, Some(20), Some(158)), counted),
            Some(Flag::NotCold)
        );
    }

    #[test]
    fn a_neighbours_reads_do_not_make_a_run_cold() {
        let others = OthersLoad {
            read_bytes: Some(900 * MB),
            ..OthersLoad::default()
        };
        let cached = RunRecord {
            others: Some(others),
            ..run(Cache::Cold, Some(1000), Some(1000))
        };
        assert_eq!(
            flag_of(&cached, file_of(1000, Eviction::Unproved)),
            Some(Flag::NotCold)
        );
    }

    #[test]
    fn a_script_that_reads_its_pages_again_is_cold_if_the_eviction_was_seen() {
        let script = RunRecord {
            case: CaseKey::new("O", "q1", Cache::Cold),
            ..run(Cache::Cold, Some(200), Some(1000))
        };
        let evictions = [
            Eviction::Counted {
                resident_share: 0.0,
            },
            Eviction::Counted {
                resident_share: 0.5,
            },
            Eviction::Unproved,
        ];
        assert_eq!(
            evictions.map(|eviction| flag_of(&script, file_of(60_000, eviction))),
            [None, Some(Flag::NotCold), Some(Flag::ColdUnconfirmed)]
        );
    }

    #[test]
    fn a_warm_run_may_read_a_tenth_from_disk() {
        assert_eq!(flag(Cache::Warm, Some(90), Some(1000)), None);
        assert_eq!(
            flag(Cache::Warm, Some(110), Some(1000)),
            Some(Flag::NotWarm)
        );
    }
}
