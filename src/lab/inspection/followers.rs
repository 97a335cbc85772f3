//! Tells a failure or a change that only follows from an earlier failure.
//!
//! The baseline executes the script once more, and takes back each statement that fails on the
//! engine. What then fails or changes on the baseline too is not the engine's doing.

use std::collections::BTreeSet;

use anyhow::Result;

use super::aspects::{check_result, type_changes};
use super::execution::Outcome;
use super::pair::{InspectedSide, ScriptPair};
use super::subject::Variation;
use crate::results::ResultCheck;

/// A statement names so many failures that it may follow from.
const MAX_NAMED_FAILURES: usize = 3;

impl ScriptPair<'_> {
    pub fn find_followers(&mut self) -> Result<()> {
        let mut failing = self.positions().filter(|&at| self.fails_only_here(at));
        let Some(first) = failing.clone().next() else {
            return Ok(());
        };
        // A group that begins before the first failure may also be executed after it.
        let has_groups = self.engine.subject.has_groups();
        let start = if has_groups { 0 } else { first };
        let affected = start..self.pairs.len();
        if !affected.clone().any(|at| at != first && self.differs(at)) {
            return Ok(());
        }
        let variation = Variation {
            undone: failing.by_ref().map(|at| self.pairs[at].baseline).collect(),
            ..Variation::default()
        };
        let rehearsal = self.baseline.subject.execute(&variation)?;
        let mut causes = Vec::new();
        let mut followers = Vec::new();
        for at in affected {
            let rehearsed = &rehearsal.outcomes[self.pairs[at].baseline];
            let follows = if self.fails_only_here(at) {
                let is_same_error = rehearsed.error_codes == self.on_engine(at).error_codes;
                rehearsed.error().is_some() && is_same_error && at > first
            } else {
                let check = check_result(self.on_baseline(at), rehearsed);
                self.has_other_result(at) && (check.is_changed() || check == ResultCheck::Failed)
            };
            if rehearsed.description.is_some() {
                self.statements[at].type_changes = type_changes(rehearsed, self.on_engine(at));
            }
            if follows {
                followers.push(at);
            } else if self.fails_only_here(at) {
                causes.push(at);
            }
        }
        let rows_of = |at: usize| row_count(&rehearsal.outcomes[self.pairs[at].baseline]);
        let doubtful = followers.iter().copied().filter(|&at| {
            !self.fails_only_here(at) && rows_of(at) == row_count(self.on_baseline(at))
        });
        let doubtful = doubtful.map(|at| self.pairs[at].baseline).collect();
        let varying = self.baseline.varying_among(doubtful)?;
        followers.retain(|&at| !varying.contains(&self.pairs[at].baseline));
        for at in followers {
            let earlier = causes.partition_point(|&cause| has_groups || cause < at);
            self.mark_as_follower(at, &causes[..earlier]);
        }
        Ok(())
    }

    /// The other way round: a result may differ because the baseline lacks a statement's changes.
    pub fn discount_failures_of_the_baseline(&mut self) -> Result<()> {
        let mut failing: Vec<usize> = self.positions().collect();
        failing.retain(|&at| {
            self.on_baseline(at).error().is_some() && self.on_engine(at).error().is_none()
        });
        let Some(&first) = failing.first() else {
            return Ok(());
        };
        let later = first + 1..self.pairs.len();
        let changed: Vec<usize> = later.filter(|&at| self.has_other_result(at)).collect();
        if changed.is_empty() {
            return Ok(());
        }
        let variation = Variation {
            undone: failing.iter().map(|&at| self.pairs[at].engine).collect(),
            ..Variation::default()
        };
        let rehearsal = self.engine.subject.execute(&variation)?;
        let doubtful = changed.iter().filter(|&&at| {
            let rehearsed = &rehearsal.outcomes[self.pairs[at].engine];
            let first = self.on_engine(at);
            rehearsed.result != first.result && row_count(rehearsed) == row_count(first)
        });
        let doubtful = doubtful.map(|&at| self.pairs[at].engine).collect();
        let varying = self.engine.varying_among(doubtful)?;
        for at in changed {
            let index = self.pairs[at].engine;
            let rehearsed = &rehearsal.outcomes[index];
            if rehearsed.result != self.on_engine(at).result && !varying.contains(&index) {
                self.statements[at].type_changes = type_changes(self.on_baseline(at), rehearsed);
                let earlier = failing.partition_point(|&failed| failed < at);
                self.mark_as_follower(at, &failing[..earlier]);
            }
        }
        Ok(())
    }

    fn fails_only_here(&self, position: usize) -> bool {
        self.on_engine(position).error().is_some() && self.on_baseline(position).error().is_none()
    }

    fn differs(&self, position: usize) -> bool {
        self.fails_only_here(position)
            || self.has_other_result(position)
            || !self.statements[position].type_changes.is_empty()
    }

    /// A query seldom changes anything, so it is named only if nothing else has failed.
    fn mark_as_follower(&mut self, position: usize, causes: &[usize]) {
        let latest = causes.iter().rev().copied();
        let changing = latest
            .clone()
            .filter(|&at| !self.on_baseline(at).is_query());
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
}

impl InspectedSide<'_> {
    /// A result that varies by itself differs in any execution, so no failure is to blame for it.
    /// The statements go by their index in this side's script.
    fn varying_among(&mut self, mut statements: BTreeSet<usize>) -> Result<BTreeSet<usize>> {
        if !statements.is_empty() {
            let again = self.subject.execute(&Variation::default())?;
            let first = &self.first;
            statements
                .retain(|&index| again.outcomes[index].result != first.outcomes[index].result);
        }
        Ok(statements)
    }
}

fn row_count(outcome: &Outcome) -> Option<u64> {
    Some(outcome.result?.rows)
}
