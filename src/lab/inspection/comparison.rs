//! A script on an engine and on its baseline, as far as the inspection has compared it.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;
use itertools::Itertools;

use super::execution::{Execution, MAX_DETAILED_STATEMENTS, Outcome};
use super::executor::{ScriptExecutor, Variation};
use super::suspect::Suspect;
use crate::analysis::StatementPair;
use crate::firebird::session::RowsWanted;
use crate::results::{
    InspectedStatement, Listing, MAX_PROFILED_STATEMENTS, ResultCheck, StatementSide, TableReads,
};
use crate::trial::Pair;
use crate::workload::stored_text;

/// One side, with its first execution.
pub struct InspectedSide<'a> {
    pub executor: ScriptExecutor<'a>,
    pub first: Execution,
}

/// A statement goes by its position in `indices`, which is also that in `statements`.
pub struct ScriptComparison<'a> {
    pub sides: Pair<InspectedSide<'a>>,
    /// Each statement's index in each side's script.
    pub indices: Vec<Pair<usize>>,
    pub statements: Vec<InspectedStatement>,
    /// The statements whose results have differed so far.
    pub suspects: BTreeMap<usize, Suspect>,
    /// The statements that may give another result in the next execution of one side.
    pub unsteady: HashSet<usize>,
    /// When the inspection's part of the budget is used up.
    pub deadline: Option<Instant>,
    /// The engine's listing.
    listing: &'a Listing,
}

impl<'a> InspectedSide<'a> {
    pub fn execute(mut executor: ScriptExecutor<'a>) -> Result<Self> {
        let first = executor.execute(&Variation::default())?;
        Ok(Self { executor, first })
    }

    /// Executes the script again, with these tables noting their changes. That takes fetches, so the
    /// first execution keeps its own.
    pub fn observe_large_tables(&mut self, tables: &BTreeSet<String>) -> Result<()> {
        self.executor.log_writes_to(tables)?;
        let again = self.executor.execute(&Variation::default())?;
        for (first, again) in self.first.outcomes.iter_mut().zip(again.outcomes) {
            first.observation = again.observation;
            first.hashes = again.hashes;
        }
        Ok(())
    }
}

impl<'a> ScriptComparison<'a> {
    /// Compares the first executions. `listing` is the engine's.
    pub fn new(
        sides: Pair<InspectedSide<'a>>,
        shared: &[StatementPair],
        listing: &'a Listing,
        deadline: Option<Instant>,
    ) -> Self {
        let indices = shared.iter().map(|one| Pair::new(one.baseline, one.engine));
        let mut comparison = Self {
            sides,
            indices: indices.collect(),
            statements: Vec::with_capacity(shared.len()),
            suspects: BTreeMap::new(),
            unsteady: HashSet::new(),
            deadline,
            listing,
        };
        let mut distinct_plans = HashSet::new();
        for at in comparison.positions() {
            let outcomes = comparison.outcomes(at);
            let sides = outcomes.zip(stored_plans(outcomes, shared.len()));
            let sides = sides.map(|(side, plan)| stored_side(side, plan, &mut distinct_plans));
            let statement = InspectedStatement {
                line: listing.statements[shared[at].engine].line,
                baseline: sides.baseline,
                engine: sides.engine,
                result: outcomes.check_result(),
                type_changes: outcomes.type_changes(),
                ..InspectedStatement::default()
            };
            comparison.statements.push(statement);
        }
        comparison
    }

    pub fn positions(&self) -> std::ops::Range<usize> {
        0..self.indices.len()
    }

    /// What a statement gave in the first executions.
    pub fn outcomes(&self, position: usize) -> Pair<&Outcome> {
        let first = self.sides.as_ref().map(|side| &side.first);
        self.outcomes_in(first, position)
    }

    pub fn outcomes_in<'e>(&self, all: Pair<&'e Execution>, position: usize) -> Pair<&'e Outcome> {
        let sides = all.zip(self.indices[position]);
        sides.map(|(execution, index)| &execution.outcomes[index])
    }

    pub fn sql(&self, position: usize) -> &'a str {
        let listed = &self.listing.statements[self.indices[position].engine];
        listed.sql.as_deref().unwrap_or_default()
    }

    /// Whether the entry stands for what the database triggers write.
    pub fn is_of_the_triggers(&self, position: usize) -> bool {
        let listed = &self.listing.statements[self.indices[position].engine];
        listed.group.iter().any(|group| group.is_of_the_triggers())
    }

    pub fn has_other_result(&self, position: usize) -> bool {
        self.statements[position].result.is_changed()
    }

    /// Whether the budget has time for so many executions of each side.
    pub fn has_time_for(&self, executions: Pair<u32>) -> bool {
        let sides = self.sides.as_ref().zip(executions);
        let times = sides.map(|(side, count)| side.executor.elapsed * count);
        let end = Instant::now() + times.baseline + times.engine;
        self.deadline.is_none_or(|deadline| end <= deadline)
    }

    /// Asks for the columns of these suspects, as they were judged.
    pub fn observing(
        &self,
        positions: impl IntoIterator<Item = usize>,
    ) -> Pair<Variation<'static>> {
        let mut variations: Pair<Variation> = Pair::default();
        for at in positions {
            let narrowed = self.suspects.get(&at).and_then(|suspect| suspect.narrowed);
            for (variation, index) in variations.as_mut().zip(self.indices[at]).both() {
                variation.rows.insert(index, RowsWanted::Columns);
                variation
                    .narrowed
                    .extend(narrowed.map(|only| (index, only)));
            }
        }
        variations
    }

    /// Takes back a changed result.
    pub fn settle(&mut self, position: usize, result: ResultCheck) {
        self.statements[position].result = result;
        self.statements[position].difference = None;
        self.suspects.remove(&position);
    }

    /// Keeps the reads by table of the statements that are slower or work in another way.
    pub fn keep_tables(&mut self, slower: &HashSet<usize>) {
        let chosen = self.positions().filter(|&at| {
            let outcomes = self.outcomes(at);
            slower.contains(&at) || outcomes.has_other_plan() || outcomes.reads_far_more()
        });
        let chosen = chosen.sorted_by_key(|at| !slower.contains(at));
        for at in chosen.take(MAX_DETAILED_STATEMENTS) {
            let tables = self.outcomes(at).map(table_reads);
            self.statements[at].baseline.tables = tables.baseline;
            self.statements[at].engine.tables = tables.engine;
        }
    }
}

/// A script of `count` statements may have no room for long plans that did not change.
fn stored_plans(outcomes: Pair<&Outcome>, count: usize) -> Pair<Option<String>> {
    if let Some(plan) = outcomes.engine.plan()
        && count > MAX_PROFILED_STATEMENTS
        && !outcomes.has_other_plan()
    {
        let short = stored_text(plan, count);
        return outcomes.map(|side| side.plan().map(|_| short.clone()));
    }
    outcomes.map(|side| side.plan().map(str::to_owned))
}

/// `plans` has each distinct plan once.
fn stored_side(
    outcome: &Outcome,
    plan: Option<String>,
    plans: &mut HashSet<Arc<str>>,
) -> StatementSide {
    let plan = plan.map(|plan| {
        let shared = plans.get(&*plan).cloned().unwrap_or_else(|| plan.into());
        plans.insert(Arc::clone(&shared));
        shared
    });
    StatementSide {
        rows: outcome.rows,
        fetches: outcome.fetches,
        plan,
        error: outcome.error().map(str::to_owned),
        ..StatementSide::default()
    }
}

fn table_reads(outcome: &Outcome) -> Vec<TableReads> {
    let reads = outcome.tables.iter().map(|counts| TableReads {
        table: counts.table.clone(),
        natural: counts.natural,
        indexed: counts.indexed,
    });
    reads.collect()
}
