//! The order of runs. It depends only on the plan and the journal, so a resumed lab continues where it stopped.

use std::collections::BTreeSet;

use crate::matrix::Plan;
use crate::results::{Cache, Run};

/// One run's place in the plan. Engines, databases and operations are given by index.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slot {
    pub round: u32,
    pub database: usize,
    pub operation: usize,
    pub cache: Cache,
    pub engine: usize,
}

impl Slot {
    /// A run in this slot, with nothing measured yet.
    pub fn blank(self, plan: &Plan) -> Run {
        Run {
            round: self.round,
            engine: plan.engines[self.engine].name.clone(),
            database: plan.databases[self.database].name.clone(),
            operation: plan.operations[self.operation].name().to_owned(),
            cache: self.cache.into(),
            ..Run::default()
        }
    }
}

/// The engines of one case run back to back, and the one that goes first changes every round.
pub fn remaining(plan: &Plan, done: &[Run]) -> Vec<Slot> {
    let done: BTreeSet<_> = done
        .iter()
        .map(|run| (run.round, &*run.database, &*run.operation, run.cache.to_string(), &*run.engine))
        .collect();
    let mut slots = Vec::new();
    for round in 1..=plan.rounds {
        for (database, data) in plan.databases.iter().enumerate() {
            for (operation, job) in plan.operations.iter().enumerate() {
                for &cache in &plan.caches {
                    let engines = (0..plan.engines.len()).map(|turn| (turn + round as usize - 1) % plan.engines.len());
                    let missing = engines.filter(|&engine| {
                        !done.contains(&(round, &data.name, job.name(), cache.to_string(), &plan.engines[engine].name))
                    });
                    slots.extend(missing.map(|engine| Slot { round, database, operation, cache, engine }));
                }
            }
        }
    }
    slots
}

#[cfg(test)]
mod tests {
    use super::*;

    fn plan() -> Plan {
        let text = "engines: [3.0, 4.0, 5.0]\ndatabases: {generate: 1GB}\noperations: [validate, sweep]\nrounds: 3";
        crate::matrix::parse(text, "m.yaml".as_ref()).unwrap()
    }

    #[test]
    fn rounds_interleave_and_the_engine_order_rotates() {
        let order: String = remaining(&plan(), &[]).iter().map(|slot| slot.engine.to_string()).collect();
        assert_eq!(order, ["012012", "120120", "201201"].concat());
    }

    #[test]
    fn finished_runs_are_not_repeated() {
        let (plan, all) = (plan(), remaining(&plan(), &[]));
        let done: Vec<Run> = all[..7].iter().map(|slot| slot.blank(&plan)).collect();
        assert_eq!(remaining(&plan, &done), all[7..]);
    }
}
