//! These tests merge made-up labs of several hosts.

use super::*;
use crate::analysis::GateAnswer;
use crate::analysis::fixtures::{cold_and_warm, two};
use crate::history::fixtures::{SLOWER, fail_a_run};
use crate::report::formats::terminal;
use crate::results::LabRecord;
use crate::support::units::GB;

const LEVEL: [f64; 3] = [1.0, 1.01, 1.02];

fn on_host(name: &str, mut lab: LabRecord) -> LabRecord {
    lab.host.name = Some(name.into());
    lab.host.os = "linux".into();
    lab.host.ram_bytes = Some(16 * GB);
    for engine in &mut lab.engines {
        engine.via = "services".into();
    }
    lab
}

#[test]
fn the_report_of_three_hosts() {
    let mut tuned = on_host("db1", two(&LEVEL));
    let config = &mut tuned.engines[1].config;
    config.insert("GCPolicy".into(), "background".into());
    let mut failed = on_host("db3", two(&LEVEL));
    fail_a_run(&mut failed);
    let labs = vec![failed, on_host("db2", cold_and_warm()), tuned];
    let fleet = Fleet::of(labs, vec!["There is no lab in db4.".into()]);
    insta::assert_snapshot!(terminal::render(&fleet.blocks()));
}

#[test]
fn several_labs_of_one_host_are_told_apart_by_their_time() {
    let mut later = on_host("db1", two(&LEVEL));
    later.started += jiff::SignedDuration::from_hours(1);
    let fleet = Fleet::of(
        vec![two(&LEVEL), on_host("db1", two(&LEVEL)), later],
        Vec::new(),
    );
    let names: Vec<&str> = fleet.servers.iter().map(|server| &*server.name).collect();
    assert_eq!(
        names,
        [
            "db1 (2026-12-25 04:00:00)",
            "db1 (2026-12-25 05:00:00)",
            "unnamed"
        ]
    );
}

#[test]
fn one_slower_host_matches() {
    let mut labs = vec![on_host("db1", two(&LEVEL))];
    let level = Fleet::of(labs.clone(), Vec::new());
    assert_eq!(level.decide_gate(&[SLOWER]), GateAnswer::Passed);
    labs.push(on_host("db2", two(&[3.0, 3.1, 3.2])));
    let answer = Fleet::of(labs, Vec::new()).decide_gate(&[SLOWER]);
    assert!(matches!(answer, GateAnswer::Matched(_)));
}

#[test]
fn a_host_that_compared_nothing_is_no_pass() {
    let labs = vec![on_host("db1", two(&LEVEL)), on_host("db2", two(&[]))];
    let answer = Fleet::of(labs, Vec::new()).decide_gate(&[SLOWER]);
    assert_eq!(
        answer,
        GateAnswer::Undecided("--fail-on: nothing was compared on db2".into())
    );
}

#[test]
fn a_missing_lab_or_a_failed_run_counts_although_nothing_is_asked() {
    let missing = Fleet::of(vec![two(&LEVEL)], vec!["There is no lab in db2.".into()]);
    assert_eq!(missing.decide_gate(&[]), GateAnswer::RunFailed);
    let mut lab = two(&LEVEL);
    fail_a_run(&mut lab);
    assert_eq!(
        Fleet::of(vec![lab], Vec::new()).decide_gate(&[]),
        GateAnswer::RunFailed
    );
}
