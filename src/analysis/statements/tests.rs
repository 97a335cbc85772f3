//! Tests of the verdicts and findings of single statements.

use fastrand::Rng;
use statrs::distribution::{ContinuousCDF, Normal};

use crate::analysis::fixtures::script_lab;
use crate::analysis::{
    Answer, Comparison, Criterion, FindingName, GateAnswer, Verdict, answers, compare, decide_gate,
    is_cleared, shown_verdict,
};
use crate::report::summary;
use crate::results::{
    Aspect, AutoRounds, Flag, LabRecord, Reason, RemedyTry, ResultCheck, RunStatus, Stopped,
    TypeChange,
};

const SLOWER: Criterion = Criterion::Verdict(Verdict::Slower);

fn first(lab: &LabRecord) -> Comparison {
    compare(lab).remove(0)
}

fn verdicts(lab: &LabRecord) -> Vec<Verdict> {
    first(lab)
        .statements
        .iter()
        .map(|one| one.verdict)
        .collect()
}

fn gate(lab: &LabRecord, criterion: Criterion) -> GateAnswer {
    decide_gate(&[criterion], &[lab], &compare(lab), None)
}

fn answer(lab: &LabRecord) -> Answer {
    answers(lab, &compare(lab))[0].answer
}

fn summary_of(lab: &LabRecord) -> String {
    summary(lab, &compare(lab)).join("\n")
}

/// Each round has these times, give or take 1%.
fn steady_lab(rounds: usize, baseline: &[f64], engine: &[f64]) -> LabRecord {
    script_lab(rounds, |round, is_engine| {
        let times = if is_engine { engine } else { baseline };
        let wobble = if is_engine {
            0.01 * (round % 3) as f64
        } else {
            0.01
        };
        times.iter().map(|time| time * (1.0 + wobble)).collect()
    })
}

#[test]
fn a_slower_statement_does_not_hide_behind_a_faster_one() {
    let lab = steady_lab(3, &[0.005, 1.0], &[1.0, 0.005]);
    assert_eq!(first(&lab).verdict, Verdict::NoRegression);
    assert_eq!(verdicts(&lab), [Verdict::Slower, Verdict::Faster]);
    assert_eq!(shown_verdict(&first(&lab)), "statement-slower");
    assert!(matches!(gate(&lab, SLOWER), GateAnswer::Matched(_)));
    assert_eq!(answer(&lab), Answer::DoNotUpgradeYet);
    let summary = summary_of(&lab);
    assert!(
        summary.contains("line 1 (`select 1`) takes 200× as long"),
        "{summary}"
    );
    assert!(!summary.contains("is no slower than"), "{summary}");
}

#[test]
fn added_time_within_the_timers_noise_is_no_slowdown() {
    let lab = steady_lab(6, &[0.0001, 1.0], &[0.003, 1.0]);
    assert_eq!(verdicts(&lab), [Verdict::NoRegression; 2]);
    assert_eq!(gate(&lab, SLOWER), GateAnswer::Passed);
    assert_eq!(answer(&lab), Answer::NothingFound);
}

#[test]
fn cold_runs_that_may_have_been_warm_clear_no_statement() {
    let mut lab = steady_lab(3, &[0.1, 1.0], &[1.0, 1.0]);
    for run in &mut lab.runs {
        run.raise(Flag::ColdUnconfirmed, Reason::NoDiskCounters);
    }
    assert_eq!(verdicts(&lab), [Verdict::Slower, Verdict::Inconclusive]);
}

#[test]
fn the_others_are_judged_when_one_statement_fails() {
    let mut lab = steady_lab(3, &[0.1, 0.1, 0.1], &[1.0, 0.1, 0.1]);
    for run in &mut lab.runs {
        run.end_as(RunStatus::Failed, Reason::message("some failed"));
        run.statement_seconds[2] = None;
        if run.engine == "5.0.4" {
            run.statement_seconds[1] = None;
        }
    }
    let inspected = &mut lab.inspections[0].statements;
    inspected[1].engine.error = Some("Token unknown".into());
    inspected[2].engine.error = Some("no table".into());
    inspected[2].baseline.error = Some("no table".into());

    use Verdict::{NotComparable, Slower};
    assert_eq!(verdicts(&lab), [Slower, NotComparable, NotComparable]);
    assert_eq!(first(&lab).verdict, NotComparable);
    assert_eq!(gate(&lab, SLOWER), GateAnswer::RunFailed);
    assert_eq!(answer(&lab), Answer::DoNotUpgradeYet);
    insta::assert_snapshot!(summary_of(&lab));
}

#[test]
fn a_changed_result_or_type_is_never_cleared() {
    let mut lab = steady_lab(3, &[1.0; 3], &[1.0; 3]);
    let inspected = &mut lab.inspections[0].statements;
    inspected[0].result = ResultCheck::OtherOrder;
    inspected[1].type_changes.push(TypeChange {
        column: Some("SUM".into()),
        baseline: "BIGINT".into(),
        engine: "INT128".into(),
    });
    inspected[1].remedies.push(RemedyTry {
        setting: "DataTypeCompatibility = 3.0".into(),
        helped: true,
        brought_back: vec![Aspect::Type],
        fetches: None,
        side_effects: 2,
    });
    inspected[2].result = ResultCheck::Varies;
    inspected[2].engine.rows = 7;
    let comparison = first(&lab);
    assert!(!is_cleared(&comparison) && comparison.warnings.is_empty());
    let advice = &comparison.finding(FindingName::TypeChanged).unwrap().advice;
    insta::assert_snapshot!(summary_of(&lab) + "\n" + advice);
}

#[test]
fn values_that_were_not_compared_are_no_pass() {
    let mut lab = steady_lab(3, &[1.0], &[1.0]);
    assert_eq!(answer(&lab), Answer::NothingFound);
    lab.inspections[0].statements[0].result = ResultCheck::Varies;
    assert_eq!(
        crate::analysis::answers(&lab, &[first(&lab)])[0].reason,
        "Cold script q of O is no slower. In script q, the result of line 1 is not fully compared. \
         It varies, so take the clock and random values out of it."
    );
    lab.inspections.clear();
    assert_eq!(answer(&lab), Answer::NotDecided);
    let changed = Criterion::Finding(FindingName::ResultChanged);
    assert!(matches!(gate(&lab, changed), GateAnswer::Undecided(_)));
    assert!(summary_of(&lab).contains("did not compare the values of line 1"));
}

/// The first statement is long and steady. The second takes twice as long, with much noise.
fn lab_with_a_noisy_statement(rounds: usize) -> LabRecord {
    script_lab(rounds, |round, is_engine| match is_engine {
        true => vec![10.0, [0.05, 0.2][round % 2]],
        false => vec![10.0, 0.05],
    })
}

#[test]
fn an_open_statement_keeps_a_script_from_passing() {
    let lab = lab_with_a_noisy_statement(4);
    assert_eq!(first(&lab).verdict, Verdict::NoRegression);
    assert_eq!(answer(&lab), Answer::NotDecided);
    assert!(matches!(gate(&lab, SLOWER), GateAnswer::Undecided(_)));
}

#[test]
fn auto_rounds_go_on_until_a_statement_that_matters_is_decided() {
    let mut lab = lab_with_a_noisy_statement(40);
    lab.method.auto = Some(AutoRounds::default());
    let comparison = first(&lab);
    assert_eq!(comparison.stopped, Some(Stopped::Decided));
    assert!(comparison.has(FindingName::StatementSlower));
    assert_eq!(comparison.rounds, 24);

    let mut steady = steady_lab(40, &[10.0, 0.05], &[10.0, 0.05]);
    steady.method.auto = Some(AutoRounds::default());
    assert_eq!(first(&steady).rounds, 4);
}

/// Of `labs` labs of six rounds, the share in which the script has `statement-slower`. All
/// statements take 0.1 s with 15% noise. The engine's first takes `first_ratio` times as long, and
/// its others `other_ratio`.
fn share_with_a_slower_statement(labs: u32, first_ratio: f64, other_ratio: f64) -> f64 {
    const STATEMENTS: usize = 1000;
    let noise = Normal::new(0.0, 0.15).unwrap();
    let mut random = Rng::with_seed(16);
    let mut found = 0;
    for _ in 0..labs {
        let lab = script_lab(6, |_, is_engine| {
            let mut times = vec![0.1; STATEMENTS];
            for (index, time) in times.iter_mut().enumerate() {
                *time *= noise.inverse_cdf(random.f64()).exp();
                if is_engine {
                    *time *= if index == 0 { first_ratio } else { other_ratio };
                }
            }
            times
        });
        found += u32::from(first(&lab).has(FindingName::StatementSlower));
    }
    f64::from(found) / f64::from(labs)
}

#[test]
fn a_thousand_statements_raise_no_more_false_alarms_than_one() {
    let equal = share_with_a_slower_statement(100, 1.0, 1.0);
    let at_the_margin = share_with_a_slower_statement(100, 1.1, 1.1);
    let found = share_with_a_slower_statement(50, 10.0, 1.0);
    println!("false alarms {equal}, at the margin {at_the_margin}, found {found}");
    assert!(equal <= 0.02 && at_the_margin <= 0.05 && found >= 0.95);
}
