//! Lists the ways to split some values, and tests the best one against their noise.

use std::ops::Range;

/// A level has at least this many values.
pub const MIN_LEVEL: usize = 2;
const MIN_WINDOW: usize = 12;
const SPELL_LENGTHS: Range<usize> = 3..MIN_WINDOW;

const PERMUTATIONS: usize = 999;
/// Of the permutations, this many may match the series' own step: a level of 0.6%.
const MAX_MATCHES_OF_A_STEP: usize = 5;
const MAX_MATCHES_OF_A_SPELL: usize = 0;
/// Two scores that differ by less are equal, as sums in another order round differently.
const SCORE_TOLERANCE: f64 = 1e-9;
/// It is fixed, so that the same values always give the same change points.
const SEED: u64 = 1;

/// A split holds some values against the rest of a window.
#[derive(Clone)]
struct CandidateSplit {
    window: Range<usize>,
    inner: Range<usize>,
    /// This factor and `weight` make the contrast a standard score.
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
/// It is `None` if random draws from `noise` are too often as strong.
pub fn significant_split(values: &[f64], noise: &[f64]) -> Option<Vec<usize>> {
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
