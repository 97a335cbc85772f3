//! What cold runs would take on another disk. A rough estimate: it covers reads only, one at a time.

use serde::Serialize;

use super::cases::Case;
use crate::results::{Cache, Flag, Lab, Run, Storage};

/// A few bytes in small reads of a neighbour's would already multiply the requests.
const MAX_OTHERS_SHARE: f64 = 0.02;

#[derive(Clone, Debug, Serialize)]
pub struct Projection {
    pub storage: String,
    pub engine: String,
    pub database: String,
    pub operation: String,
    /// The run whose counters it rests on.
    pub run: String,
    pub seconds: f64,
    /// `latency`, `bandwidth` or `CPU`.
    pub limited_by: &'static str,
    /// Against the baseline's estimate on the same disk.
    pub ratio: Option<f64>,
}

fn estimate(run: &Run, storage: &Storage) -> Option<(f64, &'static str)> {
    if !run.is_usable()
        || !run.has_own_disk_reads(MAX_OTHERS_SHARE)
        || run.is_failure()
        || run.cache != Cache::Cold
        || run.has(Flag::NoWork)
        || run.has(Flag::ColdUnconfirmed)
    {
        return None;
    }
    let limits = [
        (run.disk_reads? as f64 * storage.latency_seconds, "latency"),
        (run.disk_read_bytes? as f64 / storage.bytes_per_second as f64, "bandwidth"),
        (run.cpu_seconds.unwrap_or(0.0), "CPU"),
    ];
    limits.into_iter().max_by(|a, b| a.0.total_cmp(&b.0))
}

pub fn project(lab: &Lab) -> Vec<Projection> {
    let medians: Vec<&Run> = Case::all(lab).iter().map(Case::median_run).collect();
    let project = |storage: &Storage, run: &Run| {
        let (seconds, limited_by) = estimate(run, storage)?;
        let baseline = medians
            .iter()
            .find(|other| other.is_same_job(run) && Some(other.engine.as_str()) == lab.baseline_of(&run.engine));
        Some(Projection {
            storage: storage.name.clone(),
            engine: run.engine.clone(),
            database: run.database.clone(),
            operation: run.operation.clone(),
            run: run.id.clone(),
            seconds,
            limited_by,
            ratio: baseline.and_then(|baseline| estimate(baseline, storage)).map(|(baseline, _)| seconds / baseline),
        })
    };
    lab.method.storage.iter().flat_map(|storage| medians.iter().filter_map(move |run| project(storage, run))).collect()
}
