//! A lab's runs, grouped by case and engine: which may be used, their pairs, and their figures.

use std::collections::BTreeMap;

use serde::Serializer;
use serde::ser::SerializeMap;

use super::statistics::median;
use crate::results::{CaseKey, Flag, LabRecord, OperationKind, RunRecord};
use crate::support::units::{KB, MB};

impl RunRecord {
    /// Whether its time may stand for its case, or for the statements that worked if some failed.
    /// The time itself never decides that.
    pub fn is_usable(&self) -> bool {
        self.got_to_its_end()
            && self.seconds.is_some_and(|seconds| seconds > 0.0)
            && !self.has(Flag::NotCold)
            && !self.has(Flag::Disturbed)
            && !self.has(Flag::Interrupted)
    }

    /// Whether others had at most `max_share` of the volume's reads. A steady neighbour leaves a
    /// run usable, but blurs its disk counters.
    pub(super) fn has_own_disk_reads(&self, max_share: f64) -> bool {
        let others = self.others.unwrap_or_default();
        is_within_share(others.read_bytes, self.disk_read_bytes, max_share)
            && is_within_share(others.reads, self.disk_reads, max_share)
    }
}

fn is_within_share(part: Option<u64>, whole: Option<u64>, max_share: f64) -> bool {
    part.unwrap_or(0) as f64 <= max_share * whole.unwrap_or(0) as f64
}

/// One engine's runs of one case, with at least one run.
pub struct CaseRuns<'a> {
    pub runs: Vec<&'a RunRecord>,
}

impl<'a> CaseRuns<'a> {
    /// In the order of the matrix, with the engines of one case side by side.
    pub fn all(lab: &'a LabRecord) -> Vec<Self> {
        let mut groups: Vec<Self> = Vec::new();
        for run in &lab.runs {
            match groups
                .iter_mut()
                .find(|group| group.is_of(&run.case, &run.engine))
            {
                Some(group) => group.runs.push(run),
                None => groups.push(Self { runs: vec![run] }),
            }
        }
        groups.sort_by_cached_key(|group| {
            let first = group.first();
            let case_index = lab.runs.iter().position(|run| run.case == first.case);
            let engine_index = lab
                .engines
                .iter()
                .position(|engine| engine.name == first.engine);
            (case_index, engine_index)
        });
        groups
    }

    pub fn first(&self) -> &'a RunRecord {
        self.runs[0]
    }

    pub fn last_round(&self) -> u32 {
        self.runs.iter().map(|run| run.round).max().unwrap_or(0)
    }

    pub fn is_of(&self, case: &CaseKey, engine: &str) -> bool {
        self.first().case == *case && self.first().engine == engine
    }

    pub fn usable(&self) -> Vec<&'a RunRecord> {
        self.runs
            .iter()
            .copied()
            .filter(|run| run.is_usable())
            .collect()
    }

    /// An upgrade has one downtime, wherever a report gives it: that of its median run.
    pub fn downtime(&self) -> Option<f64> {
        let is_upgrade = self.runs.first()?.case.is_of_kind(OperationKind::Upgrade);
        self.median_run().seconds.filter(|_| is_upgrade)
    }

    /// A real run: of an even number, the faster of the middle two. Unusable runs count only if
    /// there are no others.
    pub fn median_run(&self) -> &'a RunRecord {
        let mut runs = self.usable();
        if runs.is_empty() {
            runs = self
                .runs
                .iter()
                .copied()
                .filter(|run| run.is_ok())
                .collect();
        }
        if runs.is_empty() {
            runs = self.runs.clone();
        }
        runs.sort_by(|a, b| {
            a.seconds
                .unwrap_or(0.0)
                .total_cmp(&b.seconds.unwrap_or(0.0))
        });
        runs[(runs.len() - 1) / 2]
    }
}

/// The two runs of one round.
pub struct RunPair<'a> {
    pub baseline: &'a RunRecord,
    pub engine: &'a RunRecord,
}

impl<'a> RunPair<'a> {
    /// One pair for each round: of its attempts, the last in which both runs are usable.
    pub fn by_round(baseline_runs: &CaseRuns<'a>, engine_runs: &CaseRuns<'a>) -> Vec<Self> {
        let partners = baseline_runs.usable();
        let mut by_round = BTreeMap::new();
        for engine in engine_runs.usable() {
            if let Some(&baseline) = partners.iter().find(|run| run.is_same_attempt(engine)) {
                by_round.insert(engine.round, RunPair { baseline, engine });
            }
        }
        by_round.into_values().collect()
    }
}

/// One engine's usable runs of a case whose figures can be shown without a caution.
pub struct Figures<'a> {
    /// The run that names the case and the engine.
    pub first: &'a RunRecord,
    runs: Vec<&'a RunRecord>,
}

impl<'a> Figures<'a> {
    /// A case is left out if it failed, had no work or has no usable run.
    pub fn all(lab: &'a LabRecord) -> Vec<Self> {
        let all = CaseRuns::all(lab);
        all.iter().filter_map(|case| Self::of(lab, case)).collect()
    }

    fn of(lab: &LabRecord, case: &CaseRuns<'a>) -> Option<Self> {
        let is_spoilt = case
            .runs
            .iter()
            .any(|run| lab.has_failed_in(run) || run.has(Flag::NoWork));
        let runs = case.usable();
        if is_spoilt || runs.is_empty() {
            return None;
        }
        Some(Self {
            first: case.first(),
            runs,
        })
    }

    pub fn median(&self, value: fn(&RunRecord) -> Option<f64>) -> Option<f64> {
        median(self.values(value))
    }

    /// The lowest and the highest value.
    pub fn range(&self, value: fn(&RunRecord) -> Option<f64>) -> Option<(f64, f64)> {
        let min = self.values(value).reduce(f64::min)?;
        let max = self.values(value).reduce(f64::max)?;
        Some((min, max))
    }

    fn values(&self, value: fn(&RunRecord) -> Option<f64>) -> impl Iterator<Item = f64> {
        self.runs.iter().copied().filter_map(value)
    }
}

/// One run's rates. A rate is `None` where a counter behind it was unavailable, or its
/// divisor is 0.
pub struct Rates {
    pub disk_reads_per_second: Option<f64>,
    pub kb_per_read: Option<f64>,
    pub mb_per_second: Option<f64>,
    pub engine_reads_per_second: Option<f64>,
    pub engine_reads_per_disk_read: Option<f64>,
}

impl Rates {
    pub fn of(run: &RunRecord) -> Self {
        let disk_reads = run.disk_reads.map(|reads| reads as f64);
        let engine_reads = run.engine_reads.map(|reads| reads as f64);
        let kb = run.disk_read_bytes.map(|bytes| bytes as f64 / KB as f64);
        let mb = run.disk_read_bytes.map(|bytes| bytes as f64 / MB as f64);
        Self {
            disk_reads_per_second: per(disk_reads, run.seconds),
            kb_per_read: per(kb, disk_reads),
            mb_per_second: per(mb, run.seconds),
            engine_reads_per_second: per(engine_reads, run.seconds),
            engine_reads_per_disk_read: per(engine_reads, disk_reads),
        }
    }
}

fn per(amount: Option<f64>, divisor: Option<f64>) -> Option<f64> {
    let divisor = divisor.filter(|&divisor| divisor > 0.0)?;
    Some(amount? / divisor)
}

/// Writes `database`, `operation` and `cache`, for a field with
/// `#[serde(flatten, serialize_with = "serialize_case")]`.
pub fn serialize_case<S: Serializer>(case: &CaseKey, serializer: S) -> Result<S::Ok, S::Error> {
    let mut fields = serializer.serialize_map(None)?;
    fields.serialize_entry("database", &case.database)?;
    fields.serialize_entry("operation", &case.operation)?;
    fields.serialize_entry("cache", &case.cache)?;
    fields.end()
}

/// Leaves out `cache`, for a result that is always of cold runs.
pub fn serialize_cold_case<S: Serializer>(
    case: &CaseKey,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    let mut fields = serializer.serialize_map(None)?;
    fields.serialize_entry("database", &case.database)?;
    fields.serialize_entry("operation", &case.operation)?;
    fields.end()
}
