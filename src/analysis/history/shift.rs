//! A change point, with what else happened around it.

use std::collections::BTreeSet;
use std::ops::Range;

use jiff::Timestamp;
use serde::Serialize;

use super::Night;
use crate::analysis::{Difference, FindingName, change_points, median};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Direction {
    Slower,
    Faster,
    WithinMargin,
}

#[derive(Serialize)]
pub struct Shift {
    /// The first night of the new level, by its place in the series.
    pub index: usize,
    pub night: Timestamp,
    pub lab: String,
    /// Medians of the two levels.
    pub before: f64,
    pub after: f64,
    pub nights_before: usize,
    pub nights_after: usize,
    pub direction: Direction,
    pub recent: bool,
    /// The other engine's, on the last night of the old level and the first of the new.
    pub build_before: String,
    pub build_after: String,
    /// What changed in that engine between those two nights.
    pub engine_changes: Vec<Difference>,
    /// Whether it changed then or a night to either side, which is as near as a step is placed.
    pub engine_changed_nearby: bool,
    /// Updates of the OS and of fblab, as near as that.
    pub host_changes: Vec<Difference>,
    /// The baseline's own time stepped within a night of it, and a slower disk can move a ratio with no fault of the engine's.
    pub may_be_the_host: bool,
    /// Those that most nights of the new level have, and most of the old one lack.
    pub new_findings: Vec<FindingName>,
}

impl Direction {
    fn of(factor: f64, margin: f64) -> Self {
        match factor {
            factor if factor > 1.0 + margin => Self::Slower,
            factor if factor < 1.0 / (1.0 + margin) => Self::Faster,
            _ => Self::WithinMargin,
        }
    }
}

/// Which way the last night lies, if that is far from its level. A change point takes two or three such nights.
pub fn last_night(nights: &[Night], shifts: &[Shift], margin: f64) -> Option<Direction> {
    const FAR: f64 = 4.0;
    let logarithms = |nights: &[Night]| nights.iter().filter_map(|night| Some(night.ratio?.ln())).collect::<Vec<_>>();
    let level = median(logarithms(&nights[shifts.last().map_or(0, |shift| shift.index)..]))?;
    let (all, distance) = (logarithms(nights), nights.last()?.ratio?.ln() - level);
    let is_far = all.len() >= change_points::FEWEST_NIGHTS && distance.abs() > FAR * change_points::usual_move(&all);
    Some(Direction::of(distance.exp(), margin)).filter(|&direction| is_far && direction != Direction::WithinMargin)
}

/// Those of the ratio, and those of the baseline's time.
pub fn find(nights: &[Night], margin: f64, first_recent: usize) -> (Vec<Shift>, Vec<Shift>) {
    let mut of_baseline = shifts(nights, |night| night.baseline_seconds, margin, first_recent);
    of_baseline.retain(|shift| shift.direction != Direction::WithinMargin);
    let mut of_ratio = shifts(nights, |night| night.ratio, margin, first_recent);
    for shift in &mut of_ratio {
        // A host does not speed one engine up while it slows the other down.
        let explains = |baseline: &Shift| {
            let of_engine = Direction::of(shift.after / shift.before * baseline.after / baseline.before, margin);
            baseline.index.abs_diff(shift.index) <= 1
                && [baseline.direction, Direction::WithinMargin].contains(&of_engine)
        };
        shift.may_be_the_host = of_baseline.iter().any(explains);
    }
    (of_ratio, of_baseline)
}

fn shifts(nights: &[Night], value: fn(&Night) -> Option<f64>, margin: f64, first_recent: usize) -> Vec<Shift> {
    let (places, values): (Vec<usize>, Vec<f64>) = nights
        .iter()
        .enumerate()
        .filter_map(|(place, night)| Some((place, value(night).filter(|&value| value > 0.0)?)))
        .unzip();
    let logarithms: Vec<f64> = values.iter().map(|value| value.ln()).collect();
    let bounds = [vec![0], change_points::find(&logarithms), vec![values.len()]].concat();
    let usual = |level: Range<usize>| -> BTreeSet<FindingName> {
        let count = |name| places[level.clone()].iter().filter(|&&place| nights[place].findings.contains(name)).count();
        FindingName::ALL.iter().filter(|name| count(name) * 2 > level.len()).copied().collect()
    };
    let shift = |three: &[usize]| {
        let (old, new) = (three[0]..three[1], three[1]..three[2]);
        let (last, first) = (places[new.start - 1], places[new.start]);
        let level = |level: &Range<usize>| median(values[level.clone()].iter().copied()).unwrap_or_default();
        let (before, after) = (level(&old), level(&new));
        Shift {
            index: first,
            night: nights[first].started,
            lab: nights[first].lab.clone(),
            before,
            after,
            nights_before: old.len(),
            nights_after: new.len(),
            direction: Direction::of(after / before, margin),
            recent: first >= first_recent,
            build_before: nights[last].build.clone(),
            build_after: nights[first].build.clone(),
            engine_changes: nights[last + 1..=first].iter().flat_map(|night| night.engine_changes.clone()).collect(),
            engine_changed_nearby: nights[last..=first + 1].iter().any(|night| !night.engine_changes.is_empty()),
            host_changes: nights[last..=first + 1].iter().flat_map(|night| night.host_changes.clone()).collect(),
            may_be_the_host: false,
            new_findings: usual(new).difference(&usual(old)).copied().collect(),
        }
    };
    bounds.windows(3).map(shift).collect()
}
