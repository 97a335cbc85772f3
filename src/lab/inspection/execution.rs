//! What one untimed execution of a script gave. It holds hashes and counts, and no rows.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::firebird::description::{Description, StatementKind};
use crate::firebird::session::{Content, TableCounts, TrialEnding, TrialResult};
use crate::firebird::status::StatusCode;
use crate::workload::{error_of, stored_text};

/// An SQL error starts with two general messages. Later ones differ between versions.
const TELLING_CODES: usize = 3;

/// One execution of a whole script.
#[derive(Default)]
pub struct Execution {
    /// One for each statement, by its index.
    pub outcomes: Vec<Outcome>,
    /// These two hold what `RowsWanted` asked for, by the statement's index.
    pub row_hashes: BTreeMap<usize, Vec<u64>>,
    pub shown_rows: BTreeMap<usize, Vec<String>>,
    /// It includes the making of its copy.
    pub elapsed: Duration,
    /// Most statements of a long script share their description with others.
    descriptions: HashSet<Arc<Description>>,
}

/// What one statement gave.
#[derive(Clone, Default)]
pub struct Outcome {
    pub ending: OutcomeEnding,
    /// The first codes of its error, which say what kind of error it is.
    pub error_codes: Vec<StatusCode>,
    pub description: Option<Arc<Description>>,
    /// It is there if the statement ran to its end.
    pub result: Option<ResultDigest>,
    pub fetches: Option<u64>,
    pub tables: Vec<TableCounts>,
}

/// How a statement ended.
#[derive(Clone, Default, PartialEq)]
pub enum OutcomeEnding {
    Done,
    /// It has parameters.
    NotRun,
    Failed(String),
    /// Nothing is known of it. Reading its values may have taken too long.
    #[default]
    Unknown,
}

/// Two results are the same if their digests are.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct ResultDigest {
    pub rows: u64,
    pub values: u64,
    pub order: u64,
    pub has_unread_values: bool,
}

impl Execution {
    pub fn new(statement_count: usize) -> Self {
        Self {
            outcomes: vec![Outcome::default(); statement_count],
            ..Self::default()
        }
    }

    /// The executions of one entry add up. Its first description and its first error stay.
    pub fn add(&mut self, trial: TrialResult) {
        let entry = trial.entry;
        let count = self.outcomes.len();
        if self.outcomes[entry].description.is_none() {
            self.outcomes[entry].description = trial.description.map(|found| self.shared(found));
        }
        let outcome = &mut self.outcomes[entry];
        outcome.end_with(&trial.ending, count);
        let Some(mut content) = trial.content else {
            return;
        };
        if !content.row_hashes.is_empty() {
            let hashes = self.row_hashes.entry(entry).or_default();
            hashes.append(&mut content.row_hashes);
        }
        if let Some(row) = content.row.take() {
            self.shown_rows.entry(entry).or_insert(row);
        }
        outcome.add_content(trial.rows, content);
    }

    fn shared(&mut self, description: Description) -> Arc<Description> {
        if let Some(known) = self.descriptions.get(&description) {
            return Arc::clone(known);
        }
        let new = Arc::new(description);
        self.descriptions.insert(Arc::clone(&new));
        new
    }
}

/// The order of a group's executions counts.
fn followed_by(earlier: u64, next: u64) -> u64 {
    xxh3_64_with_seed(&next.to_le_bytes(), earlier)
}

impl Outcome {
    /// `count` is the number of entries, which share the room for messages.
    fn end_with(&mut self, ending: &TrialEnding, count: usize) {
        if self.error().is_some() {
            return;
        }
        if let TrialEnding::Failed(failure) = ending {
            let telling = failure.status.0.iter().take(TELLING_CODES);
            self.error_codes = telling.map(|message| message.code).collect();
        }
        self.ending = match error_of(ending) {
            Some(error) => OutcomeEnding::Failed(stored_text(error, count)),
            None if *ending == TrialEnding::Done || self.ending == OutcomeEnding::Done => {
                OutcomeEnding::Done
            }
            None => OutcomeEnding::NotRun,
        };
    }

    fn add_content(&mut self, rows: u64, content: Content) {
        let result = self.result.get_or_insert_default();
        result.rows += rows;
        result.values = followed_by(result.values, content.values);
        result.order = followed_by(result.order, content.order);
        result.has_unread_values |= content.has_unread_values;
        *self.fetches.get_or_insert(0) += content.reads.fetches;
        for counts in content.reads.tables {
            match self.tables.iter_mut().find(|own| own.table == counts.table) {
                Some(own) => {
                    own.natural += counts.natural;
                    own.indexed += counts.indexed;
                }
                None => self.tables.push(counts),
            }
        }
        self.tables.shrink_to_fit();
    }

    pub fn error(&self) -> Option<&str> {
        match &self.ending {
            OutcomeEnding::Failed(message) => Some(message),
            _ => None,
        }
    }

    pub fn plan(&self) -> Option<&str> {
        self.description.as_ref()?.plan.as_deref()
    }

    pub fn is_query(&self) -> bool {
        let kind = self.description.as_ref().map(|found| found.kind);
        kind == Some(StatementKind::Select)
    }
}
