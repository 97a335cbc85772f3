//! Tests of the answer for each engine.

use crate::analysis::fixtures::{cold_lab, lab_with_requests, raise, two};
use crate::analysis::{Answer, EngineAnswer, answers, compare};
use crate::results::{
    CopyRecord, DatabaseRecord, Flag, LabRecord, Reason, RunStatus, StatementResult,
};

const LEVEL: [f64; 3] = [1.0, 1.01, 0.99];

fn finished(mut lab: LabRecord) -> LabRecord {
    lab.finished = Some(lab.started);
    lab
}

fn last_answer(lab: &LabRecord) -> EngineAnswer {
    answers(lab, &compare(lab)).pop().unwrap()
}

#[track_caller]
fn assert_answer(lab: &LabRecord, answer: Answer, reason: &str) {
    let found = last_answer(lab);
    assert_eq!((found.answer, found.reason.as_str()), (answer, reason));
}

#[test]
fn the_times_alone_give_each_of_the_three_answers() {
    assert_answer(
        &finished(two(&LEVEL)),
        Answer::NothingFound,
        "No case is slower beyond the margin of 10%, in validate of O with a cold cache.",
    );
    assert_answer(
        &finished(two(&[3.0, 3.1, 3.2])),
        Answer::DoNotUpgradeYet,
        "Of 1 case of O, 1 is slower.",
    );
    assert_answer(
        &finished(two(&[0.5, 1.0, 2.0])),
        Answer::NotDecided,
        "Of 1 case of O, 1 is inconclusive.",
    );
}

#[test]
fn an_unfinished_lab_or_a_missing_case_is_no_pass() {
    assert_answer(
        &two(&LEVEL),
        Answer::NotDecided,
        "Of 1 case of O, 1 is no slower; the lab is unfinished.",
    );
    let mut lab = finished(two(&LEVEL));
    lab.method.operations = vec!["validate".into(), "sweep".into()];
    lab.method.caches = vec!["cold".into()];
    lab.databases.push(DatabaseRecord {
        name: "O".into(),
        ..DatabaseRecord::default()
    });
    assert_answer(
        &lab,
        Answer::NotDecided,
        "Of 2 cases of O, 1 is no slower and 1 was not compared.",
    );
}

#[test]
fn a_lab_that_compares_nothing_has_no_pass() {
    let mut lab = finished(two(&LEVEL));
    lab.runs.clear();
    assert_answer(&lab, Answer::NotDecided, "Nothing was compared.");
    let alone = finished(cold_lab(&[("5.0.4", &LEVEL)]));
    assert!(answers(&alone, &[]).is_empty());
}

#[test]
fn a_fault_counts_against_the_engine_only_if_the_baseline_has_none() {
    let mut lab = finished(two(&LEVEL));
    lab.runs[1].end_as(RunStatus::Timeout, Reason::message(""));
    assert_answer(&lab, Answer::DoNotUpgradeYet, "Of 1 case of O, 1 fails.");

    let mut lab = finished(two(&LEVEL));
    raise(&mut lab.runs[1], Flag::Corruption);
    assert_eq!(last_answer(&lab).answer, Answer::DoNotUpgradeYet);
    raise(&mut lab.runs[0], Flag::Corruption);
    assert_eq!(last_answer(&lab).answer, Answer::NotDecided);

    let mut lab = finished(two(&LEVEL));
    lab.runs[0].end_as(RunStatus::Failed, Reason::message(""));
    assert_eq!(last_answer(&lab).answer, Answer::NotDecided);
}

#[test]
fn what_the_labs_disk_hides_is_no_pass() {
    assert_answer(
        &finished(lab_with_requests(512, 8192)),
        Answer::DoNotUpgradeYet,
        "Of 1 case of O, read-ahead is lost in 1 case.",
    );
    assert_answer(
        &finished(lab_with_requests(512, 2048)),
        Answer::NotDecided,
        "Of 1 case of O, 1 is no slower; the disk gets more requests in 1 case, which a \
         slower disk would show.",
    );
}

fn warned_copy(engine: &str) -> CopyRecord {
    CopyRecord {
        database: "O".into(),
        engine: engine.into(),
        file_cache: true,
        restore_warnings: Some(vec!["function F is not defined".into()]),
        ..CopyRecord::default()
    }
}

#[test]
fn a_restore_warning_counts_only_if_it_is_new() {
    let mut lab = finished(two(&LEVEL));
    lab.copies.push(warned_copy("5.0.4"));
    assert_answer(
        &lab,
        Answer::DoNotUpgradeYet,
        "The restore of O gives a new warning.",
    );
    lab.copies.push(warned_copy("3.0.12"));
    assert_eq!(last_answer(&lab).answer, Answer::NothingFound);
}

#[test]
fn a_warning_that_may_be_harmless_neither_stops_nor_passes() {
    let mut lab = finished(two(&LEVEL));
    lab.copies.push(CopyRecord {
        restore_warnings: Some(vec!["index I cannot be used in the specified plan".into()]),
        ..warned_copy("5.0.4")
    });
    assert_eq!(last_answer(&lab).answer, Answer::NotDecided);
}

#[test]
fn other_row_counts_speak_against_the_engine() {
    let mut lab = finished(two(&LEVEL));
    for run in &mut lab.runs {
        run.statements.push(StatementResult {
            line: 1,
            digest: "same".into(),
            seconds: 1.0,
            rows: u64::from(run.engine == "5.0.4"),
            plan: None,
            ..StatementResult::default()
        });
    }
    assert_eq!(last_answer(&lab).answer, Answer::DoNotUpgradeYet);
}

#[test]
fn a_pass_against_a_later_baseline_says_so() {
    let mut lab = finished(cold_lab(&[
        ("3.0.14", &[1.0; 3]),
        ("5.0.4", &[3.0; 3]),
        ("5.0.4, workers", &[3.0; 3]),
    ]));
    lab.engines[1].baseline = Some("3.0.14".into());
    lab.engines[2].baseline = Some("5.0.4".into());
    let found = last_answer(&lab);
    assert_eq!(found.answer, Answer::NothingFound);
    let ending = "that holds against 5.0.4, and says nothing against 3.0.14.";
    assert!(found.reason.ends_with(ending), "{found:?}");
}
