//! One operation's time on all databases together.

use serde::Serialize;

use crate::analysis::cases::CaseRuns;
use crate::analysis::median::median;
use crate::analysis::projection::{Projection, project};
use crate::results::{Cache, CaseKey, LabRecord};
use crate::support::text::listed;
use crate::support::units::{counted, time_span};

/// A total is the sum of one engine's median times for one operation and cache state.
#[derive(Clone, Debug, Serialize)]
pub struct Total {
    pub engine: String,
    pub operation: String,
    pub cache: Cache,
    pub seconds: f64,
    pub window_seconds: Option<f64>,
    /// The longest comes first. There is at least one.
    pub databases: Vec<DatabaseTime>,
    /// The databases that have no time. With any of them, the true total is larger.
    pub missing: Vec<String>,
    /// One for each disk of the matrix on which all of `databases` have an estimate.
    pub projections: Vec<ProjectedTotal>,
    /// That of its first database.
    #[serde(skip)]
    pub case: CaseKey,
}

/// One database's part of a total.
#[derive(Clone, Debug, Serialize)]
pub struct DatabaseTime {
    pub database: String,
    pub seconds: f64,
}

/// A total's estimate on another disk.
#[derive(Clone, Debug, Serialize)]
pub struct ProjectedTotal {
    pub storage: String,
    pub seconds: f64,
}

/// There is one for each operation that has a window, or for every operation if the lab has several
/// databases.
pub fn totals(lab: &LabRecord) -> Vec<Total> {
    let mut names = lab.all_databases();
    let mut all = CaseRuns::all(lab);
    all.retain(|runs| names.len() > 1 || runs.first().case.window_seconds().is_some());
    names.extend(lab.method.databases_left_out.iter().map(String::as_str));
    let mut totals: Vec<Total> = Vec::new();
    for runs in &all {
        let Some(time) = DatabaseTime::of(runs) else {
            continue;
        };
        let first = runs.first();
        let known = totals
            .iter()
            .position(|total| total.covers(&first.case, &first.engine));
        let index = known.unwrap_or_else(|| {
            totals.push(Total::empty(&first.case, &first.engine));
            totals.len() - 1
        });
        totals[index].databases.push(time);
    }
    let projections = project(lab);
    for total in &mut totals {
        total
            .databases
            .sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
        total.seconds = total.databases.iter().map(|one| one.seconds).sum();
        let missing = names.iter().filter(|name| total.seconds_of(name).is_none());
        total.missing = missing.map(|name| (*name).to_owned()).collect();
        let disks = lab.method.storage.iter();
        total.projections = disks
            .filter_map(|disk| total.on(&disk.name, &projections))
            .collect();
    }
    totals
}

impl DatabaseTime {
    /// A case with a failed run has none.
    fn of(runs: &CaseRuns) -> Option<Self> {
        if runs.runs.iter().any(|run| !run.is_ok() || run.is_failure()) {
            return None;
        }
        let seconds = median(runs.usable().iter().filter_map(|run| run.seconds))?;
        Some(Self {
            database: runs.first().case.database.clone(),
            seconds: runs.downtime().unwrap_or(seconds),
        })
    }
}

impl Total {
    fn empty(case: &CaseKey, engine: &str) -> Self {
        Self {
            engine: engine.to_owned(),
            operation: case.operation.clone(),
            cache: case.cache,
            seconds: 0.0,
            window_seconds: case.window_seconds(),
            databases: Vec::new(),
            missing: Vec::new(),
            projections: Vec::new(),
            case: case.clone(),
        }
    }

    pub fn covers(&self, case: &CaseKey, engine: &str) -> bool {
        self.engine == engine && self.operation == case.operation && self.cache == case.cache
    }

    pub fn seconds_of(&self, database: &str) -> Option<f64> {
        let found = self.databases.iter().find(|one| one.database == database);
        found.map(|one| one.seconds)
    }

    fn on(&self, storage: &str, all: &[Projection]) -> Option<ProjectedTotal> {
        let estimate = |time: &DatabaseTime| {
            let mut own = all.iter().filter(|one| self.covers(&one.case, &one.engine));
            let found =
                own.find(|one| one.storage == storage && one.case.database == time.database);
            found.map(|one| one.seconds)
        };
        Some(ProjectedTotal {
            storage: storage.to_owned(),
            seconds: self.databases.iter().map(estimate).sum::<Option<f64>>()?,
        })
    }

    /// The baseline's total, if that is over the same databases.
    pub fn baseline<'a>(&self, lab: &LabRecord, all: &'a [Self]) -> Option<&'a Self> {
        let baseline = lab.baseline_of(&self.engine)?;
        all.iter()
            .find(|other| other.covers(&self.case, baseline) && other.missing == self.missing)
    }

    /// Whether it is over its window, as measured or on any disk that the matrix describes.
    pub fn exceeds_its_window(&self) -> bool {
        let times = self.projections.iter().map(|one| one.seconds);
        let longest = times.fold(self.seconds, f64::max);
        self.window_seconds.is_some_and(|window| longest > window)
    }

    /// It is `None` if it is within its window so far, but lacks a database.
    pub fn is_late(&self) -> Option<bool> {
        if self.exceeds_its_window() {
            return Some(true);
        }
        if self.missing.is_empty() {
            return Some(false);
        }
        None
    }

    /// Whether `other` is over the window wherever this is: as measured, and on each disk.
    pub fn is_no_later_than(&self, other: &Self) -> bool {
        let is_late = |seconds: f64| self.window_seconds.is_some_and(|window| seconds > window);
        let is_other_late_on = |storage: &str| {
            let mut all = other.projections.iter();
            let found = all.find(|one| one.storage == storage);
            is_late(found.map_or(other.seconds, |one| one.seconds))
        };
        let mut late = self.projections.iter().filter(|one| is_late(one.seconds));
        (!is_late(self.seconds) || is_late(other.seconds))
            && late.all(|one| is_other_late_on(&one.storage))
    }

    /// Whole sentences. It is `None` if there is no window.
    pub fn against_its_window(&self) -> Option<String> {
        let window = self.window_seconds?;
        let side = |seconds: f64| {
            if seconds > window {
                format!("{} over", time_span(seconds - window))
            } else if self.missing.is_empty() {
                "within".to_owned()
            } else {
                "so far within".to_owned()
            }
        };
        let scope = match self.databases.len() {
            1 if self.missing.is_empty() => String::new(),
            count => format!(" for {}", counted(count, "database")),
        };
        let mut text = format!(
            "On {} it takes {}{scope}, which is {} the window of {}.",
            self.engine,
            time_span(self.seconds),
            side(self.seconds),
            time_span(window)
        );
        for ProjectedTotal { storage, seconds } in &self.projections {
            let time = time_span(*seconds);
            text += &format!(
                " Projected onto {storage}: about {time}, {} it.",
                side(*seconds)
            );
        }
        if !self.missing.is_empty() {
            text += &format!(" That is without {}.", listed(&self.missing));
        }
        Some(text)
    }
}
