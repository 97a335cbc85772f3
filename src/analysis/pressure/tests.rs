//! Tests of which loads disturb a run, and which a run bears.

use super::*;
use crate::results::{MachineLoad, OthersLoad, RunRecord, RunStatus};
use crate::support::units::MB;

/// A cold run of 10 s on 4 cores that reads 1000 MB, beside others who want `cores` and move `mb`
/// in all.
fn beside(cores: f64, mb: u64) -> RunRecord {
    let used = cores.min(3.0) * 10.0;
    RunRecord {
        id: "R1".into(),
        status: RunStatus::Ok.into(),
        seconds: Some(10.0),
        cpu_seconds: Some(3.0),
        disk_read_bytes: Some((1000 + mb) * MB),
        machine: Some(MachineLoad {
            cores: 4,
            cpu_seconds: 3.0 + used,
            steal_seconds: Some(0.0),
        }),
        others: Some(OthersLoad {
            cpu_seconds: Some(used),
            cpu_waiting_seconds: Some(cores * 10.0 - used),
            read_bytes: Some(mb * MB),
            ..OthersLoad::default()
        }),
        ..RunRecord::default()
    }
}

fn is_disturbed(run: &RunRecord, partner: &RunRecord) -> bool {
    disturbance(run, Some(partner), 0.1).is_some()
}

#[test]
fn only_the_side_that_bore_a_real_load_alone_is_disturbed() {
    let quiet = beside(0.0, 0);
    for busy in [beside(1.0, 0), beside(6.0, 0), beside(0.0, 200)] {
        assert!(
            is_disturbed(&busy, &quiet) && !is_disturbed(&quiet, &busy),
            "{busy:?}"
        );
        assert!(!is_disturbed(&busy, &busy) && disturbance(&busy, None, 0.1).is_some());
    }
    assert!(!is_disturbed(&beside(0.3, 50), &quiet));
    assert_eq!(
        disturbance(&beside(2.0, 0), Some(&quiet), 0.1)
            .unwrap()
            .to_string(),
        "other programs kept 2.0 cores busy (20.00 s of CPU time), against 0.0 during R1"
    );
}

#[test]
fn a_steady_load_may_waver_but_a_far_heavier_one_is_another() {
    assert!(!is_disturbed(&beside(3.3, 900), &beside(2.9, 600)));
    assert!(is_disturbed(&beside(8.0, 0), &beside(4.0, 0)));
    assert!(is_disturbed(&beside(0.0, 900), &beside(0.0, 200)));
}

#[test]
fn a_wider_margin_bears_more() {
    let busy = beside(1.0, 0);
    assert_eq!(disturbance(&busy, Some(&beside(0.0, 0)), 0.5), None);
}

#[test]
fn stolen_time_disturbs_unless_the_engines_own_waits_explain_it() {
    let mut robbed = beside(0.0, 0);
    robbed.machine = Some(MachineLoad {
        cores: 4,
        cpu_seconds: 3.0,
        steal_seconds: Some(3.0),
    });
    assert!(
        disturbance(&robbed, Some(&beside(0.0, 0)), 0.1)
            .unwrap()
            .to_string()
            .contains("withheld 50% of the CPU time")
    );
    let mut partner = beside(0.0, 0);
    partner.machine = Some(MachineLoad {
        cores: 4,
        cpu_seconds: 3.0,
        steal_seconds: Some(0.1),
    });
    partner.disk_reads = Some(2000);
    robbed.disk_reads = Some(128_000);
    assert!(!is_disturbed(&robbed, &partner));
}

#[test]
fn two_labs_under_different_loads_are_told_apart() {
    let quiet = beside(0.0, 0);
    let busy = beside(3.0, 0);
    assert_eq!(unlike_load(&[&busy], &[&busy], 0.1), None);
    assert!(
        unlike_load(&[&quiet], &[&busy], 0.1)
            .unwrap()
            .to_string()
            .contains("3.0 cores busy in the second lab")
    );
}

#[test]
fn waiting_for_a_core_does_not_keep_it_busy() {
    let disturbance = disturbance(&beside(13.3, 0), None, 0.1).unwrap();
    assert!(disturbance.to_string().contains("kept 3.0 cores busy"));
}
