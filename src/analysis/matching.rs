//! Which statement of the engine's script is which of the baseline's.

use std::collections::BTreeSet;

use super::cases::CaseRuns;
use crate::results::{LabRecord, ListedStatement, Listing, StatementResult, TraceCoverage};

/// The indices of one statement in the baseline's script and in the engine's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StatementPair {
    pub baseline: usize,
    pub engine: usize,
}

/// Statements are matched by their digests, and those with the same digest in their order. The
/// pairs are in the order of the engine's script.
pub fn match_statements(baseline: &[&str], engine: &[&str]) -> Vec<StatementPair> {
    if baseline == engine {
        let pairs = (0..engine.len()).map(|index| StatementPair {
            baseline: index,
            engine: index,
        });
        return pairs.collect();
    }
    let mut unmatched: BTreeSet<(&str, usize)> = baseline.iter().copied().zip(0..).collect();
    let mut pairs = Vec::new();
    for (&digest, engine) in engine.iter().zip(0..) {
        let same_text = (digest, 0)..(digest, usize::MAX);
        if let Some(&(_, baseline)) = unmatched.range(same_text).next() {
            unmatched.remove(&(digest, baseline));
            pairs.push(StatementPair { baseline, engine });
        }
    }
    pairs
}

/// The statements that one engine ran in one case. It is empty for work that is not SQL.
#[derive(Clone, Copy)]
pub struct SideScript<'a> {
    /// Labs of format 1 may lack it.
    listing: Option<&'a Listing>,
    /// What a run stored of each statement. A long script has none.
    pub(super) profile: &'a [StatementResult],
}

impl<'a> SideScript<'a> {
    pub fn of(lab: &'a LabRecord, runs: &CaseRuns<'a>) -> Self {
        let first = runs.runs.first();
        let listing = first.and_then(|run| lab.listing(&run.case.operation, &run.engine));
        let profiles = runs.runs.iter().rev().map(|run| &run.statements[..]);
        Self {
            listing,
            profile: profiles.max_by_key(|all| all.len()).unwrap_or_default(),
        }
    }

    pub fn is_listed(&self) -> bool {
        self.listing.is_some()
    }

    pub fn digests(&self) -> Vec<&'a str> {
        match self.listing {
            Some(listing) => listing.digests(),
            None => self.profile.iter().map(|one| one.digest.as_str()).collect(),
        }
    }

    /// The statements that `engine` has too.
    pub fn shared_with(&self, engine: &Self) -> Vec<StatementPair> {
        match_statements(&self.digests(), &engine.digests())
    }

    pub(super) fn line(&self, index: usize) -> usize {
        match self.listing {
            Some(listing) => listing.statements[index].line,
            None => self.profile[index].line,
        }
    }

    pub(super) fn listed(&self, index: usize) -> Option<&'a ListedStatement> {
        Some(&self.listing?.statements[index])
    }

    pub(super) fn coverage(&self) -> Option<&'a TraceCoverage> {
        self.listing?.coverage.as_ref()
    }

    /// Whether it is a trace of which too little is replayed to clear an engine.
    pub(super) fn covers_too_little(&self) -> bool {
        self.coverage()
            .is_some_and(|coverage| !coverage.is_enough())
    }
}
