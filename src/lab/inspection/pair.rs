//! A script on an engine and on its baseline, while it is being inspected.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::Result;

use super::aspects::{check_result, has_other_plan, type_changes};
use super::execution::{Execution, Outcome};
use super::subject::{Subject, Variation};
use std::collections::BTreeSet;

use crate::analysis::{StatementPair, reads_far_more};
use crate::firebird::sql::mentions_a_password;
use crate::results::{
    InspectedStatement, Listing, MAX_PROFILED_STATEMENTS, StatementSide, TableReads,
};
use crate::workload::stored_text;

/// Rows, reads by table and remedies are kept for so many statements of one script. No report
/// shows more.
pub const MAX_DETAILED_STATEMENTS: usize = 1000;

/// One side, with its first execution.
pub struct InspectedSide<'a> {
    pub subject: Subject<'a>,
    pub first: Execution,
}

/// Both sides. A statement goes by its position in `pairs`, which is also that in `statements`.
pub struct ScriptPair<'a> {
    pub baseline: InspectedSide<'a>,
    pub engine: InspectedSide<'a>,
    pub pairs: Vec<StatementPair>,
    pub statements: Vec<InspectedStatement>,
    /// The positions of the statements whose text mentions a password.
    pub with_passwords: BTreeSet<usize>,
}

impl<'a> InspectedSide<'a> {
    pub fn execute(mut subject: Subject<'a>) -> Result<Self> {
        let first = subject.execute(&Variation::default())?;
        Ok(Self { subject, first })
    }
}

impl<'a> ScriptPair<'a> {
    /// Compares the first executions. `listing` is the engine's.
    pub fn new(
        baseline: InspectedSide<'a>,
        engine: InspectedSide<'a>,
        pairs: Vec<StatementPair>,
        listing: &Listing,
    ) -> Self {
        let mut plans = HashSet::new();
        let mut statements = Vec::with_capacity(pairs.len());
        for pair in &pairs {
            let old = &baseline.first.outcomes[pair.baseline];
            let new = &engine.first.outcomes[pair.engine];
            let [old_plan, new_plan] = stored_plans(old, new, pairs.len());
            statements.push(InspectedStatement {
                line: listing.statements[pair.engine].line,
                baseline: stored_side(old, old_plan, &mut plans),
                engine: stored_side(new, new_plan, &mut plans),
                result: check_result(old, new),
                type_changes: type_changes(old, new),
                ..InspectedStatement::default()
            });
        }
        let texts = pairs
            .iter()
            .map(|pair| &listing.statements[pair.engine].sql);
        let with_passwords = texts
            .zip(0..)
            .filter(|(sql, _)| sql.as_deref().is_some_and(mentions_a_password));
        Self {
            with_passwords: with_passwords.map(|(_, position)| position).collect(),
            baseline,
            engine,
            pairs,
            statements,
        }
    }

    pub fn on_baseline(&self, position: usize) -> &Outcome {
        &self.baseline.first.outcomes[self.pairs[position].baseline]
    }

    pub fn on_engine(&self, position: usize) -> &Outcome {
        &self.engine.first.outcomes[self.pairs[position].engine]
    }

    pub fn positions(&self) -> std::ops::Range<usize> {
        0..self.pairs.len()
    }

    pub fn has_other_result(&self, position: usize) -> bool {
        self.statements[position].result.is_changed()
    }

    pub fn has_other_plan(&self, position: usize) -> bool {
        has_other_plan(self.on_baseline(position), self.on_engine(position))
    }

    /// Stored code may have another plan, which the statement's own does not show.
    pub fn reads_far_more(&self, position: usize) -> bool {
        reads_far_more(
            self.on_engine(position).fetches,
            self.on_baseline(position).fetches,
        )
    }

    /// Keeps the reads by table of the statements that are slower or work in another way.
    pub fn keep_tables(&mut self, slower: &HashSet<usize>) {
        let mut chosen: Vec<usize> = self.positions().collect();
        chosen.retain(|&at| {
            slower.contains(&at) || self.has_other_plan(at) || self.reads_far_more(at)
        });
        chosen.sort_by_key(|position| !slower.contains(position));
        for position in chosen.into_iter().take(MAX_DETAILED_STATEMENTS) {
            self.statements[position].baseline.tables = table_reads(self.on_baseline(position));
            self.statements[position].engine.tables = table_reads(self.on_engine(position));
        }
    }
}

/// A long script has no room for long plans that did not change.
fn stored_plans(baseline: &Outcome, engine: &Outcome, count: usize) -> [Option<String>; 2] {
    if let Some(plan) = engine.plan()
        && count > MAX_PROFILED_STATEMENTS
        && !has_other_plan(baseline, engine)
    {
        let short = stored_text(plan, count);
        return [baseline.plan().map(|_| short.clone()), Some(short)];
    }
    [baseline, engine].map(|outcome| outcome.plan().map(str::to_owned))
}

/// `plans` holds each distinct plan once.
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
        rows: outcome.result.map_or(0, |result| result.rows),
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
