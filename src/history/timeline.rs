//! One figure across the labs of a history: where it steps, and whether it has recently moved.
//!
//! A ratio, a baseline's time, and one engine's time and counters all go by these rules.

use serde::Serialize;

use super::change_points::{self, MIN_VALUES};
use crate::analysis::median;

/// The last value stands out if it lies further than this many usual moves from its level.
const STANDING_OUT_DISTANCE: f64 = 4.0;

/// Which way a time or a ratio moved.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Direction {
    Slower,
    Faster,
    WithinMargin,
}

/// The figure in one lab.
#[derive(Clone, Copy)]
pub struct Sample {
    /// A lab with no value is a gap, and belongs to no level.
    pub value: Option<f64>,
    /// The size of the data, for a figure that may grow with it.
    pub bytes: Option<u64>,
}

/// A change point, and the levels on either side of it.
pub struct Step {
    /// The indices of the samples of the old level. Each level has at least two.
    pub old: Vec<usize>,
    pub new: Vec<usize>,
    /// The medians of the two levels.
    pub before: f64,
    pub after: f64,
    /// The size of the data on the new level, over that on the old one.
    pub data_growth: f64,
    /// The direction of the change that the size of the data does not explain.
    pub direction: Direction,
    pub is_recent: bool,
    /// Whether a change of the host may explain the step.
    pub may_be_the_host: bool,
}

/// The steps of one figure, and what its last sample shows.
pub struct Timeline {
    pub steps: Vec<Step>,
    /// The number of samples that have a value.
    pub usable: usize,
    pub has_last_value: bool,
    /// Which way the last value lies, if that is far from its level. A step takes two or three
    /// such values.
    pub last_stands_out: Option<Direction>,
}

impl Direction {
    pub fn of(factor: f64, margin: f64) -> Self {
        if factor > 1.0 + margin {
            Self::Slower
        } else if factor < 1.0 / (1.0 + margin) {
            Self::Faster
        } else {
            Self::WithinMargin
        }
    }

    /// Work may take anything from the same time as before to one in proportion to its data.
    fn beyond_growth(factor: f64, growth: f64, margin: f64) -> Self {
        let explained = factor.clamp(growth.min(1.0), growth.max(1.0));
        Self::of(factor / explained, margin)
    }
}

impl Step {
    pub fn last_old(&self) -> usize {
        self.old[self.old.len() - 1]
    }

    pub fn first_new(&self) -> usize {
        self.new[0]
    }

    pub fn factor(&self) -> f64 {
        self.after / self.before
    }
}

impl Timeline {
    /// The samples come oldest first, and those from the index `first_recent` on are recent.
    pub fn of(samples: &[Sample], margin: f64, first_recent: usize) -> Self {
        let mut usable: Vec<usize> = (0..samples.len()).collect();
        usable.retain(|&index| samples[index].value > Some(0.0));
        let values = usable.iter().filter_map(|&index| samples[index].value);
        let logarithms: Vec<f64> = values.map(f64::ln).collect();
        let mut bounds = vec![0];
        bounds.extend(change_points::find(&logarithms));
        let last_level = &usable[bounds[bounds.len() - 1]..];
        bounds.push(usable.len());

        let step = |old: &[usize], new: &[usize]| {
            let before = level(samples, old);
            let after = level(samples, new);
            let data_growth = growth(samples, old, new);
            Step {
                old: old.to_vec(),
                new: new.to_vec(),
                before,
                after,
                data_growth,
                direction: Direction::beyond_growth(after / before, data_growth, margin),
                is_recent: new[0] >= first_recent,
                may_be_the_host: false,
            }
        };
        let levels = bounds.array_windows();
        let steps = levels.map(|&[start, at, end]| step(&usable[start..at], &usable[at..end]));

        let last = usable.last().filter(|&&index| index + 1 == samples.len());
        let last_move = last.map(|&last| step(last_level, &[last]));
        let last_stands_out = last_move.filter(|last| {
            let noise = change_points::usual_move(&logarithms);
            usable.len() >= MIN_VALUES
                && last.factor().ln().abs() > STANDING_OUT_DISTANCE * noise
                && last.direction != Direction::WithinMargin
        });
        Self {
            steps: steps.collect(),
            usable: usable.len(),
            has_last_value: last.is_some(),
            last_stands_out: last_stands_out.map(|last| last.direction),
        }
    }

    /// Whether there are too few values for change points.
    pub fn is_too_short(&self) -> bool {
        self.usable < MIN_VALUES
    }
}

fn level(samples: &[Sample], indices: &[usize]) -> f64 {
    median(indices.iter().filter_map(|&index| samples[index].value)).unwrap_or_default()
}

/// The growth is 1 if a size is not on record.
fn growth(samples: &[Sample], old: &[usize], new: &[usize]) -> f64 {
    let size = |indices: &[usize]| {
        let sizes = indices.iter().filter_map(|&index| samples[index].bytes);
        median(sizes.map(|bytes| bytes as f64))
    };
    let growth = size(new).zip(size(old)).map(|(new, old)| new / old);
    growth.filter(|growth| growth.is_normal()).unwrap_or(1.0)
}
