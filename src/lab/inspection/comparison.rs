//! Compares a script on an engine and on its baseline, and executes it again to tell a change from
//! what only looks like one.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use itertools::Itertools;

use super::execution::{Execution, MAX_DETAILED_STATEMENTS, Outcome};
use super::executor::{ScriptExecutor, Variation};
use crate::analysis::StatementPair;
use crate::firebird::session::RowsWanted;
use crate::firebird::sql::mentions_a_password;
use crate::results::{
    InspectedStatement, Listing, MAX_PROFILED_STATEMENTS, ResultCheck, StatementSide, TableReads,
};
use crate::trial::{Judgement, MIN_REPETITIONS, Pair, REPETITIONS};
use crate::workload::stored_text;

/// Each side gives the hashes of about this many rows, for all statements together.
const MAX_ROW_HASHES: u64 = 1_000_000;
/// A script that takes longer is repeated only until its differing rows are found.
const QUICK: Duration = Duration::from_secs(2);
/// A statement names this many failures that it may follow from.
const MAX_NAMED_FAILURES: usize = 3;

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
        }
        Ok(())
    }

    /// Finds the statements that give another result in one more execution. They go by their index
    /// in this side's script.
    fn varying_among(&mut self, mut indices: BTreeSet<usize>) -> Result<BTreeSet<usize>> {
        if !indices.is_empty() {
            let again = self.executor.execute(&Variation::default())?;
            let first = &self.first;
            indices.retain(|&at| {
                let [again, first] = [&again, first].map(|all| &all.outcomes[at].observation);
                !again.is_like(first)
            });
        }
        Ok(indices)
    }
}

impl<'a> ScriptComparison<'a> {
    /// Compares the first executions. `listing` is the engine's.
    pub fn new(
        sides: Pair<InspectedSide<'a>>,
        shared: &[StatementPair],
        listing: &'a Listing,
    ) -> Self {
        let indices = shared.iter().map(|one| Pair::new(one.baseline, one.engine));
        let mut comparison = Self {
            sides,
            indices: indices.collect(),
            statements: Vec::with_capacity(shared.len()),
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

    fn outcomes_in<'e>(&self, all: Pair<&'e Execution>, position: usize) -> Pair<&'e Outcome> {
        let sides = all.zip(self.indices[position]);
        sides.map(|(execution, index)| &execution.outcomes[index])
    }

    pub fn sql(&self, position: usize) -> &'a str {
        let listed = &self.listing.statements[self.indices[position].engine];
        listed.sql.as_deref().unwrap_or_default()
    }

    pub fn has_other_result(&self, position: usize) -> bool {
        self.statements[position].result.is_changed()
    }

    fn fails_only_here(&self, position: usize) -> bool {
        self.outcomes(position).fails_only_on_the_engine()
    }

    /// Marks each failure or change that only follows from an earlier failure.
    ///
    /// The baseline executes the script once more, and takes back each statement that fails on the
    /// engine. What then fails or changes on the baseline too is not the engine's doing.
    pub fn discount_failures_of_the_engine(&mut self) -> Result<()> {
        let failing = self.positions().filter(|&at| self.fails_only_here(at));
        let failing: Vec<usize> = failing.collect();
        let Some(&first) = failing.first() else {
            return Ok(());
        };
        // A group that begins before the first failure may also be executed after it.
        let has_groups = self.sides.engine.executor.has_groups();
        let start = if has_groups { 0 } else { first };
        let affected = start..self.indices.len();
        let differs = |at: usize| {
            self.fails_only_here(at)
                || self.has_other_result(at)
                || !self.statements[at].type_changes.is_empty()
        };
        if !affected.clone().any(|at| at != first && differs(at)) {
            return Ok(());
        }
        let variation = Variation {
            undone: failing
                .iter()
                .map(|&at| self.indices[at].baseline)
                .collect(),
            ..Variation::default()
        };
        let without_them = self.sides.baseline.executor.execute(&variation)?;

        let mut causes = Vec::new();
        let mut followers = Vec::new();
        let mut may_vary = BTreeSet::new();
        for at in affected {
            let Pair { baseline, engine } = self.outcomes(at);
            let again = &without_them.outcomes[self.indices[at].baseline];
            if self.fails_only_here(at) {
                let is_same_error = again.error_codes == engine.error_codes;
                if again.error().is_some() && is_same_error && at > first {
                    followers.push(at);
                } else {
                    causes.push(at);
                }
            } else if self.has_other_result(at) {
                let check = Pair::new(baseline, again).check_result();
                if check.is_changed() || check == ResultCheck::Failed {
                    followers.push(at);
                    if again.observation.rows() == baseline.observation.rows() {
                        may_vary.insert(self.indices[at].baseline);
                    }
                }
            }
            if again.description.is_some() {
                self.statements[at].type_changes = Pair::new(again, engine).type_changes();
            }
        }
        // A result that varies by itself differs in any execution, so no failure is its cause.
        let varying = self.sides.baseline.varying_among(may_vary)?;
        followers.retain(|&at| !varying.contains(&self.indices[at].baseline));
        for at in followers {
            let earlier = causes.partition_point(|&cause| has_groups || cause < at);
            self.mark_as_follower(at, &causes[..earlier]);
        }
        Ok(())
    }

    /// The other way round: a result may differ because the baseline lacks a statement's changes.
    pub fn discount_failures_of_the_baseline(&mut self) -> Result<()> {
        let failing = self.positions().filter(|&at| {
            let Pair { baseline, engine } = self.outcomes(at);
            baseline.error().is_some() && engine.error().is_none()
        });
        let failing: Vec<usize> = failing.collect();
        let Some(&first) = failing.first() else {
            return Ok(());
        };
        let later = first + 1..self.indices.len();
        let mut changed: Vec<usize> = later.filter(|&at| self.has_other_result(at)).collect();
        if changed.is_empty() {
            return Ok(());
        }
        let variation = Variation {
            undone: failing.iter().map(|&at| self.indices[at].engine).collect(),
            ..Variation::default()
        };
        let without_them = self.sides.engine.executor.execute(&variation)?;

        let mut may_vary = BTreeSet::new();
        changed.retain(|&at| {
            let again = &without_them.outcomes[self.indices[at].engine].observation;
            let first = &self.outcomes(at).engine.observation;
            let differs = !again.is_like(first);
            if differs && again.rows() == first.rows() {
                may_vary.insert(self.indices[at].engine);
            }
            differs
        });
        let varying = self.sides.engine.varying_among(may_vary)?;
        changed.retain(|&at| !varying.contains(&self.indices[at].engine));
        for at in changed {
            let again = &without_them.outcomes[self.indices[at].engine];
            let outcomes = Pair::new(self.outcomes(at).baseline, again);
            self.statements[at].type_changes = outcomes.type_changes();
            let earlier = failing.partition_point(|&failed| failed < at);
            self.mark_as_follower(at, &failing[..earlier]);
        }
        Ok(())
    }

    /// A query seldom changes anything, so it is named only if nothing else has failed.
    fn mark_as_follower(&mut self, position: usize, causes: &[usize]) {
        let latest = causes.iter().rev().copied();
        let changing = latest
            .clone()
            .filter(|&at| !self.outcomes(at).baseline.is_query());
        let mut named: Vec<usize> = changing.take(MAX_NAMED_FAILURES).collect();
        if named.is_empty() {
            named.extend(latest.take(MAX_NAMED_FAILURES));
        }
        let lines = named.iter().rev().map(|&at| self.statements[at].line);
        self.statements[position].follows = lines.collect();
        if self.has_other_result(position) {
            self.statements[position].result = ResultCheck::FollowsFailure;
        }
    }

    /// Tells another order from rows that only tie, where a result does not show what it is sorted
    /// by. Both sides execute those queries with their sort keys as further columns.
    pub fn discount_ties(&mut self) -> Result<()> {
        let mut reordered = Vec::new();
        let mut variations: Pair<Variation> = Pair::default();
        for at in self.positions() {
            if self.statements[at].result == ResultCheck::OtherOrder
                && let Some(description) = &self.outcomes(at).engine.description
            {
                for (variation, index) in variations.as_mut().zip(self.indices[at]).both() {
                    let description = Arc::clone(description);
                    variation.with_sort_keys.insert(index, description);
                }
                reordered.push(at);
            }
        }
        if reordered.is_empty() {
            return Ok(());
        }
        let sides = self.sides.as_mut().zip(variations);
        let with_keys = sides.try_map(|(side, variation)| side.executor.execute(&variation))?;
        for at in reordered {
            let outcomes = self.outcomes_in(with_keys.as_ref(), at);
            let orders = outcomes.map(|side| Some(side.digest()?.order)).transpose();
            self.statements[at].result = match outcomes.check_result() {
                ResultCheck::Failed | ResultCheck::NotRun => ResultCheck::OrderUnknown,
                _ if orders.is_none_or(|orders| orders.baseline != orders.engine) => continue,
                ResultCheck::OtherValues => ResultCheck::Varies,
                check => check,
            };
            self.statements[at].difference = None;
        }
        Ok(())
    }

    /// Repeats the script while results differ, and keeps the first differing row of each. The
    /// baseline has gone first, so it now goes last.
    pub fn confirm_changed_results(&mut self) -> Result<()> {
        let mut changed: BTreeMap<usize, Judgement> = BTreeMap::new();
        for at in self.positions().filter(|&at| self.has_other_result(at)) {
            let first = self.outcomes(at).map(|side| &side.observation);
            // A replayed statement that runs only on the engine has nothing to repeat.
            if first.baseline.digest.is_some() {
                changed.entry(at).or_default().step(first);
            }
        }
        let mut is_quick = true;
        for repetition in 0..REPETITIONS {
            let is_searching =
                repetition < MIN_REPETITIONS || changed.values().any(Judgement::is_searching);
            if changed.is_empty() || !(is_quick || is_searching) {
                break;
            }
            let variations = self.with_wanted_rows(&changed);
            let engine = self.sides.engine.executor.execute(&variations.engine)?;
            let baseline = self.sides.baseline.executor.execute(&variations.baseline)?;
            is_quick = baseline.elapsed.max(engine.elapsed) < QUICK;
            for (&at, judgement) in &mut changed {
                let again = self.outcomes_in(Pair::new(&baseline, &engine), at);
                judgement.step(again.map(|side| &side.observation));
                self.statements[at].result = judgement.result();
            }
            changed.retain(|_, judgement| judgement.result().is_changed());
        }
        for (at, judgement) in changed {
            let is_secret = mentions_a_password(self.sql(at));
            let difference = judgement.difference(is_secret);
            self.statements[at].difference = difference.map(Box::new);
        }
        Ok(())
    }

    /// Shorter results leave their unused share of the hashes to the longer ones.
    fn with_wanted_rows(&self, changed: &BTreeMap<usize, Judgement>) -> Pair<Variation<'static>> {
        let detailed = changed.iter().take(MAX_DETAILED_STATEMENTS);
        let detailed = detailed.sorted_by_key(|(_, judgement)| judgement.most_rows());
        let count = detailed.len();
        let mut variations: Pair<Variation> = Pair::default();
        for &at in changed.keys() {
            for (variation, index) in variations.as_mut().zip(self.indices[at]).both() {
                variation.rows.insert(index, RowsWanted::Columns);
            }
        }
        let mut left = MAX_ROW_HASHES;
        for (served, (&at, judgement)) in detailed.enumerate() {
            let share = left / (count - served) as u64;
            left -= judgement.most_rows().min(share);
            let wanted = self.indices[at].zip(judgement.wanted(share));
            for (variation, (index, rows)) in variations.as_mut().zip(wanted).both() {
                variation.rows.insert(index, rows);
            }
        }
        variations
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
        rows: outcome.observation.rows().unwrap_or(0),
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
