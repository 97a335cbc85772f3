//! The sections on whole nights: their totals, their steps, an upgrade, clients and bystanders.

mod crowds;
mod parts;
mod steps;
mod totals;
mod upgrade;

use super::formats::blocks::Block;
use crate::analysis::CaseRuns;
use crate::results::LabRecord;

pub use totals::largest_additions;

/// Only those that the lab has.
pub fn night_sections(lab: &LabRecord) -> Vec<Vec<Block>> {
    let cases = CaseRuns::all(lab);
    let sections = [
        totals::blocks(lab),
        steps::blocks(lab, &cases),
        upgrade::blocks(lab, &cases),
        crowds::bystanders(lab, &cases),
        crowds::clients(lab, &cases),
    ];
    sections
        .into_iter()
        .filter(|section| !section.is_empty())
        .collect()
}
