//! Tests of the times that are estimated for another disk.

use crate::analysis::fixtures::incident;
use crate::analysis::project;
use crate::analysis::projection::Bottleneck;
use crate::results::Storage;
use crate::support::units::MB;

#[test]
fn the_incident_projects_to_about_seven_times_on_productions_disk() {
    let mut lab = incident();
    lab.runs
        .retain(|run| ["R1", "R9"].contains(&run.id.as_str()));
    lab.method.storage = vec![Storage {
        name: "APP45".into(),
        latency_seconds: 0.00015,
        bytes_per_second: 386 * MB,
    }];
    let engine = project(&lab).remove(1);
    assert_eq!(engine.seconds.round(), 1247.0);
    assert_eq!(engine.limited_by, Bottleneck::Latency);
    assert!((6.9..7.1).contains(&engine.ratio.unwrap()));

    lab.runs[0].cpu_seconds = Some(500.0);
    let baseline = project(&lab).remove(0);
    assert_eq!(baseline.seconds, 500.0);
    assert_eq!(baseline.limited_by, Bottleneck::Cpu);
}
