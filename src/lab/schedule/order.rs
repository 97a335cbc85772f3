//! The runs that come next, whichever way the rounds are chosen.

use super::cases::{Schedule, Slot};
use super::{auto, fixed};
use crate::matrix::RoundsSpec;
use crate::results::{Flag, LabRecord, RunRecord};

impl Schedule<'_> {
    /// The runs that are sure to come. It is empty once the lab is complete.
    pub fn remaining(&self, lab: &LabRecord) -> Vec<Slot> {
        match self.rounds {
            RoundsSpec::Auto => auto::remaining(self, lab),
            RoundsSpec::Fixed(rounds) => fixed::remaining(self, rounds, &lab.runs),
        }
    }

    /// The runs whose partners are still missing. After a gap in the lab, they can no longer be
    /// paired.
    pub fn without_partners<'r>(&self, lab: &'r LabRecord) -> Vec<&'r RunRecord> {
        let done = self.by_slot(&lab.runs);
        let mut lonely = Vec::new();
        for missing in self.remaining(lab) {
            let partners =
                (0..self.engines.len()).filter_map(|engine| done.get(&Slot { engine, ..missing }));
            lonely.extend(partners.filter(|run| !run.has(Flag::Interrupted)));
        }
        lonely.sort_by_key(|run: &&RunRecord| run.number());
        lonely.dedup_by_key(|run| run.number());
        lonely
    }
}
