//! Turns the change points of a series into shifts, and weighs its last night.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::Serialize;

use super::change_points::{self, MIN_NIGHTS};
use super::night::Night;
use crate::analysis::{Difference, FindingName, median};

/// A last night stands out if it lies further than this many usual moves from its level.
const STANDING_OUT_DISTANCE: f64 = 4.0;

/// A direction says which way a time or a ratio moved.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Direction {
    Slower,
    Faster,
    WithinMargin,
}

impl Direction {
    /// Work may take anything from the same time as before to one in proportion to its data.
    pub fn beyond_growth(factor: f64, growth: f64, margin: f64) -> Self {
        let explained = factor.clamp(growth.min(1.0), growth.max(1.0));
        Self::of(factor / explained, margin)
    }

    pub fn of(factor: f64, margin: f64) -> Self {
        if factor > 1.0 + margin {
            Self::Slower
        } else if factor < 1.0 / (1.0 + margin) {
            Self::Faster
        } else {
            Self::WithinMargin
        }
    }
}

/// A shift is a change point, with what else happened around it.
#[derive(Serialize)]
pub struct Shift {
    /// The index in the series of the first night of the new level.
    pub index: usize,
    pub night: Timestamp,
    pub lab: String,
    /// The median of the old level.
    pub before: f64,
    /// The median of the new level.
    pub after: f64,
    pub nights_before: usize,
    pub nights_after: usize,
    pub direction: Direction,
    pub recent: bool,
    /// The compared engine's build on the last night of the old level.
    pub build_before: String,
    /// Its build on the first night of the new level.
    pub build_after: String,
    /// What changed in that engine between those two nights.
    pub engine_changes: Vec<Difference>,
    /// Whether it changed then or a night to either side, which is as near as a step is located.
    pub engine_changed_nearby: bool,
    /// Updates of the OS and of fblab, as near as that.
    pub host_changes: Vec<Difference>,
    /// Whether the baseline's own time stepped within a night of it. A slower disk can move a ratio
    /// with no fault of the engine's.
    pub may_be_the_host: bool,
    /// The findings that most nights of the new level have, and most of the old one lack.
    pub new_findings: Vec<FindingName>,
}

/// A shift finder looks at the nights of one series.
pub struct ShiftFinder<'a> {
    pub nights: &'a [Night],
    pub margin: f64,
    /// The index of the first night that counts as recent.
    pub first_recent: usize,
}

/// A night's ratio or time, with that night's index in the series.
struct NightValue {
    index: usize,
    value: f64,
}

impl ShiftFinder<'_> {
    /// The shifts of the baseline's own time that go beyond the margin, and that the size of the
    /// data does not explain.
    pub fn baseline_shifts(&self) -> Vec<Shift> {
        let mut shifts = self.shifts(|night| night.baseline_seconds);
        shifts.retain(|shift| {
            let growth = self.growth_at(shift).unwrap_or(1.0);
            Direction::beyond_growth(shift.after / shift.before, growth, self.margin)
                != Direction::WithinMargin
        });
        shifts
    }

    /// The size of the data on the new level, over that on the old one.
    fn growth_at(&self, shift: &Shift) -> Option<f64> {
        let (old, new) = self.nights.split_at(shift.index);
        let size = |nights: &[Night]| {
            median(
                nights
                    .iter()
                    .filter_map(|night| night.database_bytes)
                    .map(|bytes| bytes as f64),
            )
        };
        let growth =
            size(&new[..shift.nights_after])? / size(&old[old.len() - shift.nights_before..])?;
        growth.is_normal().then_some(growth)
    }

    pub fn ratio_shifts(&self, baseline_shifts: &[Shift]) -> Vec<Shift> {
        let mut shifts = self.shifts(|night| night.ratio);
        for shift in &mut shifts {
            shift.may_be_the_host = baseline_shifts
                .iter()
                .any(|baseline| self.may_explain(baseline, shift));
        }
        shifts
    }

    /// Which way the last night lies, if that is far from its level. A change point takes two or
    /// three such nights.
    pub fn last_night_stands_out(&self, ratio_shifts: &[Shift]) -> Option<Direction> {
        let level_start = ratio_shifts.last().map_or(0, |shift| shift.index);
        let level = median(log_ratios(&self.nights[level_start..]))?;
        let distance = self.nights.last()?.ratio?.ln() - level;
        let all = log_ratios(self.nights);
        let is_far = all.len() >= MIN_NIGHTS
            && distance.abs() > STANDING_OUT_DISTANCE * change_points::usual_move(&all);
        let direction = Direction::of(distance.exp(), self.margin);
        (is_far && direction != Direction::WithinMargin).then_some(direction)
    }

    fn may_explain(&self, baseline: &Shift, ratio: &Shift) -> bool {
        let engine_factor = ratio.after / ratio.before * baseline.after / baseline.before;
        let engine_direction = Direction::of(engine_factor, self.margin);
        // A host does not speed one engine up while it slows the other down.
        let is_alike = [baseline.direction, Direction::WithinMargin].contains(&engine_direction);
        is_alike && baseline.index.abs_diff(ratio.index) <= 1
    }

    /// Nights with no value are gaps, and belong to no level.
    fn shifts(&self, value_of: fn(&Night) -> Option<f64>) -> Vec<Shift> {
        let mut values = Vec::new();
        for (index, night) in self.nights.iter().enumerate() {
            if let Some(value) = value_of(night)
                && value > 0.0
            {
                values.push(NightValue { index, value });
            }
        }
        let logarithms: Vec<f64> = values.iter().map(|night| night.value.ln()).collect();
        let mut bounds = vec![0];
        bounds.extend(change_points::find(&logarithms));
        bounds.push(values.len());
        bounds
            .array_windows()
            .map(|&[start, step, end]| self.shift(&values[start..step], &values[step..end]))
            .collect()
    }

    fn shift(&self, old_level: &[NightValue], new_level: &[NightValue]) -> Shift {
        let last_old = old_level[old_level.len() - 1].index;
        let first_new = new_level[0].index;
        let between = &self.nights[last_old + 1..=first_new];
        let nearby = &self.nights[last_old..=first_new + 1];
        let before = median_value(old_level);
        let after = median_value(new_level);
        let old_findings = self.usual_findings(old_level);
        Shift {
            index: first_new,
            night: self.nights[first_new].started,
            lab: self.nights[first_new].lab.clone(),
            before,
            after,
            nights_before: old_level.len(),
            nights_after: new_level.len(),
            direction: Direction::of(after / before, self.margin),
            recent: first_new >= self.first_recent,
            build_before: self.nights[last_old].build.clone(),
            build_after: self.nights[first_new].build.clone(),
            engine_changes: between
                .iter()
                .flat_map(|night| night.engine_changes.clone())
                .collect(),
            engine_changed_nearby: nearby.iter().any(Night::has_engine_changed),
            host_changes: nearby
                .iter()
                .flat_map(|night| night.host_changes.clone())
                .collect(),
            may_be_the_host: false,
            new_findings: self
                .usual_findings(new_level)
                .difference(&old_findings)
                .copied()
                .collect(),
        }
    }

    /// The findings that more than half of the level's nights have.
    fn usual_findings(&self, level: &[NightValue]) -> BTreeSet<FindingName> {
        let mut usual = BTreeSet::new();
        for name in FindingName::ALL {
            let nights = level.iter().map(|value| &self.nights[value.index]);
            let count = nights.filter(|night| night.findings.contains(name)).count();
            if count * 2 > level.len() {
                usual.insert(*name);
            }
        }
        usual
    }
}

fn median_value(level: &[NightValue]) -> f64 {
    median(level.iter().map(|night| night.value)).unwrap_or_default()
}

fn log_ratios(nights: &[Night]) -> Vec<f64> {
    nights
        .iter()
        .filter_map(|night| night.ratio)
        .map(f64::ln)
        .collect()
}
