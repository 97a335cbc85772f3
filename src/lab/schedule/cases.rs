//! The cases and engines of a lab, and the slots that they make.

use std::collections::HashMap;

use crate::matrix::{Plan, RoundsSpec};
use crate::results::{Cache, CaseKey, RunRecord};
use crate::workload::Workload;

/// The runs that are on record.
pub(super) type RunsBySlot<'a> = HashMap<Slot, &'a RunRecord>;

/// The cases, engines and rounds of a lab.
pub struct Schedule<'a> {
    /// In the order in which each round runs them.
    pub cases: Vec<ScheduledCase<'a>>,
    pub(super) engines: Vec<&'a str>,
    pub(super) rounds: RoundsSpec,
    /// Its part of the lab's budget. It is below 1 where the lab has other cases too.
    pub share: f64,
    pub has_several_databases: bool,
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
