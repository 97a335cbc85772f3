//! These tests check what `--fail-on` answers for a history, and in which words.

use std::time::Duration;

use crate::analysis::{FindingName, GateAnswer, Trigger, Verdict};
use crate::history::fixtures::*;
use crate::history::{History, check_triggers, decide_gate};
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
    let lost = Trigger::Finding(FindingName::ReadAheadLost);
    assert!(check_triggers(&[SLOWER, FASTER, lost]).is_ok());
    let error = check_triggers(&[SLOWER, Trigger::Verdict(Verdict::NoRegression)]).unwrap_err();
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
