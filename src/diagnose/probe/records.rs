//! What the probes find, and what follows from it. The field names are those of the JSON output.

use serde::Serialize;

use super::timing::TimedRead;
use crate::analysis::{Estimate, Verdict, median};
use crate::host::Host;
use crate::results::{DEFAULT_MARGIN, Storage};
use crate::support::words::words;

/// The read-ahead probe's result: its trials, and the disk's profile that follows from them.
#[derive(Serialize)]
pub struct ReadAheadProbe {
    pub host: Host,
    /// The files that were read, in words.
    pub subject: String,
    pub region_bytes: u64,
    pub block_bytes: u64,
    /// In a file that the user named, the regions that are still unread start here.
    pub unread_from: Option<u64>,
    pub trials: Vec<ReadAheadTrial>,
    pub storage: Option<Storage>,
}

/// The read-ahead probe compares these ways of reading.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReadAheadMode {
    Buffered,
    NoReadAhead,
    Direct,
    /// Requests for many blocks at once, on the handle that gets no read-ahead.
    Prefetch,
    /// Large requests past the cache, which give the bandwidth even of a cached file.
    Bulk,
}

impl ReadAheadMode {
    pub const ALL: [Self; 5] = [
        Self::Buffered,
        Self::NoReadAhead,
        Self::Direct,
        Self::Prefetch,
        Self::Bulk,
    ];
}

/// A trial of the read-ahead probe knows its mode and its round.
#[derive(Debug, Serialize)]
pub struct ReadAheadTrial {
    #[serde(skip)]
    pub mode: ReadAheadMode,
    /// Each OS has its own names for the modes.
    #[serde(rename = "mode")]
    pub mode_name: &'static str,
    /// The trials of each mode are numbered from 1.
    pub number: u32,
    #[serde(flatten)]
    pub trial: TimedRead,
}

/// The parallel probe's result: each mode's trials, and what they predict for workers.
#[derive(Serialize)]
pub struct ParallelProbe {
    pub host: Host,
    /// The files that were read, in words.
    pub subject: String,
    pub region_bytes: u64,
    pub threads: usize,
    /// In files that the user named, the regions that are still unread start here.
    pub unread_from: Option<u64>,
    pub modes: Vec<ParallelMode>,
    pub workers: WorkersEstimate,
}

/// One mode of the parallel probe compares reading in turn with reading by several threads.
#[derive(Serialize)]
pub struct ParallelMode {
    pub mode: &'static str,
    pub block_bytes: u64,
    /// The number of pairs in which neither trial was found to be cached.
    pub pairs: usize,
    /// The parallel time over the serial time. `low` and `high` are its 95% interval.
    pub ratio: Option<f64>,
    pub low: Option<f64>,
    pub high: Option<f64>,
    pub serial: Vec<TimedRead>,
    pub parallel: Vec<TimedRead>,
}

impl ParallelMode {
    pub fn trials(&self) -> impl Iterator<Item = &TimedRead> {
        self.serial.iter().chain(&self.parallel)
    }
}

words! {
    /// The outlook says what parallel workers can expect of a disk.
    pub enum WorkersEstimate {
        Help = "help",
        Hurt = "hurt",
        NoGain = "no-gain",
        Unknown = "unknown",
    }
}

/// Takes the latency from the direct mode's requests, and the bandwidth from the fastest mode that
/// read from the disk.
pub(super) fn storage_profile(trials: &[ReadAheadTrial]) -> Option<Storage> {
    let bandwidth = ReadAheadMode::ALL
        .into_iter()
        .filter_map(|mode| {
            median_from_disk(trials, mode, |trial| trial.bytes as f64 / trial.seconds)
        })
        .reduce(f64::max)?;
    let latency_seconds = median_from_disk(trials, ReadAheadMode::Direct, |trial| {
        trial.seconds / trial.requests as f64
    })?;
    Some(Storage {
        name: "probed".to_owned(),
        latency_seconds,
        bytes_per_second: bandwidth as u64,
    })
}

/// The median of `figure` over those trials of `mode` that read from the disk.
fn median_from_disk(
    trials: &[ReadAheadTrial],
    mode: ReadAheadMode,
    figure: fn(&TimedRead) -> f64,
) -> Option<f64> {
    // Without counters, only what bypasses the cache is known to come from the disk.
    let bypasses_cache = matches!(mode, ReadAheadMode::Direct | ReadAheadMode::Bulk);
    let from_disk = trials
        .iter()
        .filter(|one| one.mode == mode)
        .map(|one| &one.trial)
        .filter(|trial| trial.cold.unwrap_or(bypasses_cache));
    median(from_disk.map(figure))
}

/// Pairs the trials of one mode in their order, and compares their times.
pub(super) fn compare_threading(
    mode: &'static str,
    block_bytes: u64,
    serial: Vec<TimedRead>,
    parallel: Vec<TimedRead>,
) -> ParallelMode {
    let mut serial_seconds = Vec::new();
    let mut parallel_seconds = Vec::new();
    for (in_turn, together) in serial.iter().zip(&parallel) {
        if !in_turn.was_cached() && !together.was_cached() {
            serial_seconds.push(in_turn.seconds);
            parallel_seconds.push(together.seconds);
        }
    }
    let estimate = Estimate::paired(&serial_seconds, &parallel_seconds);
    let (low, high) = estimate.and_then(Estimate::bounds).unzip();
    ParallelMode {
        mode,
        block_bytes,
        pairs: serial_seconds.len(),
        ratio: estimate.map(Estimate::ratio),
        low,
        high,
        serial,
        parallel,
    }
}

pub(super) fn workers_outlook(mode: &ParallelMode) -> WorkersEstimate {
    /// A ratio above this is no gain beyond the margin.
    const MAX_GAINING_RATIO: f64 = 1.0 / (1.0 + DEFAULT_MARGIN);
    // Cached reads scale with the cores, so trials that are not confirmed cold say nothing about
    // the disk.
    if !mode.trials().all(TimedRead::has_counters) {
        return WorkersEstimate::Unknown;
    }
    let (Some(low), Some(high)) = (mode.low, mode.high) else {
        return WorkersEstimate::Unknown;
    };
    match Verdict::between(Some((low, high)), DEFAULT_MARGIN) {
        Verdict::Faster => WorkersEstimate::Help,
        Verdict::Slower => WorkersEstimate::Hurt,
        _ if low > MAX_GAINING_RATIO => WorkersEstimate::NoGain,
        _ => WorkersEstimate::Unknown,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnose::fixtures::{disk_reads, small_trial};

    fn outlook(parallel_seconds: [f64; 3], delivered: Option<u64>) -> WorkersEstimate {
        let serial = vec![small_trial(1.0, delivered); 3];
        let parallel = parallel_seconds.map(|seconds| small_trial(seconds, delivered));
        workers_outlook(&compare_threading(
            "buffered",
            100,
            serial,
            parallel.to_vec(),
        ))
    }

    #[test]
    fn only_cold_trials_say_whether_workers_help() {
        assert_eq!(outlook([2.3, 2.9, 3.37], Some(1000)), WorkersEstimate::Hurt);
        assert_eq!(
            outlook([0.5, 0.52, 0.55], Some(1000)),
            WorkersEstimate::Help
        );
        assert_eq!(
            outlook([0.99, 1.0, 1.01], Some(1000)),
            WorkersEstimate::NoGain
        );
        assert_eq!(
            outlook([0.5, 1.0, 1.5], Some(1000)),
            WorkersEstimate::Unknown
        );
        assert_eq!(outlook([0.5; 3], Some(100)), WorkersEstimate::Unknown);
        assert_eq!(outlook([0.5; 3], None), WorkersEstimate::Unknown);
    }

    fn trial(mode: ReadAheadMode, seconds: f64, delivered: Option<u64>) -> ReadAheadTrial {
        let disk = delivered.map(|bytes| disk_reads(1, bytes));
        ReadAheadTrial {
            mode,
            mode_name: "",
            number: 1,
            trial: TimedRead::new(seconds, 100, 1000, disk),
        }
    }

    #[test]
    fn a_cached_trial_does_not_give_the_bandwidth() {
        let trials = [
            trial(ReadAheadMode::Buffered, 0.1, Some(0)),
            trial(ReadAheadMode::Direct, 5.0, Some(1000)),
            trial(ReadAheadMode::Bulk, 2.0, Some(1000)),
        ];
        let profile = storage_profile(&trials).unwrap();
        assert_eq!(profile.latency_seconds, 0.05);
        assert_eq!(profile.bytes_per_second, 500);
    }

    #[test]
    fn without_counters_only_reads_past_the_cache_give_the_bandwidth() {
        let trials = [
            trial(ReadAheadMode::Prefetch, 0.1, None),
            trial(ReadAheadMode::Direct, 5.0, None),
            trial(ReadAheadMode::Bulk, 2.0, None),
        ];
        assert_eq!(storage_profile(&trials).unwrap().bytes_per_second, 500);
    }
}
