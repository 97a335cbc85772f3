//! Tests of the statistics' promises, on many simulated labs.

use fastrand::Rng;
use statrs::distribution::{ContinuousCDF, Normal};

use crate::analysis::{Estimate, Verdict};

const MARGIN: f64 = 0.1;
const USUAL_ROUNDS: usize = 6;

/// This makes labs whose runs have random noise around a true ratio.
struct SimulatedLabs {
    random: Rng,
    true_ratio: f64,
    distribution: Normal,
    /// It turns a draw from the distribution into a factor on a run's time.
    to_factor: fn(f64) -> f64,
}

impl SimulatedLabs {
    fn estimate(&mut self, rounds: usize) -> Estimate {
        let baseline = self.times(1.0, rounds);
        let engine = self.times(self.true_ratio, rounds);
        Estimate::paired(&baseline, &engine).unwrap()
    }

    fn times(&mut self, true_seconds: f64, rounds: usize) -> Vec<f64> {
        let mut times = Vec::new();
        for _ in 0..rounds {
            let draw = self.distribution.inverse_cdf(self.random.f64());
            times.push(true_seconds * (self.to_factor)(draw));
        }
        times
    }
}

fn verdict(estimate: Estimate) -> Verdict {
    Verdict::of(Some(estimate), MARGIN)
}

/// Of the six-round labs that stay open and name a number of rounds, the share that a new lab of
/// that length decides.
fn share_decided_as_advised(true_ratio: f64, noise: f64) -> f64 {
    const OPEN_LABS: u32 = 500;
    let mut labs = SimulatedLabs {
        random: Rng::with_seed(7),
        true_ratio,
        distribution: Normal::new(0.0, noise).unwrap(),
        to_factor: f64::exp,
    };
    let mut advised = 0;
    let mut decided = 0;
    while advised < OPEN_LABS {
        let first = labs.estimate(USUAL_ROUNDS);
        if verdict(first) == Verdict::Inconclusive
            && let Some(rounds) = first.rounds_to_clear(1.0 + MARGIN)
        {
            advised += 1;
            let second = labs.estimate(rounds);
            decided += u32::from(verdict(second).is_decided());
        }
    }
    f64::from(decided) / f64::from(advised)
}

#[test]
fn the_rounds_that_it_asks_for_decide_four_labs_in_five() {
    for (true_ratio, noise) in [
        (1.0, 0.15),
        (1.05, 0.15),
        (1.15, 0.15),
        (1.2, 0.15),
        (1.3, 0.15),
        (1.0, 0.05),
        (1.3, 0.3),
    ] {
        let share = share_decided_as_advised(true_ratio, noise);
        println!("ratio {true_ratio}, noise {noise}: {share}");
        assert!(share >= 0.8, "{true_ratio} {noise}: {share}");
    }
}

/// The share of six-round labs that are called slower, with 15% noise on every run.
fn share_called_slower(true_ratio: f64, seed: u64) -> f64 {
    const LABS: u32 = 20_000;
    let mut labs = SimulatedLabs {
        random: Rng::with_seed(seed),
        true_ratio,
        distribution: Normal::new(1.0, 0.15).unwrap(),
        to_factor: std::convert::identity,
    };
    let mut slower = 0;
    for _ in 0..LABS {
        let estimate = labs.estimate(USUAL_ROUNDS);
        slower += u32::from(verdict(estimate) == Verdict::Slower);
    }
    f64::from(slower) / f64::from(LABS)
}

#[test]
fn noise_is_rarely_called_slower_and_a_threefold_regression_is_found() {
    let false_alarms = share_called_slower(1.0, 1);
    let found = share_called_slower(3.0, 2);
    println!("false alarms {false_alarms}, found {found}");
    assert!(false_alarms < 0.005, "{false_alarms}");
    assert!(found > 0.99, "{found}");
}
