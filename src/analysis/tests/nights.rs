//! Tests of windows, totals and blocked databases.

use crate::analysis::fixtures::{cold_lab, lab_with_requests, raise, two};
use crate::analysis::night::*;
use crate::analysis::{
    Answer, Criterion, FindingName, GateAnswer, Verdict, WindowVerdict, answers, compare,
    decide_gate,
};
use crate::results::{
    BystanderWaits, ClientsRecord, Flag, LabRecord, OperationKind, Reason, RunStatus, StepRecord,
    Storage, Unprepared, WorkloadRecord,
};

const LATE: FindingName = FindingName::WindowExceeded;
const BLOCKS: FindingName = FindingName::BlocksOtherDatabases;

fn night() -> WorkloadRecord {
    WorkloadRecord::of_kind(OperationKind::Night, "night".into())
}

/// The databases take 100 and 200 s on 3.0.12, and 110 and 500 s on 5.0.4.
fn server(window_seconds: f64) -> LabRecord {
    let mut lab = cold_lab(&[("3.0.12", &[100.0; 3]), ("5.0.4", &[110.0; 3])]);
    for mut run in cold_lab(&[("3.0.12", &[200.0; 3]), ("5.0.4", &[500.0; 3])]).runs {
        run.case.database = "big".into();
        run.id += "0";
        lab.runs.push(run);
    }
    for run in &mut lab.runs {
        run.case.workload = WorkloadRecord {
            window_seconds: Some(window_seconds),
            ..night()
        };
    }
    lab
}

fn holds(lab: &LabRecord, name: FindingName) -> Option<bool> {
    Criterion::Finding(name).holds_for(&compare(lab)[0])
}

#[test]
fn a_window_is_for_all_databases_together() {
    let lab = server(600.0);
    let evidence = compare(&lab)[0].finding(LATE).unwrap().evidence.clone();
    assert_eq!(
        evidence,
        "On 5.0.4, cold night takes 10 min 10 s for 2 databases, which is 10.0 s over the window of 10 min."
    );
    assert_eq!(
        answers(&lab, &compare(&lab))[0].answer,
        Answer::DoNotUpgradeYet
    );
    assert_eq!(holds(&server(611.0), LATE), Some(false));
    assert!(!compare(&server(299.0))[0].is_newly_late);
}

#[test]
fn a_total_that_lacks_a_database_can_exceed_a_window_and_never_keep_it() {
    for (window, expected) in [(100.0, Some(true)), (1000.0, None)] {
        let mut failed = server(window);
        failed.runs[7].end_as(RunStatus::Failed, Reason::TimedOut);
        assert_eq!(holds(&failed, LATE), expected);
        let mut narrowed = server(window);
        narrowed.method.databases_left_out.push("small".into());
        assert_eq!(holds(&narrowed, LATE), expected);
        let mut unprepared = server(window);
        unprepared.unprepared.push(Unprepared::default());
        assert_eq!(holds(&unprepared, LATE), expected);
    }
}

#[test]
fn a_slower_disk_can_exceed_a_window_that_the_labs_own_keeps() {
    let mut lab = server(1000.0);
    lab.method.storage.push(Storage {
        name: "SAN".into(),
        latency_seconds: 0.001,
        bytes_per_second: u64::MAX,
    });
    for run in &mut lab.runs {
        run.disk_reads = Some(600_000);
        run.disk_read_bytes = Some(1);
    }
    let evidence = compare(&lab)[0].finding(LATE).unwrap().evidence.clone();
    assert!(evidence.contains("within the window"), "{evidence}");
    assert!(
        evidence.ends_with("SAN, it takes about 20 min, which is 3 min 20 s over the window."),
        "{evidence}"
    );

    // The baseline is late only on that disk, and the engine on the lab's own too.
    for run in &mut lab.runs {
        run.case.workload.window_seconds = Some(600.0);
    }
    assert!(compare(&lab)[0].is_newly_late);
}

/// Each side has the step's time and its bystanders' wait. A long backup follows it.
fn busy(step: &str, sides: [(f64, f64); 2]) -> LabRecord {
    let mut lab = two(&[1.0]);
    for (run, (seconds, wait)) in lab.runs.iter_mut().zip(sides) {
        run.case.operation = step.into();
        run.case.workload = WorkloadRecord {
            bystanders: true,
            ..night()
        };
        for (name, seconds, wait) in [(step, seconds, wait), ("backup", 100.0, 0.01)] {
            run.steps.push(StepRecord {
                name: name.into(),
                seconds,
                bystanders: Some(BystanderWaits {
                    other_attach_seconds: Some(wait),
                    requests: 100,
                    ..BystanderWaits::default()
                }),
            });
        }
    }
    lab
}

#[test]
fn a_block_needs_half_a_second_and_a_quarter_of_its_own_step() {
    let calm = (4.0, 0.01);
    assert_eq!(
        holds(&busy("validate", [calm, (4.0, 0.9)]), BLOCKS),
        Some(false)
    );
    assert_eq!(holds(&busy("validate", [calm, (0.45, 0.4)]), BLOCKS), None);
    let on_the_baseline = compare(&busy("validate", [(4.0, 1.1), calm])).remove(0);
    assert_eq!(
        on_the_baseline.finding(BLOCKS).unwrap().evidence,
        "On 3.0.12, a connection to another database waited 1.10 s while validate took 4.00 s."
    );
    assert!(!on_the_baseline.is_newly_blocking);
    assert!(compare(&busy("validate", [calm, (4.0, 3.0)]))[0].is_newly_blocking);
}

#[test]
fn a_short_wait_of_few_or_failed_requests_rules_nothing_out() {
    for (requests, failed) in [(3, 0), (100, 40)] {
        let mut lab = busy("validate", [(4.0, 0.01); 2]);
        let waits = lab.runs[1].steps[0].bystanders.as_mut().unwrap();
        waits.requests = requests;
        waits.failed = failed;
        assert_eq!(holds(&lab, BLOCKS), None);
    }
}

#[test]
fn clients_that_lose_their_work_to_conflicts_are_not_faster() {
    let verdict = |statements_on_the_engine| {
        let mut lab = two(&[0.5, 0.51, 0.52]);
        for run in &mut lab.runs {
            let is_baseline = run.engine == lab.engines[0].name;
            run.clients = Some(ClientsRecord {
                statements: if is_baseline {
                    1000
                } else {
                    statements_on_the_engine
                },
                ..ClientsRecord::default()
            });
        }
        compare(&lab)[0].verdict
    };
    assert_eq!(verdict(980), Verdict::Faster);
    assert!(!verdict(500).is_decided());
}

#[test]
fn online_validation_is_advised_only_once_it_was_seen_to_be_harmless() {
    let advice = |online: Option<(f64, f64)>| {
        let mut lab = busy("validate", [(4.0, 3.0); 2]);
        lab.runs.extend(
            online
                .into_iter()
                .flat_map(|side| busy("online-validate", [side; 2]).runs),
        );
        compare(&lab)[0].finding(BLOCKS).unwrap().advice.clone()
    };
    assert!(advice(Some((4.0, 0.01))).starts_with("Use online validation"));
    for online in [None, Some((4.0, 3.0)), Some((0.1, 0.01))] {
        assert_eq!(advice(online), BLOCKS.advice());
    }
}

#[test]
fn a_gate_does_not_pass_what_nobody_looked_for() {
    let lab = two(&[1.0]);
    for name in [LATE, BLOCKS] {
        let answer = decide_gate(&[Criterion::Finding(name)], &[&lab], &compare(&lab), None);
        assert!(matches!(answer, GateAnswer::Undecided(_)), "{answer:?}");
    }
    assert!(totals(&lab).is_empty());
}

/// The gate's answer if the lab had measured only its second engine.
fn gate_of_one_engine(mut lab: LabRecord, criteria: &[Criterion]) -> GateAnswer {
    let baseline = lab.engines.remove(0);
    lab.runs.retain(|run| run.engine != baseline.name);
    assert!(compare(&lab).is_empty());
    decide_gate(criteria, &[&lab], &[], None)
}

#[test]
fn one_engine_alone_keeps_or_exceeds_its_window() {
    let late = Criterion::Finding(LATE);
    assert_eq!(
        gate_of_one_engine(server(600.0), &[late]),
        GateAnswer::matched(late, "cold validate of O on 5.0.4")
    );
    assert_eq!(
        gate_of_one_engine(server(611.0), &[late]),
        GateAnswer::Passed
    );
    let mut narrowed = server(611.0);
    narrowed.method.databases_left_out.push("small".into());
    assert_eq!(
        gate_of_one_engine(narrowed, &[late]),
        GateAnswer::undecided_on(late, "cold validate of O on 5.0.4 could not decide it")
    );
    let slower = Criterion::Verdict(Verdict::Slower);
    assert_eq!(
        gate_of_one_engine(server(611.0), &[late, slower]),
        GateAnswer::undecided_on(slower, "nothing was compared")
    );
    assert_eq!(
        gate_of_one_engine(two(&[1.0]), &[late]),
        GateAnswer::undecided_on(late, "no compared operation has `window`")
    );
}

#[test]
fn one_engine_alone_blocks_or_does_not() {
    let blocks = [Criterion::Finding(BLOCKS)];
    let gate = |side| gate_of_one_engine(busy("validate", [side; 2]), &blocks);
    assert!(matches!(gate((4.0, 3.0)), GateAnswer::Matched(_)));
    assert_eq!(gate((4.0, 0.01)), GateAnswer::Passed);
    assert!(matches!(gate((0.45, 0.4)), GateAnswer::Undecided(_)));
}

#[test]
fn an_upgrade_has_one_downtime() {
    let mut lab = cold_lab(&[("3.0.12", &[5.0; 4]), ("5.0.4", &[6.0, 7.0, 8.0, 9.0])]);
    for run in &mut lab.runs {
        run.case.workload = WorkloadRecord::of_kind(OperationKind::Upgrade, "upgrade".into());
    }
    let cases = crate::analysis::CaseRuns::all(&lab);
    assert_eq!(cases[1].median_run().seconds, Some(7.0));
    assert_eq!(cases[1].downtime(), Some(7.0));
    assert_eq!(compare(&lab)[0].engine_seconds, Some(7.0));
}

fn with_window(mut lab: LabRecord, kind: OperationKind, seconds: f64) -> LabRecord {
    lab.finished = Some(lab.started);
    for run in &mut lab.runs {
        run.case.workload = WorkloadRecord {
            window_seconds: Some(seconds),
            ..WorkloadRecord::of_kind(kind, kind.word().into())
        };
    }
    lab
}

/// The baseline takes one second.
fn night_of(times: &[f64], window: f64) -> LabRecord {
    with_window(two(times), OperationKind::Night, window)
}

fn answer_of(lab: &LabRecord) -> (Answer, String) {
    let found = answers(lab, &compare(lab)).remove(0);
    (found.answer, found.reason)
}

#[test]
fn a_slowdown_inside_the_window_is_reported_and_is_no_objection() {
    let lab = night_of(&[3.0, 3.1, 2.9], 2700.0);
    let reason = "Cold night is inside its window, although it is slower on 1 database.";
    assert_eq!(answer_of(&lab), (Answer::NothingFound, reason.into()));
    let slower = Criterion::Verdict(Verdict::Slower);
    assert_eq!(slower.holds_for(&compare(&lab)[0]), Some(true));
    assert_eq!(holds(&lab, LATE), Some(false));

    let noisy = night_of(&[0.5, 1.0, 2.0], 2700.0);
    assert_eq!(compare(&noisy)[0].verdict, Verdict::Inconclusive);
    assert_eq!(answer_of(&noisy).0, Answer::NothingFound);
}

#[test]
fn an_undecided_window_is_neither_a_pass_nor_a_stop() {
    let mut maybe_warm = night_of(&[3.0; 3], 2700.0);
    raise(&mut maybe_warm.runs[1], Flag::ColdUnconfirmed);
    let mut no_counters = night_of(&[3.0; 3], 2700.0);
    no_counters.method.storage.push(disk(0.001));
    for (lab, doubt) in [
        (night_of(&[3.0, 3.1, 2.9], 3.05), "both sides of the window"),
        (night_of(&[1.0; 2], 2700.0), "too few usable rounds"),
        (maybe_warm, "may have been warm"),
        (no_counters, "cannot be projected onto SAN"),
    ] {
        let (answer, reason) = answer_of(&lab);
        assert_eq!(answer, Answer::NotDecided, "{reason}");
        assert!(reason.contains(doubt), "{reason}");
        assert_eq!(totals(&lab)[1].window, Some(WindowVerdict::Undecided));
        assert_eq!(holds(&lab, LATE), None);
    }
}

#[test]
fn a_late_baseline_leaves_a_night_undecided_and_excuses_no_downtime() {
    let (answer, reason) = answer_of(&night_of(&[1.0; 3], 0.5));
    assert_eq!(answer, Answer::NotDecided);
    assert!(
        reason.ends_with("outside its window, as it is on 3.0.12."),
        "{reason}"
    );
    assert_eq!(
        answer_of(&night_of(&[2.0; 3], 0.5)).0,
        Answer::DoNotUpgradeYet
    );
    let upgrade = with_window(two(&[1.0; 3]), OperationKind::Upgrade, 0.5);
    assert_eq!(answer_of(&upgrade).0, Answer::DoNotUpgradeYet);
}

fn disk(latency_seconds: f64) -> Storage {
    Storage {
        name: "SAN".into(),
        latency_seconds,
        bytes_per_second: u64::MAX,
    }
}

#[test]
fn lost_read_ahead_counts_unless_every_projection_fits_twice_over() {
    let answer = |latencies: &[f64]| {
        let mut lab = with_window(lab_with_requests(512, 8192), OperationKind::Night, 20.0);
        for (index, &latency) in latencies.iter().enumerate() {
            lab.method.storage.push(Storage {
                name: index.to_string(),
                ..disk(latency)
            });
        }
        assert_eq!(holds(&lab, FindingName::ReadAheadLost), Some(true));
        assert_eq!(holds(&lab, LATE), Some(false));
        answer_of(&lab).0
    };
    assert_eq!(answer(&[]), Answer::DoNotUpgradeYet);
    assert_eq!(answer(&[0.001]), Answer::NothingFound);
    assert_eq!(answer(&[0.001, 0.002]), Answer::DoNotUpgradeYet);
}
