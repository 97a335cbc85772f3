//! What goes into one comparison: the runs and the script of the baseline and of the engine.

use std::collections::BTreeSet;

use super::cases::CaseRuns;
use super::doubt::Doubt;
use super::statistics::{Estimate, median};
use crate::results::{
    Acceptance, CaseKey, CopyRecord, Flag, Inspection, LabRecord, ListedStatement, Listing,
    RunRecord, StatementResult, Stopped, TraceCoverage, key_of_digest, key_of_statement,
};

/// A side is one engine's half of a comparison.
pub struct Side<'a> {
    /// What the comparison calls the engine.
    pub name: String,
    /// Never empty.
    pub(super) all: Vec<&'a RunRecord>,
    /// The runs whose times are compared.
    pub(super) used: Vec<&'a RunRecord>,
    pub(super) copy: Option<&'a CopyRecord>,
    /// `None` if the lab did not record them.
    pub(super) restore_warnings: Option<Vec<&'a str>>,
    pub script: SideScript<'a>,
    /// The inspection of the engine against the baseline that the matrix gives it.
    inspection: Option<&'a Inspection>,
    pub(super) accept: &'a Acceptance,
    /// Whether its copy of the database has a fix.
    pub has_a_fix: bool,
    has_lost_a_run: bool,
    has_replayed_nothing: bool,
}

impl<'a> Side<'a> {
    /// `used` are those of `runs` whose times are to be compared.
    pub fn new(lab: &'a LabRecord, runs: &CaseRuns<'a>, used: Vec<&'a RunRecord>) -> Self {
        let first = runs.first();
        let mut fixed = lab.databases.iter().filter(|one| one.fixed.is_some());
        Self {
            name: first.engine.clone(),
            has_a_fix: lab.baseline_of(&first.engine).is_some()
                && fixed.any(|one| one.name == first.case.database),
            all: runs.runs.clone(),
            used,
            copy: lab.copy(&first.case.database, &first.engine),
            restore_warnings: lab.restore_warnings(&first.case.database, &first.engine),
            script: SideScript::of(lab, runs),
            inspection: lab.inspection(&first.case.database, &first.case.operation, &first.engine),
            has_replayed_nothing: first.is_ok() && lab.has_no_time_from(first),
            accept: &lab.accept,
            has_lost_a_run: lab.has_lost_a_run_like(first),
        }
    }

    /// The runs that did their work. A counter of the engine's own holds whatever the cache or
    /// other processes did, so each of these has a say in it.
    pub(super) fn finished(&self) -> impl Iterator<Item = &'a RunRecord> {
        self.all
            .iter()
            .copied()
            .filter(|run| run.is_ok() && !run.is_failure() && !run.has(Flag::NoWork))
    }

    /// The runs whose times are not compared.
    fn unused(&self) -> impl Iterator<Item = &'a RunRecord> {
        self.all
            .iter()
            .copied()
            .filter(|run| !self.used.iter().any(|used| std::ptr::eq(*used, *run)))
    }

    /// The median of `times`, which are those of the runs that are compared.
    pub(super) fn seconds(&self, times: &[f64]) -> Option<f64> {
        let runs = CaseRuns {
            runs: self.all.clone(),
        };
        runs.downtime().or(median(times.iter().copied()))
    }

    /// The median of `value` over the runs that are compared.
    pub(super) fn median(&self, value: impl Fn(&RunRecord) -> Option<f64>) -> Option<f64> {
        median(self.used.iter().copied().filter_map(value))
    }

    /// `None` if one of the runs that are compared lacks the value.
    fn values(&self, value: fn(&RunRecord) -> Option<f64>) -> Option<Vec<f64>> {
        self.used.iter().copied().map(value).collect()
    }

    /// Why its times mean nothing, if so. A failure is never just left out: that would favour the
    /// engine that failed.
    fn fault(&self) -> Option<Doubt> {
        let engine = self.name.clone();
        if self.has_replayed_nothing {
            return Some(Doubt::NothingReplayed { engine });
        }
        if let Some(run) = self.all.iter().find(|run| !run.is_ok() || run.is_failure()) {
            return Some(Doubt::MarkedRun {
                run: run.id.clone(),
                engine,
                marks: run.marks(),
            });
        }
        if self.has_lost_a_run {
            return Some(Doubt::LostRun { engine });
        }
        if self.all.iter().any(|run| run.has(Flag::NoWork)) {
            return Some(Doubt::NoWork { engine });
        }
        if self.all.iter().all(|run| run.has(Flag::NotCold)) {
            return Some(Doubt::NeverCold { engine });
        }
        None
    }
}

/// What the stopping rule adds to a comparison.
pub struct Sequence {
    /// The multiplier of the last look. `None` before the first.
    pub(super) multiplier: Option<f64>,
    /// The number of looks that the lab planned.
    pub(super) looks: usize,
    /// Runs of later rounds are not compared, although nothing speaks against them.
    pub(super) last_round: u32,
    pub(super) stopped: Option<Stopped>,
    /// Why it has no verdict, if its interval gives none.
    pub(super) doubt_if_open: Doubt,
}

/// All that a comparison is worked out from. `Comparison::of` does that work.
pub struct Sides<'a> {
    pub baseline: Side<'a>,
    pub engine: Side<'a>,
    /// Whether both sides use the same rounds, in the same order.
    pub is_paired: bool,
    /// Present only with `rounds: auto`.
    pub sequence: Option<Sequence>,
    pub margin: f64,
    /// Why the two did not do the same work, if so.
    pub unlike_work: Option<Doubt>,
    /// Why their times may differ for another reason than the engines, if so.
    pub unlike_load: Option<Doubt>,
}

impl<'a> Sides<'a> {
    /// The case as the engine's side names it.
    pub(super) fn case(&self) -> &'a CaseKey {
        &self.engine.all[0].case
    }

    /// Only the runs of one lab have one.
    pub(super) fn inspection(&self) -> Option<&'a Inspection> {
        let inspection = self.engine.inspection?;
        (self.is_paired && inspection.baseline == self.baseline.name).then_some(inspection)
    }

    /// The number of looks that share the error rate. `None` before the first of them.
    pub(super) fn looks(&self) -> Option<usize> {
        match &self.sequence {
            Some(sequence) => sequence.multiplier.map(|_| sequence.looks),
            None => Some(1),
        }
    }

    /// The runs that are compared, with the baseline's first.
    pub(super) fn used(&self) -> impl Iterator<Item = &'a RunRecord> {
        self.baseline.used.iter().chain(&self.engine.used).copied()
    }

    /// Whether any run that is compared has the flag.
    pub(super) fn has(&self, flag: Flag) -> bool {
        self.used().any(|run| run.has(flag))
    }

    /// Why the two cannot be compared at all, if so.
    pub(super) fn fault(&self) -> Option<Doubt> {
        self.engine
            .fault()
            .or_else(|| self.baseline.fault())
            .or_else(|| self.difference_in_work())
    }

    /// A conflict of two clients drops the rest of a transaction, which saves its side time.
    pub(super) fn difference_in_work(&self) -> Option<Doubt> {
        let statements = |side: &Side| {
            median(
                side.used
                    .iter()
                    .filter_map(|run| Some(run.clients?.statements as f64)),
            )
        };
        if let Some((baseline, engine)) = statements(&self.baseline).zip(statements(&self.engine))
            && baseline.max(engine) > baseline.min(engine) * (1.0 + self.margin)
        {
            return Some(Doubt::UnlikeConflicts);
        }
        self.unlike_work.clone()
    }

    /// The engine's `value` over the baseline's. Sides with a fault have no estimate.
    pub(super) fn estimate(&self, value: fn(&RunRecord) -> Option<f64>) -> Option<Estimate> {
        self.estimate_from(&self.baseline.values(value)?, &self.engine.values(value)?)
    }

    /// The same for one value of each run that is compared.
    pub(super) fn estimate_from(&self, baseline: &[f64], engine: &[f64]) -> Option<Estimate> {
        if self.fault().is_some() {
            return None;
        }
        if !self.is_paired {
            return Estimate::unpaired(baseline, engine);
        }
        let estimate = Estimate::paired(baseline, engine)?;
        Some(match &self.sequence {
            Some(sequence) => estimate.at_look(sequence.multiplier),
            None => estimate,
        })
    }

    /// The runs that a recorded cause keeps out of the comparison.
    pub(super) fn excluded(&self) -> impl Iterator<Item = &'a RunRecord> {
        let last_round = self
            .sequence
            .as_ref()
            .map_or(u32::MAX, |sequence| sequence.last_round);
        let unused = self.baseline.unused().chain(self.engine.unused());
        unused.filter(move |run| run.round <= last_round)
    }
}

/// A baseline that was warm beside a cold engine would fake a slowdown.
pub fn is_only_the_baseline_unconfirmed(sides: &Sides) -> bool {
    let mut baseline = sides.baseline.used.iter().copied();
    let mut engine = sides.engine.used.iter().copied();
    if sides.is_paired {
        baseline
            .zip(engine)
            .any(|(baseline, engine)| is_unconfirmed(baseline) && !is_unconfirmed(engine))
    } else {
        baseline.any(is_unconfirmed) && !engine.all(is_unconfirmed)
    }
}

fn is_unconfirmed(run: &RunRecord) -> bool {
    run.has(Flag::ColdUnconfirmed)
}

pub fn median_count(side: &Side, counter: fn(&RunRecord) -> Option<u64>) -> Option<f64> {
    median(
        side.finished()
            .filter_map(counter)
            .map(|count| count as f64),
    )
}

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
#[derive(Clone, Copy, Default)]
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

    /// What stands for the statement in an id.
    pub(super) fn key(&self, index: usize) -> String {
        match self.listed(index) {
            Some(listed) => key_of_statement(listed),
            None => key_of_digest(&self.profile[index].digest),
        }
    }

    pub(super) fn coverage(&self) -> Option<&'a TraceCoverage> {
        self.listing?.coverage.as_ref()
    }

    /// Whether the script is a trace of which too little is replayed to clear an engine.
    pub(super) fn covers_too_little(&self) -> bool {
        self.coverage()
            .is_some_and(|coverage| !coverage.is_enough())
    }
}
