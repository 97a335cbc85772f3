//! A case's figures for a dashboard, which shows a number with none of a report's cautions.

use super::cases::{Case, median};
use crate::results::{Flag, Lab, Run};

pub struct Figures<'a> {
    /// Names the case.
    pub first: &'a Run,
    runs: Vec<&'a Run>,
}

impl<'a> Figures<'a> {
    /// A case is left out if it failed, had no work or has no usable run.
    pub fn all(lab: &'a Lab) -> Vec<Self> {
        let is_sound = |case: &&Case| !case.runs.iter().any(|run| run.is_failure() || run.has(Flag::NoWork));
        let figures = |case: &Case<'a>| Self { first: case.first(), runs: case.usable() };
        Case::all(lab).iter().filter(is_sound).map(figures).filter(|figures| !figures.runs.is_empty()).collect()
    }

    pub fn median(&self, value: fn(&Run) -> Option<f64>) -> Option<f64> {
        median(self.runs.iter().filter_map(|run| value(run)))
    }

    pub fn range(&self, value: fn(&Run) -> Option<f64>) -> Option<(f64, f64)> {
        let values = || self.runs.iter().filter_map(|run| value(run));
        values().reduce(f64::min).zip(values().reduce(f64::max))
    }
}
