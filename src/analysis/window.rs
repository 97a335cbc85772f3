//! The 95% bound on a time, and where that lies against a window.

use std::iter::Sum;

use super::statistics::Estimate;
use super::stopping_rule::StoppingRule;
use crate::support::words::words;

words! {
    /// Where the bounds on a total lie, as measured and on each disk of the matrix.
    pub enum WindowVerdict {
        Inside = "inside",
        Outside = "outside",
        Undecided = "undecided",
    }
}

/// The range of seconds in which a true median time lies, with 95% confidence.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct TimeBound {
    pub low: f64,
    pub high: f64,
}

impl TimeBound {
    /// `times` are in the order of their rounds. The bound always includes `median`, which is the
    /// time that a report gives. The intervals of a `rule` hold at all its looks together, so each
    /// look may narrow the bound.
    pub fn of(times: &[f64], median: f64, rule: Option<&StoppingRule>) -> Option<Self> {
        let (low, high) = match rule {
            None => Estimate::of_times(times)?.bounds()?,
            Some(rule) => rule
                .looks_within(times.len())
                .filter_map(|look| {
                    let estimate = Estimate::of_times(&times[..look.rounds])?;
                    estimate.at_look(Some(look.multiplier)).bounds()
                })
                .reduce(|(low, high), next| (low.max(next.0), high.min(next.1)))?,
        };
        Some(Self {
            low: low.min(median),
            high: high.max(median),
        })
    }
}

/// The ends are added, so a sum's bound also holds if all databases are slow in the same rounds.
impl Sum for TimeBound {
    fn sum<I: Iterator<Item = Self>>(bounds: I) -> Self {
        bounds.fold(Self::default(), |sum, one| Self {
            low: sum.low + one.low,
            high: sum.high + one.high,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::fixtures::noisy;
    use crate::analysis::median;
    use crate::results::{ALL_LOOKS, DEFAULT_MARGIN};

    const LABS: usize = 20_000;
    const NOISE: f64 = 0.15;

    /// The shares of labs whose bound lies below and above the true total. `shared` is the part of
    /// the noise that all databases of a round have in common.
    fn misses(databases: &[f64], shared: f64, rounds: usize, is_auto: bool) -> [f64; 2] {
        let rule = is_auto.then(|| StoppingRule::new(&ALL_LOOKS, DEFAULT_MARGIN));
        let mut random = fastrand::Rng::with_seed(1);
        let truth: f64 = databases.iter().sum();
        let mut counts = [0_u32; 2];
        for _ in 0..LABS {
            let factors: Vec<f64> = (0..rounds)
                .map(|_| noisy(&mut random, 1.0, NOISE * shared))
                .collect();
            let bounds = databases.iter().map(|seconds| {
                let times: Vec<f64> = factors
                    .iter()
                    .map(|factor| noisy(&mut random, seconds * factor, NOISE * (1.0 - shared)))
                    .collect();
                TimeBound::of(&times, median(times.clone())?, rule.as_ref())
            });
            let bound = bounds.sum::<Option<TimeBound>>().unwrap();
            counts[0] += u32::from(bound.high < truth);
            counts[1] += u32::from(bound.low > truth);
        }
        let shares = counts.map(|count| f64::from(count) / LABS as f64);
        println!("{databases:?}, {shared} shared, {rounds} rounds, auto {is_auto}: {shares:.4?}");
        shares
    }

    #[test]
    fn a_bound_misses_the_true_total_in_one_lab_of_twenty_at_most() {
        let servers: [(&[f64], f64); 3] = [
            (&[100.0], 0.0),
            (&[100.0, 30.0, 5.0], 0.0),
            (&[100.0, 30.0, 5.0], 1.0),
        ];
        for (databases, shared) in servers {
            for (rounds, is_auto) in [(3, false), (6, false), (100, true)] {
                let shares = misses(databases, shared, rounds, is_auto);
                // That is 2.5%, and three standard errors of the simulation.
                assert!(shares.iter().all(|&share| share < 0.0285), "{shares:?}");
            }
        }
    }

    #[test]
    fn a_bound_needs_three_rounds_or_a_look_and_changes_only_at_a_look() {
        let times = [3.0, 3.1, 2.9, 3.0, 9.0];
        let rule = StoppingRule::new(&ALL_LOOKS, DEFAULT_MARGIN);
        let after = |rounds: usize, rule| TimeBound::of(&times[..rounds], 3.0, rule);
        assert!(after(2, None).is_none() && after(3, None).is_some());
        assert!(after(3, Some(&rule)).is_none() && after(4, Some(&rule)).is_some());
        assert_eq!(after(5, Some(&rule)), after(4, Some(&rule)));
    }
}
