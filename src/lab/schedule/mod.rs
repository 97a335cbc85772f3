//! The order of runs. It depends only on the plan and the journal, so a resumed lab continues where
//! it stopped.

mod auto;
mod cases;
#[cfg(test)]
mod tests;

use crate::matrix::RoundsSpec;
use crate::results::{Flag, LabRecord, RunRecord};

pub use auto::{longest_rest, seconds_left, settle_rounds};
pub use cases::{Schedule, ScheduledCase, Slot};

/// The runs that are sure to come. There are none once the lab is complete.
pub fn remaining_runs(schedule: &Schedule, lab: &LabRecord) -> Vec<Slot> {
    match schedule.rounds {
        RoundsSpec::Auto => auto::remaining(schedule, lab),
        RoundsSpec::Fixed(rounds) => cases::remaining_of_fixed_rounds(schedule, rounds, &lab.runs),
    }
}

/// The runs whose partners are still missing. After a gap in the lab, they can no longer be
/// paired.
pub fn runs_without_partners<'r>(schedule: &Schedule, lab: &'r LabRecord) -> Vec<&'r RunRecord> {
    let done = schedule.by_slot(&lab.runs);
    let mut unpaired = Vec::new();
    for missing in remaining_runs(schedule, lab) {
        let partners =
            (0..schedule.engines.len()).filter_map(|engine| done.get(&Slot { engine, ..missing }));
        unpaired.extend(partners.filter(|run| !run.has(Flag::Interrupted)));
    }
    unpaired.sort_by_key(|run: &&RunRecord| run.number());
    unpaired.dedup_by_key(|run| run.number());
    unpaired
}
