//! Each engine against its baseline: the ratio, its interval and the verdict.

use serde::Serialize;

use super::cases::{Case, median};
use super::details::{self, IndexTime, StatementChange};
use super::findings::{self, Finding, FindingName};
use super::interval::{Estimate, FEWEST_ROUNDS};
use crate::results::{Cache, Copy, Flag, Lab, Run};
use crate::units::counted;
use crate::words;

words! {
    pub enum Verdict {
        Slower = "slower",
        Faster = "faster",
        NoRegression = "no-regression",
        Inconclusive = "inconclusive",
        NotComparable = "not-comparable",
    }
}

impl Verdict {
    pub fn of(estimate: Option<Estimate>, margin: f64) -> Self {
        Self::between(estimate.and_then(Estimate::bounds), margin)
    }

    pub fn between(bounds: Option<(f64, f64)>, margin: f64) -> Self {
        match bounds {
            Some((low, _)) if low > 1.0 + margin => Self::Slower,
            Some((_, high)) if high < 1.0 / (1.0 + margin) => Self::Faster,
            Some((_, high)) if high < 1.0 + margin => Self::NoRegression,
            _ => Self::Inconclusive,
        }
    }

    pub fn is_decided(self) -> bool {
        !matches!(self, Self::Inconclusive | Self::NotComparable)
    }

    pub fn is_no_slower(self) -> bool {
        matches!(self, Self::Faster | Self::NoRegression)
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Comparison {
    pub baseline: String,
    pub engine: String,
    pub database: String,
    pub operation: String,
    pub cache: String,
    /// The engine's time over the baseline's. `None` where the two cannot be compared.
    pub ratio: Option<f64>,
    pub low: Option<f64>,
    pub high: Option<f64>,
    pub verdict: Verdict,
    /// Why the verdict is `inconclusive` or `not-comparable`.
    pub reason: Option<String>,
    /// The usable ones.
    pub rounds: usize,
    /// Only where there is an interval to go by, and more rounds could decide.
    pub rounds_needed: Option<usize>,
    /// Medians of the runs compared.
    pub baseline_seconds: Option<f64>,
    pub engine_seconds: Option<f64>,
    pub runs: Vec<String>,
    /// Runs that have a recorded cause against them, and the other side's runs of those rounds.
    pub excluded: Vec<String>,
    pub findings: Vec<Finding>,
    /// The findings that these runs can neither show nor rule out.
    pub undecided: Vec<FindingName>,
    pub warnings: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub indices: Vec<IndexTime>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub statements: Vec<StatementChange>,
    /// Whether a warm run that is compared had to read from disk.
    #[serde(skip)]
    pub is_not_warm: bool,
    #[serde(skip)]
    pub is_cold_unconfirmed: bool,
    /// Whether the interval reaches below the margin, so that `no-regression` does not rule out `faster`.
    #[serde(skip)]
    pub may_be_faster: bool,
}

/// One half of a comparison.
pub struct Side<'a> {
    pub name: String,
    pub all: Vec<&'a Run>,
    /// The runs whose times are compared.
    pub used: Vec<&'a Run>,
    pub copy: Option<&'a Copy>,
    pub restore_warnings: Option<Vec<&'a str>>,
    has_lost_a_run: bool,
}

impl<'a> Side<'a> {
    pub fn new(lab: &'a Lab, case: &Case<'a>, used: Vec<&'a Run>) -> Self {
        let first = case.first();
        Self {
            name: first.engine.clone(),
            all: case.runs.clone(),
            used,
            copy: lab.copy(&first.database, &first.engine),
            restore_warnings: lab.restore_warnings(&first.database, &first.engine),
            has_lost_a_run: lab.has_lost_a_run_like(first),
        }
    }

    /// A counter of the engine's own holds whatever the cache or other processes did, so every finished run has a say.
    pub fn finished(&self) -> impl Iterator<Item = &'a Run> {
        self.all.iter().copied().filter(|run| run.is_ok() && !run.is_failure() && !run.has(Flag::NoWork))
    }

    /// Why its times mean nothing, if so. A failure is never just left out: that would favour the engine that failed.
    fn fault(&self) -> Option<String> {
        let name = &self.name;
        if let Some(run) = self.all.iter().find(|run| !run.is_ok() || run.is_failure()) {
            return Some(format!("{} on {name} is marked {}", run.id, run.marks().join(" and ")));
        }
        if self.has_lost_a_run {
            return Some(format!("a run on {name} is gone from the journal, and may have failed"));
        }
        if self.all.iter().any(|run| run.has(Flag::NoWork)) {
            return Some(format!("{name} had no work"));
        }
        self.all.iter().all(|run| run.has(Flag::NotCold)).then(|| format!("no run on {name} was cold"))
    }
}

pub struct Sides<'a> {
    pub baseline: Side<'a>,
    pub engine: Side<'a>,
    pub is_paired: bool,
    pub margin: f64,
    /// Why the two did not do the same work, if so.
    pub unlike_work: Option<String>,
    /// Why their times may differ for another reason than the engines, if so.
    pub unlike_load: Option<String>,
}

impl Sides<'_> {
    pub fn estimate(&self, value: fn(&Run) -> Option<f64>) -> Option<Estimate> {
        let values = |side: &Side| side.used.iter().map(|run| value(run)).collect::<Option<Vec<f64>>>();
        let (baseline, engine) = (values(&self.baseline)?, values(&self.engine)?);
        if self.is_paired { Estimate::paired(&baseline, &engine) } else { Estimate::unpaired(&baseline, &engine) }
    }

    pub fn fault(&self) -> Option<String> {
        self.engine.fault().or_else(|| self.baseline.fault()).or_else(|| self.unlike_work.clone())
    }

    /// A baseline that was warm beside a cold engine would fake a slowdown.
    fn is_only_the_baseline_unconfirmed(&self) -> bool {
        let is_unconfirmed = |run: &&Run| run.has(Flag::ColdUnconfirmed);
        let (baseline, engine) = (&self.baseline.used, &self.engine.used);
        if self.is_paired {
            return baseline
                .iter()
                .zip(engine)
                .any(|(baseline, engine)| is_unconfirmed(baseline) && !is_unconfirmed(engine));
        }
        baseline.iter().any(is_unconfirmed) && !engine.iter().all(is_unconfirmed)
    }

    pub fn judge(&self) -> Comparison {
        let (first, fault) = (self.engine.all[0], self.fault());
        let estimate = self.estimate(|run| run.seconds).filter(|_| fault.is_none());
        let used = [&self.baseline.used[..], &self.engine.used].concat();
        let (rounds, mut rounds_needed) = (estimate.map_or(0, |estimate| estimate.rounds), None);
        let is_unconfirmed = used.iter().any(|run| run.has(Flag::ColdUnconfirmed));
        let (verdict, reason) = match Verdict::of(estimate, self.margin) {
            _ if fault.is_some() => (Verdict::NotComparable, fault),
            _ if self.unlike_load.is_some() => (Verdict::Inconclusive, self.unlike_load.clone()),
            _ if self.is_only_the_baseline_unconfirmed() => {
                (Verdict::Inconclusive, Some("the baseline's runs are not confirmed to be cold".to_owned()))
            }
            // Runs that may have been warm can show a slowdown, but cannot rule one out.
            verdict
                if is_unconfirmed
                    && verdict != Verdict::Slower
                    && estimate.is_some_and(|estimate| estimate.ratio() <= 1.0 + self.margin) =>
            {
                (Verdict::Inconclusive, Some("the runs are not confirmed to be cold".to_owned()))
            }
            Verdict::Inconclusive if rounds < FEWEST_ROUNDS => {
                let has = counted(rounds, "usable round");
                (Verdict::Inconclusive, Some(format!("it has {has} and needs at least {FEWEST_ROUNDS}")))
            }
            Verdict::Inconclusive => {
                rounds_needed = estimate.and_then(|estimate| estimate.rounds_to_clear(1.0 + self.margin));
                let advice = rounds_needed.map(|rounds| format!("about {rounds} rounds should decide it"));
                (
                    Verdict::Inconclusive,
                    advice
                        .or(Some("a ratio this close to the margin would take over 1,000 rounds to decide".to_owned())),
                )
            }
            verdict => (verdict, None),
        };
        let (low, high) = estimate.and_then(Estimate::bounds).unzip();
        let seconds =
            |side: &Side| median(side.used.iter().filter_map(|run| run.seconds)).filter(|_| estimate.is_some());
        let is_used = |run: &&Run| used.iter().any(|used| std::ptr::eq(*used, *run));
        let statements = details::statements(self);
        let (findings, undecided) = findings::find(self, &statements);
        let mut runs = used.clone();
        if self.is_paired {
            runs.sort_by_key(|run| (run.id.len(), &run.id));
        }
        Comparison {
            baseline: self.baseline.name.clone(),
            engine: self.engine.name.clone(),
            database: first.database.clone(),
            operation: first.operation.clone(),
            cache: first.cache.to_string(),
            ratio: estimate.map(Estimate::ratio),
            low,
            high,
            verdict,
            reason,
            rounds,
            rounds_needed,
            baseline_seconds: seconds(&self.baseline),
            engine_seconds: seconds(&self.engine),
            runs: runs.iter().map(|run| run.id.clone()).collect(),
            excluded: self
                .baseline
                .all
                .iter()
                .chain(&self.engine.all)
                .copied()
                .filter(|run| !is_used(run))
                .map(|run| run.id.clone())
                .collect(),
            findings,
            undecided,
            warnings: details::row_warnings(self, &statements),
            indices: details::indices(self),
            statements,
            is_cold_unconfirmed: is_unconfirmed,
            may_be_faster: low.is_none_or(|low| low < 1.0 / (1.0 + self.margin)),
            is_not_warm: used.iter().any(|run| run.has(Flag::NotWarm)),
        }
    }
}

impl Comparison {
    pub fn is_cold(&self) -> bool {
        self.cache == Cache::Cold.word()
    }

    /// Whether the run is on its engine's side.
    pub fn is_of(&self, run: &Run) -> bool {
        (&self.engine, &self.database, &self.operation) == (&run.engine, &run.database, &run.operation)
            && self.cache == run.cache.to_string()
    }

    pub fn has(&self, name: FindingName) -> bool {
        self.findings.iter().any(|finding| finding.name == name)
    }

    /// The same comparison in the other cache state.
    pub fn counterpart<'a>(&self, all: &'a [Self]) -> Option<&'a Self> {
        all.iter().find(|other| {
            other.cache != self.cache
                && (&other.engine, &other.database, &other.operation) == (&self.engine, &self.database, &self.operation)
        })
    }
}

pub fn compare(lab: &Lab) -> Vec<Comparison> {
    let cases = Case::all(lab);
    let against_baseline = |case: &Case| against(lab, &cases, case, lab.baseline_of(&case.first().engine)?);
    findings::across_cache_states(cases.iter().filter_map(against_baseline).collect())
}

/// Holds `case` against the same job on the engine `baseline`.
pub fn against(lab: &Lab, cases: &[Case], case: &Case, baseline: &str) -> Option<Comparison> {
    let baseline =
        cases.iter().find(|other| other.first().is_same_job(case.first()) && other.first().engine == baseline)?;
    let (ours, theirs) = pairs(case, baseline).into_iter().unzip();
    let sides = Sides {
        baseline: Side::new(lab, baseline, theirs),
        engine: Side::new(lab, case, ours),
        is_paired: true,
        margin: lab.method.margin,
        unlike_work: None,
        unlike_load: None,
    };
    Some(sides.judge())
}

/// One pair per round: of its attempts, the last in which both runs are usable.
fn pairs<'a>(engine: &Case<'a>, baseline: &Case<'a>) -> Vec<(&'a Run, &'a Run)> {
    let (mut rounds, theirs) = (std::collections::BTreeMap::new(), baseline.usable());
    for run in engine.usable() {
        if let Some(other) = theirs.iter().find(|other| (other.round, other.repeat) == (run.round, run.repeat)) {
            rounds.insert(run.round, (run, *other));
        }
    }
    rounds.into_values().collect()
}
