//! The order of runs with a fixed number of rounds.

use super::cases::{RunsBySlot, Schedule, Slot, attempt};
use crate::results::{Flag, RunRecord};

/// How often one round of one case is made again because of a disturbed run.
const MAX_REPEATS: usize = 2;

/// If one run of a round was disturbed, all engines run again. On a machine that is never steady,
/// repeats stop once they have made the lab half as long again. An attempt that the lab's
/// interruption cut in two is always made again.
pub fn remaining(schedule: &Schedule, rounds: u32, done: &[RunRecord]) -> Vec<Slot> {
    let attempts = schedule.cases.len() * rounds as usize;
    let mut missing = MissingRuns {
        done: schedule.by_slot(done),
        engines: (0..schedule.engines.len()).collect(),
        repeats_left: (attempts / 2).max(MAX_REPEATS),
        slots: Vec::new(),
    };
    for round in 1..=rounds {
        for case in 0..schedule.cases.len() {
            missing.add_round(round, case);
        }
    }
    missing.slots
}

struct MissingRuns<'a> {
    done: RunsBySlot<'a>,
    engines: Vec<usize>,
    repeats_left: usize,
    slots: Vec<Slot>,
}

impl MissingRuns<'_> {
    fn add_round(&mut self, round: u32, case: usize) {
        let mut repeats = 0;
        for repeat in 0.. {
            let attempt = attempt(round, repeat, case, &self.engines);
            let runs: Vec<_> = attempt
                .iter()
                .filter_map(|slot| self.done.get(slot))
                .collect();
            if runs.iter().any(|run| run.has(Flag::Interrupted)) {
                continue;
            }
            self.slots
                .extend(attempt.iter().filter(|slot| !self.done.contains_key(slot)));
            let is_disturbed = runs.iter().any(|run| run.has(Flag::Disturbed));
            if !is_disturbed || repeats == MAX_REPEATS || self.repeats_left == 0 {
                break;
            }
            repeats += 1;
            self.repeats_left -= 1;
        }
    }
}
