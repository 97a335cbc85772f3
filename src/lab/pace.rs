//! Estimates of what is left, from the runs so far. They feed the progress bar and no result.

use std::time::Duration;

use super::schedule::{Schedule, Slot};

/// The last run of each case on each engine.
pub struct Pace<'a> {
    schedule: &'a Schedule<'a>,
    finished: Vec<PacedRun>,
}

struct PacedRun {
    slot: Slot,
    /// It includes the fresh copy before the run.
    took: Duration,
    read_bytes: Option<u64>,
}

/// How well a finished run predicts another. The best comes last.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Likeness {
    OtherWork,
    SameWork,
    SameCaseAndEngine,
}

impl<'a> Pace<'a> {
    pub fn new(schedule: &'a Schedule) -> Self {
        Self {
            schedule,
            finished: Vec::new(),
        }
    }

    pub fn record(&mut self, slot: Slot, took: Duration, read_bytes: Option<u64>) {
        self.finished
            .retain(|earlier| !is_same_case_and_engine(earlier.slot, slot));
        self.finished.push(PacedRun {
            slot,
            took,
            read_bytes,
        });
    }

    /// It is `None` before the first run.
    pub fn time_for(&self, slots: &[Slot]) -> Option<Duration> {
        slots
            .iter()
            .map(|&slot| Some(self.most_like(slot)?.took))
            .sum()
    }

    pub fn bytes_for(&self, slot: Slot) -> Option<u64> {
        let mut finished = self.finished.iter();
        finished
            .find(|run| is_same_case_and_engine(run.slot, slot))?
            .read_bytes
    }

    fn most_like(&self, slot: Slot) -> Option<&PacedRun> {
        self.finished
            .iter()
            .max_by_key(|run| self.likeness(run.slot, slot))
    }

    fn likeness(&self, first: Slot, second: Slot) -> Likeness {
        let cases = &self.schedule.cases;
        if is_same_case_and_engine(first, second) {
            Likeness::SameCaseAndEngine
        } else if first.case == second.case
            || cases[first.case]
                .key
                .differs_only_in_cache(&cases[second.case].key)
        {
            Likeness::SameWork
        } else {
            Likeness::OtherWork
        }
    }
}

fn is_same_case_and_engine(first: Slot, second: Slot) -> bool {
    first.case == second.case && first.engine == second.engine
}
