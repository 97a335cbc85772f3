//! Finds where a series of numbers steps to another level.
//!
//! Like E-divisive, the search splits at the strongest candidate, keeps the split if a permutation
//! test supports it, and goes on in both halves. The candidates are shifts of the mean within windows
//! of every scale, which costs n log n instead of n², and then short spells at another level.

use std::collections::BinaryHeap;
use std::ops::Range;

use crate::analysis::median;

/// In a shorter series, no step is unlikely enough to pass the test reliably.
pub const MIN_VALUES: usize = 14;
/// Fewer values have too few orders to make any step unlikely, so they are compared with the noise
/// of the whole series.
const MIN_VALUES_FOR_OWN_NOISE: usize = 2 * MIN_VALUES;

/// A level has at least this many values.
const MIN_LEVEL: usize = 2;
const MIN_WINDOW: usize = 12;
const SPELL_LENGTHS: Range<usize> = 3..MIN_WINDOW;
const PERMUTATIONS: usize = 999;
/// Of the permutations, this many may match the series' own step: a level of 0.6%.
const MAX_MATCHES_OF_A_STEP: usize = 5;
const MAX_MATCHES_OF_A_SPELL: usize = 0;
/// Two scores that differ by less are equal, as sums in another order round differently.
const SCORE_TOLERANCE: f64 = 1e-9;
/// A fixed seed, so that the same values always give the same change points.
const SEED: u64 = 1;
/// A spike lies further than this many usual moves from its neighbours.
const SPIKE_DISTANCE: f64 = 6.0;
/// A value is compared with the median of this many values around it.
const VALUES_TO_DETECT: usize = 3;
/// A spike is replaced by the median of this many values around it.
const VALUES_TO_REPLACE: usize = 7;

/// A stretch is some values in a row that are still to be searched. A longer one is greater.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct UnsearchedStretch {
    length: usize,
    start: usize,
}

/// The index of the first value of each new level, in order.
pub fn find(values: &[f64]) -> Vec<usize> {
    if values.len() < MIN_VALUES {
        return Vec::new();
    }
    let values = without_spikes(values);
    let mut bounds = level_bounds(&values);
    let last = bounds.len() - 1;
    for index in 1..last {
        let both_levels = bounds[index - 1]..bounds[index + 1];
        bounds[index] = best_fitting_step(&values, both_levels, bounds[index]);
    }
    bounds[1..last].to_vec()
}

/// Where each level starts, and where the last one ends.
fn level_bounds(values: &[f64]) -> Vec<usize> {
    let mut bounds = vec![0, values.len()];
    // The longest goes first, so that the noise is known as well as it can be when the short ones
    // have their turn.
    let mut stretches = BinaryHeap::from([UnsearchedStretch {
        length: values.len(),
        start: 0,
    }]);
    while let Some(UnsearchedStretch { length, start }) = stretches.pop() {
        let stretch = &values[start..start + length];
        let noise = if length < MIN_VALUES_FOR_OWN_NOISE {
            residuals(values, &bounds)
        } else {
            stretch.to_vec()
        };
        let Some(change_points) = significant_split(stretch, &noise) else {
            continue;
        };
        bounds.extend(change_points.iter().map(|point| start + point));
        bounds.sort_unstable();

        let mut part_start = 0;
        for part_end in change_points.into_iter().chain([length]) {
            stretches.push(UnsearchedStretch {
                length: part_end - part_start,
                start: start + part_start,
            });
            part_start = part_end;
        }
    }
    bounds
}

/// How far each value lies from the mean of its level.
fn residuals(values: &[f64], bounds: &[usize]) -> Vec<f64> {
    let mut residuals = Vec::with_capacity(values.len());
    for &[start, end] in bounds.array_windows() {
        let level = &values[start..end];
        let mean = level.iter().sum::<f64>() / level.len() as f64;
        residuals.extend(level.iter().map(|value| value - mean));
    }
    residuals
}

/// A window may have cut a level short, so the step is located again on all the values of its two
/// levels.
fn best_fitting_step(values: &[f64], both_levels: Range<usize>, step: usize) -> usize {
    let before = median(values[both_levels.start..step].iter().copied()).unwrap_or_default();
    let after = median(values[step..both_levels.end].iter().copied()).unwrap_or_default();
    let allowed = both_levels.start + MIN_LEVEL..=both_levels.end - MIN_LEVEL;

    let mut best_step = step;
    let mut best_fit: Option<f64> = None;
    // It says how much nearer the values so far lie to the old level than to the new one.
    let mut fit = 0.0_f64;
    for index in both_levels {
        fit += (values[index] - after).abs() - (values[index] - before).abs();
        let is_best = best_fit.is_none_or(|best| fit.total_cmp(&best).is_ge());
        if is_best && allowed.contains(&(index + 1)) {
            best_step = index + 1;
            best_fit = Some(fit);
        }
    }
    best_step
}

/// A split compares some values with the rest of a window.
#[derive(Clone)]
struct CandidateSplit {
    window: Range<usize>,
    inner: Range<usize>,
    /// `share` and `weight` make the contrast a standard score.
    share: f64,
    weight: f64,
}

impl CandidateSplit {
    fn new(window: Range<usize>, inner: Range<usize>) -> Self {
        let part = inner.len() as f64;
        let all = window.len() as f64;
        Self {
            window,
            inner,
            share: part / all,
            weight: (all / part / (all - part)).sqrt(),
        }
    }

    fn score(&self, sums: &RunningSums) -> f64 {
        (sums.over(&self.inner) - self.share * sums.over(&self.window)).abs() * self.weight
    }

    /// The ends of the inner values that are not ends of the window too.
    fn change_points(&self) -> Vec<usize> {
        let mut ends = vec![self.inner.start, self.inner.end];
        ends.retain(|&end| end != self.window.start && end != self.window.end);
        ends
    }
}

/// Running sums give the sum of any range of values in one subtraction.
#[derive(Default)]
struct RunningSums {
    before_index: Vec<f64>,
}

impl RunningSums {
    fn refill(&mut self, values: &[f64]) {
        self.before_index.clear();
        let mut sum = 0.0;
        self.before_index.push(sum);
        for value in values {
            sum += value;
            self.before_index.push(sum);
        }
    }

    fn over(&self, range: &Range<usize>) -> f64 {
        self.before_index[range.end] - self.before_index[range.start]
    }
}

/// The change point of the strongest step in `values`, or else the two of the strongest spell.
/// `None` if random draws from `noise` are too often as strong.
fn significant_split(values: &[f64], noise: &[f64]) -> Option<Vec<usize>> {
    let count = values.len();
    let split = significant(values, &steps(count), noise, MAX_MATCHES_OF_A_STEP)
        .or_else(|| significant(values, &spells(count), noise, MAX_MATCHES_OF_A_SPELL))?;
    Some(split.change_points())
}

/// Every step in every window.
fn steps(count: usize) -> Vec<CandidateSplit> {
    let mut candidates = Vec::new();
    for window in windows(count) {
        for split in window.start + MIN_LEVEL..=window.end - MIN_LEVEL {
            candidates.push(CandidateSplit::new(window.clone(), window.start..split));
        }
    }
    candidates
}

/// All the values, then their halves, their quarters and so on. Windows of one length overlap.
fn windows(count: usize) -> Vec<Range<usize>> {
    let mut windows = Vec::new();
    let mut length = count;
    loop {
        // They start from the end, where the news is.
        for end in (length..=count).rev().step_by(length / 2) {
            windows.push(end - length..end);
        }
        length /= 2;
        if length < MIN_WINDOW {
            return windows;
        }
    }
}

/// Every short spell that leaves a level on both sides.
fn spells(count: usize) -> Vec<CandidateSplit> {
    let mut candidates = Vec::new();
    for length in SPELL_LENGTHS {
        for start in MIN_LEVEL..=count.saturating_sub(length + MIN_LEVEL) {
            candidates.push(CandidateSplit::new(0..count, start..start + length));
        }
    }
    candidates
}

/// The strongest candidate, unless over `max_matches` random draws from `noise` have one as strong.
fn significant(
    values: &[f64],
    candidates: &[CandidateSplit],
    noise: &[f64],
    max_matches: usize,
) -> Option<CandidateSplit> {
    let mut sums = RunningSums::default();
    sums.refill(values);
    let best = candidates
        .iter()
        .max_by(|a, b| a.score(&sums).total_cmp(&b.score(&sums)))?;
    let min_score = best.score(&sums) - SCORE_TOLERANCE;

    let mut random = fastrand::Rng::with_seed(SEED);
    let mut shuffled = noise.to_vec();
    let mut matches = 0;
    for _ in 0..PERMUTATIONS {
        random.shuffle(&mut shuffled);
        sums.refill(&shuffled[..values.len()]);
        if candidates
            .iter()
            .any(|candidate| candidate.score(&sums) >= min_score)
        {
            matches += 1;
        }
        if matches > max_matches {
            return None;
        }
    }
    Some(best.clone())
}

/// The median change from one value to the next. A step hardly moves it.
pub fn usual_move(values: &[f64]) -> f64 {
    median(values.windows(2).map(|pair| (pair[1] - pair[0]).abs())).unwrap_or_default()
}

/// The values, with each spike made like its neighbours.
fn without_spikes(values: &[f64]) -> Vec<f64> {
    let max_distance = SPIKE_DISTANCE * usual_move(values);
    let mut calm = values.to_vec();
    for (index, value) in values.iter().enumerate() {
        if (value - median_around(values, index, VALUES_TO_DETECT)).abs() > max_distance {
            calm[index] = median_around(values, index, VALUES_TO_REPLACE);
        }
    }
    calm
}

fn median_around(values: &[f64], index: usize, count: usize) -> f64 {
    let start = index.saturating_sub(count / 2).min(values.len() - count);
    median(values[start..start + count].iter().copied()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use statrs::distribution::{ContinuousCDF, Normal};

    use super::*;

    /// Logarithms of ratios with 5% noise.
    fn nights(random: &mut fastrand::Rng, count: usize, ratio: impl Fn(usize) -> f64) -> Vec<f64> {
        let noise = Normal::new(0.0, 0.05).unwrap();
        (0..count)
            .map(|night| ratio(night).ln() + noise.inverse_cdf(random.f64().max(1e-12)))
            .collect()
    }

    /// The share of the trials in which something holds.
    fn share(trials: usize, mut holds: impl FnMut(&mut fastrand::Rng) -> bool) -> f64 {
        let mut random = fastrand::Rng::with_seed(7);
        let mut held = 0;
        for _ in 0..trials {
            held += usize::from(holds(&mut random));
        }
        let share = held as f64 / trials as f64;
        println!("{share}");
        share
    }

    /// Ratios that go from 1 to `after` on the value `step`.
    fn stepping(step: usize, after: f64) -> impl Fn(usize) -> f64 {
        move |night| if night < step { 1.0 } else { after }
    }

    #[test]
    fn a_step_of_a_fifth_in_30_nights_is_placed_within_one_night() {
        for step in [4, 10, 15, 20, 26] {
            let placed = share(400, |random| {
                let found = find(&nights(random, 30, stepping(step, 1.2)));
                matches!(found[..], [only] if only.abs_diff(step) <= 1)
            });
            assert!(placed >= 0.95, "{placed} for a step at night {step}");
        }
    }

    #[test]
    fn under_one_in_a_hundred_flat_series_raise_an_alarm() {
        let alarms = share(10_000, |random| {
            !find(&nights(random, 30, |_| 1.0)).is_empty()
        });
        assert!(alarms < 0.01, "{alarms}");
        assert!(find(&[0.3; 30]).is_empty());
    }

    #[test]
    fn wild_nights_neither_raise_an_alarm_nor_hide_a_step() {
        fn wild(night: usize) -> f64 {
            if [4, 22, 29].contains(&night) {
                4.0
            } else {
                1.0
            }
        }
        assert!(share(400, |random| find(&nights(random, 30, wild)).is_empty()) >= 0.98);
        let found = share(200, |random| {
            let values = nights(random, 30, |night| wild(night) * stepping(15, 1.2)(night));
            find(&values).iter().any(|index| index.abs_diff(15) <= 1)
        });
        assert!(found >= 0.95);
    }

    #[test]
    fn a_step_that_was_undone_and_a_fresh_one_are_both_found() {
        fn ratio(night: usize) -> f64 {
            if (100..106).contains(&night) || night >= 297 {
                1.5
            } else {
                1.0
            }
        }
        assert_eq!(
            find(&nights(&mut fastrand::Rng::with_seed(1), 300, ratio)),
            [100, 106, 297]
        );
    }

    #[test]
    fn a_second_step_soon_after_the_first_is_found() {
        for (levels, steps) in [([1.0, 0.33, 1.0], [22, 27]), ([1.0, 0.25, 0.5], [21, 27])] {
            let found = share(100, |random| {
                let values = nights(random, 30, |night| {
                    levels[steps.partition_point(|&step| step <= night)]
                });
                find(&values) == steps
            });
            assert!(found >= 0.95, "{levels:?}");
        }
    }

    #[test]
    fn a_clear_step_is_found_in_the_shortest_series_and_after_three_nights() {
        for (count, step) in [(MIN_VALUES, MIN_VALUES / 2), (16, 8), (30, 27)] {
            let found = share(100, |random| {
                find(&nights(random, count, stepping(step, 2.0))).contains(&step)
            });
            assert!(found >= 0.99, "{count}");
        }
    }
}
