//! Tests of what accepting does to the answer and the gates.

use crate::analysis::fixtures::{lab_with_requests, raise, script_lab, two};
use crate::analysis::{
    Answer, Criterion, GateAnswer, IdList, Verdict, answers, compare, decide_gate,
};
use crate::report::{Format, render, short};
use crate::results::{
    Acceptance, Cache, CaseKey, CopyRecord, Flag, LabFolder, LabRecord, Reason, ResultCheck,
    RunStatus, key_of_sql,
};

const LEVEL: [f64; 3] = [1.0, 1.01, 0.99];

fn accepting(mut lab: LabRecord, ids: &[&str]) -> LabRecord {
    lab.finished = Some(lab.started);
    lab.accept(&Acceptance::of_ids(ids));
    lab
}

fn outcome(lab: &LabRecord) -> (Answer, GateAnswer) {
    let comparisons = compare(lab);
    let slower = [Criterion::Verdict(Verdict::Slower)];
    let gate = decide_gate(&slower, &[lab], &comparisons, None);
    (answers(lab, &comparisons)[0].answer, gate)
}

fn unused(lab: &LabRecord) -> String {
    let list = IdList::of_lab(lab, &compare(lab));
    list.unused_entries(&lab.accept).join(" ")
}

fn report(lab: &LabRecord, format: Format) -> String {
    render(lab, &LabFolder::new("none"), format).unwrap()
}

#[track_caller]
fn assert_passes(lab: &LabRecord) {
    assert_eq!(outcome(lab), (Answer::NothingFound, GateAnswer::Passed));
    assert_eq!(unused(lab), "");
    let junit = report(lab, Format::Junit);
    assert!(
        !junit.contains("<failure") && !junit.contains("<error"),
        "{junit}"
    );
    for text in [
        junit,
        short(lab),
        report(lab, Format::Md),
        report(lab, Format::Json),
    ] {
        assert!(text.contains("known"), "{text}");
    }
}

/// The first statement fails on the engine. The others take these seconds there, and 1 before.
fn failing_script(others: &[f64]) -> LabRecord {
    let mut lab = script_lab(3, |round, is_engine| {
        let wobble = 1.0 + 0.001 * round as f64;
        let times = others
            .iter()
            .map(|time| if is_engine { time * wobble } else { 1.0 });
        [5.0].into_iter().chain(times).collect()
    });
    for (listed, table) in lab.listings[0].statements.iter_mut().zip(["a", "b"]) {
        listed.sql = Some(format!("select 1 from {table}").into());
    }
    for run in lab.runs.iter_mut().filter(|run| run.engine == "5.0.4") {
        run.statement_seconds[0] = None;
        run.seconds = run.seconds.map(|seconds| seconds - 4.999);
        let reason = Reason::StatementsFailed {
            count: 1,
            line: 1,
            message: "no".into(),
        };
        run.end_as(RunStatus::Failed, reason);
    }
    let first = &mut lab.inspections[0].statements[0];
    (first.result, first.engine.error) = (ResultCheck::Failed, Some("no".into()));
    lab
}

fn id_of_the_failure() -> String {
    format!("statement-fails:{}", key_of_sql("select 1 from a"))
}

#[test]
fn an_accepted_slowdown_passes_and_is_counted() {
    let lab = accepting(two(&[3.0, 3.1, 3.2]), &["slower:validate:cold"]);
    assert_passes(&lab);
    let reason = &answers(&lab, &compare(&lab))[0].reason;
    assert!(reason.starts_with("No other case") && reason.ends_with("1 problem is accepted."));
}

#[test]
fn lost_read_ahead_is_accepted_with_its_disk_requests() {
    assert_passes(&accepting(
        lab_with_requests(512, 8192),
        &["read-ahead-lost:*"],
    ));
}

#[test]
fn an_accepted_failure_of_a_statement_passes() {
    let lab = failing_script(&[1.0]);
    assert_eq!(
        outcome(&lab),
        (Answer::DoNotUpgradeYet, GateAnswer::RunFailed)
    );
    assert!(short(&lab).contains(&id_of_the_failure()));
    assert_passes(&accepting(lab.clone(), &[&id_of_the_failure()]));
    assert_passes(&accepting(lab, &["statement-fails:q:cold"]));
    assert_passes(&accepting(failing_script(&[]), &[&id_of_the_failure()]));
}

#[test]
fn the_time_that_an_accepted_failure_saves_hides_no_slowdown() {
    let lab = accepting(failing_script(&[2.0]), &[&id_of_the_failure()]);
    assert_eq!(compare(&lab)[0].verdict, Verdict::Slower);
    assert!(matches!(
        outcome(&lab),
        (Answer::DoNotUpgradeYet, GateAnswer::Matched(_))
    ));
}

#[test]
fn an_accepted_result_leaves_that_of_another_statement_standing() {
    let mut lab = failing_script(&[1.0]);
    lab.inspections[0].statements[1].result = ResultCheck::OtherValues;
    let lab = accepting(lab, &[&id_of_the_failure()]);
    assert_eq!(outcome(&lab).0, Answer::DoNotUpgradeYet);
    assert_passes(&accepting(lab, &["result-changed:sql-*"]));
}

#[test]
fn a_warning_of_a_restore_is_accepted_by_its_words() {
    let mut lab = two(&LEVEL);
    lab.copies.push(CopyRecord {
        database: "O".into(),
        engine: "5.0.4".into(),
        file_cache: true,
        restore_warnings: Some(vec!["function F is not defined".into()]),
        ..CopyRecord::default()
    });
    assert_passes(&accepting(
        lab,
        &["restore-warning:function-F-is-not-defined"],
    ));
}

#[test]
fn corruption_a_failed_restore_and_an_undecided_time_stand() {
    let mut corrupt = two(&LEVEL);
    raise(&mut corrupt.runs[1], Flag::Corruption);
    let mut restore = two(&LEVEL);
    for run in &mut restore.runs {
        run.case = CaseKey::new("O", "restore", Cache::Cold);
    }
    restore.runs[1].end_as(RunStatus::Failed, Reason::message(""));
    for (lab, id, cause) in [
        (corrupt, "corruption:*", "only corruption"),
        (restore, "run-failed:*", "only a failed restore"),
        (two(&[0.5, 1.0, 2.0]), "slower:*", "only an undecided time"),
    ] {
        let before = outcome(&accepting(lab.clone(), &[]));
        let lab = accepting(lab, &[id, "*"]);
        assert_eq!(outcome(&lab), before);
        assert!(unused(&lab).contains(cause), "{}", unused(&lab));
    }
}

#[test]
fn an_accepted_failure_of_a_job_leaves_its_time_undecided() {
    let mut lab = two(&LEVEL);
    lab.runs[1].end_as(RunStatus::Failed, Reason::message(""));
    let lab = accepting(lab, &["run-failed:validate:cold"]);
    assert!(matches!(
        outcome(&lab),
        (Answer::NotDecided, GateAnswer::Undecided(_))
    ));
    assert!(!report(&lab, Format::Junit).contains("<error"));
}

#[test]
fn an_entry_that_matches_nothing_is_named_unless_the_list_is_shared() {
    let mut lab = accepting(two(&LEVEL), &["udf:F"]);
    let sentence = "The accepted entry `udf:F` matches nothing.";
    assert!(short(&lab).contains(sentence));
    lab.accept.is_shared = true;
    assert_eq!(unused(&lab), "");
}
