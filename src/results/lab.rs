//! A whole lab as it is stored.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::database::{CopyRecord, DatabaseRecord};
use super::engine::EngineRecord;
use super::method::MethodRecord;
use super::note::Note;
use super::run::RunRecord;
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
}

impl LabRecord {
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
