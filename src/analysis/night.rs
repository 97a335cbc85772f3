//! What a lab shows of whole nights: their totals against a window, and the databases they block.

use itertools::Itertools;
use serde::Serialize;

use super::cases::CaseRuns;
use super::finding::{Detection, FindingName};
use super::projection::projected_seconds;
use super::sides::Sides;
use super::statistics::median;
use super::stopping_rule::StoppingRule;
use super::window::{TimeBound, WindowVerdict};
use crate::results::{Cache, CaseKey, Flag, LabRecord, OperationKind, RunRecord, Storage};
use crate::support::text::listed;
use crate::support::units::{counted, seconds, time_span};

/// Projections are rough, so only one within this part of the window excuses more disk requests.
const SAFE_SHARE_OF_A_WINDOW: f64 = 0.5;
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
    /// The 95% bound on `seconds`. `None` while one of `databases` has too few usable rounds.
    pub low: Option<f64>,
    pub high: Option<f64>,
    pub window_seconds: Option<f64>,
    /// `None` if there is no window.
    pub window: Option<WindowVerdict>,
    /// The longest comes first. Never empty.
    pub databases: Vec<DatabaseTime>,
    /// The databases that have no time. With any of them, the true total is larger.
    pub missing: Vec<String>,
    /// One for each disk of the matrix on which all of `databases` have an estimate.
    pub projections: Vec<ProjectedTotal>,
    /// The case of the first database.
    #[serde(skip)]
    pub case: CaseKey,
    /// The disks of the matrix on which a cold total has no estimate.
    #[serde(skip)]
    unprojected: Vec<String>,
}

/// One database's part of a total.
#[derive(Clone, Debug, Serialize)]
pub struct DatabaseTime {
    pub database: String,
    pub seconds: f64,
    #[serde(skip)]
    measured: CaseTime,
    /// One for each disk of the matrix, or none for a warm case.
    #[serde(skip)]
    projected: Vec<Option<CaseTime>>,
    /// Whether a run may have been warm or had no work, so that the true time may be longer.
    #[serde(skip)]
    may_be_too_short: bool,
}

/// The time of one case on one disk.
#[derive(Clone, Copy, Debug)]
struct CaseTime {
    seconds: f64,
    bound: Option<TimeBound>,
    rounds: usize,
}

/// A total's estimate on another disk.
#[derive(Clone, Debug, Serialize)]
pub struct ProjectedTotal {
    pub storage: String,
    pub seconds: f64,
    pub low: Option<f64>,
    pub high: Option<f64>,
}

/// One total for each upgrade and each operation that has a window, or for every operation if the
/// lab has several databases.
pub fn totals(lab: &LabRecord) -> Vec<Total> {
    let has_several = lab.all_databases().len() > 1;
    totals_of(lab, |case| {
        has_several || case.window_seconds().is_some() || case.is_of_kind(OperationKind::Upgrade)
    })
}

/// The database of a case that is not counted is missing in its total.
pub(super) fn totals_of(lab: &LabRecord, is_counted: impl Fn(&CaseKey) -> bool) -> Vec<Total> {
    if !lab.runs.iter().any(|run| is_counted(&run.case)) {
        return Vec::new();
    }
    let auto = lab.method.auto.as_ref();
    let rule = auto.map(|auto| StoppingRule::new(&auto.looks, lab.method.margin));
    let mut totals: Vec<Total> = Vec::new();
    for runs in CaseRuns::all(lab) {
        let first = runs.first();
        if !is_counted(&first.case) {
            continue;
        }
        let Some(time) = DatabaseTime::of(&runs, disks_of(lab, &first.case), rule.as_ref()) else {
            continue;
        };
        let known = totals
            .iter()
            .position(|total| total.covers(&first.case, &first.engine));
        let index = known.unwrap_or_else(|| {
            totals.push(Total::empty(&first.case, &first.engine));
            totals.len() - 1
        });
        totals[index].databases.push(time);
    }
    for total in &mut totals {
        total.add_up(lab);
    }
    totals
}

/// Only cold runs are projected.
fn disks_of<'a>(lab: &'a LabRecord, case: &CaseKey) -> &'a [Storage] {
    if case.is_cold() {
        &lab.method.storage
    } else {
        &[]
    }
}

/// Whether the engine is only there for others to be compared with.
pub fn is_only_a_baseline(lab: &LabRecord, engine: &str) -> bool {
    let mut all = lab.engines.iter();
    lab.baseline_of(engine).is_none() && all.any(|one| lab.baseline_of(&one.name) == Some(engine))
}

impl DatabaseTime {
    /// A case with a failed run has none.
    fn of(runs: &CaseRuns, disks: &[Storage], rule: Option<&StoppingRule>) -> Option<Self> {
        if runs.runs.iter().any(|run| !run.is_ok() || run.is_failure()) {
            return None;
        }
        let usable = runs.usable();
        let times = usable.iter().filter_map(|run| run.seconds);
        let measured = CaseTime::of(&times.collect_vec(), runs.downtime(), rule)?;
        let projected = disks.iter().map(|disk| {
            let times = usable.iter().filter_map(|run| projected_seconds(run, disk));
            let of_median_run = projected_seconds(runs.median_run(), disk);
            CaseTime::of(&times.collect_vec(), of_median_run, rule)
        });
        Some(Self {
            database: runs.first().case.database.clone(),
            seconds: measured.seconds,
            measured,
            projected: projected.collect(),
            may_be_too_short: usable
                .iter()
                .any(|run| run.has(Flag::ColdUnconfirmed) || run.has(Flag::NoWork)),
        })
    }
}

impl CaseTime {
    /// Without `seconds`, the time is the median of `times`.
    fn of(times: &[f64], seconds: Option<f64>, rule: Option<&StoppingRule>) -> Option<Self> {
        let seconds = seconds.or(median(times.iter().copied()))?;
        Some(Self {
            seconds,
            bound: TimeBound::of(times, seconds, rule),
            rounds: times.len(),
        })
    }

    /// Gives the seconds, and the low and the high end of their bound.
    fn sum(times: &[Self]) -> (f64, Option<f64>, Option<f64>) {
        let bound: Option<TimeBound> = times.iter().map(|time| time.bound).sum();
        let (low, high) = bound.map(|bound| (bound.low, bound.high)).unzip();
        (times.iter().map(|time| time.seconds).sum(), low, high)
    }
}

impl Total {
    fn empty(case: &CaseKey, engine: &str) -> Self {
        Self {
            engine: engine.to_owned(),
            operation: case.operation.clone(),
            cache: case.cache,
            seconds: 0.0,
            low: None,
            high: None,
            window_seconds: case.window_seconds(),
            window: None,
            databases: Vec::new(),
            missing: Vec::new(),
            projections: Vec::new(),
            case: case.clone(),
            unprojected: Vec::new(),
        }
    }

    /// Works out all that follows from `databases`.
    fn add_up(&mut self, lab: &LabRecord) {
        self.databases
            .sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
        let measured = self.databases.iter().map(|one| one.measured);
        (self.seconds, self.low, self.high) = CaseTime::sum(&measured.collect_vec());
        let mut names = lab.all_databases();
        names.extend(lab.method.databases_left_out.iter().map(String::as_str));
        names.retain(|name| self.seconds_of(name).is_none());
        self.missing = names.into_iter().map(str::to_owned).collect();
        for (index, disk) in disks_of(lab, &self.case).iter().enumerate() {
            let storage = disk.name.clone();
            let times = self.databases.iter().map(|one| one.projected[index]);
            match times
                .collect::<Option<Vec<_>>>()
                .as_deref()
                .map(CaseTime::sum)
            {
                Some((seconds, low, high)) => {
                    self.projections.push(ProjectedTotal {
                        storage,
                        seconds,
                        low,
                        high,
                    });
                }
                None => self.unprojected.push(storage),
            }
        }
        self.window = self.window_seconds.map(|_| self.verdict());
    }

    fn verdict(&self) -> WindowVerdict {
        if self.late_disks().next().is_some() {
            WindowVerdict::Outside
        } else if self.is_whole() && self.fits(1.0) {
            WindowVerdict::Inside
        } else {
            WindowVerdict::Undecided
        }
    }

    pub fn find<'a>(all: &'a [Self], case: &CaseKey, engine: &str) -> Option<&'a Self> {
        all.iter().find(|total| total.covers(case, engine))
    }

    pub fn covers(&self, case: &CaseKey, engine: &str) -> bool {
        self.engine == engine && self.operation == case.operation && self.cache == case.cache
    }

    pub fn seconds_of(&self, database: &str) -> Option<f64> {
        let found = self.databases.iter().find(|one| one.database == database);
        found.map(|one| one.seconds)
    }

    /// The rounds of this database that count on every disk.
    pub(super) fn usable_rounds(&self, database: &str) -> Option<usize> {
        let own = self.databases.iter().find(|one| one.database == database)?;
        let projected = own.projected.iter();
        let rounds = projected.map(|time| time.map_or(0, |time| time.rounds));
        Some(rounds.fold(own.measured.rounds, usize::min))
    }

    /// The baseline's total, if that is over the same databases.
    pub fn baseline<'a>(&self, lab: &LabRecord, all: &'a [Self]) -> Option<&'a Self> {
        let baseline = lab.baseline_of(&self.engine)?;
        all.iter()
            .find(|other| other.covers(&self.case, baseline) && other.missing == self.missing)
    }

    /// The baseline's total, if it could excuse this one for exceeding the window. The old engine's
    /// run of an upgrade is no migration, and excuses nothing.
    pub(super) fn rival<'a>(&self, lab: &LabRecord, all: &'a [Self]) -> Option<&'a Self> {
        Self::find(all, &self.case, lab.baseline_of(&self.engine)?).filter(|_| !self.is_downtime())
    }

    pub fn is_downtime(&self) -> bool {
        self.case.is_of_kind(OperationKind::Upgrade)
    }

    /// Whether the total is over its window, as measured or on any disk that the matrix describes.
    pub fn exceeds_its_window(&self) -> bool {
        self.window == Some(WindowVerdict::Outside)
    }

    /// `None` unless the total has a window that is decided.
    pub fn is_late(&self) -> Option<bool> {
        (self.window? != WindowVerdict::Undecided).then(|| self.exceeds_its_window())
    }

    /// Whether the total has all the work of all databases.
    pub(super) fn is_whole(&self) -> bool {
        self.missing.is_empty() && !self.databases.iter().any(|one| one.may_be_too_short)
    }

    /// Whether the bounds lie within this share of the window, as measured and on each disk.
    pub(super) fn fits(&self, share: f64) -> bool {
        self.unprojected.is_empty() && self.disks().all(|disk| self.fits_on(disk, share))
    }

    /// Whether the window is kept, and the total has projections that all fit it twice over.
    pub(super) fn has_room_on_every_disk(&self) -> bool {
        let mut projected = self.disks().filter(Option::is_some);
        self.window == Some(WindowVerdict::Inside)
            && !self.projections.is_empty()
            && projected.all(|disk| self.fits_on(disk, SAFE_SHARE_OF_A_WINDOW))
    }

    /// Whether `other` is over the window wherever this is: as measured, and on each disk.
    pub(super) fn is_no_later_than(&self, other: &Self) -> bool {
        self.late_disks().all(|disk| other.is_late_on(disk))
    }

    /// Whether the window is decided, and for an exceeded one also whether `rival` excuses that.
    pub(super) fn is_settled(&self, rival: Option<&Self>) -> bool {
        self.is_late().is_some()
            && rival.is_none_or(|rival| {
                self.is_no_later_than(rival)
                    || self.late_disks().any(|disk| rival.fits_on(disk, 1.0))
            })
    }

    /// The names of the disks that have a time. `None` is the lab's own disk.
    fn disks(&self) -> impl Iterator<Item = Option<&str>> {
        let projected = self.projections.iter().map(|one| Some(&*one.storage));
        std::iter::once(None).chain(projected)
    }

    fn late_disks(&self) -> impl Iterator<Item = Option<&str>> {
        self.disks().filter(|&disk| self.is_late_on(disk))
    }

    fn projection(&self, disk: Option<&str>) -> Option<&ProjectedTotal> {
        let mut all = self.projections.iter();
        all.find(|one| Some(&*one.storage) == disk)
    }

    /// The measured time stands in for a projection that is missing.
    fn is_late_on(&self, disk: Option<&str>) -> bool {
        let low = self.projection(disk).map_or(self.low, |one| one.low);
        low.zip(self.window_seconds)
            .is_some_and(|(low, window)| low > window)
    }

    fn fits_on(&self, disk: Option<&str>, share: f64) -> bool {
        let high = self.projection(disk).map_or(self.high, |one| one.high);
        high.zip(self.window_seconds)
            .is_some_and(|(high, window)| high <= share * window)
    }

    /// Why the window is undecided, if it is. Reads as the end of a sentence, after "because".
    pub fn doubt(&self) -> Option<String> {
        if self.window? != WindowVerdict::Undecided {
            return None;
        }
        let lacks_bound =
            self.high.is_none() || self.projections.iter().any(|one| one.high.is_none());
        Some(if !self.missing.is_empty() {
            format!("it lacks {}", counted(self.missing.len(), "database"))
        } else if !self.is_whole() {
            "some runs may have been warm, or had no work".to_owned()
        } else if !self.unprojected.is_empty() {
            format!(
                "its runs cannot be projected onto {}",
                listed(&self.unprojected)
            )
        } else if lacks_bound {
            "it has too few usable rounds for a bound".to_owned()
        } else {
            "its bound reaches both sides of the window".to_owned()
        })
    }

    /// Gives "takes 41 min of 45 min on 5.0.4", and the longest projection if that is longer.
    pub fn usage(&self) -> String {
        let window = self
            .window_seconds
            .map(|window| format!(" of {}", time_span(window)));
        let mut text = format!(
            "takes {}{} on {}",
            time_span(self.seconds),
            window.unwrap_or_default(),
            self.engine
        );
        let longer = self
            .projections
            .iter()
            .filter(|one| one.seconds > self.seconds);
        if let Some(longest) = longer.max_by(|a, b| a.seconds.total_cmp(&b.seconds)) {
            let time = time_span(longest.seconds);
            text += &format!(" (about {time} projected onto {})", longest.storage);
        }
        text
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
            "On {}, {} takes {}{scope}, which is {} the window of {}.",
            self.engine,
            self.case.phrase(),
            time_span(self.seconds),
            side(self.seconds),
            time_span(window)
        );
        for ProjectedTotal {
            storage, seconds, ..
        } in &self.projections
        {
            let time = time_span(*seconds);
            text += &format!(
                " Projected onto {storage}, it takes about {time}, which is {} the window.",
                side(*seconds)
            );
        }
        if !self.missing.is_empty() {
            text += &format!(" That is without {}.", listed(&self.missing));
        } else if let Some(doubt) = self.doubt() {
            text += &format!(" The window is not decided, because {doubt}.");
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
                Total::find(&totals, case, engine).and_then(Total::is_late)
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
