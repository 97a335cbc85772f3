//! A spike is a lone value far from its neighbours. Left in, it would hide every smaller step.

use crate::analysis::median;

/// A spike lies further than this many usual moves from its neighbours.
const SPIKE_DISTANCE: f64 = 6.0;
/// A value is held against the median of this many values around it.
const VALUES_TO_DETECT: usize = 3;
/// A spike is replaced by the median of this many values around it.
const VALUES_TO_REPLACE: usize = 7;

/// The median change from one value to the next. A step hardly moves it.
pub fn usual_move(values: &[f64]) -> f64 {
    median(values.windows(2).map(|pair| (pair[1] - pair[0]).abs())).unwrap_or_default()
}

/// The values, with each spike made like its neighbours.
pub fn without_spikes(values: &[f64]) -> Vec<f64> {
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
