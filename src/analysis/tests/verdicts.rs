//! Tests of which runs are compared, of their verdict, and of its error rates.

use fastrand::Rng;
use statrs::distribution::{ContinuousCDF, Normal};

use crate::analysis::fixtures::{cold_lab, raise, two};
use crate::analysis::{Comparison, Criterion, Estimate, Verdict, compare};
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
        format!("it needs about {rounds} rounds")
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
    let faster = Criterion::Verdict(Verdict::Faster);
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

const MARGIN: f64 = 0.1;
const USUAL_ROUNDS: usize = 6;

/// Makes labs whose runs have random noise around a true ratio.
struct SimulatedLabs {
    random: Rng,
    true_ratio: f64,
    distribution: Normal,
    /// Turns a draw from the distribution into a factor on a run's time.
    to_factor: fn(f64) -> f64,
}

impl SimulatedLabs {
    fn estimate(&mut self, rounds: usize) -> Estimate {
        let baseline = self.times(1.0, rounds);
        let engine = self.times(self.true_ratio, rounds);
        Estimate::paired(&baseline, &engine).unwrap()
    }

    fn times(&mut self, true_seconds: f64, rounds: usize) -> Vec<f64> {
        let mut times = Vec::new();
        for _ in 0..rounds {
            let draw = self.distribution.inverse_cdf(self.random.f64());
            times.push(true_seconds * (self.to_factor)(draw));
        }
        times
    }
}

fn verdict(estimate: Estimate) -> Verdict {
    Verdict::of(Some(estimate), MARGIN)
}

/// Of the six-round labs that stay open and name a number of rounds, the share that a new lab of
/// that length decides.
fn share_decided_as_advised(true_ratio: f64, noise: f64) -> f64 {
    const OPEN_LABS: u32 = 500;
    let mut labs = SimulatedLabs {
        random: Rng::with_seed(7),
        true_ratio,
        distribution: Normal::new(0.0, noise).unwrap(),
        to_factor: f64::exp,
    };
    let mut advised = 0;
    let mut decided = 0;
    while advised < OPEN_LABS {
        let first = labs.estimate(USUAL_ROUNDS);
        if verdict(first) == Verdict::Inconclusive
            && let Some(rounds) = first.rounds_to_clear(1.0 + MARGIN)
        {
            advised += 1;
            let second = labs.estimate(rounds);
            decided += u32::from(verdict(second).is_decided());
        }
    }
    f64::from(decided) / f64::from(advised)
}

#[test]
fn the_rounds_that_it_asks_for_decide_four_labs_in_five() {
    for (true_ratio, noise) in [
        (1.0, 0.15),
        (1.05, 0.15),
        (1.15, 0.15),
        (1.2, 0.15),
        (1.3, 0.15),
        (1.0, 0.05),
        (1.3, 0.3),
    ] {
        let share = share_decided_as_advised(true_ratio, noise);
        println!("ratio {true_ratio}, noise {noise}: {share}");
        assert!(share >= 0.8, "{true_ratio} {noise}: {share}");
    }
}

/// The share of six-round labs that are called slower, with 15% noise on every run.
fn share_called_slower(true_ratio: f64, seed: u64) -> f64 {
    const LABS: u32 = 20_000;
    let mut labs = SimulatedLabs {
        random: Rng::with_seed(seed),
        true_ratio,
        distribution: Normal::new(1.0, 0.15).unwrap(),
        to_factor: std::convert::identity,
    };
    let mut slower = 0;
    for _ in 0..LABS {
        let estimate = labs.estimate(USUAL_ROUNDS);
        slower += u32::from(verdict(estimate) == Verdict::Slower);
    }
    f64::from(slower) / f64::from(LABS)
}

#[test]
fn noise_is_rarely_called_slower_and_a_threefold_regression_is_found() {
    let false_alarms = share_called_slower(1.0, 1);
    let found = share_called_slower(3.0, 2);
    println!("false alarms {false_alarms}, found {found}");
    assert!(false_alarms < 0.005, "{false_alarms}");
    assert!(found > 0.99, "{found}");
}
