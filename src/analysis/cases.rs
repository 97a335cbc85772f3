//! A lab's runs, grouped by what was measured.

use crate::results::{Flag, Lab, Run};

/// One engine's runs of one operation on one database in one cache state. It has at least one run.
pub struct Case<'a> {
    pub runs: Vec<&'a Run>,
}

impl Run {
    /// Whether its time may stand for its case. The time itself never decides that.
    pub fn is_usable(&self) -> bool {
        self.is_ok()
            && self.seconds.is_some_and(|seconds| seconds > 0.0)
            && !self.has(Flag::NotCold)
            && !self.has(Flag::Disturbed)
            && !self.has(Flag::Interrupted)
    }

    /// Whether others had at most `max_share` of the volume's reads. A steady neighbour leaves a run usable, but blurs them.
    pub fn has_own_disk_reads(&self, max_share: f64) -> bool {
        let others = self.others.unwrap_or_default();
        let is_small =
            |part: Option<u64>, whole: Option<u64>| part.unwrap_or(0) as f64 <= max_share * whole.unwrap_or(0) as f64;
        is_small(others.read_bytes, self.disk_read_bytes) && is_small(others.reads, self.disk_reads)
    }
}

impl<'a> Case<'a> {
    /// In the order of the matrix, with the engines of one job side by side.
    pub fn all(lab: &'a Lab) -> Vec<Self> {
        let mut cases: Vec<Self> = Vec::new();
        for run in &lab.runs {
            match cases.iter_mut().find(|case| case.first().is_same_job(run) && case.first().engine == run.engine) {
                Some(case) => case.runs.push(run),
                None => cases.push(Self { runs: vec![run] }),
            }
        }
        cases.sort_by_cached_key(|case| {
            let first = case.first();
            (
                lab.runs.iter().position(|run| run.is_same_job(first)),
                lab.engines.iter().position(|engine| engine.name == first.engine),
            )
        });
        cases
    }

    pub fn first(&self) -> &'a Run {
        self.runs[0]
    }

    pub fn usable(&self) -> Vec<&'a Run> {
        self.runs.iter().copied().filter(|run| run.is_usable()).collect()
    }

    /// A real run: of an even number, the faster of the middle two. Unusable runs count only if there are no others.
    pub fn median_run(&self) -> &'a Run {
        let finished = self.runs.iter().copied().filter(|run| run.is_ok()).collect();
        let mut runs = [self.usable(), finished]
            .into_iter()
            .find(|runs: &Vec<_>| !runs.is_empty())
            .unwrap_or_else(|| self.runs.clone());
        runs.sort_by(|a, b| a.seconds.unwrap_or(0.0).total_cmp(&b.seconds.unwrap_or(0.0)));
        runs[(runs.len() - 1) / 2]
    }
}

pub fn median(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let mut values: Vec<f64> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    Some((values.get(values.len().checked_sub(1)? / 2)? + values[values.len() / 2]) / 2.0)
}
