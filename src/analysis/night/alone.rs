//! The findings that need no baseline, so that a lab of one engine can answer for them.

use super::blocking::Blocking;
use super::totals::{Total, totals};
use crate::analysis::cases::CaseRuns;
use crate::analysis::finding::FindingName;
use crate::results::{CaseKey, LabRecord};

/// What one engine's runs of one case show of a finding.
pub struct ShownAlone<'a> {
    pub case: &'a CaseKey,
    pub engine: &'a str,
    /// It is `None` if the runs cannot tell.
    pub holds: Option<bool>,
}

/// There is one for each case that looks for the finding, and none if the finding needs a baseline.
pub fn shown_alone(lab: &LabRecord, name: FindingName) -> Vec<ShownAlone<'_>> {
    let totals = totals(lab);
    let mut shown = Vec::new();
    for runs in CaseRuns::all(lab) {
        let first = runs.first();
        let (case, engine) = (&first.case, first.engine.as_str());
        let holds = match name {
            FindingName::WindowExceeded if case.window_seconds().is_some() => {
                let total = totals.iter().find(|total| total.covers(case, engine));
                total.and_then(Total::is_late)
            }
            FindingName::BlocksOtherDatabases if case.has_bystanders() => {
                Blocking::of(&runs.runs).and_then(|blocking| blocking.holds())
            }
            _ => continue,
        };
        shown.push(ShownAlone {
            case,
            engine,
            holds,
        });
    }
    shown
}
