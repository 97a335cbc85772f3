//! `--fail-on` for a history, which asks whether something is new in the recent labs.

use std::time::Duration;

use anyhow::Result;

use super::overview::History;
use super::phrases::{series_title, staleness, trend_title};
use super::series::Series;
use super::timeline::{Direction, Timeline};
use super::trend::Trend;
use crate::analysis::{Criterion, FindingName, GateAnswer, Ground, Reply, Verdict, unasked};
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
pub fn check_criteria(criteria: &[Criterion]) -> Result<()> {
    for criterion in criteria {
        if let Criterion::Verdict(verdict) = criterion
            && !matches!(verdict, Verdict::Slower | Verdict::Faster)
        {
            return Err(refuse(
                format!("a change point is never `{criterion}`"),
                "Give --fail-on slower, faster or a finding.",
            ));
        }
    }
    Ok(())
}

/// Answers `--fail-on`. `max_age` is the one that `History::check_age` was given.
pub fn decide_gate(history: &History, criteria: &[Criterion], max_age: Duration) -> GateAnswer {
    if criteria.is_empty() {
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
    let replies_to = |criterion| {
        let of_series = series.iter().map(|one| {
            reply(
                series_shows(one, criterion),
                "a recent change",
                &series_title(history, one),
            )
        });
        let of_trends = trends.iter().map(|one| {
            reply(
                trend_shows(one, criterion),
                "a recent change, which may be the host's",
                &trend_title(one),
            )
        });
        of_series.chain(of_trends).collect()
    };
    let unfinished = history.unfinished.first().map(String::as_str);
    let incomplete = unfinished.or(history.is_last_lab_unread.then_some(LAST_LAB_UNREAD));
    if let Some(answer) = GateAnswer::of_replies(criteria, replies_to, incomplete) {
        return answer;
    }
    if series.is_empty() && trends.is_empty() {
        return GateAnswer::undecided("no recent lab compared anything");
    }
    unasked(criteria, series.iter().map(|one| &one.case)).unwrap_or(GateAnswer::Passed)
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
pub fn series_shows(series: &Series, criterion: Criterion) -> Result<bool, SeriesDoubt> {
    let verdict = match criterion {
        Criterion::Finding(name) => return has_new_finding(series, name),
        Criterion::Verdict(verdict) => verdict,
    };
    let names = FindingName::ALL.iter();
    let mut matching = names.filter(|&&name| criterion.is_met_by(Ground::Finding(name)));
    if matching.any(|&name| has_new_finding(series, name) == Ok(true)) {
        return Ok(true);
    }
    if verdict == Verdict::Slower && series.last().accepted.is_some() {
        return accepted_move(&series.ratio, SeriesDoubt::NoLastRatio);
    }
    has_moved(
        &series.ratio,
        verdict,
        SeriesDoubt::NoLastRatio,
        series.last().is_cold_unconfirmed,
    )
}

fn trend_shows(trend: &Trend, criterion: Criterion) -> Result<bool, SeriesDoubt> {
    let Criterion::Verdict(verdict) = criterion else {
        return Err(SeriesDoubt::NeedsTwoEngines);
    };
    if verdict == Verdict::Slower && trend.last().accepted.is_some() {
        return accepted_move(&trend.time, SeriesDoubt::NoLastTime);
    }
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
        let is_accepted = [entry, series.last()]
            .iter()
            .any(|one| one.accepted_findings.contains(&name));
        if is_there && index >= series.first_recent && !is_accepted {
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

/// An accepted slowdown trips no gate. A time that is not known stays undecided.
fn accepted_move(timeline: &Timeline, no_last_value: SeriesDoubt) -> Result<bool, SeriesDoubt> {
    match has_moved(timeline, Verdict::Slower, no_last_value, false) {
        Ok(_) | Err(SeriesDoubt::BaselineChanged) => Ok(false),
        undecided => undecided,
    }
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::history::fixtures::*;
    use crate::results::Unprepared;

    const WEEK: Duration = Duration::from_secs(7 * 24 * 60 * 60);

    fn why_undecided(history: &History) -> String {
        match decide_gate(history, &[SLOWER], WEEK) {
            GateAnswer::Undecided(line) => line,
            other => panic!("{other:?}"),
        }
    }

    #[test]
    fn only_a_change_or_a_finding_can_be_asked() {
        let lost = Criterion::Finding(FindingName::ReadAheadLost);
        assert!(check_criteria(&[SLOWER, FASTER, lost]).is_ok());
        let error =
            check_criteria(&[SLOWER, Criterion::Verdict(Verdict::NoRegression)]).unwrap_err();
        assert_eq!(error.to_string(), "a change point is never `no-regression`");
    }

    #[test]
    fn a_recent_step_matches_only_its_own_direction() {
        let history = history(30, slower_from(24, 1.5), |_, _| ());
        let line = "--fail-on slower: matched by a recent change. Cold validation of O, 5.0.4 against \
                3.0.12";
        assert_eq!(
            decide_gate(&history, &[FASTER, SLOWER], WEEK),
            GateAnswer::Matched(line.into())
        );
        assert_eq!(decide_gate(&history, &[FASTER], WEEK), GateAnswer::Passed);
    }

    #[test]
    fn a_stale_history_cannot_decide_even_a_step() {
        let mut history = history(30, slower_from(24, 1.5), |_, _| ());
        let last_night = history.last_started.unwrap();
        history.check_age(last_night + WEEK, WEEK);
        assert_eq!(history.stale_seconds, None);

        history.check_age(last_night + 3 * WEEK, WEEK);
        assert_eq!(
            why_undecided(&history),
            "--fail-on: the history is stale, as its last night was 3 weeks ago and --max-age is 7days"
        );
        assert_eq!(decide_gate(&history, &[], WEEK), GateAnswer::Passed);
    }

    #[test]
    fn an_unfinished_or_unread_last_lab_is_no_pass_and_hides_no_match() {
        let unfinished = history(30, level, |_, lab| leave_unfinished(lab));
        assert_eq!(
            why_undecided(&unfinished),
            "--fail-on: the last lab of test is unfinished"
        );

        let mut unread = history(30, level, |_, _| ());
        unread.is_last_lab_unread = true;
        assert_eq!(
            why_undecided(&unread),
            "--fail-on: a lab that cannot be read is newer than the last night. Mend it, or move it \
         away"
        );

        let mut slower = history(30, slower_from(24, 1.5), |_, lab| leave_unfinished(lab));
        slower.is_last_lab_unread = true;
        assert!(matches!(
            decide_gate(&slower, &[SLOWER], WEEK),
            GateAnswer::Matched(_)
        ));
    }

    #[test]
    fn a_series_in_doubt_is_named_with_its_reason() {
        let failed = history(30, level, |night, lab| {
            if night == 29 {
                fail_a_run(lab);
            }
        });
        assert_eq!(
            why_undecided(&failed),
            "--fail-on slower: Cold validation of O, 5.0.4 against 3.0.12 cannot decide it: its last \
         night has no ratio"
        );
    }

    #[test]
    fn labs_that_compare_nothing_are_no_pass() {
        let idle = history(3, level, |_, lab| lab.runs.clear());
        assert_eq!(
            why_undecided(&idle),
            "--fail-on: no recent lab compared anything"
        );
    }

    #[test]
    fn a_last_lab_that_lacks_a_database_is_no_pass_and_names_it() {
        let lacking = history(30, level, |_, lab| {
            lab.unprepared.push(Unprepared {
                database: "stock".to_owned(),
                ..Unprepared::default()
            });
        });
        assert_eq!(
            why_undecided(&lacking),
            "--fail-on: the last lab of test could not prepare stock"
        );
    }
}
