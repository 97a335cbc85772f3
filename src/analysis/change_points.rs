//! Where a series steps to another level.
//!
//! Like E-divisive, it splits at the strongest candidate, keeps the split if a permutation test supports it, and goes
//! on in both halves. The candidates are shifts of the mean within windows of every scale, which costs n log n instead of
//! n², and then short spells at another level.

use std::collections::BinaryHeap;
use std::ops::Range;

use super::cases::median;

/// In a shorter series, no step is unlikely enough to pass the test reliably.
pub const FEWEST_NIGHTS: usize = 14;
const PERMUTATIONS: usize = 999;
/// Of the permutations, this many may match the series' own step: a level of 0.6%. For a spell, none may.
const MOST_MATCHES: usize = 5;
const SHORTEST_WINDOW: usize = 12;
const SHORTEST_LEVEL: usize = 2;
const SPELLS: Range<usize> = 3..SHORTEST_WINDOW;
/// In usual moves from one night to the next.
const SPIKE: f64 = 6.0;
const SEED: u64 = 1;

/// The index of the first value of each new level, in order.
pub fn find(values: &[f64]) -> Vec<usize> {
    if values.len() < FEWEST_NIGHTS {
        return Vec::new();
    }
    let values = &without_spikes(values);
    let mut points = vec![0, values.len()];
    // The longest first, so that the noise is known as well as it can be when the short ones have their turn.
    let mut stretches = BinaryHeap::from([(values.len(), 0)]);
    while let Some((length, start)) = stretches.pop() {
        let stretch = &values[start..start + length];
        // A few nights have too few orders to make any step unlikely, so they are held against the whole series' noise.
        let noise = if length < 2 * FEWEST_NIGHTS { residuals(values, &points) } else { stretch.to_vec() };
        let found = significant(stretch, &steps(length), &noise, MOST_MATCHES)
            .or_else(|| significant(stretch, &spells(length), &noise, 0));
        if let Some(part) = found {
            let mut bounds = vec![start, start + length];
            bounds.extend(
                [part.inner.start, part.inner.end].into_iter().filter(|&at| !part.ends_at(at)).map(|at| start + at),
            );
            bounds.sort_unstable();
            stretches.extend(bounds.windows(2).map(|pair| (pair[1] - pair[0], pair[0])));
            points.extend(&bounds[1..bounds.len() - 1]);
            points.sort_unstable();
        }
    }
    for index in 1..points.len() - 1 {
        points[index] = placed(values, points[index - 1]..points[index + 1], points[index]);
    }
    points[1..points.len() - 1].to_vec()
}

/// The median change from one night to the next. A step hardly moves it.
pub fn usual_move(values: &[f64]) -> f64 {
    median(values.windows(2).map(|pair| (pair[1] - pair[0]).abs())).unwrap_or_default()
}

fn residuals(values: &[f64], bounds: &[usize]) -> Vec<f64> {
    let of_level = |pair: &[usize]| {
        let level = &values[pair[0]..pair[1]];
        let mean = level.iter().sum::<f64>() / level.len() as f64;
        level.iter().map(move |value| value - mean)
    };
    bounds.windows(2).flat_map(of_level).collect()
}

/// Some nights against the rest of a window, with the factors that make that contrast a standard score.
#[derive(Clone)]
struct Candidate {
    window: Range<usize>,
    inner: Range<usize>,
    share: f64,
    weight: f64,
}

impl Candidate {
    fn new(window: Range<usize>, inner: Range<usize>) -> Self {
        let (part, all) = (inner.len() as f64, window.len() as f64);
        Self { window, inner, share: part / all, weight: (all / part / (all - part)).sqrt() }
    }

    fn ends_at(&self, place: usize) -> bool {
        place == self.window.start || place == self.window.end
    }

    fn score(&self, sums: &[f64]) -> f64 {
        let sum = |range: &Range<usize>| sums[range.end] - sums[range.start];
        (sum(&self.inner) - self.share * sum(&self.window)).abs() * self.weight
    }
}

fn steps(count: usize) -> Vec<Candidate> {
    let lengths = std::iter::successors(Some(count), |length| Some(length / 2).filter(|&half| half >= SHORTEST_WINDOW));
    // From the end, where the news is.
    let windows =
        lengths.flat_map(|length| (length..=count).rev().step_by(length / 2).map(move |end| end - length..end));
    let splits = |window: Range<usize>| {
        (window.start + SHORTEST_LEVEL..=window.end - SHORTEST_LEVEL)
            .map(move |split| Candidate::new(window.clone(), window.start..split))
    };
    windows.flat_map(splits).collect()
}

fn spells(count: usize) -> Vec<Candidate> {
    let starts = |length: usize| SHORTEST_LEVEL..=count.saturating_sub(length + SHORTEST_LEVEL);
    SPELLS.flat_map(|length| starts(length).map(move |start| Candidate::new(0..count, start..start + length))).collect()
}

/// The strongest candidate, unless more than `most_matches` random draws from `noise` have one as strong.
fn significant(values: &[f64], candidates: &[Candidate], noise: &[f64], most_matches: usize) -> Option<Candidate> {
    let mut sums = Vec::new();
    running_sums(values, &mut sums);
    let (strength, best) = candidates.iter().map(|one| (one.score(&sums), one)).max_by(|a, b| a.0.total_cmp(&b.0))?;
    let (mut random, mut shuffled, mut matches) = (fastrand::Rng::with_seed(SEED), noise.to_vec(), 0);
    for _ in 0..PERMUTATIONS {
        random.shuffle(&mut shuffled);
        running_sums(&shuffled[..values.len()], &mut sums);
        matches += usize::from(candidates.iter().any(|candidate| candidate.score(&sums) >= strength - 1e-9));
        if matches > most_matches {
            return None;
        }
    }
    Some(best.clone())
}

fn running_sums(values: &[f64], sums: &mut Vec<f64>) {
    sums.clear();
    sums.push(0.0);
    for (index, value) in values.iter().enumerate() {
        sums.push(sums[index] + value);
    }
}

/// A lone night far from its neighbours counts as their like, or it would hide every smaller step.
fn without_spikes(values: &[f64]) -> Vec<f64> {
    let usual_move = usual_move(values);
    let around = |index: usize, count: usize| {
        let start = index.saturating_sub(count / 2).min(values.len() - count);
        median(values[start..start + count].iter().copied()).unwrap_or_default()
    };
    let calmed = |index: usize| {
        if (values[index] - around(index, 3)).abs() > SPIKE * usual_move { around(index, 7) } else { values[index] }
    };
    (0..values.len()).map(calmed).collect()
}

/// A window may have cut a level short, so the step is placed again on all the nights of its two levels.
fn placed(values: &[f64], both: Range<usize>, point: usize) -> usize {
    let level = |range: Range<usize>| median(values[range].iter().copied()).unwrap_or_default();
    let (before, after) = (level(both.start..point), level(point..both.end));
    let leaning = |value: f64| (value - after).abs() - (value - before).abs();
    let fits = both.clone().scan(0.0, |fit, index| {
        *fit += leaning(values[index]);
        Some((*fit, index + 1))
    });
    let allowed = fits.filter(|(_, split)| (both.start + SHORTEST_LEVEL..=both.end - SHORTEST_LEVEL).contains(split));
    allowed.max_by(|a, b| a.0.total_cmp(&b.0)).map_or(point, |(_, split)| split)
}

#[cfg(test)]
mod tests {
    use statrs::distribution::{ContinuousCDF, Normal};

    use super::*;

    /// Logarithms of ratios with 5% noise.
    fn nights(random: &mut fastrand::Rng, count: usize, ratio: impl Fn(usize) -> f64) -> Vec<f64> {
        let noise = Normal::new(0.0, 0.05).unwrap();
        (0..count).map(|night| ratio(night).ln() + noise.inverse_cdf(random.f64().max(1e-12))).collect()
    }

    fn share(trials: usize, mut holds: impl FnMut(&mut fastrand::Rng) -> bool) -> f64 {
        let mut random = fastrand::Rng::with_seed(7);
        let share = (0..trials).filter(|_| holds(&mut random)).count() as f64 / trials as f64;
        println!("{share}");
        share
    }

    #[test]
    fn a_step_of_a_fifth_in_30_nights_is_placed_within_one_night() {
        for step in [4, 10, 15, 20, 26] {
            let placed = share(400, |random| {
                let found = find(&nights(random, 30, |night| if night < step { 1.0 } else { 1.2 }));
                matches!(found[..], [only] if only.abs_diff(step) <= 1)
            });
            assert!(placed >= 0.95, "{placed} for a step at night {step}");
        }
    }

    #[test]
    fn under_one_in_a_hundred_flat_series_raise_an_alarm() {
        let alarms = share(10_000, |random| !find(&nights(random, 30, |_| 1.0)).is_empty());
        assert!(alarms < 0.01, "{alarms}");
        assert!(find(&[0.3; 30]).is_empty());
    }

    #[test]
    fn wild_nights_neither_raise_an_alarm_nor_hide_a_step() {
        let wild = |night| if [4, 22, 29].contains(&night) { 4.0 } else { 1.0 };
        assert!(share(400, |random| find(&nights(random, 30, wild)).is_empty()) >= 0.98);
        let stepped = |night| wild(night) * if night < 15 { 1.0 } else { 1.2 };
        assert!(share(200, |random| find(&nights(random, 30, stepped)).iter().any(|at| at.abs_diff(15) <= 1)) >= 0.95);
    }

    #[test]
    fn a_step_that_was_undone_and_a_fresh_one_are_both_found() {
        let ratio = |night| if (100..106).contains(&night) || night >= 297 { 1.5 } else { 1.0 };
        assert_eq!(find(&nights(&mut fastrand::Rng::with_seed(1), 300, ratio)), [100, 106, 297]);
    }

    #[test]
    fn a_second_step_soon_after_the_first_is_found() {
        for (levels, steps) in [([1.0, 0.33, 1.0], [22, 27]), ([1.0, 0.25, 0.5], [21, 27])] {
            let ratio = |night| levels[steps.iter().filter(|&&step| night >= step).count()];
            assert!(share(100, |random| find(&nights(random, 30, ratio)) == steps) >= 0.95, "{levels:?}");
        }
    }

    #[test]
    fn a_clear_step_is_found_in_the_shortest_series_and_after_three_nights() {
        for (count, step) in [(FEWEST_NIGHTS, FEWEST_NIGHTS / 2), (16, 8), (30, 27)] {
            let ratio = |night| if night < step { 1.0 } else { 2.0 };
            assert!(share(100, |random| find(&nights(random, count, ratio)).contains(&step)) >= 0.99, "{count}");
        }
    }
}
