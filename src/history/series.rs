//! A series follows one comparison across the nights.

use serde::Serialize;

use super::change_points::MIN_NIGHTS;
use super::digest::ComparisonDigest;
use super::grouping::SeriesDraft;
use super::night::Night;
use super::shift::{Direction, Shift, ShiftFinder};
use crate::analysis::{Difference, Fact, differing, serialize_case};
use crate::results::CaseKey;

/// A series holds the nights of one comparison on the same host, database and baseline.
#[derive(Serialize)]
pub struct Series {
    /// The name of the matrix.
    pub name: String,
    pub host: Option<String>,
    #[serde(flatten, serialize_with = "serialize_case")]
    pub case: CaseKey,
    pub baseline: String,
    /// The compared engine's name on the last night.
    pub engine: String,
    pub margin: f64,
    /// Whether it reaches the newest whole lab of its host and name, and that is recent.
    pub current: bool,
    /// How it differs from the comparison's series before it.
    pub began_because: Vec<Difference>,
    /// They come oldest first, and there is at least one.
    pub nights: Vec<Night>,
    pub last_night_stands_out: Option<Direction>,
    /// Where the ratio stepped.
    pub change_points: Vec<Shift>,
    /// Where the baseline's own time stepped beyond the margin. The baseline is the same
    /// throughout.
    pub baseline_change_points: Vec<Shift>,
    /// The index of the first night that counts as recent.
    #[serde(skip)]
    pub first_recent: usize,
}

impl Series {
    /// If the series is current, its last `recent_nights` are recent.
    pub fn of(draft: &SeriesDraft, recent_nights: usize) -> Self {
        let nights = nights_with_changes(&draft.comparisons);
        let last = &draft.comparisons[draft.comparisons.len() - 1];
        let first_recent = if draft.is_current {
            nights.len().saturating_sub(recent_nights)
        } else {
            nights.len()
        };
        let finder = ShiftFinder {
            nights: &nights,
            margin: last.margin,
            first_recent,
        };
        let baseline_change_points = finder.baseline_shifts();
        let change_points = finder.ratio_shifts(&baseline_change_points);
        let last_night_stands_out = finder.last_night_stands_out(&change_points);
        Self {
            name: draft.origin.matrix.clone(),
            host: draft.origin.host.clone(),
            case: last.case.clone(),
            baseline: last.baseline.clone(),
            engine: last.engine.clone(),
            margin: last.margin,
            current: draft.is_current,
            began_because: draft.began_because.clone(),
            nights,
            last_night_stands_out,
            change_points,
            baseline_change_points,
            first_recent,
        }
    }

    pub fn first_night(&self) -> &Night {
        &self.nights[0]
    }

    pub fn last_night(&self) -> &Night {
        &self.nights[self.nights.len() - 1]
    }

    pub fn usable_nights(&self) -> usize {
        self.nights
            .iter()
            .filter(|night| night.ratio.is_some())
            .count()
    }

    /// Whether it has too few usable nights for change points.
    pub fn is_too_short(&self) -> bool {
        self.usable_nights() < MIN_NIGHTS
    }
}

/// The nights, each with what changed since the one before it.
fn nights_with_changes(comparisons: &[ComparisonDigest]) -> Vec<Night> {
    let mut nights = Vec::with_capacity(comparisons.len());
    nights.push(comparisons[0].night.clone());
    for [previous, next] in comparisons.array_windows() {
        nights.push(Night {
            engine_changes: changes_between(&previous.engine_facts, &next.engine_facts),
            host_changes: changes_between(&previous.update_facts, &next.update_facts),
            ..next.night.clone()
        });
    }
    nights
}

fn changes_between(previous: &[Fact], next: &[Fact]) -> Vec<Difference> {
    // On most nights nothing changes, and this check is far cheaper than the list.
    if previous == next {
        return Vec::new();
    }
    differing(previous, next)
}
