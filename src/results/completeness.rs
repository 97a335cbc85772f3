//! Whether a lab has all its runs. Its `finished` time alone does not show that: a line may be gone from the journal.

use std::collections::{BTreeMap, BTreeSet};

use super::{Flag, Lab, Run};

impl Lab {
    pub fn is_unfinished(&self) -> bool {
        let planned = self.planned_runs();
        planned > 0 && (self.finished.is_none() || self.completed_runs() < planned)
    }

    /// The runs that the matrix asks for, without repeats.
    pub fn planned_runs(&self) -> usize {
        let method = &self.method;
        let cases = self.engines.len() * self.databases.len() * method.operations.len() * method.caches.len();
        cases * method.rounds as usize
    }

    /// How many of the planned runs it has. One counts if its engine took part in every attempt at its round.
    pub fn completed_runs(&self) -> usize {
        let mut rounds: BTreeMap<_, BTreeMap<u32, BTreeSet<&str>>> = BTreeMap::new();
        for run in self.runs.iter().filter(|run| !run.has(Flag::Interrupted)) {
            let attempts = rounds.entry((run.round, &run.database, &run.operation, run.cache.to_string())).or_default();
            attempts.entry(run.repeat).or_default().insert(&run.engine);
        }
        rounds.values().filter_map(|attempts| attempts.values().map(BTreeSet::len).min()).sum()
    }

    /// Whether a run of the same engine and job as `sample` was made and is no longer on record. It may have failed.
    pub fn has_lost_a_run_like(&self, sample: &Run) -> bool {
        let has_gap_in_its_ids = self.next_run_number() > self.runs.len() + 1;
        if !has_gap_in_its_ids || !self.is_unfinished() {
            return false;
        }
        let job: Vec<&Run> =
            self.runs.iter().filter(|run| run.is_same_job(sample) && !run.has(Flag::Interrupted)).collect();
        let own: BTreeSet<(u32, u32)> =
            job.iter().filter(|run| run.engine == sample.engine).map(|run| (run.round, run.repeat)).collect();
        let last_round = job.iter().map(|run| run.round).max().unwrap_or(0);
        job.iter().any(|run| !own.contains(&(run.round, run.repeat)))
            || (1..last_round).any(|round| !own.iter().any(|(own_round, _)| *own_round == round))
    }
}
