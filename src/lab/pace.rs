//! Estimates of what is left, from the runs so far. They feed the progress bar and no result.

use std::time::Duration;

use super::schedule::Slot;

#[derive(Default)]
pub struct Pace {
    /// Each finished slot, with its time including the copy before it, and the bytes that its engine read.
    finished: Vec<(Slot, Duration, Option<u64>)>,
}

impl Pace {
    pub fn record(&mut self, slot: Slot, took: Duration, bytes: Option<u64>) {
        self.finished.retain(|(earlier, ..)| !same_case(*earlier, slot));
        self.finished.push((slot, took, bytes));
    }

    fn like(&self, slot: Slot) -> Option<&(Slot, Duration, Option<u64>)> {
        let same_job = |earlier: Slot| (earlier.database, earlier.operation) == (slot.database, slot.operation);
        self.finished.iter().max_by_key(|(earlier, ..)| (same_case(*earlier, slot), same_job(*earlier)))
    }

    pub fn time_for(&self, slots: &[Slot]) -> Option<Duration> {
        slots.iter().map(|&slot| self.like(slot).map(|(_, took, _)| *took)).sum()
    }

    pub fn bytes_for(&self, slot: Slot) -> Option<u64> {
        self.like(slot).filter(|(earlier, ..)| same_case(*earlier, slot))?.2
    }
}

fn same_case(a: Slot, b: Slot) -> bool {
    (a.database, a.operation, a.cache, a.engine) == (b.database, b.operation, b.cache, b.engine)
}
