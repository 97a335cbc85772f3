//! Tests of what `--fail-on` answers, and of which answer wins where several apply.

use crate::analysis::fixtures::{incident, two};
use crate::analysis::{GateAnswer, Trigger, compare, decide_gate};
use crate::results::{DatabaseRecord, LabRecord, Reason, RunStatus};

fn gate(asked: &str, lab: &LabRecord, uncompared: Option<&str>) -> GateAnswer {
    let triggers: Vec<Trigger> = asked
        .split_terminator(',')
        .map(|word| word.parse().unwrap())
        .collect();
    decide_gate(
        &triggers,
        &[lab],
        &compare(lab),
        uncompared.map(str::to_owned),
    )
}

fn level() -> LabRecord {
    two(&[1.0; 3])
}

fn slower() -> LabRecord {
    two(&[2.0; 3])
}

fn too_short() -> LabRecord {
    two(&[2.0; 2])
}

fn failed(mut lab: LabRecord) -> LabRecord {
    lab.runs[0].end_as(RunStatus::Timeout, Reason::TimedOut);
    lab
}

fn unfinished(mut lab: LabRecord) -> LabRecord {
    lab.databases = vec![DatabaseRecord::default()];
    lab.method.operations = vec!["validate".into()];
    lab.method.caches = vec!["cold".into()];
    lab.method.rounds = 6;
    lab
}

fn matched(word: &str) -> GateAnswer {
    GateAnswer::Matched(format!(
        "--fail-on {word}: matched by cold validate of O on 5.0.4"
    ))
}

fn not_decided(word: &str) -> GateAnswer {
    undecided(&format!(
        "--fail-on {word}: cold validate of O on 5.0.4 could not decide it"
    ))
}

fn undecided(line: &str) -> GateAnswer {
    GateAnswer::Undecided(line.to_owned())
}

#[test]
fn the_gate_never_takes_undecided_for_a_pass() {
    let cases = [
        ("slower", level(), GateAnswer::Passed),
        ("slower", slower(), matched("slower")),
        ("slower", too_short(), not_decided("slower")),
        (
            "slower,read-ahead-lost",
            incident(),
            matched("read-ahead-lost"),
        ),
        ("more-pages-read", incident(), GateAnswer::Passed),
        ("inconclusive", incident(), matched("inconclusive")),
        // These runs have no counters.
        (
            "slower,read-ahead-lost",
            level(),
            not_decided("read-ahead-lost"),
        ),
        (
            "slower,faster",
            two(&[]),
            undecided("--fail-on slower: nothing was compared"),
        ),
    ];
    for (asked, lab, expected) in cases {
        assert_eq!(gate(asked, &lab, None), expected, "{asked}");
    }
}

#[test]
fn a_failed_run_wins_over_a_match_and_a_match_over_what_is_missing() {
    let is_unfinished = undecided("--fail-on: the lab is unfinished");
    let left_out = Some("one did not run");
    let cases = [
        ("", failed(level()), None, GateAnswer::RunFailed),
        (
            "not-comparable",
            failed(level()),
            None,
            GateAnswer::RunFailed,
        ),
        ("", unfinished(slower()), left_out, GateAnswer::Passed),
        ("slower", unfinished(slower()), left_out, matched("slower")),
        (
            "slower",
            unfinished(level()),
            left_out,
            is_unfinished.clone(),
        ),
        ("slower", unfinished(too_short()), None, is_unfinished),
        ("slower", too_short(), left_out, not_decided("slower")),
        (
            "slower",
            level(),
            left_out,
            undecided("--fail-on: one did not run"),
        ),
    ];
    for (index, (asked, lab, uncompared, expected)) in cases.into_iter().enumerate() {
        assert_eq!(gate(asked, &lab, uncompared), expected, "case {index}");
    }
}
