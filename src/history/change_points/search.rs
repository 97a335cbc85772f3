//! The search splits a series again and again, until no part of it has a significant step.

use std::collections::BinaryHeap;
use std::ops::Range;

use super::candidates::{MIN_LEVEL, significant_split};
use super::spikes::without_spikes;
use crate::analysis::median;

/// In a shorter series, no step is unlikely enough to pass the test reliably.
pub const MIN_VALUES: usize = 14;
/// Fewer values have too few orders to make any step unlikely, so they are held against the noise
/// of the whole series.
const MIN_VALUES_FOR_OWN_NOISE: usize = 2 * MIN_VALUES;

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
