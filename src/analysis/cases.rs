//! A lab's runs, grouped by case and engine, and which of them may be used.

use crate::results::{CaseKey, Flag, LabRecord, OperationKind, RunRecord};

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

/// This holds one engine's runs of one case. It has at least one run.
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
