//! `--fail-on` for a history, which asks whether something is new in the recent labs.

use std::time::Duration;

use anyhow::Result;

use super::overview::History;
use super::phrases::{series_title, staleness, trend_title};
use super::series::Series;
use super::timeline::{Direction, Timeline};
use super::trend::Trend;
use crate::analysis::{FindingName, GateAnswer, Ground, Reply, Trigger, Verdict, unasked};
use crate::support::error::refuse;

const LAST_LAB_UNREAD: &str =
    "a lab that cannot be read is newer than the last night. Mend it, or move it away";

/// Why a series or a trend can neither show what is asked nor rule it out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SeriesDoubt {
    NeedsTwoEngines,
    NoLabBeforeFinding,
    FindingUndecided,
    BaselineChanged,
    TooFewLabs,
    NoLastRatio,
    NoLastTime,
    ColdUnconfirmed,
    LastStandsOut,
}

impl SeriesDoubt {
    fn explanation(self) -> &'static str {
        match self {
            Self::NeedsTwoEngines => "a finding needs two engines",
            Self::NoLabBeforeFinding => {
                "it has the finding, and no earlier night tells whether that is new"
            }
            Self::FindingUndecided => "its last night could neither show it nor rule it out",
            Self::BaselineChanged => "the baseline's own time changed with it",
            Self::TooFewLabs => "it has too few nights",
            Self::NoLastRatio => "its last night has no ratio",
            Self::NoLastTime => "its last night has no time",
            Self::ColdUnconfirmed => "its last night's runs are not confirmed to be cold",
            Self::LastStandsOut => "its last night stands out, and more must confirm it",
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

/// Answers `--fail-on`. `max_age` is the one that `History::check_age` was given.
pub fn decide_gate(history: &History, triggers: &[Trigger], max_age: Duration) -> GateAnswer {
    if triggers.is_empty() {
        return GateAnswer::Passed;
    }
    if let Some(age) = staleness(history) {
        let limit = humantime::format_duration(max_age);
        return GateAnswer::undecided(&format!(
            "the history is stale, as {age} and --max-age is {limit}"
        ));
    }
    let series = history.gated_series();
    let trends = history.gated_trends();
    let replies_to = |trigger| {
        let of_series = series.iter().map(|one| {
            reply(
                series_shows(one, trigger),
                "a recent change",
                &series_title(history, one),
            )
        });
        let of_trends = trends.iter().map(|one| {
            reply(
                trend_shows(one, trigger),
                "a recent change, which may be the host's",
                &trend_title(one),
            )
        });
        of_series.chain(of_trends).collect()
    };
    let unfinished = history.unfinished.first().map(String::as_str);
    let incomplete = unfinished.or(history.is_last_lab_unread.then_some(LAST_LAB_UNREAD));
    if let Some(answer) = GateAnswer::of_replies(triggers, replies_to, incomplete) {
        return answer;
    }
    if series.is_empty() && trends.is_empty() {
        return GateAnswer::undecided("no recent lab compared anything");
    }
    unasked(triggers, series.iter().map(|one| &one.case)).unwrap_or(GateAnswer::Passed)
}

fn reply(shows: Result<bool, SeriesDoubt>, change: &str, title: &str) -> Reply {
    match shows {
        Ok(true) => Reply::Matched(format!("{change}. {title}")),
        Ok(false) => Reply::RuledOut,
        Err(doubt) => {
            Reply::Undecided(format!("{title} cannot decide it: {}", doubt.explanation()))
        }
    }
}

/// Whether what is asked is new in the recent labs, or why that cannot be told.
pub fn series_shows(series: &Series, trigger: Trigger) -> Result<bool, SeriesDoubt> {
    let verdict = match trigger {
        Trigger::Finding(name) => return has_new_finding(series, name),
        Trigger::Verdict(verdict) => verdict,
    };
    let names = FindingName::ALL.iter();
    let mut matching = names.filter(|&&name| trigger.is_met_by(Ground::Finding(name)));
    if matching.any(|&name| has_new_finding(series, name) == Ok(true)) {
        return Ok(true);
    }
    has_moved(
        &series.ratio,
        verdict,
        SeriesDoubt::NoLastRatio,
        series.last().is_cold_unconfirmed,
    )
}

fn trend_shows(trend: &Trend, trigger: Trigger) -> Result<bool, SeriesDoubt> {
    let Trigger::Verdict(verdict) = trigger else {
        return Err(SeriesDoubt::NeedsTwoEngines);
    };
    has_moved(
        &trend.time,
        verdict,
        SeriesDoubt::NoLastTime,
        trend.last().is_cold_unconfirmed,
    )
}

/// A finding rests on counters, so one lab shows it, and it needs no change in the time.
fn has_new_finding(series: &Series, name: FindingName) -> Result<bool, SeriesDoubt> {
    let mut was_there = None;
    let mut may_be_new = false;
    for (index, entry) in series.entries.iter().enumerate() {
        let Some(is_there) = entry.shows(name) else {
            continue;
        };
        if is_there && index >= series.first_recent {
            match was_there {
                Some(false) => return Ok(true),
                Some(true) => {}
                None => may_be_new = true,
            }
        }
        was_there = Some(is_there);
    }
    if series.last().shows(name).is_none() {
        return Err(SeriesDoubt::FindingUndecided);
    }
    if may_be_new {
        return Err(SeriesDoubt::NoLabBeforeFinding);
    }
    Ok(false)
}

fn has_moved(
    timeline: &Timeline,
    verdict: Verdict,
    no_last_value: SeriesDoubt,
    is_cold_unconfirmed: bool,
) -> Result<bool, SeriesDoubt> {
    let wanted = match verdict {
        Verdict::Faster => Direction::Faster,
        _ => Direction::Slower,
    };
    let mut recent: Vec<_> = timeline.steps.iter().collect();
    recent.retain(|step| step.is_recent && step.direction == wanted);
    if recent.iter().any(|step| !step.may_be_the_host) {
        Ok(true)
    } else if !recent.is_empty() {
        Err(SeriesDoubt::BaselineChanged)
    } else if timeline.is_too_short() {
        Err(SeriesDoubt::TooFewLabs)
    } else if !timeline.has_last_value {
        Err(no_last_value)
    } else if is_cold_unconfirmed {
        Err(SeriesDoubt::ColdUnconfirmed)
    } else if timeline.last_stands_out == Some(wanted) {
        Err(SeriesDoubt::LastStandsOut)
    } else {
        Ok(false)
    }
}
