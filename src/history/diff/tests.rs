//! These tests set two made-up labs side by side.

use super::*;
use crate::analysis::fixtures::{cold_and_warm, two};
use crate::analysis::{Doubt, GateAnswer, Verdict};
use crate::history::fixtures::{FASTER, SLOWER, fail_a_run, rename_engine};
use crate::report::formats::terminal;
use crate::results::LabRecord;

const LEVEL: [f64; 3] = [1.0, 1.02, 0.98];

fn under_power_plan(plan: &str, seconds: &[f64]) -> LabRecord {
    let mut lab = two(seconds);
    lab.host.power = Some(plan.into());
    lab
}

fn fast_lab() -> LabRecord {
    under_power_plan("High performance plan", &LEVEL)
}

fn slow_lab() -> LabRecord {
    let mut lab = under_power_plan("Balanced plan", &[1.6, 1.62, 1.58, 1.6]);
    let config = &mut lab.engines[1].config;
    config.insert("TempCacheLimit".into(), "1G".into());
    lab
}

#[test]
fn a_diff_is_unpaired_and_lists_the_power_plan() {
    let first = fast_lab();
    let second = slow_lab();
    let diff = Diff::of(&first, &second).unwrap();
    let verdicts: Vec<Verdict> = diff.comparisons.iter().map(|one| one.verdict).collect();
    assert_eq!(verdicts, [Verdict::NoRegression, Verdict::Slower]);
    let names: Vec<String> = diff
        .differences
        .iter()
        .map(|one| one.what.to_string())
        .collect();
    assert_eq!(names, ["power plan", "5.0.4: TempCacheLimit"]);
}

#[test]
fn the_report_of_two_labs() {
    let blocks = Diff::of(&fast_lab(), &slow_lab()).unwrap().blocks();
    insta::assert_snapshot!(terminal::render(&blocks));
}

#[test]
fn engines_are_paired_by_their_order_only_if_no_name_is_shared() {
    let first = two(&LEVEL);
    let mut second = two(&LEVEL);
    rename_engine(&mut second, 1, "5.0.5");
    assert_eq!(Diff::of(&first, &second).unwrap().unmatched, 2);
    rename_engine(&mut second, 0, "3.0.14");
    assert_eq!(Diff::of(&first, &second).unwrap().unmatched, 0);
}

#[test]
fn labs_with_no_case_in_common_are_refused() {
    let mut other = two(&LEVEL);
    for run in &mut other.runs {
        run.case.operation = "sweep".into();
    }
    let error = Diff::of(&two(&LEVEL), &other).err().unwrap();
    assert_eq!(error.to_string(), "the two labs have no case in common");
}

#[test]
fn an_edited_script_is_not_comparable() {
    let mut first = two(&LEVEL);
    let mut second = two(&LEVEL);
    first.method.scripts.insert("validate".into(), "a".into());
    second.method.scripts.insert("validate".into(), "b".into());
    let diff = Diff::of(&first, &second).unwrap();
    assert!(matches!(
        diff.comparisons[0].reason,
        Some(Doubt::ScriptEdited { .. })
    ));
    assert_eq!(diff.differences[0].what.to_string(), "script validate");
}

#[test]
fn the_gate_matches_a_slower_second_lab() {
    let first = fast_lab();
    let second = slow_lab();
    let diff = Diff::of(&first, &second).unwrap();
    let line = "--fail-on slower: matched by cold validate of O on 5.0.4";
    assert_eq!(
        diff.decide_gate(&[SLOWER]),
        GateAnswer::Matched(line.into())
    );
    assert_eq!(diff.decide_gate(&[FASTER]), GateAnswer::Passed);
}

#[test]
fn a_case_that_only_one_lab_has_is_no_pass() {
    let first = cold_and_warm();
    let mut second = cold_and_warm();
    second.runs.retain(|run| run.case.is_cold());
    let answer = Diff::of(&first, &second).unwrap().decide_gate(&[SLOWER]);
    assert_eq!(
        answer,
        GateAnswer::Undecided("--fail-on: only one lab has 2 cases".into())
    );
}

#[test]
fn a_failed_run_counts_only_if_the_gate_is_asked() {
    let first = two(&LEVEL);
    let mut second = two(&LEVEL);
    fail_a_run(&mut second);
    let diff = Diff::of(&first, &second).unwrap();
    assert_eq!(diff.decide_gate(&[]), GateAnswer::Passed);
    assert_eq!(diff.decide_gate(&[SLOWER]), GateAnswer::RunFailed);
}
