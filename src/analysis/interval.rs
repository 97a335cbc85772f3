//! 95% Student t intervals for a ratio, worked out on logarithms so that twice and half are equally far from one.

use statrs::distribution::{ContinuousCDF, StudentsT};
use statrs::statistics::Statistics;

pub const FEWEST_ROUNDS: usize = 3;
const MOST_ROUNDS_ADVISED: usize = 1000;
/// The prediction takes the noise as known, so it aims above the 80% that the advice promises.
const MIN_CHANCE_TO_DECIDE: f64 = 0.88;

#[derive(Clone, Copy, Debug)]
pub struct Estimate {
    /// The pairs, or the runs of the smaller side.
    pub rounds: usize,
    mean: f64,
    /// The standard error and its degrees of freedom. `None` under `FEWEST_ROUNDS`.
    spread: Option<(f64, f64)>,
}

fn t_quantile(freedom: f64) -> f64 {
    StudentsT::new(0.0, 1.0, freedom).map_or(f64::INFINITY, |t| t.inverse_cdf(0.975))
}

fn logarithms(values: &[f64]) -> Option<Vec<f64>> {
    (!values.is_empty() && values.iter().all(|&value| value > 0.0))
        .then(|| values.iter().map(|value| value.ln()).collect())
}

impl Estimate {
    /// The two lists hold the same rounds in the same order.
    pub fn paired(baseline: &[f64], engine: &[f64]) -> Option<Self> {
        let ratios: Vec<f64> =
            logarithms(engine)?.iter().zip(logarithms(baseline)?).map(|(engine, baseline)| engine - baseline).collect();
        let (rounds, count) = (ratios.len(), ratios.len() as f64);
        let spread = (rounds >= FEWEST_ROUNDS).then(|| ((&ratios).std_dev() / count.sqrt(), count - 1.0));
        Some(Self { rounds, mean: ratios.mean(), spread })
    }

    /// Welch's interval, for runs that share no rounds.
    pub fn unpaired(baseline: &[f64], engine: &[f64]) -> Option<Self> {
        let sides = [logarithms(baseline)?, logarithms(engine)?];
        let rounds = sides[0].len().min(sides[1].len());
        let spread = (rounds >= FEWEST_ROUNDS).then(|| {
            let [(a, a_freedom), (b, b_freedom)] =
                sides.each_ref().map(|side| (side.variance() / side.len() as f64, side.len() as f64 - 1.0));
            let freedom = (a + b).powi(2) / (a * a / a_freedom + b * b / b_freedom);
            ((a + b).sqrt(), if freedom.is_finite() { freedom } else { a_freedom + b_freedom })
        });
        Some(Self { rounds, mean: (&sides[1]).mean() - (&sides[0]).mean(), spread })
    }

    /// The geometric mean.
    pub fn ratio(self) -> f64 {
        self.mean.exp()
    }

    pub fn bounds(self) -> Option<(f64, f64)> {
        let (error, freedom) = self.spread?;
        let reach = t_quantile(freedom) * error;
        Some(((self.mean - reach).exp(), (self.mean + reach).exp()))
    }

    /// The rounds with which a new lab's interval would very likely clear `threshold`.
    ///
    /// This lab's ratio is itself only an estimate. So the new lab's is predicted with the uncertainty of both.
    pub fn rounds_to_clear(self, threshold: f64) -> Option<usize> {
        let (error, freedom) = self.spread?;
        let prediction = StudentsT::new(0.0, 1.0, freedom).ok()?;
        let now = self.rounds as f64;
        let distance = self.mean - threshold.ln();
        let chance_to_clear = |rounds: f64| {
            let reach = t_quantile(freedom * (rounds - 1.0) / (now - 1.0)) * error * (now / rounds).sqrt();
            let scale = error * (1.0 + now / rounds).sqrt();
            1.0 - (prediction.cdf((reach - distance) / scale) - prediction.cdf((-reach - distance) / scale))
        };
        let candidates: Vec<usize> = (self.rounds + 1..=MOST_ROUNDS_ADVISED).collect();
        let enough = candidates.partition_point(|&rounds| chance_to_clear(rounds as f64) < MIN_CHANCE_TO_DECIDE);
        candidates.get(enough).copied().filter(|_| error > 0.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_near(estimate: Estimate, expected: [f64; 3]) {
        let (low, high) = estimate.bounds().unwrap();
        let found = [estimate.ratio(), low, high];
        assert!(found.iter().zip(expected).all(|(found, expected)| (found / expected - 1.0).abs() < 1e-4), "{found:?}");
    }

    /// The expected values are SciPy's, from `ttest_rel` and `ttest_ind(equal_var=False)` on the logarithms.
    #[test]
    fn intervals_agree_with_an_independent_implementation() {
        let (baseline, engine) = ([115.0, 145.0, 120.0, 131.0], [612.0, 378.0, 401.0, 455.0]);
        assert_near(Estimate::paired(&baseline, &engine).unwrap(), [3.56222, 2.22318, 5.70777]);
        assert_near(Estimate::unpaired(&baseline, &engine[..3]).unwrap(), [3.55767, 1.99408, 6.34730]);
    }

    #[test]
    fn identical_times_give_a_point_and_not_a_nan() {
        assert_near(Estimate::unpaired(&[1.0; 3], &[2.0; 3]).unwrap(), [2.0; 3]);
    }
}
