//! A case's figures for a dashboard, which shows a number with none of a report's cautions.

use super::cases::CaseRuns;
use super::median::median;
use crate::results::{Flag, LabRecord, RunRecord};

/// This holds one engine's usable runs of a case whose figures can be shown without a caution.
pub struct Figures<'a> {
    /// This run names the case and the engine.
    pub first: &'a RunRecord,
    runs: Vec<&'a RunRecord>,
}

impl<'a> Figures<'a> {
    /// A case is left out if it failed, had no work or has no usable run.
    pub fn all(lab: &'a LabRecord) -> Vec<Self> {
        CaseRuns::all(lab).iter().filter_map(Self::of).collect()
    }

    fn of(case: &CaseRuns<'a>) -> Option<Self> {
        let is_spoilt = case
            .runs
            .iter()
            .any(|run| run.is_failure() || run.has(Flag::NoWork));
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
