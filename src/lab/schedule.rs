//! The order of runs. It depends only on the plan and the journal, so a resumed lab continues where it stopped.

use std::collections::BTreeMap;

use crate::matrix::Plan;
use crate::results::{Cache, Flag, Run};

const MAX_REPEATS: usize = 2;

/// One run's place in the plan. Engines, databases and operations are given by index.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slot {
    pub round: u32,
    pub repeat: u32,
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
            repeat: self.repeat,
            engine: plan.engines[self.engine].name.clone(),
            database: plan.databases[self.database].name.clone(),
            operation: plan.operations[self.operation].name().to_owned(),
            cache: self.cache.into(),
            ..Run::default()
        }
    }
}

/// The runs that are on record, by their place in the plan.
struct Done<'a> {
    plan: &'a Plan,
    runs: BTreeMap<RunKey<'a>, &'a Run>,
}

/// Round, repeat, database, operation, cache state and engine.
type RunKey<'a> = (u32, u32, &'a str, &'a str, String, &'a str);

impl<'a> Done<'a> {
    fn new(plan: &'a Plan, runs: &'a [Run]) -> Self {
        let key = |run: &'a Run| {
            (run.round, run.repeat, &*run.database, &*run.operation, run.cache.to_string(), &*run.engine)
        };
        Self { plan, runs: runs.iter().map(|run| (key(run), run)).collect() }
    }

    fn find(&self, slot: &Slot) -> Option<&'a Run> {
        let database = &*self.plan.databases[slot.database].name;
        let operation = self.plan.operations[slot.operation].name();
        let engine = &*self.plan.engines[slot.engine].name;
        self.runs.get(&(slot.round, slot.repeat, database, operation, slot.cache.to_string(), engine)).copied()
    }
}

/// The engines of one case run back to back, and the one that goes first changes every round. If one of them was
/// disturbed, they all run again. On a machine that is never steady, repeats stop once they have made the lab half as
/// long again. An attempt that the lab's interruption cut in two is always made again.
pub fn remaining(plan: &Plan, done: &[Run]) -> Vec<Slot> {
    let done = Done::new(plan, done);
    let engines = plan.engines.len();
    let mut repeats_left = (plan.run_count() / engines / 2).max(MAX_REPEATS);
    let mut slots = Vec::new();
    for first in first_slots(plan) {
        let mut repeats = 0;
        for repeat in 0.. {
            let attempt =
                (0..engines).map(|turn| Slot { repeat, engine: (turn + first.round as usize - 1) % engines, ..first });
            let has = |flag: Flag| attempt.clone().filter_map(|slot| done.find(&slot)).any(|run| run.has(flag));
            if has(Flag::Interrupted) {
                continue;
            }
            slots.extend(attempt.clone().filter(|slot| done.find(slot).is_none()));
            if repeats == MAX_REPEATS || repeats_left == 0 || !has(Flag::Disturbed) {
                break;
            }
            repeats += 1;
            repeats_left -= 1;
        }
    }
    slots
}

/// The runs whose partners are still missing. After a gap in the lab, they can no longer be paired.
pub fn without_partners<'a>(plan: &Plan, done: &'a [Run]) -> Vec<&'a Run> {
    let has_all_partners =
        |run: &Run| done.iter().filter(|other| other.is_same_attempt(run)).count() >= plan.engines.len();
    done.iter().filter(|run| !run.has(Flag::Interrupted) && !has_all_partners(run)).collect()
}

/// One slot for each round of each case.
fn first_slots(plan: &Plan) -> Vec<Slot> {
    let mut slots = Vec::new();
    for round in 1..=plan.rounds {
        for database in 0..plan.databases.len() {
            for operation in 0..plan.operations.len() {
                slots.extend(plan.caches.iter().map(|&cache| Slot {
                    round,
                    repeat: 0,
                    database,
                    operation,
                    cache,
                    engine: 0,
                }));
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

    /// Round and repeat of every run of a whole lab.
    fn played(is_disturbed: impl Fn(Slot) -> bool) -> Vec<(u32, u32)> {
        let (plan, mut done) = (plan(), Vec::new());
        while let Some(&slot) = remaining(&plan, &done).first() {
            done.push(Run {
                flags: is_disturbed(slot).then_some(Flag::Disturbed.into()).into_iter().collect(),
                ..slot.blank(&plan)
            });
        }
        done.iter().map(|run| (run.round, run.repeat)).collect()
    }

    #[test]
    fn a_disturbed_run_repeats_its_round_for_every_engine_at_once() {
        let runs = played(|slot| (slot.round, slot.repeat, slot.operation, slot.engine) == (2, 0, 0, 1));
        assert_eq!((runs.len(), &runs[6..12]), (21, &[(2, 0), (2, 0), (2, 0), (2, 1), (2, 1), (2, 1)][..]));
    }

    #[test]
    fn repeats_are_bounded() {
        let runs = played(|_| true);
        assert_eq!((runs.len(), runs.iter().map(|run| run.1).max()), (27, Some(2)));
    }

    #[test]
    fn an_attempt_that_was_cut_in_two_starts_again_however_often_that_happens() {
        let plan = plan();
        let mut done: Vec<Run> = Vec::new();
        for repeat in 0..5 {
            let next = remaining(&plan, &done);
            assert_eq!((next.len(), next[0].repeat, next[0].engine), (18, repeat, 0));
            done.push(next[0].blank(&plan));
            assert_eq!(without_partners(&plan, &done).len(), 1);
            done[repeat as usize].raise(Flag::Interrupted, String::new());
        }
    }

    #[test]
    fn finished_runs_are_not_repeated() {
        let (plan, all) = (plan(), remaining(&plan(), &[]));
        let done: Vec<Run> = all[..7].iter().map(|slot| slot.blank(&plan)).collect();
        assert_eq!(remaining(&plan, &done), all[7..]);
    }
}
