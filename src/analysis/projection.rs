//! What cold runs would take on another disk. The estimate is rough: it covers reads only, one at
//! a time.

use serde::Serialize;

use super::cases::{CaseRuns, serialize_cold_case};
use crate::results::{CaseKey, Flag, LabRecord, RunRecord, Storage};
use crate::support::words::words;

/// A few bytes in small reads of a neighbour's would already multiply the requests.
const MAX_OTHERS_SHARE: f64 = 0.02;

words! {
    /// A bottleneck is what sets a run's time on a disk.
    pub enum Bottleneck {
        Latency = "latency",
        Bandwidth = "bandwidth",
        Cpu = "CPU",
    }
}

/// A projection estimates one engine's time for a cold case on a disk that the matrix describes.
#[derive(Clone, Debug, Serialize)]
pub struct Projection {
    pub storage: String,
    pub engine: String,
    #[serde(flatten, serialize_with = "serialize_cold_case")]
    pub case: CaseKey,
    /// The run whose counters it rests on.
    pub run: String,
    pub seconds: f64,
    pub limited_by: Bottleneck,
    /// The projected time over the baseline's estimate on the same disk.
    pub ratio: Option<f64>,
}

/// A run cannot take less time than this, because of one bottleneck.
struct TimeLimit {
    seconds: f64,
    bottleneck: Bottleneck,
}

pub fn project(lab: &LabRecord) -> Vec<Projection> {
    let median_runs: Vec<&RunRecord> = CaseRuns::all(lab)
        .iter()
        .map(CaseRuns::median_run)
        .collect();
    let mut projections = Vec::new();
    for storage in &lab.method.storage {
        for run in &median_runs {
            let baseline = baseline_run(lab, &median_runs, run);
            projections.extend(project_run(run, baseline, storage));
        }
    }
    projections
}

fn baseline_run<'a>(
    lab: &LabRecord,
    candidates: &[&'a RunRecord],
    run: &RunRecord,
) -> Option<&'a RunRecord> {
    let baseline = lab.baseline_of(&run.engine)?;
    candidates
        .iter()
        .copied()
        .find(|other| other.case == run.case && other.engine == baseline)
}

fn project_run(
    run: &RunRecord,
    baseline: Option<&RunRecord>,
    storage: &Storage,
) -> Option<Projection> {
    let limit = longest_limit(run, storage)?;
    let baseline_limit = baseline.and_then(|baseline| longest_limit(baseline, storage));
    Some(Projection {
        storage: storage.name.clone(),
        engine: run.engine.clone(),
        case: run.case.clone(),
        run: run.id.clone(),
        seconds: limit.seconds,
        limited_by: limit.bottleneck,
        ratio: baseline_limit.map(|baseline| limit.seconds / baseline.seconds),
    })
}

/// `None` if the run cannot be projected.
pub(super) fn projected_seconds(run: &RunRecord, storage: &Storage) -> Option<f64> {
    longest_limit(run, storage).map(|limit| limit.seconds)
}

fn longest_limit(run: &RunRecord, storage: &Storage) -> Option<TimeLimit> {
    if !can_be_projected(run) {
        return None;
    }
    let limits = [
        TimeLimit {
            seconds: run.disk_reads? as f64 * storage.latency_seconds,
            bottleneck: Bottleneck::Latency,
        },
        TimeLimit {
            seconds: run.disk_read_bytes? as f64 / storage.bytes_per_second as f64,
            bottleneck: Bottleneck::Bandwidth,
        },
        TimeLimit {
            seconds: run.cpu_seconds.unwrap_or(0.0),
            bottleneck: Bottleneck::Cpu,
        },
    ];
    limits
        .into_iter()
        .max_by(|a, b| a.seconds.total_cmp(&b.seconds))
}

/// Whether the volume's counters show all that the work has to read, and nothing else.
fn can_be_projected(run: &RunRecord) -> bool {
    run.case.is_cold()
        && run.is_usable()
        && run.has_own_disk_reads(MAX_OTHERS_SHARE)
        && !run.is_failure()
        && !run.has(Flag::NoWork)
        && !run.has(Flag::ColdUnconfirmed)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::fixtures::incident;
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
}
