//! Each comparison across the nights: its series, and where they step.

mod night;
mod shift;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use jiff::Timestamp;
use serde::Serialize;

pub use super::change_points::FEWEST_NIGHTS;
pub use night::{Digest, Night};
pub use shift::{Direction, Shift};

use super::comparison::Verdict;
use super::facts::{Difference, differing};
use super::findings::FindingName;
use super::gate::Trigger;
use crate::parallel;
use night::Point;

#[derive(Serialize)]
pub struct History {
    pub labs: usize,
    /// When the newest lab began.
    pub last_night: Option<Timestamp>,
    /// How long ago that was, if it is longer than `--max-age`.
    pub stale_seconds: Option<i64>,
    /// The names of the matrices whose newest lab is recent and unfinished.
    pub unfinished: Vec<String>,
    /// In the order in which they began.
    pub series: Vec<Series>,
    /// The places that gave no lab.
    pub notes: Vec<String>,
}

/// The nights of one comparison on the same host, database and baseline.
#[derive(Serialize)]
pub struct Series {
    /// The matrix's.
    pub name: String,
    pub host: Option<String>,
    pub database: String,
    pub operation: String,
    pub cache: String,
    pub baseline: String,
    /// Its name on the last night.
    pub engine: String,
    pub margin: f64,
    /// Whether it reaches the newest whole lab of its host and name, and that is recent.
    pub current: bool,
    /// How it differs from the comparison's series before it.
    pub began_because: Vec<Difference>,
    pub nights: Vec<Night>,
    pub last_night_stands_out: Option<Direction>,
    /// Of the ratio.
    pub change_points: Vec<Shift>,
    /// Of the baseline's own time, beyond the margin. The baseline is the same throughout.
    pub baseline_change_points: Vec<Shift>,
    /// The index of the first night that counts as recent.
    #[serde(skip)]
    first_recent: usize,
}

impl History {
    /// `labs` come oldest first. The last `recent` nights of a current series are recent.
    pub fn of(mut labs: Vec<Digest>, notes: Vec<String>, recent: usize) -> Self {
        let lasting = lasting_names(&labs);
        let newest: BTreeMap<_, _> =
            labs.iter().filter(|lab| lab.is_whole()).map(|lab| (lab.origin.clone(), lab.started)).collect();
        let horizon = labs.last().map_or(0, |lab| lab.started.as_second()) - recent as i64 * 24 * 3600;
        let last_labs: BTreeMap<_, _> = labs.iter().map(|lab| (&lab.origin, lab)).collect();
        let unfinished = last_labs.into_values().filter(|lab| lab.is_unfinished && lab.started.as_second() >= horizon);
        let unfinished = unfinished.map(|lab| lab.origin.1.clone()).collect();
        let (mut groups, mut places) = (Vec::<(Vec<Difference>, bool, Vec<Point>)>::new(), HashMap::new());
        let mut latest_of_job = HashMap::new();
        for (lab, names) in labs.iter_mut().zip(&lasting) {
            let is_newest =
                newest.get(&lab.origin).is_none_or(|whole| lab.started >= *whole) && lab.started.as_second() >= horizon;
            for point in std::mem::take(&mut lab.points) {
                let engine = names.get(&point.engine).unwrap_or(&point.engine).clone();
                let job =
                    [point.name.clone(), point.database.clone(), point.operation.clone(), point.cache.clone(), engine];
                let place = *places.entry((job.clone(), point.conditions.clone())).or_insert(groups.len());
                if place == groups.len() {
                    // Against the same host's last series if it has one, or two hosts would list each other.
                    let earlier = [lab.origin.0.clone(), None]
                        .into_iter()
                        .find_map(|host| latest_of_job.get(&(job.clone(), host)));
                    let earlier = earlier.map(|&earlier: &usize| groups[earlier].2[0].conditions.clone());
                    let because =
                        earlier.map_or(Vec::new(), |earlier| differing("", earlier, point.conditions.clone()));
                    groups.push((because, false, Vec::new()));
                }
                latest_of_job.extend([lab.origin.0.clone(), None].map(|host| ((job.clone(), host), place)));
                groups[place].1 = is_newest;
                groups[place].2.push(point);
            }
        }
        let series = parallel::map(&groups, parallel::cores(), |(because, is_current, points)| {
            Series::of(points, because.clone(), *is_current, recent)
        });
        let last_night = labs.last().map(|lab| lab.started);
        Self { labs: labs.len(), last_night, stale_seconds: None, unfinished, series, notes }
    }

    /// Marks it as stale if its last night lies more than `max_age` before `now`.
    pub fn check_age(&mut self, now: Timestamp, max_age: Duration) {
        // A lab that compared nothing does not keep a history alive.
        let last_compared = self.series.iter().filter_map(|series| Some(series.nights.last()?.started)).max();
        let age = last_compared.or(self.last_night).map(|night| now.as_second() - night.as_second());
        self.stale_seconds = age.filter(|&age| age as f64 > max_age.as_secs_f64());
    }

    /// The series that `--fail-on` asks. A lab that ran once among nightly ones has no say.
    pub fn gated(&self) -> Vec<&Series> {
        let is_nightly = |name: &String| {
            let mut starts = self
                .series
                .iter()
                .filter(|series| series.name == *name)
                .flat_map(|series| &series.nights)
                .map(|night| night.started);
            starts.next().is_some_and(|first| starts.any(|other| other != first))
        };
        let (nightly, once): (Vec<&Series>, Vec<&Series>) =
            self.series.iter().filter(|series| series.current).partition(|series| is_nightly(&series.name));
        if nightly.is_empty() { once } else { nightly }
    }
}

/// For each lab, the first name of each engine that was renamed. An engine with no `name:` is named after its version or
/// kit, so a new build renames it. It keeps its place in the matrix, and the old name is gone.
fn lasting_names(labs: &[Digest]) -> Vec<BTreeMap<String, String>> {
    let mut last: BTreeMap<_, (&Vec<String>, BTreeMap<String, String>)> = BTreeMap::new();
    let mut all = Vec::new();
    for lab in labs {
        let (before, mut names) =
            last.get(&lab.origin).cloned().map_or((None, BTreeMap::new()), |(before, names)| (Some(before), names));
        if let Some(now) = &lab.engines {
            if let Some(before) = before.filter(|before| before.len() == now.len()) {
                for (was, is) in before.iter().zip(now).filter(|(was, is)| !now.contains(was) && !before.contains(is)) {
                    let first = names.remove(was).unwrap_or_else(|| was.clone());
                    names.insert(is.clone(), first);
                }
            }
            // An old name that comes back beside the new one is an engine of its own.
            names.retain(|is, first| is == first || !now.contains(first));
            last.insert(&lab.origin, (now, names.clone()));
        }
        all.push(names);
    }
    all
}

impl Series {
    fn of(points: &[Point], began_because: Vec<Difference>, current: bool, recent: usize) -> Self {
        let mut nights: Vec<Night> = points.iter().map(|point| point.night.clone()).collect();
        for (pair, night) in points.windows(2).zip(&mut nights[1..]) {
            let changed =
                |was: &Vec<_>, is: &Vec<_>| if was == is { Vec::new() } else { differing("", was.clone(), is.clone()) };
            night.engine_changes = changed(&pair[0].of_engine, &pair[1].of_engine);
            night.host_changes = changed(&pair[0].of_host, &pair[1].of_host);
        }
        let last = &points[points.len() - 1];
        let first_recent = if current { nights.len().saturating_sub(recent) } else { nights.len() };
        let (change_points, baseline_change_points) = shift::find(&nights, last.margin, first_recent);
        Self {
            name: last.name.clone(),
            last_night_stands_out: shift::last_night(&nights, &change_points, last.margin),
            host: last.conditions.iter().find(|(what, _)| what == "host").and_then(|(_, name)| name.clone()),
            database: last.database.clone(),
            operation: last.operation.clone(),
            cache: last.cache.clone(),
            baseline: last.baseline.clone(),
            engine: last.engine.clone(),
            margin: last.margin,
            current,
            began_because,
            nights,
            change_points,
            baseline_change_points,
            first_recent,
        }
    }

    pub fn usable_nights(&self) -> usize {
        self.nights.iter().filter(|night| night.ratio.is_some()).count()
    }

    /// Whether what is asked is new in the recent nights, or why that cannot be told.
    pub fn shows(&self, trigger: Trigger) -> Result<bool, &'static str> {
        match trigger {
            Trigger::Finding(name) => self.has_new_finding(name),
            Trigger::Verdict(Verdict::Faster) => self.has_moved(Direction::Faster),
            Trigger::Verdict(_) => self.has_moved(Direction::Slower),
        }
    }

    /// A finding rests on counters, so one night shows it, and it needs no change in the time.
    fn has_new_finding(&self, name: FindingName) -> Result<bool, &'static str> {
        let mut was_there = None;
        let mut doubt = None;
        for (index, night) in self.nights.iter().enumerate() {
            let Some(is_there) = night.shows(name) else { continue };
            if is_there && index >= self.first_recent {
                match was_there {
                    Some(false) => return Ok(true),
                    None => doubt = Some("it has the finding, and no earlier night tells whether that is new"),
                    Some(true) => {}
                }
            }
            was_there = Some(is_there);
        }
        if self.nights.last().and_then(|night| night.shows(name)).is_none() {
            return Err("its last night could neither show it nor rule it out");
        }
        doubt.map_or(Ok(false), Err)
    }

    fn has_moved(&self, wanted: Direction) -> Result<bool, &'static str> {
        let recent = self.change_points.iter().filter(|shift| shift.recent && shift.direction == wanted);
        if let Some(is_doubtful) = recent.map(|shift| shift.may_be_the_host).min() {
            return if is_doubtful { Err("the baseline's own time changed with it") } else { Ok(true) };
        }
        if self.usable_nights() < FEWEST_NIGHTS {
            return Err("it has too few nights");
        }
        let last = &self.nights[self.nights.len() - 1];
        if last.ratio.is_none() {
            return Err("its last night has no ratio");
        }
        if last.is_cold_unconfirmed {
            return Err("its last night's runs are not confirmed to be cold");
        }
        if self.last_night_stands_out == Some(wanted) {
            return Err("its last night stands out, and more must confirm it");
        }
        Ok(false)
    }
}
