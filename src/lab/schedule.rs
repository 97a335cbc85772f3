//! The order of runs. It depends only on the plan and the journal, so a resumed lab continues where
//! it stopped.

use std::collections::HashMap;

use crate::matrix::Plan;
use crate::results::{Cache, CaseKey, Flag, RunRecord};
use crate::workload::Workload;

/// How often one round of one case is made again because of a disturbed run.
const MAX_REPEATS: usize = 2;

/// The cases, engines and rounds of a lab.
pub struct Schedule<'a> {
    /// In the order in which each round runs them.
    pub cases: Vec<ScheduledCase<'a>>,
    engines: Vec<&'a str>,
    rounds: u32,
}

/// A case, with what a runner needs to measure it.
pub struct ScheduledCase<'a> {
    pub key: CaseKey,
    /// Its index in the plan.
    pub database: usize,
    pub workload: &'a dyn Workload,
    pub cache: Cache,
}

/// One run of a schedule. The case and the engine are given by their index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Slot {
    pub round: u32,
    pub repeat: u32,
    pub case: usize,
    pub engine: usize,
}

impl<'a> Schedule<'a> {
    pub fn of(plan: &'a Plan, workloads: &'a [Box<dyn Workload>]) -> Self {
        let mut cases = Vec::new();
        for (index, database) in plan.databases.iter().enumerate() {
            for workload in workloads {
                for &cache in &plan.caches {
                    let mut key = CaseKey::new(&database.name, workload.name(), cache);
                    key.workload = Some(workload.record());
                    cases.push(ScheduledCase {
                        key,
                        database: index,
                        workload: workload.as_ref(),
                        cache,
                    });
                }
            }
        }
        let engines = plan.engines.iter().map(|engine| engine.name.as_str());
        Self {
            cases,
            engines: engines.collect(),
            rounds: plan.rounds,
        }
    }

    pub fn has_several_databases(&self) -> bool {
        self.cases.iter().any(|case| case.database > 0)
    }

    /// A run in this slot, with nothing measured yet.
    pub fn blank_run(&self, slot: Slot) -> RunRecord {
        RunRecord {
            round: slot.round,
            repeat: slot.repeat,
            engine: self.engines[slot.engine].to_owned(),
            case: self.cases[slot.case].key.clone(),
            ..RunRecord::default()
        }
    }

    /// The engines of one case run back to back. If one of them was disturbed, they all run again.
    /// On a machine that is never steady, repeats stop once they have made the lab half as long
    /// again. An attempt that the lab's interruption cut in two is always made again.
    pub fn remaining(&self, done: &[RunRecord]) -> Vec<Slot> {
        let done = self.by_slot(done);
        let attempts = self.cases.len() * self.rounds as usize;
        let mut repeats_left = (attempts / 2).max(MAX_REPEATS);
        let mut slots = Vec::new();
        for round in 1..=self.rounds {
            for case in 0..self.cases.len() {
                let max_repeats = repeats_left.min(MAX_REPEATS);
                repeats_left -= self.add_missing(&mut slots, round, case, &done, max_repeats);
            }
        }
        slots
    }

    /// Adds what one round of one case still lacks. Returns how many repeats the round has.
    fn add_missing(
        &self,
        slots: &mut Vec<Slot>,
        round: u32,
        case: usize,
        done: &HashMap<Slot, &RunRecord>,
        max_repeats: usize,
    ) -> usize {
        let mut repeats = 0;
        for repeat in 0.. {
            let attempt = self.attempt(round, repeat, case);
            let runs: Vec<_> = attempt.iter().filter_map(|slot| done.get(slot)).collect();
            if runs.iter().any(|run| run.has(Flag::Interrupted)) {
                continue;
            }
            slots.extend(attempt.iter().filter(|slot| !done.contains_key(slot)));
            let is_disturbed = runs.iter().any(|run| run.has(Flag::Disturbed));
            if !is_disturbed || repeats == max_repeats {
                break;
            }
            repeats += 1;
        }
        repeats
    }

    /// One run of each engine. The engine that goes first changes every round.
    fn attempt(&self, round: u32, repeat: u32, case: usize) -> Vec<Slot> {
        let count = self.engines.len();
        let first = round as usize - 1;
        (0..count)
            .map(|turn| Slot {
                round,
                repeat,
                case,
                engine: (first + turn) % count,
            })
            .collect()
    }

    fn by_slot<'r>(&self, runs: &'r [RunRecord]) -> HashMap<Slot, &'r RunRecord> {
        let cases: HashMap<&CaseKey, usize> =
            self.cases.iter().map(|case| &case.key).zip(0..).collect();
        let mut by_slot = HashMap::new();
        for run in runs {
            if let Some(&case) = cases.get(&run.case)
                && let Some(engine) = self.engines.iter().position(|name| *name == run.engine)
            {
                by_slot.insert(
                    Slot {
                        round: run.round,
                        repeat: run.repeat,
                        case,
                        engine,
                    },
                    run,
                );
            }
        }
        by_slot
    }

    /// The runs whose partners are still missing. After a gap in the lab, they can no longer be
    /// paired.
    pub fn without_partners<'r>(&self, done: &'r [RunRecord]) -> Vec<&'r RunRecord> {
        let mut lonely = Vec::new();
        for run in done.iter().filter(|run| !run.has(Flag::Interrupted)) {
            let in_attempt = done
                .iter()
                .filter(|other| other.is_same_attempt(run))
                .count();
            if in_attempt < self.engines.len() {
                lonely.push(run);
            }
        }
        lonely
    }
}
