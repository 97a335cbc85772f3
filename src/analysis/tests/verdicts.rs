//! Tests of which runs are compared, and of the verdict that they give.

use crate::analysis::fixtures::{cold_lab, raise, two};
use crate::analysis::{Comparison, Trigger, Verdict, compare};
use crate::results::{Flag, LabRecord, Reason, RunStatus};

fn only(lab: &LabRecord) -> Comparison {
    compare(lab).remove(0)
}

/// The indices are those of the lab's runs, where the baseline has the even ones.
fn flagged(mut lab: LabRecord, flag: Flag, indices: &[usize]) -> LabRecord {
    for &index in indices {
        raise(&mut lab.runs[index], flag);
    }
    lab
}

fn slower() -> LabRecord {
    two(&[3.0, 3.1, 3.2, 3.3])
}

#[test]
fn the_interval_against_the_margin_gives_the_verdict() {
    for (times, verdict) in [
        (&[1.2, 1.21, 1.22][..], Verdict::Slower),
        (&[0.85, 0.86, 0.87], Verdict::Faster),
        (&[1.05, 1.06, 1.07], Verdict::NoRegression),
        (&[0.7, 0.8, 0.9], Verdict::NoRegression),
        (&[1.0, 1.2, 1.4], Verdict::Inconclusive),
        (&[9.0, 9.0], Verdict::Inconclusive),
    ] {
        assert_eq!(only(&two(times)).verdict, verdict, "{times:?}");
    }
}

#[test]
fn a_side_that_failed_had_no_work_or_was_never_cold_is_not_comparable() {
    let mut timed_out = slower();
    timed_out.runs[1].end_as(RunStatus::Timeout, Reason::TimedOut);
    for (lab, reason) in [
        (timed_out, "R2 on 5.0.4 is marked timeout"),
        (
            flagged(slower(), Flag::Corruption, &[0]),
            "R1 on 3.0.12 is marked corruption",
        ),
        (flagged(slower(), Flag::NoWork, &[3]), "5.0.4 had no work"),
        (
            flagged(slower(), Flag::NotCold, &[0, 2, 4, 6]),
            "no run on 3.0.12 was cold",
        ),
    ] {
        let comparison = only(&lab);
        assert_eq!(comparison.verdict, Verdict::NotComparable, "{reason}");
        assert_eq!(comparison.ratio, None, "{reason}");
        assert_eq!(comparison.rounds, 0, "{reason}");
        assert_eq!(comparison.reason.unwrap().to_string(), reason);
    }
}

#[test]
fn a_run_that_was_not_cold_or_was_disturbed_costs_only_its_round() {
    for (lab, verdict, rounds) in [
        (flagged(slower(), Flag::NotCold, &[0]), Verdict::Slower, 3),
        (
            flagged(slower(), Flag::Disturbed, &[0, 3]),
            Verdict::Inconclusive,
            2,
        ),
    ] {
        let comparison = only(&lab);
        assert_eq!(comparison.verdict, verdict);
        assert!(comparison.ratio.is_some());
        assert_eq!(comparison.rounds, rounds);
    }
}

#[test]
fn an_inconclusive_comparison_says_why() {
    for (lab, reason) in [
        (two(&[9.0]), "it has 1 usable round and needs at least 3"),
        (
            two(&[1.0, 1.1, 1.21].repeat(5)),
            "a ratio this close to the margin would take over 1,000 rounds to decide",
        ),
        (
            flagged(two(&[1.0; 3]), Flag::ColdUnconfirmed, &[1]),
            "the runs are not confirmed to be cold",
        ),
        (
            flagged(slower(), Flag::ColdUnconfirmed, &[0]),
            "the baseline's runs are not confirmed to be cold",
        ),
    ] {
        let comparison = only(&lab);
        assert_eq!(comparison.reason.unwrap().to_string(), reason);
        assert_eq!(comparison.rounds_needed, None);
    }
}

#[test]
fn rounds_are_asked_for_only_where_there_is_an_interval() {
    assert_eq!(only(&two(&[1.1, 1.25])).rounds_needed, None);
    let comparison = only(&two(&[1.2, 1.6, 2.0]));
    let rounds = comparison.rounds_needed.unwrap();
    assert_eq!(
        comparison.reason.unwrap().to_string(),
        format!("about {rounds} rounds should decide it")
    );
}

#[test]
fn unconfirmed_cold_can_show_a_slowdown_but_not_its_absence() {
    for (time, verdict) in [
        (3.0, Verdict::Slower),
        (1.0, Verdict::Inconclusive),
        (0.5, Verdict::Inconclusive),
    ] {
        let lab = flagged(two(&[time; 3]), Flag::ColdUnconfirmed, &[0, 1, 2, 3, 4, 5]);
        assert_eq!(only(&lab).verdict, verdict);
    }
}

#[test]
fn a_baseline_that_alone_may_have_been_warm_shows_no_slowdown() {
    for (unconfirmed_run, verdict) in [(0, Verdict::Inconclusive), (1, Verdict::Slower)] {
        let lab = flagged(two(&[3.0; 3]), Flag::ColdUnconfirmed, &[unconfirmed_run]);
        assert_eq!(only(&lab).verdict, verdict);
    }
}

#[test]
fn an_engine_that_is_only_a_baseline_is_not_compared_with_the_first() {
    let mut lab = cold_lab(&[("5.0.4, tuned", &[1.0; 3]), ("5.0.4", &[2.0; 3])]);
    lab.engines[0].baseline = Some("5.0.4".into());
    let verdicts: Vec<Verdict> = compare(&lab).iter().map(|one| one.verdict).collect();
    assert_eq!(verdicts, [Verdict::Faster]);
}

#[test]
fn no_regression_rules_out_faster_only_if_the_interval_does() {
    let faster = Trigger::Verdict(Verdict::Faster);
    assert_eq!(
        faster.holds_for(&only(&two(&[0.99, 1.0, 1.01]))),
        Some(false)
    );
    assert_eq!(faster.holds_for(&only(&two(&[0.7, 0.8, 0.9]))), None);
}

#[test]
fn a_repeated_round_replaces_the_disturbed_one_and_an_outlier_stays() {
    let mut lab = two(&[9.0, 2.0, 2.0, 2.0]);
    assert!(only(&lab).excluded.is_empty());
    raise(&mut lab.runs[1], Flag::Disturbed);
    for run in &mut lab.runs[6..] {
        run.round = 1;
        run.repeat = 1;
    }
    let comparison = only(&lab);
    assert_eq!(comparison.rounds, 3);
    assert_eq!(comparison.excluded, ["R1", "R2"]);
    assert!((comparison.ratio.unwrap() - 2.0).abs() < 1e-9);
}
