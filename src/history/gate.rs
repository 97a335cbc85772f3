//! Answers `--fail-on` for a history, which asks whether something is new in the recent
//! nights.

use std::time::Duration;

use anyhow::Result;

use super::overview::History;
use super::phrases::{series_title, staleness};
use super::series::Series;
use super::shift::Direction;
use super::trend::Trend;
use crate::analysis::{FindingName, GateAnswer, Trigger, Verdict, unasked};
use crate::support::error::refuse;

/// A doubt is the reason why a series can neither show what is asked nor rule it out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SeriesDoubt {
    NoNightBeforeFinding,
    FindingUndecided,
    BaselineChanged,
    TooFewNights,
    NoLastRatio,
    ColdUnconfirmed,
    LastNightStandsOut,
}

impl SeriesDoubt {
    fn explanation(self) -> &'static str {
        match self {
            Self::NoNightBeforeFinding => {
                "it has the finding, and no earlier night tells whether that is new"
            }
            Self::FindingUndecided => "its last night could neither show it nor rule it out",
            Self::BaselineChanged => "the baseline's own time changed with it",
            Self::TooFewNights => "it has too few nights",
            Self::NoLastRatio => "its last night has no ratio",
            Self::ColdUnconfirmed => "its last night's runs are not confirmed to be cold",
            Self::LastNightStandsOut => "its last night stands out, and more must confirm it",
        }
    }
}

/// Refuses a verdict that no change point can have.
pub fn check_triggers(triggers: &[Trigger]) -> Result<()> {
    for trigger in triggers {
        if let Trigger::Verdict(verdict) = trigger
            && !matches!(verdict, Verdict::Slower | Verdict::Faster)
        {
            return Err(refuse(
                format!("a change point is never `{trigger}`"),
                "Give --fail-on slower, faster or a finding.",
            ));
        }
    }
    Ok(())
}

impl History {
    /// Answers `--fail-on`. `max_age` is the one that `check_age` was given.
    pub fn decide_gate(&self, triggers: &[Trigger], max_age: Duration) -> GateAnswer {
        if triggers.is_empty() {
            return GateAnswer::Passed;
        }
        if let Some(age) = staleness(self) {
            let limit = humantime::format_duration(max_age);
            return GateAnswer::undecided(&format!(
                "the history is stale, as {age} and --max-age is {limit}"
            ));
        }
        let gated = self.gated_series();
        let mut alone: Vec<&Trend> = self.trends.iter().collect();
        let is_of_one_engine = self.is_of_one_engine();
        alone.retain(|trend| trend.alone && trend.current && is_of_one_engine);
        let matched = self.first_match(triggers, &gated);
        if let Some(matched) = matched.or_else(|| self.first_match(triggers, &alone)) {
            return matched;
        }
        if let Some(lack) = self.unfinished.first() {
            return GateAnswer::undecided(lack);
        }
        if self.is_last_lab_unread {
            return GateAnswer::undecided(
                "a lab that cannot be read is newer than the last night. Mend it, or move it \
                 away",
            );
        }
        if !alone.is_empty() {
            let doubt = self.first_doubt(triggers, &alone);
            return doubt.unwrap_or(GateAnswer::Passed);
        }
        if gated.is_empty() {
            return GateAnswer::undecided("no recent lab compared anything");
        }
        self.first_doubt(triggers, &gated)
            .or_else(|| unasked(triggers, gated.iter().map(|series| &series.case)))
            .unwrap_or(GateAnswer::Passed)
    }

    /// The series that `--fail-on` asks. A lab that ran once among nightly ones has no say.
    pub(super) fn gated_series(&self) -> Vec<&Series> {
        if self.is_of_one_engine() {
            return Vec::new();
        }
        let mut current: Vec<&Series> =
            self.series.iter().filter(|series| series.current).collect();
        if current.iter().any(|series| self.is_nightly(&series.name)) {
            current.retain(|series| self.is_nightly(&series.name));
        }
        current
    }

    /// Where engines are compared night after night, a lab of one engine has no say. A single
    /// comparison does not outweigh the nights of one engine.
    pub(super) fn is_of_one_engine(&self) -> bool {
        let mut alone = self.trends.iter().filter(|trend| trend.alone);
        let has_own_nights = alone.any(|trend| trend.nights.len() > 1);
        let compares_nightly = || self.series.iter().any(|one| self.is_nightly(&one.name));
        self.series.is_empty() || (has_own_nights && !compares_nightly())
    }

    /// Whether the matrix ran more than once.
    fn is_nightly(&self, matrix: &str) -> bool {
        let of_matrix = self.series.iter().filter(|series| series.name == matrix);
        let mut nights = of_matrix.flat_map(|series| &series.nights);
        let Some(first) = nights.next() else {
            return false;
        };
        nights.any(|other| other.started != first.started)
    }

    fn first_match<G: Gated>(&self, triggers: &[Trigger], gated: &[&G]) -> Option<GateAnswer> {
        for &trigger in triggers {
            if let Some(one) = gated.iter().find(|one| one.answer(trigger) == Ok(true)) {
                let by = format!("{}. {}", G::CHANGE, one.title_in(self));
                return Some(GateAnswer::matched(trigger, &by));
            }
        }
        None
    }

    fn first_doubt<G: Gated>(&self, triggers: &[Trigger], gated: &[&G]) -> Option<GateAnswer> {
        for &trigger in triggers {
            for one in gated {
                if let Err(doubt) = one.answer(trigger) {
                    let why = format!("{} cannot decide it: {doubt}", one.title_in(self));
                    return Some(GateAnswer::undecided_on(trigger, &why));
                }
            }
        }
        None
    }
}

/// What `--fail-on` can ask: a series of comparisons, or the trend of one engine.
trait Gated {
    /// What a match is called.
    const CHANGE: &str;

    /// Whether what is asked is new in the recent nights, or why that cannot be told.
    fn answer(&self, trigger: Trigger) -> Result<bool, &'static str>;

    fn title_in(&self, history: &History) -> String;
}

impl Gated for Series {
    const CHANGE: &str = "a recent change";

    fn answer(&self, trigger: Trigger) -> Result<bool, &'static str> {
        self.shows(trigger).map_err(SeriesDoubt::explanation)
    }

    fn title_in(&self, history: &History) -> String {
        series_title(history, self)
    }
}

impl Gated for Trend {
    const CHANGE: &str = "a recent change, which may be the host's";

    fn answer(&self, trigger: Trigger) -> Result<bool, &'static str> {
        self.shows(trigger)
    }

    fn title_in(&self, _: &History) -> String {
        self.title()
    }
}

impl Series {
    /// Whether what is asked is new in the recent nights, or why that cannot be told.
    pub fn shows(&self, trigger: Trigger) -> Result<bool, SeriesDoubt> {
        match trigger {
            Trigger::Finding(name) => self.has_new_finding(name),
            Trigger::Verdict(Verdict::Faster) => self.has_moved(Direction::Faster),
            Trigger::Verdict(_)
                if self.has_new_finding(FindingName::StatementSlower) == Ok(true) =>
            {
                Ok(true)
            }
            Trigger::Verdict(_) => self.has_moved(Direction::Slower),
        }
    }

    /// A finding rests on counters, so one night shows it, and it needs no change in the time.
    fn has_new_finding(&self, name: FindingName) -> Result<bool, SeriesDoubt> {
        let mut was_there = None;
        let mut may_be_new = false;
        for (index, night) in self.nights.iter().enumerate() {
            let Some(is_there) = night.shows(name) else {
                continue;
            };
            if is_there && index >= self.first_recent {
                match was_there {
                    Some(false) => return Ok(true),
                    Some(true) => {}
                    None => may_be_new = true,
                }
            }
            was_there = Some(is_there);
        }
        if self.last_night().shows(name).is_none() {
            return Err(SeriesDoubt::FindingUndecided);
        }
        if may_be_new {
            return Err(SeriesDoubt::NoNightBeforeFinding);
        }
        Ok(false)
    }

    fn has_moved(&self, wanted: Direction) -> Result<bool, SeriesDoubt> {
        let mut recent: Vec<_> = self.change_points.iter().collect();
        recent.retain(|shift| shift.recent && shift.direction == wanted);
        if recent.iter().any(|shift| !shift.may_be_the_host) {
            return Ok(true);
        }
        if !recent.is_empty() {
            return Err(SeriesDoubt::BaselineChanged);
        }
        if self.is_too_short() {
            return Err(SeriesDoubt::TooFewNights);
        }
        if self.last_night().ratio.is_none() {
            return Err(SeriesDoubt::NoLastRatio);
        }
        if self.last_night().is_cold_unconfirmed {
            return Err(SeriesDoubt::ColdUnconfirmed);
        }
        if self.last_night_stands_out == Some(wanted) {
            return Err(SeriesDoubt::LastNightStandsOut);
        }
        Ok(false)
    }
}
