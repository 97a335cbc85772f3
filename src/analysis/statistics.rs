//! Medians, 95% Student t intervals for a ratio, and the verdict that an interval gives.
//!
//! Intervals are worked out on logarithms, so that twice and half are equally far from 1.

use statrs::distribution::{ContinuousCDF, StudentsT};
use statrs::statistics::Statistics;

use crate::support::words::words;

/// Fewer rounds give no interval.
pub const MIN_ROUNDS: usize = 3;
pub const MAX_ROUNDS_ADVISED: usize = 1000;
/// The prediction takes the noise as known, so it aims above the 80% that the advice promises.
const MIN_CHANCE_TO_DECIDE: f64 = 0.88;
/// A 95% interval leaves out 2.5% at each end.
const TAIL: f64 = 0.025;

/// Of an even number of values, the mean of the middle two. `None` if there are no values.
pub fn median(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let mut values: Vec<f64> = values.into_iter().collect();
    if values.is_empty() {
        return None;
    }
    values.sort_by(f64::total_cmp);
    let lower = values[(values.len() - 1) / 2];
    let upper = values[values.len() / 2];
    Some((lower + upper) / 2.0)
}

/// An estimate is the ratio of two sides' values, with its uncertainty.
#[derive(Clone, Copy, Debug)]
pub struct Estimate {
    /// The number of pairs, or of the smaller side's runs.
    pub rounds: usize,
    log_ratio: f64,
    /// `None` under `MIN_ROUNDS`.
    uncertainty: Option<Uncertainty>,
    /// How many standard errors the interval reaches, if not the usual number for one look.
    multiplier: Option<f64>,
}

/// How far the logarithm of an estimated ratio may be from the true one.
#[derive(Clone, Copy, Debug)]
struct Uncertainty {
    standard_error: f64,
    degrees_of_freedom: f64,
}

impl Estimate {
    /// The two lists hold the same rounds in the same order.
    pub fn paired(baseline: &[f64], engine: &[f64]) -> Option<Self> {
        let baseline = logarithms(baseline)?;
        let engine = logarithms(engine)?;
        let log_ratios: Vec<f64> = engine
            .iter()
            .zip(baseline)
            .map(|(engine, baseline)| engine - baseline)
            .collect();
        let rounds = log_ratios.len();
        Some(Self {
            rounds,
            log_ratio: log_ratios.iter().mean(),
            uncertainty: (rounds >= MIN_ROUNDS).then(|| Uncertainty::of_mean(&log_ratios)),
            multiplier: None,
        })
    }

    /// The estimate of one side's time, as its ratio to one second.
    pub(super) fn of_times(times: &[f64]) -> Option<Self> {
        Self::paired(&vec![1.0; times.len()], times)
    }

    /// Welch's interval, for runs that share no rounds.
    pub(super) fn unpaired(baseline: &[f64], engine: &[f64]) -> Option<Self> {
        let baseline = logarithms(baseline)?;
        let engine = logarithms(engine)?;
        let rounds = baseline.len().min(engine.len());
        Some(Self {
            rounds,
            log_ratio: engine.iter().mean() - baseline.iter().mean(),
            uncertainty: (rounds >= MIN_ROUNDS).then(|| Uncertainty::welch(&baseline, &engine)),
            multiplier: None,
        })
    }

    /// The estimate at one of several looks. Before the first look there is no `multiplier`, and so
    /// no interval.
    pub(super) fn at_look(mut self, multiplier: Option<f64>) -> Self {
        if multiplier.is_none() {
            self.uncertainty = None;
        }
        Self { multiplier, ..self }
    }

    /// The chance that the interval would lie on one side of `threshold` if this estimate grew to
    /// `rounds` in all.
    pub(super) fn chance_to_clear_by(
        self,
        rounds: usize,
        multiplier: f64,
        threshold: f64,
    ) -> Option<f64> {
        let uncertainty = self.uncertainty?;
        let known_share = self.rounds as f64 / rounds as f64;
        let reach = multiplier * uncertainty.standard_error * known_share.sqrt();
        // Only the rounds to come can still move the ratio.
        let drift = uncertainty.standard_error * (1.0 - known_share).sqrt();
        let distance = self.log_ratio - threshold.ln();
        let then = StudentsT::new(distance, drift, uncertainty.degrees_of_freedom).ok()?;
        Some(then.cdf(-reach) + then.sf(reach))
    }

    /// `None` if there is no interval.
    pub(super) fn degrees_of_freedom(self) -> Option<f64> {
        Some(self.uncertainty?.degrees_of_freedom)
    }

    /// The geometric mean.
    pub fn ratio(self) -> f64 {
        self.log_ratio.exp()
    }

    /// The low and the high end of the interval.
    pub fn bounds(self) -> Option<(f64, f64)> {
        let uncertainty = self.uncertainty?;
        let multiplier = self
            .multiplier
            .unwrap_or_else(|| t_quantile(uncertainty.degrees_of_freedom));
        let reach = multiplier * uncertainty.standard_error;
        let low = (self.log_ratio - reach).exp();
        let high = (self.log_ratio + reach).exp();
        Some((low, high))
    }

    /// The rounds with which a new lab's interval would very likely clear `threshold`.
    pub(super) fn rounds_to_clear(self, threshold: f64) -> Option<usize> {
        let uncertainty = self
            .uncertainty
            .filter(|uncertainty| uncertainty.standard_error > 0.0)?;
        let prediction = NewLabPrediction {
            distribution: StudentsT::new(0.0, 1.0, uncertainty.degrees_of_freedom).ok()?,
            uncertainty,
            measured_rounds: self.rounds as f64,
            distance: self.log_ratio - threshold.ln(),
        };
        let candidates: Vec<usize> = (self.rounds + 1..=MAX_ROUNDS_ADVISED).collect();
        let enough = candidates.partition_point(|&rounds| {
            prediction.chance_to_clear(rounds as f64) < MIN_CHANCE_TO_DECIDE
        });
        candidates.get(enough).copied()
    }
}

impl Uncertainty {
    fn of_mean(values: &[f64]) -> Self {
        let count = values.len() as f64;
        Self {
            standard_error: values.std_dev() / count.sqrt(),
            degrees_of_freedom: count - 1.0,
        }
    }

    /// Of the difference between two means, by the Welch–Satterthwaite equation.
    fn welch(a: &[f64], b: &[f64]) -> Self {
        let a_variance = a.variance() / a.len() as f64;
        let b_variance = b.variance() / b.len() as f64;
        let a_freedom = a.len() as f64 - 1.0;
        let b_freedom = b.len() as f64 - 1.0;
        let variance = a_variance + b_variance;
        let divisor = a_variance * a_variance / a_freedom + b_variance * b_variance / b_freedom;
        let mut degrees_of_freedom = variance.powi(2) / divisor;
        // Identical values on both sides make that 0 / 0.
        if !degrees_of_freedom.is_finite() {
            degrees_of_freedom = a_freedom + b_freedom;
        }
        Self {
            standard_error: variance.sqrt(),
            degrees_of_freedom,
        }
    }
}

/// Predicts where a new lab's interval would lie. The measured lab's ratio is itself only an
/// estimate, so the prediction has the uncertainty of both labs.
struct NewLabPrediction {
    distribution: StudentsT,
    uncertainty: Uncertainty,
    measured_rounds: f64,
    /// How far the measured ratio lies above the threshold, in logarithms.
    distance: f64,
}

impl NewLabPrediction {
    fn chance_to_clear(&self, rounds: f64) -> f64 {
        let error = self.uncertainty.standard_error;
        let measured = self.measured_rounds;
        let freedom = self.uncertainty.degrees_of_freedom * (rounds - 1.0) / (measured - 1.0);
        let reach = t_quantile(freedom) * error * (measured / rounds).sqrt();
        let scale = error * (1.0 + measured / rounds).sqrt();
        let not_wholly_above = self.distribution.cdf((reach - self.distance) / scale);
        let wholly_below = self.distribution.cdf((-reach - self.distance) / scale);
        1.0 - (not_wholly_above - wholly_below)
    }
}

fn t_quantile(degrees_of_freedom: f64) -> f64 {
    multiplier_for(degrees_of_freedom, 1)
}

/// The multiplier with which the intervals of `looks` looks together hold the true ratio in 95% of
/// labs. Each look gets an equal part of the 2.5% at each end.
pub(super) fn multiplier_for(degrees_of_freedom: f64, looks: usize) -> f64 {
    let quantile = 1.0 - TAIL / looks as f64;
    StudentsT::new(0.0, 1.0, degrees_of_freedom).map_or(f64::INFINITY, |t| t.inverse_cdf(quantile))
}

/// `None` unless there are values and all are above 0.
fn logarithms(values: &[f64]) -> Option<Vec<f64>> {
    let are_positive = values.iter().all(|&value| value > 0.0);
    if values.is_empty() || !are_positive {
        return None;
    }
    Some(values.iter().map(|value| value.ln()).collect())
}

words! {
    /// A verdict says how an engine's time stands to its baseline's.
    pub enum Verdict {
        Slower = "slower",
        Faster = "faster",
        NoRegression = "no-regression",
        Inconclusive = "inconclusive",
        NotComparable = "not-comparable",
    }
}

impl Verdict {
    pub fn of(estimate: Option<Estimate>, margin: f64) -> Self {
        Self::between(estimate.and_then(Estimate::bounds), margin)
    }

    /// `bounds` are the low and the high end of the ratio's interval.
    pub fn between(bounds: Option<(f64, f64)>, margin: f64) -> Self {
        let Some((low, high)) = bounds else {
            return Self::Inconclusive;
        };
        if low > 1.0 + margin {
            Self::Slower
        } else if high < 1.0 / (1.0 + margin) {
            Self::Faster
        } else if high < 1.0 + margin {
            Self::NoRegression
        } else {
            Self::Inconclusive
        }
    }

    pub fn is_decided(self) -> bool {
        !matches!(self, Self::Inconclusive | Self::NotComparable)
    }

    pub fn is_no_slower(self) -> bool {
        matches!(self, Self::Faster | Self::NoRegression)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_near(estimate: Estimate, expected: [f64; 3]) {
        let (low, high) = estimate.bounds().unwrap();
        let found = [estimate.ratio(), low, high];
        for (value, expected) in found.iter().zip(expected) {
            assert!((value / expected - 1.0).abs() < 1e-4, "{found:?}");
        }
    }

    /// The expected values are SciPy's, from `ttest_rel` and `ttest_ind(equal_var=False)` on the
    /// logarithms.
    #[test]
    fn intervals_agree_with_an_independent_implementation() {
        let baseline = [115.0, 145.0, 120.0, 131.0];
        let engine = [612.0, 378.0, 401.0, 455.0];
        assert_near(
            Estimate::paired(&baseline, &engine).unwrap(),
            [3.56222, 2.22318, 5.70777],
        );
        assert_near(
            Estimate::unpaired(&baseline, &engine[..3]).unwrap(),
            [3.55767, 1.99408, 6.34730],
        );
    }

    #[test]
    fn identical_times_give_a_point_and_not_a_nan() {
        assert_near(Estimate::unpaired(&[1.0; 3], &[2.0; 3]).unwrap(), [2.0; 3]);
    }
}
