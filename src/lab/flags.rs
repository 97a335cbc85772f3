//! Whether a run was as cold or as warm as it claims, and had the volume to itself. Only counters decide, never time.

use crate::results::{Cache, Flag, Run};
use crate::units::{Bytes, KB, MB, grouped};

const COLD_SHARE: f64 = 0.8;
/// A warm run may read this share of its bytes from disk, and a cold one may find this share cached.
const STRAY_SHARE: f64 = 0.1;
/// The engine's bytes include its configuration, messages and libraries, which are warm by design.
const START_UP_BYTES: u64 = MB;

/// What is known of a run besides its stored counters.
#[derive(Clone, Copy, Debug, Default)]
pub struct Context {
    /// The size of the file that the run reads.
    pub input_bytes: u64,
    /// The share of that file which was still cached after its eviction.
    pub resident_share: Option<f64>,
    /// The bytes that the engine's own process made the disk deliver.
    pub fetched_bytes: Option<u64>,
    /// The bytes per second that others read from the volume both before and after the run.
    pub background: Option<f64>,
    pub page_size: u32,
}

/// Why the run is `disturbed`, if it is. Read-ahead fetches more than the engine asks for, so excess bytes alone are
/// never taken as someone else's.
pub fn disturbance(run: &Run, context: Context) -> Option<String> {
    const REAL_SHARE: f64 = 0.1;
    const FEWEST_BYTES: u64 = 8 * MB;
    /// What a file system may add to each write for its journal and metadata.
    const BYTES_PER_WRITE: u64 = 64 * KB;
    let (read, written) = (run.disk_read_bytes?, run.disk_write_bytes.unwrap_or(0));
    let asked = run.engine_read_bytes.unwrap_or(0);

    let foreign_reads = match context.fetched_bytes {
        // Some file systems read on a process's behalf from threads of their own.
        Some(fetched) if run.cache == Cache::Cold => read.saturating_sub(fetched.max(asked.min(context.input_bytes))),
        Some(fetched) => read.saturating_sub(fetched),
        None => read.min((context.background.unwrap_or(0.0) * run.seconds?) as u64),
    };
    let own_writes =
        run.engine_write_bytes.zip(run.engine_writes).map(|(bytes, calls)| bytes + calls * BYTES_PER_WRITE);
    let foreign = foreign_reads + own_writes.map_or(0, |own| written.saturating_sub(own));
    if foreign > FEWEST_BYTES && foreign as f64 > REAL_SHARE * (read + written).max(asked) as f64 {
        return Some(format!("others did about {} of the volume's {} of I/O", Bytes(foreign), Bytes(read + written)));
    }

    // Read-ahead merges requests; it never makes more of them than there are pages.
    let (requests, pages) = (run.disk_reads?, run.engine_reads?.max(asked / u64::from(context.page_size.max(1))));
    (requests > pages + pages / 4 + 1000)
        .then(|| format!("the volume served {} reads for the engine's {}", grouped(requests), grouped(pages)))
}

pub fn cache_flag(run: &Run, context: Context) -> Option<(Flag, String)> {
    let needed = run.engine_read_bytes.map(|bytes| bytes.saturating_sub(START_UP_BYTES).min(context.input_bytes));
    let share = |part: u64, whole: u64| part as f64 / whole.max(1) as f64;
    if run.cache == Cache::Warm {
        let delivered = context.fetched_bytes.or(run.disk_read_bytes).filter(|&bytes| bytes > START_UP_BYTES)?;
        return (share(delivered, needed.unwrap_or(context.input_bytes)) > STRAY_SHARE).then(|| {
            (
                Flag::NotWarm,
                format!(
                    "it read {} from disk: the file does not fit the OS cache, or the engine bypasses that",
                    Bytes(delivered)
                ),
            )
        });
    }
    if let Some(resident) = context.resident_share.filter(|&resident| resident > STRAY_SHARE) {
        return Some((
            Flag::NotCold,
            format!("{:.0}% of the file stayed in the OS cache after its eviction", resident * 100.0),
        ));
    }
    let Some(delivered) = run.disk_read_bytes else {
        return Some((Flag::ColdUnconfirmed, "the volume gives no disk counters".to_owned()));
    };
    match needed {
        _ if share(delivered, context.input_bytes) >= COLD_SHARE => None,
        None => Some((
            Flag::ColdUnconfirmed,
            "the disk delivered less than the file, and the engine's own reads are unknown".to_owned(),
        )),
        Some(needed) if needed == 0 || share(delivered, needed) >= COLD_SHARE => None,
        // A script may read a small part of the file many times over, so its bytes prove nothing either way.
        Some(_) if run.is_script() => context
            .resident_share
            .is_none()
            .then(|| (Flag::ColdUnconfirmed, "the script may have read the same pages again".to_owned())),
        Some(needed) => Some((
            Flag::NotCold,
            format!("the disk delivered {} of the {} that the engine needed", Bytes(delivered), Bytes(needed)),
        )),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::results::incident;

    fn flag(cache: Cache, disk: Option<u64>, engine: Option<u64>) -> Option<Flag> {
        let run = Run {
            cache: cache.into(),
            operation: "validate".into(),
            disk_read_bytes: disk.map(|mb| mb * MB),
            engine_read_bytes: engine.map(|mb| mb * MB),
            ..Run::default()
        };
        cache_flag(&run, Context { input_bytes: 1000 * MB, ..Context::default() }).map(|(flag, _)| flag)
    }

    #[test]
    fn cold_needs_four_fifths_of_the_smaller_of_engine_bytes_and_file() {
        assert_eq!(flag(Cache::Cold, Some(800), Some(3000)), None);
        assert_eq!(flag(Cache::Cold, Some(790), Some(3000)), Some(Flag::NotCold));
        assert_eq!(flag(Cache::Cold, Some(400), Some(500)), None);
        assert_eq!(flag(Cache::Cold, Some(390), Some(500)), Some(Flag::NotCold));
    }

    #[test]
    fn what_cannot_be_known_is_unconfirmed() {
        assert_eq!(flag(Cache::Cold, None, Some(500)), Some(Flag::ColdUnconfirmed));
        assert_eq!(flag(Cache::Cold, Some(400), None), Some(Flag::ColdUnconfirmed));
        assert_eq!(flag(Cache::Cold, Some(950), None), None);
    }

    #[test]
    fn the_incidents_runs_were_cold() {
        for run in incident::runs().iter().filter(|run| incident::QUIET.contains(&run.id.as_str())) {
            assert_eq!(
                cache_flag(run, Context { input_bytes: run.database_bytes, ..Context::default() }),
                None,
                "{}",
                run.id
            );
        }
    }

    #[test]
    fn the_incidents_quiet_runs_stay_usable_and_the_others_are_disturbed() {
        for run in incident::runs() {
            let context = Context { input_bytes: run.database_bytes, page_size: 8192, ..Context::default() };
            assert_eq!(disturbance(&run, context).is_none(), incident::QUIET.contains(&run.id.as_str()), "{}", run.id);
        }
    }

    #[test]
    fn others_reads_and_writes_disturb_from_a_tenth_of_the_volumes_io() {
        let is_disturbed = |read: u64, written: u64, fetched: Option<u64>, background: Option<f64>| {
            let run = Run {
                seconds: Some(10.0),
                disk_reads: Some(5000),
                disk_read_bytes: Some(read * MB),
                disk_write_bytes: Some(written * MB),
                engine_reads: Some(128_000),
                engine_read_bytes: Some(1000 * MB),
                engine_writes: Some(10),
                engine_write_bytes: Some(100 * MB),
                ..Run::default()
            };
            let (fetched_bytes, background) = (fetched.map(|mb| mb * MB), background.map(|mb| mb * MB as f64));
            disturbance(
                &run,
                Context { input_bytes: 1000 * MB, fetched_bytes, background, page_size: 8192, resident_share: None },
            )
            .is_some()
        };
        assert!(!is_disturbed(1400, 100, Some(1350), None) && is_disturbed(1400, 100, Some(1200), None));
        assert!(!is_disturbed(1400, 100, None, Some(5.0)) && is_disturbed(1400, 100, None, Some(20.0)));
        assert!(!is_disturbed(1000, 150, None, None) && is_disturbed(1000, 300, None, None));
    }

    #[test]
    fn a_script_that_reads_its_pages_again_is_cold_if_the_eviction_was_seen() {
        let run = Run {
            operation: "q1".into(),
            disk_read_bytes: Some(200 * MB),
            engine_read_bytes: Some(1000 * MB),
            ..Run::default()
        };
        let flag = |resident_share| {
            cache_flag(&run, Context { input_bytes: 60_000 * MB, resident_share, ..Context::default() })
                .map(|(flag, _)| flag)
        };
        assert_eq!([Some(0.0), Some(0.5), None].map(flag), [None, Some(Flag::NotCold), Some(Flag::ColdUnconfirmed)]);
    }

    #[test]
    fn a_warm_run_may_read_a_tenth_from_disk() {
        assert_eq!(flag(Cache::Warm, Some(90), Some(1000)), None);
        assert_eq!(flag(Cache::Warm, Some(110), Some(1000)), Some(Flag::NotWarm));
    }
}
