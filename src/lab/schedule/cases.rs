//! The cases and engines of a lab, their slots, and the order of runs with a fixed number of rounds.

use std::collections::HashMap;

use crate::matrix::{Plan, RoundsSpec};
use crate::results::{Cache, CaseKey, Flag, RunRecord};
use crate::workload::Workload;

/// The runs that are on record.
pub(super) type RunsBySlot<'a> = HashMap<Slot, &'a RunRecord>;

/// The cases, engines and rounds of a lab.
pub struct Schedule<'a> {
    /// In the order in which each round runs them.
    pub cases: Vec<ScheduledCase<'a>>,
    pub(super) engines: Vec<&'a str>,
    pub(super) rounds: RoundsSpec,
    /// The schedule's part of the lab's budget, which is below 1 where the lab has other cases too.
    pub share: f64,
    pub has_several_databases: bool,
}

/// A case, with what a runner needs to measure it.
pub struct ScheduledCase<'a> {
    pub key: CaseKey,
    /// The database's index in the plan.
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
                    key.workload = workload.record();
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
            share: 1.0,
            has_several_databases: plan.databases.len() > 1,
        }
    }

    /// The databases of its cases, by their index in the plan.
    pub fn databases(&self) -> Vec<usize> {
        let mut databases: Vec<usize> = self.cases.iter().map(|case| case.database).collect();
        databases.dedup();
        databases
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

    pub(super) fn by_slot<'r>(&self, runs: &'r [RunRecord]) -> RunsBySlot<'r> {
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
}

/// One run of each of `engines`, back to back. The engine that goes first changes every round.
pub(super) fn attempt(round: u32, repeat: u32, case: usize, engines: &[usize]) -> Vec<Slot> {
    let mut order = engines.to_vec();
    order.rotate_left((round as usize - 1) % engines.len().max(1));
    order
        .into_iter()
        .map(|engine| Slot {
            round,
            repeat,
            case,
            engine,
        })
        .collect()
}

/// How often one round of one case is made again because of a disturbed run.
const MAX_REPEATS: usize = 2;

/// If one run of a round was disturbed, all engines run again. On a machine that is never steady,
/// repeats stop once they have made the lab half as long again. An attempt that the lab's
/// interruption cut in two is always made again.
pub(super) fn remaining_of_fixed_rounds(
    schedule: &Schedule,
    rounds: u32,
    done: &[RunRecord],
) -> Vec<Slot> {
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
