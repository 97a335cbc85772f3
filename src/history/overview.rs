//! Builds the history of a folder of labs: all their series, and how fresh they are.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use serde::Serialize;

use super::digest::LabDigest;
use super::grouping::group;
use super::series::Series;
use super::timeline::Direction;
use super::trend::Trend;
use crate::analysis::{IdList, Identified, finding_id, slower_id};
use crate::results::{Acceptance, Collection, collect_labs};
use crate::support::parallel;
use crate::support::text::listed;

const SECONDS_PER_DAY: i64 = 24 * 60 * 60;

/// A history holds each comparison of many labs across the labs, and where it steps.
#[derive(Serialize)]
pub struct History {
    pub(super) labs: usize,
    /// When the newest lab began.
    #[serde(rename = "last_night")]
    pub(super) last_started: Option<Timestamp>,
    /// How long ago that was, if it is longer than `--max-age`.
    pub(super) stale_seconds: Option<i64>,
    /// What the newest lab of each matrix lacks, if it is recent: "the last lab of x is unfinished".
    pub(super) unfinished: Vec<String>,
    /// In the order in which they began.
    pub(super) series: Vec<Series>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) trends: Vec<Trend>,
    /// A sentence for each path that gave no lab.
    pub(super) notes: Vec<String>,
    /// Whether a lab that cannot be read is newer than the last lab.
    #[serde(skip)]
    pub(super) is_last_lab_unread: bool,
    /// What the recent labs accept.
    #[serde(skip)]
    accepted_in_labs: IdList,
    /// The list of `--accept`, which each lab has besides its own.
    #[serde(skip)]
    pub(super) accepted: Acceptance,
}

impl History {
    /// Reads every lab below `folder`. The last `recent_count` of a current series are recent.
    pub fn load(folder: &Path, recent_count: usize, accepted: &Acceptance) -> Result<Self> {
        let found = collect_labs(&[folder.to_owned()], |mut lab, lab_folder| {
            lab.accept(accepted);
            let relative = lab_folder
                .path
                .strip_prefix(folder)
                .unwrap_or(&lab_folder.path);
            LabDigest::of(&lab, &relative.display().to_string())
        })?;
        Ok(Self {
            accepted: accepted.clone(),
            ..Self::of(found, recent_count)
        })
    }

    /// The recent slowdowns, the findings of the last night, and what the recent labs accept.
    pub fn ids(&self) -> IdList {
        let mut ids = self.accepted_in_labs.clone();
        let series = self.series.iter().filter(|one| one.current);
        let of_series = series
            .clone()
            .map(|one| (&one.case, &one.ratio, &one.last().accepted));
        let of_trends = self
            .trends
            .iter()
            .map(|one| (&one.case, &one.time, &one.last().accepted));
        for (case, timeline, accepted) in of_series.chain(of_trends) {
            let mut steps = timeline.steps.iter();
            if steps.any(|step| step.is_recent && step.direction == Direction::Slower) {
                let sentence = format!(
                    "In {}, the {} has become slower.",
                    case.database,
                    case.phrase()
                );
                ids.add(Identified::new(
                    slower_id(case),
                    &case.database,
                    accepted.as_deref(),
                    sentence,
                ));
            }
        }
        for one in series {
            let (case, last) = (&one.case, one.last());
            for name in last
                .findings
                .iter()
                .filter(|name| !last.accepted_findings.contains(name))
            {
                let sentence = format!(
                    "In {}, the last {} has {name}.",
                    case.database,
                    case.phrase()
                );
                ids.add(Identified::new(
                    finding_id(*name, case),
                    &case.database,
                    None,
                    sentence,
                ));
            }
        }
        ids
    }

    pub(super) fn of(mut found: Collection<LabDigest>, recent_count: usize) -> Self {
        let lab_count = found.labs.len();
        let last_started = found.labs.last().map(|lab| lab.started);
        let last_second = last_started.map_or(0, Timestamp::as_second);
        let recent_since = last_second - recent_count as i64 * SECONDS_PER_DAY;
        let unfinished = unfinished_matrices(&found.labs, recent_since);
        let groups = group(&mut found.labs, |lab| &mut lab.trends, recent_since).into_iter();
        let trends = groups.map(|group| Trend::of(group, recent_count)).collect();
        let groups = group(&mut found.labs, |lab| &mut lab.comparisons, recent_since);
        let series = parallel::map(&groups, parallel::cores(), |group| {
            Series::of(group, recent_count)
        });
        let mut accepted_in_labs = IdList::default();
        for lab in found
            .labs
            .iter()
            .rev()
            .filter(|lab| lab.started.as_second() >= recent_since)
        {
            accepted_in_labs.extend(lab.accepted.clone());
        }
        Self {
            accepted_in_labs,
            accepted: Acceptance::default(),
            labs: lab_count,
            last_started,
            stale_seconds: None,
            unfinished,
            series,
            trends,
            notes: found.unread,
            is_last_lab_unread: found.last_unread > last_started,
        }
    }

    /// Marks it as stale if its last lab lies more than `max_age` before `now`.
    pub fn check_age(&mut self, now: Timestamp, max_age: Duration) {
        // A lab that compared nothing does not keep a history alive.
        let last_compared = self.series.iter().map(|series| series.last().started).max();
        let last_started = if self.is_of_one_engine() {
            self.last_started
        } else {
            last_compared
        };
        let age = last_started.map(|started| now.as_second() - started.as_second());
        self.stale_seconds = age.filter(|&age| age as f64 > max_age.as_secs_f64());
    }

    /// The series that `--fail-on` asks. A lab that ran once among repeated ones has no say.
    pub(super) fn gated_series(&self) -> Vec<&Series> {
        if self.is_of_one_engine() {
            return Vec::new();
        }
        let mut current: Vec<&Series> =
            self.series.iter().filter(|series| series.current).collect();
        if current.iter().any(|series| self.is_repeated(&series.name)) {
            current.retain(|series| self.is_repeated(&series.name));
        }
        current
    }

    /// The trends that `--fail-on` asks.
    pub(super) fn gated_trends(&self) -> Vec<&Trend> {
        let is_of_one_engine = self.is_of_one_engine();
        let all = self.trends.iter();
        all.filter(|trend| trend.alone && trend.current && is_of_one_engine)
            .collect()
    }

    /// Where engines are compared again and again, a lab of one engine has no say. A single
    /// comparison does not outweigh the labs of one engine.
    fn is_of_one_engine(&self) -> bool {
        let mut alone = self.trends.iter().filter(|trend| trend.alone);
        let has_own_labs = alone.any(|trend| trend.entries.len() > 1);
        let compares_repeatedly = || self.series.iter().any(|one| self.is_repeated(&one.name));
        self.series.is_empty() || (has_own_labs && !compares_repeatedly())
    }

    /// Whether the matrix ran more than once.
    fn is_repeated(&self, matrix: &str) -> bool {
        let of_matrix = self.series.iter().filter(|series| series.name == matrix);
        let mut entries = of_matrix.flat_map(|series| &series.entries);
        let Some(first) = entries.next() else {
            return false;
        };
        entries.any(|other| other.started != first.started)
    }

    /// The series in the order of a report: the current ones, and then those that ended last.
    pub(super) fn newest_first(&self) -> Vec<&Series> {
        let mut all: Vec<&Series> = self.series.iter().collect();
        all.sort_by_key(|series| Reverse((series.current, series.last().started)));
        all
    }
}

fn unfinished_matrices(labs: &[LabDigest], recent_since: i64) -> Vec<String> {
    let mut newest_by_origin = BTreeMap::new();
    for lab in labs {
        newest_by_origin.insert(&lab.origin, lab);
    }
    newest_by_origin
        .into_values()
        .filter(|lab| lab.started.as_second() >= recent_since)
        .filter_map(what_is_missing)
        .collect()
}

fn what_is_missing(lab: &LabDigest) -> Option<String> {
    let subject = format!("the last lab of {}", lab.origin.matrix);
    if lab.is_unfinished {
        Some(format!("{subject} is unfinished"))
    } else if lab.unprepared.is_empty() {
        None
    } else {
        Some(format!(
            "{subject} could not prepare {}",
            listed(&lab.unprepared)
        ))
    }
}
