//! These pure functions work out what the probes' trials say about a disk.

use super::records::{ParallelMode, ReadAheadMode, ReadAheadTrial, WorkersOutlook};
use super::trial::Trial;
use crate::analysis::{Estimate, Verdict, median};
use crate::results::{DEFAULT_MARGIN, Storage};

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
    figure: fn(&Trial) -> f64,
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
    serial: Vec<Trial>,
    parallel: Vec<Trial>,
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

pub(super) fn workers_outlook(mode: &ParallelMode) -> WorkersOutlook {
    /// A ratio above this is no gain beyond the margin.
    const MAX_GAINING_RATIO: f64 = 1.0 / (1.0 + DEFAULT_MARGIN);
    // Cached reads scale with the cores, so trials that are not confirmed cold say nothing about
    // the disk.
    if !mode.trials().all(Trial::has_counters) {
        return WorkersOutlook::Unknown;
    }
    let (Some(low), Some(high)) = (mode.low, mode.high) else {
        return WorkersOutlook::Unknown;
    };
    match Verdict::between(Some((low, high)), DEFAULT_MARGIN) {
        Verdict::Faster => WorkersOutlook::Help,
        Verdict::Slower => WorkersOutlook::Hurt,
        _ if low > MAX_GAINING_RATIO => WorkersOutlook::NoGain,
        _ => WorkersOutlook::Unknown,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnose::fixtures::{disk_reads, small_trial};

    fn outlook(parallel_seconds: [f64; 3], delivered: Option<u64>) -> WorkersOutlook {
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
        assert_eq!(outlook([2.3, 2.9, 3.37], Some(1000)), WorkersOutlook::Hurt);
        assert_eq!(outlook([0.5, 0.52, 0.55], Some(1000)), WorkersOutlook::Help);
        assert_eq!(
            outlook([0.99, 1.0, 1.01], Some(1000)),
            WorkersOutlook::NoGain
        );
        assert_eq!(
            outlook([0.5, 1.0, 1.5], Some(1000)),
            WorkersOutlook::Unknown
        );
        assert_eq!(outlook([0.5; 3], Some(100)), WorkersOutlook::Unknown);
        assert_eq!(outlook([0.5; 3], None), WorkersOutlook::Unknown);
    }

    fn trial(mode: ReadAheadMode, seconds: f64, delivered: Option<u64>) -> ReadAheadTrial {
        let disk = delivered.map(|bytes| disk_reads(1, bytes));
        ReadAheadTrial {
            mode,
            mode_name: "",
            number: 1,
            trial: Trial::new(seconds, 100, 1000, disk),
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
