//! What a lab shows of whole nights: their totals against a window, and the databases they block.

use serde::Serialize;

use super::cases::CaseRuns;
use super::finding::{Detection, FindingName};
use super::projection::{Projection, project};
use super::sides::Sides;
use super::statistics::median;
use crate::results::{Cache, CaseKey, LabRecord, RunRecord};
use crate::support::text::listed;
use crate::support::units::{counted, seconds, time_span};

/// A wait blocks if it is longer than both of these.
const MIN_WAIT_SECONDS: f64 = 0.5;
const MIN_SHARE_OF_THE_JOB: f64 = 0.25;
const MIN_REQUESTS: u64 = 10;
const ONLINE_VALIDATION: &str = "online-validate";
const USE_ONLINE_VALIDATION: &str = "Use online validation instead: `fbsvcmgr service_mgr \
    action_validate dbname …`. It needs no exclusive access, and in this lab it blocked no other \
    database. Writers do wait for the table that it is reading. It checks less than `gfix -v -full`, \
    so run that on a restored copy now and then.";

/// A total is the sum of one engine's median times for one operation and cache state.
#[derive(Clone, Debug, Serialize)]
pub struct Total {
    pub engine: String,
    pub operation: String,
    pub cache: Cache,
    pub seconds: f64,
    pub window_seconds: Option<f64>,
    /// The longest comes first. Never empty.
    pub databases: Vec<DatabaseTime>,
    /// The databases that have no time. With any of them, the true total is larger.
    pub missing: Vec<String>,
    /// One for each disk of the matrix on which all of `databases` have an estimate.
    pub projections: Vec<ProjectedTotal>,
    /// The case of the first database.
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

/// One total for each operation that has a window, or for every operation if the lab has several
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

    /// Whether the total is over its window, as measured or on any disk that the matrix describes.
    pub fn exceeds_its_window(&self) -> bool {
        let times = self.projections.iter().map(|one| one.seconds);
        let longest = times.fold(self.seconds, f64::max);
        self.window_seconds.is_some_and(|window| longest > window)
    }

    /// `None` if the total is within its window so far, but lacks a database.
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

    /// Whole sentences. `None` if there is no window.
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

/// What one engine's runs of one case show.
#[derive(Debug, PartialEq)]
pub enum Blocking {
    Present(BlockingWait),
    Absent,
    /// A job was too short for a wait to reach the limit, had too few answers, or did not end.
    Undecided,
}

/// One step's longest wait for the second database, and its own time. Both are medians.
#[derive(Debug, PartialEq)]
pub struct BlockingWait {
    pub step: String,
    pub wait_seconds: f64,
    pub job_seconds: f64,
    /// Whether every run had enough requests, and no failed one. If not, a short wait proves nothing.
    is_well_sampled: bool,
}

impl BlockingWait {
    /// Reads as the middle of a sentence.
    pub fn evidence(&self) -> String {
        format!(
            "a connection to another database waited {} while {} took {}",
            seconds(self.wait_seconds),
            self.step,
            seconds(self.job_seconds)
        )
    }

    pub fn is_of_a_validation(&self) -> bool {
        self.step == "validate" || (self.step.starts_with("gfix") && self.step.contains(" -v"))
    }

    fn of(runs: &[&RunRecord], index: usize) -> Option<Self> {
        let steps = runs.iter().filter_map(|run| run.steps.get(index));
        let waits = steps
            .clone()
            .filter_map(|step| step.bystanders?.other_attach_seconds);
        Some(Self {
            step: steps.clone().next()?.name.clone(),
            wait_seconds: median(waits)?,
            is_well_sampled: steps
                .clone()
                .filter_map(|step| step.bystanders)
                .all(|waits| waits.failed == 0 && waits.requests >= MIN_REQUESTS),
            job_seconds: median(steps.map(|step| step.seconds))?,
        })
    }

    fn is_too_long(&self) -> bool {
        self.wait_seconds > MIN_WAIT_SECONDS.max(MIN_SHARE_OF_THE_JOB * self.job_seconds)
    }

    /// A short job that held others up throughout would block on a larger database.
    fn is_harmless(&self) -> bool {
        self.is_well_sampled
            && self.job_seconds > MIN_WAIT_SECONDS
            && self.wait_seconds <= MIN_SHARE_OF_THE_JOB * self.job_seconds
    }
}

impl Blocking {
    /// `None` if the runs had no bystanders. A disturbed run counts, as the wait is compared
    /// with the same run's job.
    pub fn of(runs: &[&RunRecord]) -> Option<Self> {
        if !runs.iter().any(|run| run.case.has_bystanders()) {
            return None;
        }
        let steps = steps_of(runs);
        let is_harmless = !steps.is_empty() && steps.iter().all(BlockingWait::is_harmless);
        let blocks = steps.into_iter().filter(BlockingWait::is_too_long);
        Some(
            match blocks.max_by(|a, b| a.wait_seconds.total_cmp(&b.wait_seconds)) {
                Some(block) => Self::Present(block),
                None if is_harmless => Self::Absent,
                None => Self::Undecided,
            },
        )
    }

    /// `None` if the runs cannot tell.
    pub fn holds(&self) -> Option<bool> {
        match self {
            Self::Present(_) => Some(true),
            Self::Absent => Some(false),
            Self::Undecided => None,
        }
    }

    pub fn block(self) -> Option<BlockingWait> {
        match self {
            Self::Present(block) => Some(block),
            Self::Absent | Self::Undecided => None,
        }
    }
}

fn steps_of(runs: &[&RunRecord]) -> Vec<BlockingWait> {
    let finished: Vec<&RunRecord> = runs.iter().copied().filter(|run| run.is_ok()).collect();
    let count = finished.first().map_or(0, |run| run.steps.len());
    (0..count)
        .filter_map(|index| BlockingWait::of(&finished, index))
        .collect()
}

/// Whether the lab has shown that on this engine, and never the opposite.
fn is_online_validation_harmless(lab: &LabRecord, engine: &str) -> bool {
    let all = CaseRuns::all(lab);
    let own = all.iter().filter(|case| case.first().engine == engine);
    let mut steps: Vec<BlockingWait> = own.flat_map(|case| steps_of(&case.runs)).collect();
    steps.retain(|step| step.step == ONLINE_VALIDATION);
    steps.iter().any(BlockingWait::is_harmless) && !steps.iter().any(BlockingWait::is_too_long)
}

/// The finding is present if either side blocks, and names each that does.
pub fn blocks_other_databases(sides: &Sides) -> Detection {
    let mut sentences = Vec::new();
    let mut is_open = false;
    for side in [&sides.engine, &sides.baseline] {
        match Blocking::of(&side.all) {
            Some(Blocking::Present(block)) => {
                sentences.push(format!("On {}, {}.", side.name, block.evidence()));
            }
            Some(Blocking::Undecided) => is_open = true,
            Some(Blocking::Absent) | None => {}
        }
    }
    if !sentences.is_empty() {
        Detection::Present(sentences.join(" "))
    } else if is_open {
        Detection::Undecided
    } else {
        Detection::Absent
    }
}

/// Online validation is advised only where the lab has shown that it helps.
pub fn blocking_advice(lab: &LabRecord, engine: &str, block: &BlockingWait) -> &'static str {
    if block.is_of_a_validation() && is_online_validation_harmless(lab, engine) {
        return USE_ONLINE_VALIDATION;
    }
    FindingName::BlocksOtherDatabases.advice()
}

/// What one engine's runs of one case show of a finding.
pub struct ShownAlone<'a> {
    pub case: &'a CaseKey,
    pub engine: &'a str,
    /// `None` if the runs cannot tell.
    pub holds: Option<bool>,
}

/// One for each case that looks for the finding, and none if the finding needs a baseline.
pub fn shown_alone(lab: &LabRecord, name: FindingName) -> Vec<ShownAlone<'_>> {
    let totals = totals(lab);
    let mut shown = Vec::new();
    for runs in CaseRuns::all(lab) {
        let first = runs.first();
        let (case, engine) = (&first.case, first.engine.as_str());
        let holds = match name {
            FindingName::WindowExceeded if case.window_seconds().is_some() => {
                let total = totals.iter().find(|total| total.covers(case, engine));
                total.and_then(Total::is_late)
            }
            FindingName::BlocksOtherDatabases if case.has_bystanders() => {
                Blocking::of(&runs.runs).and_then(|blocking| blocking.holds())
            }
            _ => continue,
        };
        shown.push(ShownAlone {
            case,
            engine,
            holds,
        });
    }
    shown
}
