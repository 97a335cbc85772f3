//! What the probes' trials say about a disk.

use super::cases::median;
use super::comparison::Verdict;
use super::interval::Estimate;
use crate::results::probes::{ModeTrial, Outlook, ParallelMode, Trial};
use crate::results::{DEFAULT_MARGIN, Storage};

/// The latency of the `direct` mode's requests, and the bandwidth of the fastest mode that read from the disk.
pub fn storage_profile(trials: &[ModeTrial], direct: &str) -> Option<Storage> {
    let of = |mode: &str, value: fn(&Trial) -> f64| {
        // Without counters, only what bypasses the cache is known to come from the disk.
        let is_cold = |trial: &&ModeTrial| trial.trial.cold.unwrap_or(mode == direct || mode == "bulk");
        median(trials.iter().filter(|trial| trial.mode == mode).filter(is_cold).map(|trial| value(&trial.trial)))
    };
    let bandwidth = trials
        .iter()
        .filter_map(|trial| of(trial.mode, |trial| trial.bytes as f64 / trial.seconds))
        .reduce(f64::max)?;
    let latency_seconds = of(direct, |trial| trial.seconds / trial.requests as f64)?;
    Some(Storage { name: "probed".to_owned(), latency_seconds, bytes_per_second: bandwidth as u64 })
}

pub fn parallel_mode(mode: &'static str, block_bytes: u64, serial: Vec<Trial>, parallel: Vec<Trial>) -> ParallelMode {
    let pairs = serial
        .iter()
        .zip(&parallel)
        .filter(|(serial, parallel)| serial.cold != Some(false) && parallel.cold != Some(false));
    let (in_turn, together): (Vec<f64>, Vec<f64>) =
        pairs.map(|(serial, parallel)| (serial.seconds, parallel.seconds)).unzip();
    let estimate = Estimate::paired(&in_turn, &together);
    let (low, high) = estimate.and_then(Estimate::bounds).unzip();
    ParallelMode {
        mode,
        block_bytes,
        pairs: in_turn.len(),
        ratio: estimate.map(Estimate::ratio),
        low,
        high,
        serial,
        parallel,
    }
}

/// Cached reads scale with the cores, so trials that are not confirmed cold say nothing about the disk.
pub fn workers_outlook(mode: &ParallelMode) -> Outlook {
    let is_confirmed = mode.serial.iter().chain(&mode.parallel).all(|trial| trial.cold.is_some());
    let bounds = mode.low.zip(mode.high).filter(|_| is_confirmed);
    match Verdict::between(bounds, DEFAULT_MARGIN) {
        Verdict::Faster => Outlook::Help,
        Verdict::Slower => Outlook::Hurt,
        _ if bounds.is_some_and(|(low, _)| low > 1.0 / (1.0 + DEFAULT_MARGIN)) => Outlook::NoGain,
        _ => Outlook::Unknown,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn outlook(parallel: [f64; 3], delivered: Option<u64>) -> Outlook {
        let trials = |times: [f64; 3]| {
            times.map(|seconds| Trial::new(seconds, 10, 1000, delivered.map(|bytes| (10, bytes)))).to_vec()
        };
        workers_outlook(&parallel_mode("buffered", 100, trials([1.0; 3]), trials(parallel)))
    }

    #[test]
    fn only_cold_trials_say_whether_workers_help() {
        let cold = [[2.3, 2.9, 3.37], [0.5, 0.52, 0.55], [0.99, 1.0, 1.01], [0.5, 1.0, 1.5]]
            .map(|times| outlook(times, Some(1000)));
        assert_eq!(cold, [Outlook::Hurt, Outlook::Help, Outlook::NoGain, Outlook::Unknown]);
        assert_eq!([outlook([0.5; 3], Some(100)), outlook([0.5; 3], None)], [Outlook::Unknown; 2]);
    }

    #[test]
    fn a_cached_trial_does_not_give_the_bandwidth() {
        let trial = |mode, seconds, delivered| ModeTrial {
            mode,
            number: 1,
            trial: Trial::new(seconds, 100, 1000, Some((1, delivered))),
        };
        let profile = storage_profile(
            &[trial("buffered", 0.1, 0), trial("direct", 5.0, 1000), trial("bulk", 2.0, 1000)],
            "direct",
        )
        .unwrap();
        assert_eq!((profile.latency_seconds, profile.bytes_per_second), (0.05, 500));
    }
}
