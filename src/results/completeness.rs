//! Whether a lab has all its runs. Its `finished` time alone does not show that: a line may be gone
//! from the journal.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::case::CaseKey;
use super::lab::LabRecord;
use super::run::{Flag, RunRecord};

/// One round of one case.
#[derive(PartialEq, Eq, Hash)]
struct CaseRound<'a> {
    case: &'a CaseKey,
    round: u32,
}

/// The engines that took part in each attempt at a round, by the attempt's `repeat`.
type EnginesByAttempt<'a> = BTreeMap<u32, BTreeSet<&'a str>>;

impl LabRecord {
    pub fn is_unfinished(&self) -> bool {
        if let Some(auto) = &self.method.auto {
            let has_all = auto
                .finished_runs
                .is_some_and(|count| self.runs.len() >= count);
            return self.finished.is_none() || !has_all;
        }
        let planned = self.planned_runs();
        planned > 0 && (self.finished.is_none() || self.completed_runs() < planned)
    }

    /// The runs that the matrix asks for, without repeats. With `auto`, it is the most that a lab
    /// may need.
    pub fn planned_runs(&self) -> usize {
        let method = &self.method;
        let cases = self.engines.len()
            * self.databases.len()
            * method.operations.len()
            * method.caches.len();
        cases * method.rounds as usize
    }

    /// How many of the planned runs it has. One counts if its engine took part in every attempt at
    /// its round.
    pub fn completed_runs(&self) -> usize {
        let mut rounds: HashMap<CaseRound, EnginesByAttempt> = HashMap::new();
        for run in self.uninterrupted_runs() {
            let round = CaseRound {
                case: &run.case,
                round: run.round,
            };
            let attempts = rounds.entry(round).or_default();
            attempts.entry(run.repeat).or_default().insert(&run.engine);
        }
        rounds
            .values()
            .filter_map(|attempts| attempts.values().map(BTreeSet::len).min())
            .sum()
    }

    /// Whether a run of the same engine and case as `sample` was made and is missing from the
    /// record. It may have failed.
    pub fn has_lost_a_run_like(&self, sample: &RunRecord) -> bool {
        let has_gap_in_its_ids = self.next_run_number() > self.runs.len() + 1;
        if !has_gap_in_its_ids || !self.is_unfinished() {
            return false;
        }
        let mut of_case: Vec<&RunRecord> = self
            .uninterrupted_runs()
            .filter(|run| run.case == sample.case)
            .collect();
        let mut own_repeats: BTreeMap<u32, BTreeSet<u32>> = BTreeMap::new();
        for run in of_case.iter().filter(|run| run.engine == sample.engine) {
            own_repeats.entry(run.round).or_default().insert(run.repeat);
        }
        // With `auto`, an engine leaves a case once its comparisons have stopped.
        if self.method.auto.is_some() {
            let own_last_round = own_repeats.keys().last().copied().unwrap_or(0);
            of_case.retain(|run| run.round <= own_last_round);
        }
        let is_in_every_attempt = of_case.iter().all(|run| {
            own_repeats
                .get(&run.round)
                .is_some_and(|repeats| repeats.contains(&run.repeat))
        });
        let last_round = of_case.iter().map(|run| run.round).max().unwrap_or(0);
        let is_in_every_round = (1..last_round).all(|round| own_repeats.contains_key(&round));
        !is_in_every_attempt || !is_in_every_round
    }

    fn uninterrupted_runs(&self) -> impl Iterator<Item = &RunRecord> {
        self.runs.iter().filter(|run| !run.has(Flag::Interrupted))
    }
}
