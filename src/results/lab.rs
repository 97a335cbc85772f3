//! A whole lab as it is stored, and whether it has all its runs. Its `finished` time alone does not
//! show that: a line may be gone from the journal.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::acceptance::Acceptance;
use super::case::CaseKey;
use super::check::CheckRecord;
use super::inspection::Inspection;
use super::method::MethodRecord;
use super::note::Note;
use super::run::{Flag, RunRecord, RunStatus};
use super::setup::{CopyRecord, DatabaseRecord, EngineRecord, Unprepared};
use super::statements::{ListedStatement, Listing};
use crate::host::Host;

/// The format of the journal and of `results.json`.
pub const RESULTS_FORMAT: u32 = 1;

/// Everything that is on record of one lab.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LabRecord {
    pub format: u32,
    pub name: String,
    pub started: Timestamp,
    /// `None` while runs are missing.
    pub finished: Option<Timestamp>,
    /// The version of fblab.
    #[serde(default)]
    pub fblab: String,
    #[serde(default)]
    pub host: Host,
    #[serde(default)]
    pub method: MethodRecord,
    pub engines: Vec<EngineRecord>,
    #[serde(default)]
    pub databases: Vec<DatabaseRecord>,
    /// The databases that could not be prepared. They are not among `databases`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unprepared: Vec<Unprepared>,
    #[serde(default)]
    pub copies: Vec<CopyRecord>,
    /// What a reader should know before trusting the figures.
    #[serde(default)]
    pub notes: Vec<String>,
    /// The same notes for programs, each by its index in `notes`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub typed_notes: BTreeMap<usize, Note>,
    #[serde(default)]
    pub runs: Vec<RunRecord>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub listings: Vec<Listing>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub inspections: Vec<Inspection>,
    /// The part of a check that runs no stored code. Only `compare` makes it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub check: Option<CheckRecord>,
    #[serde(default, skip_serializing_if = "Acceptance::is_empty")]
    pub accept: Acceptance,
}

impl LabRecord {
    /// Whether it exits with 3.
    pub fn has_failures(&self) -> bool {
        !self.unprepared.is_empty()
            || self.runs.iter().any(RunRecord::is_failure)
            || self.inspections.iter().any(Inspection::has_a_failure)
    }

    /// Whether the run failed, or lacks the work of statements that fail only on its engine.
    pub fn has_failed_in(&self, run: &RunRecord) -> bool {
        let inspection = self.inspection(&run.case.database, &run.case.operation, &run.engine);
        run.is_failure()
            || (run.case.is_trace() && inspection.is_some_and(Inspection::has_a_failure))
    }

    /// Whether the run gives no time at all: it ended early, or all its statements failed.
    pub fn has_no_time_from(&self, run: &RunRecord) -> bool {
        let listing = self.listing(&run.case.operation, &run.engine);
        let statements = listing.map_or(&[][..], |listing| &listing.statements);
        let is_timed = |(index, statement): (usize, &ListedStatement)| {
            run.seconds_of_statement(index).is_some()
                && statement.group.iter().all(|group| group.replayed > 0)
        };
        let has_failed = matches!(run.status, RunStatus::Failed | RunStatus::Timeout);
        let may_lack_times = has_failed || (run.case.is_trace() && listing.is_some());
        may_lack_times && !statements.iter().enumerate().any(is_timed)
    }

    /// The databases that were planned, and any other that has runs.
    pub fn all_databases(&self) -> Vec<&str> {
        let mut names: Vec<&str> = self.databases.iter().map(|one| one.name.as_str()).collect();
        names.extend(self.unprepared.iter().map(|one| one.database.as_str()));
        for name in self.measured_databases() {
            if !names.contains(&name) {
                names.push(name);
            }
        }
        names
    }

    pub fn is_unprepared(&self, database: &str) -> bool {
        self.unprepared.iter().any(|one| one.database == database)
    }

    pub fn has_note(&self, note: &Note) -> bool {
        self.notes.contains(&note.to_string())
    }

    pub fn add_note(&mut self, note: Note) {
        self.notes.push(note.to_string());
        self.typed_notes.insert(self.notes.len() - 1, note);
    }

    pub fn engine(&self, name: &str) -> Option<&EngineRecord> {
        self.engines.iter().find(|engine| engine.name == name)
    }

    pub fn database(&self, name: &str) -> Option<&DatabaseRecord> {
        self.databases.iter().find(|database| database.name == name)
    }

    pub fn copy(&self, database: &str, engine: &str) -> Option<&CopyRecord> {
        self.copies
            .iter()
            .find(|copy| copy.database == database && copy.engine == engine)
    }

    /// The statements that an engine runs in an operation.
    pub fn listing(&self, operation: &str, engine: &str) -> Option<&Listing> {
        self.listings.iter().find(|listing| {
            listing.operation == operation && listing.engines.iter().any(|name| name == engine)
        })
    }

    /// The inspection of the engine against its own baseline.
    pub fn inspection(&self, database: &str, operation: &str, engine: &str) -> Option<&Inspection> {
        self.inspections.iter().find(|one| {
            one.database == database && one.operation == operation && one.engine == engine
        })
    }

    /// The warnings of the restore that made the copy and of the measured ones, each once. `None`
    /// if they were not recorded.
    pub fn restore_warnings(&self, database: &str, engine: &str) -> Option<Vec<&str>> {
        let of_copy = self.copy(database, engine)?.restore_warnings.as_ref()?;
        let mut all: Vec<&str> = of_copy.iter().map(String::as_str).collect();
        let runs = self
            .runs
            .iter()
            .filter(|run| run.case.database == database && run.engine == engine);
        for warning in runs.flat_map(|run| &run.restore_warnings) {
            if !all.contains(&warning.as_str()) {
                all.push(warning);
            }
        }
        Some(all)
    }

    /// The engine that the matrix compares it with. In results that name no baseline at all, that
    /// is the first.
    pub fn baseline_of(&self, engine: &str) -> Option<&str> {
        let names_a_baseline = self.engines.iter().any(|engine| engine.baseline.is_some());
        if names_a_baseline || !self.method.only.is_empty() {
            return self.engine(engine)?.baseline.as_deref();
        }
        let first = self.engines.first()?;
        (first.name != engine).then_some(first.name.as_str())
    }

    /// The name of each engine that has a baseline, and that baseline's, in the order of the matrix.
    pub fn compared_engines(&self) -> impl Iterator<Item = (&str, &str)> {
        let names = self.engines.iter().map(|engine| engine.name.as_str());
        names.filter_map(|engine| Some((engine, self.baseline_of(engine)?)))
    }

    pub fn unprepared_names(&self) -> Vec<String> {
        let unprepared = self.unprepared.iter();
        unprepared.map(|one| one.database.clone()).collect()
    }

    /// The databases that have runs, in their order.
    pub fn measured_databases(&self) -> Vec<&str> {
        let mut names: Vec<&str> = Vec::new();
        for run in &self.runs {
            if !names.contains(&run.case.database.as_str()) {
                names.push(&run.case.database);
            }
        }
        names
    }

    /// The number for the next run's id. Lines may have been removed from a damaged journal, so it
    /// is not their count.
    pub fn next_run_number(&self) -> usize {
        self.runs
            .iter()
            .filter_map(RunRecord::number)
            .max()
            .unwrap_or(0)
            + 1
    }
}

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
