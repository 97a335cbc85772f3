//! A series follows one comparison across the labs.

use jiff::Timestamp;
use serde::Serialize;

use super::digest::{ComparisonDigest, SeriesEntry};
use super::grouping::Group;
use super::timeline::{Direction, Sample, Step, Timeline};
use crate::analysis::{Difference, Fact, FindingName, differing, serialize_case};
use crate::results::CaseKey;

/// The entries of one comparison on the same host, database and baseline.
#[derive(Serialize)]
pub struct Series {
    /// The name of the matrix.
    pub name: String,
    pub host: Option<String>,
    #[serde(flatten, serialize_with = "serialize_case")]
    pub case: CaseKey,
    pub baseline: String,
    /// The compared engine's name in the last lab.
    pub engine: String,
    pub margin: f64,
    /// Whether the series reaches the newest whole lab of its host and name, and that is recent.
    pub current: bool,
    /// How the series differs from the comparison's series before it.
    pub began_because: Vec<Difference>,
    /// Oldest first. Never empty.
    #[serde(rename = "nights")]
    pub entries: Vec<SeriesEntry>,
    #[serde(rename = "last_night_stands_out")]
    pub last_stands_out: Option<Direction>,
    /// Where the ratio stepped.
    pub change_points: Vec<SeriesStep>,
    /// Where the baseline's own time stepped beyond the margin. The baseline is the same
    /// throughout.
    pub baseline_change_points: Vec<SeriesStep>,
    /// The index of the first entry that counts as recent.
    #[serde(skip)]
    pub first_recent: usize,
    #[serde(skip)]
    pub ratio: Timeline,
}

/// A change point, with what else happened around it.
#[derive(Serialize)]
pub struct SeriesStep {
    /// The index in the series of the first lab of the new level.
    pub index: usize,
    #[serde(rename = "night")]
    pub started: Timestamp,
    pub lab: String,
    /// The median of the old level.
    pub before: f64,
    /// The median of the new level.
    pub after: f64,
    #[serde(rename = "nights_before")]
    pub labs_before: usize,
    #[serde(rename = "nights_after")]
    pub labs_after: usize,
    pub direction: Direction,
    pub recent: bool,
    /// The compared engine's build in the last lab of the old level.
    pub build_before: String,
    /// The compared engine's build in the first lab of the new level.
    pub build_after: String,
    /// What changed in that engine between those two labs.
    pub engine_changes: Vec<Difference>,
    /// Whether the engine changed then or a lab to either side, which is as near as a step is located.
    pub engine_changed_nearby: bool,
    /// Updates of the OS and of fblab, as near as that.
    pub host_changes: Vec<Difference>,
    /// Whether the baseline's own time stepped within a lab of it. A slower disk can move a ratio
    /// with no fault of the engine's.
    pub may_be_the_host: bool,
    /// The findings that most labs of the new level have, and most of the old one lack.
    pub new_findings: Vec<FindingName>,
}

impl Series {
    /// If the series is current, its last `recent_count` entries are recent.
    pub fn of(group: &Group<ComparisonDigest>, recent_count: usize) -> Self {
        let entries = entries_with_changes(&group.entries);
        let first_recent = group.first_recent(recent_count);
        let timeline = |sample: fn(&SeriesEntry) -> Sample| {
            let samples: Vec<Sample> = entries.iter().map(sample).collect();
            Timeline::of(&samples, group.margin, first_recent)
        };
        let mut of_baseline = timeline(|entry| Sample {
            value: entry.baseline_seconds,
            bytes: entry.database_bytes,
        })
        .steps;
        of_baseline.retain(|step| step.direction != Direction::WithinMargin);
        let mut ratio = timeline(|entry| Sample {
            value: entry.ratio,
            bytes: None,
        });
        for step in &mut ratio.steps {
            let mut candidates = of_baseline.iter();
            step.may_be_the_host = candidates.any(|one| may_explain(one, step, group.margin));
        }
        let described = |steps: &[Step]| {
            let steps = steps.iter();
            steps.map(|step| SeriesStep::of(step, &entries)).collect()
        };
        Self {
            name: group.origin.matrix.clone(),
            host: group.origin.host.clone(),
            case: group.case.clone(),
            baseline: group.entries[0].baseline.clone(),
            engine: group.engine.clone(),
            margin: group.margin,
            current: group.is_current,
            began_because: group.began_because.clone(),
            last_stands_out: ratio.last_stands_out,
            change_points: described(&ratio.steps),
            baseline_change_points: described(&of_baseline),
            entries,
            first_recent,
            ratio,
        }
    }

    pub fn last(&self) -> &SeriesEntry {
        &self.entries[self.entries.len() - 1]
    }
}

impl SeriesStep {
    fn of(step: &Step, entries: &[SeriesEntry]) -> Self {
        let (last_old, first_new) = (step.last_old(), step.first_new());
        let between = &entries[last_old + 1..=first_new];
        let nearby = &entries[last_old..=first_new + 1];
        let is_usual = |name: &FindingName, level: &[usize]| {
            let with_it = level
                .iter()
                .filter(|&&index| entries[index].findings.contains(name));
            with_it.count() * 2 > level.len()
        };
        let mut new_findings = FindingName::ALL.to_vec();
        new_findings.retain(|name| is_usual(name, &step.new) && !is_usual(name, &step.old));
        Self {
            index: first_new,
            started: entries[first_new].started,
            lab: entries[first_new].lab.clone(),
            before: step.before,
            after: step.after,
            labs_before: step.old.len(),
            labs_after: step.new.len(),
            direction: step.direction,
            recent: step.is_recent,
            build_before: entries[last_old].build.clone(),
            build_after: entries[first_new].build.clone(),
            engine_changes: between
                .iter()
                .flat_map(|entry| entry.engine_changes.clone())
                .collect(),
            engine_changed_nearby: nearby.iter().any(SeriesEntry::has_engine_changed),
            host_changes: nearby
                .iter()
                .flat_map(|entry| entry.host_changes.clone())
                .collect(),
            may_be_the_host: step.may_be_the_host,
            new_findings,
        }
    }
}

/// Whether a step of the baseline's own time may explain a step of the ratio.
fn may_explain(baseline: &Step, ratio: &Step, margin: f64) -> bool {
    let engine_direction = Direction::of(ratio.factor() * baseline.factor(), margin);
    // A host does not speed one engine up while it slows the other down.
    let is_alike = [baseline.direction, Direction::WithinMargin].contains(&engine_direction);
    is_alike && baseline.first_new().abs_diff(ratio.first_new()) <= 1
}

/// The entries, each with what changed since the one before it.
fn entries_with_changes(comparisons: &[ComparisonDigest]) -> Vec<SeriesEntry> {
    let mut entries = Vec::with_capacity(comparisons.len());
    entries.push(comparisons[0].entry.clone());
    for [previous, next] in comparisons.array_windows() {
        entries.push(SeriesEntry {
            engine_changes: changes_between(&previous.engine_facts, &next.engine_facts),
            host_changes: changes_between(&previous.update_facts, &next.update_facts),
            ..next.entry.clone()
        });
    }
    entries
}

fn changes_between(previous: &[Fact], next: &[Fact]) -> Vec<Difference> {
    // On most labs nothing changes, and this check is far cheaper than the list.
    if previous == next {
        return Vec::new();
    }
    differing(previous, next)
}
