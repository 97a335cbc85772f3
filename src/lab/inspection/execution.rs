//! What one untimed execution of a script gave, and how two outcomes of a statement differ.
//!
//! An execution has hashes and counts, and no rows.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::analysis::{is_same_plan, reads_far_more};
use crate::firebird::session::{Content, PageReads, TableCounts, TrialEnding, TrialResult};
use crate::firebird::statement::{Description, StatementKind};
use crate::firebird::status::{RequestFailure, StatusCode, StatusVector};
use crate::results::{Aspect, ResultCheck, TypeChange};
use crate::trial::{
    Observation, Pair, ResultDigest, TrialResults, changes_of_type, compare_digests,
};
use crate::workload::{FailureCounter, error_of, stored_text};

/// Rows, reads by table, causes and remedies are kept for this many statements of one script. No
/// report shows more.
pub const MAX_DETAILED_STATEMENTS: usize = 1000;
/// An SQL error starts with two general messages. Later ones differ between versions.
const COMPARED_CODES: usize = 3;

/// One execution of a whole script.
#[derive(Default)]
pub struct Execution {
    /// One for each statement, by its index.
    pub outcomes: Vec<Outcome>,
    /// The errors of the first statements that failed, by their index.
    pub errors: BTreeMap<usize, StatusVector>,
    /// The statements that were cancelled at their timeout.
    pub timed_out: Vec<usize>,
    /// The statements that ended the engine's process in an earlier start.
    pub fatal: BTreeMap<usize, TrialEnding>,
    /// The written tables that are too large to find the written rows in.
    pub unread_tables: BTreeSet<String>,
    /// Only a trace has it. Its errors are counted, and fail their group only once that is judged.
    pub failures: Option<FailureCounter>,
    /// The first of those errors, by its group and its kind.
    pub first_failures: BTreeMap<(usize, u32), RequestFailure>,
    /// The groups of which only one execution is observed, each with its place in `Outcome::hashes`.
    pub narrowed: BTreeMap<usize, usize>,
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
    pub observation: Observation,
    /// For a group, a hash of each execution that got to its end, in their order.
    pub hashes: Vec<Option<u64>>,
    /// The rows that it fetched, inserted, updated or deleted.
    pub rows: u64,
    /// Whether two of its rows tie, or it has only one, which may tie with the next.
    pub may_tie: bool,
    pub fetches: Option<u64>,
    pub tables: Vec<TableCounts>,
}

/// How a statement ended.
#[derive(Clone, Default, PartialEq)]
pub enum OutcomeEnding {
    Done,
    /// The statement has parameters, or is a group of which no execution got to its end.
    NotRun,
    Failed(String),
    /// Nothing is known. Reading the values may have taken too long.
    #[default]
    Unknown,
}

impl TrialResults for Execution {
    /// The executions of one entry add up. Its first description and its first error stay.
    fn add(&mut self, mut trial: TrialResult) {
        let entry = trial.entry;
        if self.outcomes[entry].description.is_none() {
            let description = trial.description.take();
            self.outcomes[entry].description = description.map(|found| self.shared(found));
        }
        let count = self.outcomes.len();
        let counter = self.failures.as_mut();
        let is_counted = counter.is_some_and(|counter| counter.add(&trial, count));
        if let Some(failure) = trial.failure().filter(|_| is_counted) {
            if self.first_failures.len() < MAX_DETAILED_STATEMENTS {
                let first = self.first_failures.entry((entry, failure.kind()));
                first.or_insert_with(|| failure.clone());
            }
            trial.ending = TrialEnding::NotRun;
        }
        self.end(entry, &trial.ending);
        if trial.limit().is_some() {
            self.timed_out.push(entry);
        }
        let outcome = &mut self.outcomes[entry];
        let only = self.narrowed.get(&entry);
        if only.is_none_or(|&only| only == outcome.hashes.len()) {
            outcome.observation.add(&trial);
        }
        if self.failures.is_some() {
            outcome
                .hashes
                .push(trial.content.as_ref().and_then(hash_of));
        }
        if let Some(content) = trial.content {
            outcome.rows += trial.rows;
            outcome.may_tie |= content.has_ties || trial.rows == 1;
            outcome.add_reads(content.reads);
            self.unread_tables.extend(content.unread_tables);
        }
    }

    fn add_fatal(&mut self, trial: TrialResult) {
        self.fatal.insert(trial.entry, trial.ending);
    }
}

/// `None` if a part of it is unknown.
fn hash_of(content: &Content) -> Option<u64> {
    let is_whole = !content.has_unread_changes && content.unread_tables.is_empty();
    let hashes = content.parts.iter().map(|part| part.values.to_le_bytes());
    is_whole.then(|| hashes.fold(0, |earlier, next| xxh3_64_with_seed(&next, earlier)))
}

impl Execution {
    /// Makes a group fail with the first error of this kind, if there is one.
    pub fn fail_group(&mut self, entry: usize, kind: u32, message: &str) {
        let first = self.first_failures.get(&(entry, kind)).cloned();
        let failure = first.unwrap_or_else(|| RequestFailure {
            message: message.to_owned(),
            status: StatusVector::default(),
        });
        self.end(entry, &TrialEnding::Failed(failure));
    }

    /// Drops all that is known but `fatal`, as the script begins again.
    pub fn restart(&mut self, statement_count: usize) {
        *self = Self {
            outcomes: vec![Outcome::default(); statement_count],
            fatal: std::mem::take(&mut self.fatal),
            ..Self::default()
        };
    }

    /// Records how an execution of an entry ended, unless an earlier one has failed.
    pub fn end(&mut self, entry: usize, ending: &TrialEnding) {
        let count = self.outcomes.len();
        let outcome = &mut self.outcomes[entry];
        if outcome.error().is_some() {
            return;
        }
        if let TrialEnding::Failed(failure) = ending {
            let first = failure.status.0.iter().take(COMPARED_CODES);
            outcome.error_codes = first.map(|message| message.code).collect();
            if self.errors.len() < MAX_DETAILED_STATEMENTS {
                self.errors.insert(entry, failure.status.clone());
            }
        }
        let has_run = *ending == TrialEnding::Done || outcome.ending == OutcomeEnding::Done;
        outcome.ending = match error_of(ending) {
            Some(error) => OutcomeEnding::Failed(stored_text(error, count)),
            None if has_run => OutcomeEnding::Done,
            None => OutcomeEnding::NotRun,
        };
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

impl Outcome {
    fn add_reads(&mut self, reads: PageReads) {
        *self.fetches.get_or_insert(0) += reads.fetches;
        for counts in reads.tables {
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

    pub fn digest(&self) -> Option<&ResultDigest> {
        self.observation.digest.as_ref()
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

impl Pair<&Outcome> {
    pub fn differing_aspects(self) -> Vec<Aspect> {
        let mut aspects = Aspect::ALL.to_vec();
        aspects.retain(|aspect| match aspect {
            Aspect::Plan => self.has_other_plan(),
            Aspect::Fetches => self.reads_far_more(),
            Aspect::Type => !self.type_changes().is_empty(),
            Aspect::Result => self.check_result().is_changed(),
        });
        aspects
    }

    pub fn fails_only_on_the_engine(self) -> bool {
        self.engine.error().is_some() && self.baseline.error().is_none()
    }

    /// The same, and not by exceeding its timeout.
    pub fn fails_with_an_error(self) -> bool {
        self.fails_only_on_the_engine() && !self.engine.error_codes.is_empty()
    }

    pub fn has_other_plan(self) -> bool {
        let plans = self.map(Outcome::plan).transpose();
        plans.is_some_and(|plans| !is_same_plan(plans.baseline, plans.engine))
    }

    /// Stored code may have another plan, which the statement's own does not show.
    pub fn reads_far_more(self) -> bool {
        reads_far_more(self.engine.fetches, self.baseline.fetches)
    }

    /// Compares one execution of each side, which cannot show that a result varies.
    pub fn check_result(self) -> ResultCheck {
        use OutcomeEnding::{Done, Failed, NotRun};
        match (&self.baseline.ending, &self.engine.ending) {
            (Failed(_), _) | (_, Failed(_)) => ResultCheck::Failed,
            (NotRun, NotRun) => ResultCheck::NotRun,
            // All executions of a group have failed on one side, which may be chance.
            (NotRun, Done) | (Done, NotRun) => ResultCheck::Varies,
            _ => compare_digests(self.map(Outcome::digest)),
        }
    }

    pub fn type_changes(self) -> Vec<TypeChange> {
        let descriptions = self.map(|side| side.description.as_deref()).transpose();
        descriptions.map_or(Vec::new(), changes_of_type)
    }
}
