//! The verdict on each statement's time.
//!
//! Among 1,000 statements, some would be called slower by chance. So the low end of each interval
//! is widened for their number, and the script as a whole keeps the false-alarm rate of one
//! comparison. To clear a script, every statement must be cleared, so the high end needs no such
//! care.

use std::collections::HashMap;

use crate::analysis::sides::{SideScript, StatementPair};
use crate::analysis::statistics::{Estimate, Verdict, median, multiplier_for};
use crate::results::RunRecord;

/// A statement must add more seconds than this to be slower. One preemption, or the loading of a
/// table's metadata, can take as long.
const TIMER_NOISE: f64 = 0.005;
/// For a group of a trace, each execution must add this many seconds too, unless together they could
/// matter. A client waits longer for the network.
const NOISE_OF_AN_EXECUTION: f64 = 0.0002;
/// An open statement matters if it could use up this part of the whole run's margin.
const MIN_PART_OF_MARGIN: f64 = 0.5;

/// The runs that a script's statements are judged by.
pub struct StatementTimes<'a> {
    pub baseline: &'a [&'a RunRecord],
    pub engine: &'a [&'a RunRecord],
    /// The engine's.
    pub script: SideScript<'a>,
    pub is_paired: bool,
    /// The number of looks that share the error rate. `None` before the first of them.
    pub looks: Option<usize>,
    pub margin: f64,
}

/// What the times of one statement show.
pub struct StatementTime {
    pub baseline_seconds: Option<f64>,
    pub engine_seconds: Option<f64>,
    pub estimate: Option<Estimate>,
    pub bounds: Option<(f64, f64)>,
    pub verdict: Verdict,
    /// Whether the statement is undecided, and its added time could matter.
    pub is_open: bool,
}

/// What holds for every statement of one script.
struct ScriptScale {
    /// The number of statements that take long enough to be called slower at all.
    suspects: usize,
    /// A statement that could add this many seconds matters.
    telling_seconds: f64,
    /// The multipliers for the low and the high end, by the degrees of freedom.
    multipliers: HashMap<u64, [f64; 2]>,
}

impl StatementTimes<'_> {
    /// One for each pair.
    pub(super) fn all(&self, pairs: &[StatementPair]) -> impl Iterator<Item = StatementTime> {
        let mut scale = self.scale(pairs);
        pairs.iter().map(move |&pair| self.judge(pair, &mut scale))
    }

    /// The estimates of the statements that are undecided and could matter.
    pub fn open_estimates(&self, pairs: &[StatementPair]) -> impl Iterator<Item = Estimate> {
        let mut scale = self.scale(pairs);
        let suspects = pairs.iter().filter(|&&pair| self.is_suspect(pair));
        suspects
            .map(move |&pair| self.judge(pair, &mut scale))
            .filter(|time| time.is_open)
            .filter_map(|time| time.estimate)
    }

    fn scale(&self, pairs: &[StatementPair]) -> ScriptScale {
        let run_seconds = median(self.baseline.iter().filter_map(|run| run.seconds));
        ScriptScale {
            suspects: pairs.iter().filter(|&&pair| self.is_suspect(pair)).count(),
            telling_seconds: run_seconds.unwrap_or(0.0) * self.margin * MIN_PART_OF_MARGIN,
            multipliers: HashMap::new(),
        }
    }

    fn is_suspect(&self, pair: StatementPair) -> bool {
        let mut runs = self.engine.iter();
        runs.any(|run| run.seconds_of_statement(pair.engine) > Some(TIMER_NOISE))
    }

    fn judge(&self, pair: StatementPair, scale: &mut ScriptScale) -> StatementTime {
        let baseline = times_of(self.baseline, pair.baseline);
        let engine = times_of(self.engine, pair.engine);
        let mut time = StatementTime {
            baseline_seconds: baseline.clone().and_then(median),
            engine_seconds: engine.clone().and_then(median),
            estimate: None,
            bounds: None,
            verdict: Verdict::NotComparable,
            is_open: false,
        };
        let (Some(baseline), Some(engine)) = (baseline, engine) else {
            return time;
        };
        time.estimate = if self.is_paired {
            Estimate::paired(&baseline, &engine)
        } else {
            Estimate::unpaired(&baseline, &engine)
        };
        time.bounds = time.estimate.and_then(|found| self.bounds(found, scale));
        let noise = self.noise_of(pair, scale);
        time.verdict = self.verdict(&time, self.is_suspect(pair), noise);
        time.is_open =
            time.verdict == Verdict::Inconclusive && self.could_matter(&time, scale, noise);
        time
    }

    /// The added seconds that do not count.
    fn noise_of(&self, pair: StatementPair, scale: &ScriptScale) -> f64 {
        let group = self
            .script
            .listed(pair.engine)
            .and_then(|one| one.group.as_ref());
        let executions = group.map_or(0, |group| group.replayed);
        let of_executions = NOISE_OF_AN_EXECUTION * executions as f64;
        of_executions.min(scale.telling_seconds).max(TIMER_NOISE)
    }

    fn bounds(&self, estimate: Estimate, scale: &mut ScriptScale) -> Option<(f64, f64)> {
        let looks = self.looks?;
        let freedom = estimate.degrees_of_freedom()?.floor();
        let claims = looks * scale.suspects.max(1);
        let [for_low, for_high] = *scale
            .multipliers
            .entry(freedom as u64)
            .or_insert_with(|| [claims, looks].map(|count| multiplier_for(freedom, count)));
        let (low, _) = estimate.at_look(Some(for_low)).bounds()?;
        let (_, high) = estimate.at_look(Some(for_high)).bounds()?;
        Some((low, high))
    }

    fn verdict(&self, time: &StatementTime, is_suspect: bool, noise: f64) -> Verdict {
        let Some(most_added) = time.most_added_seconds() else {
            return Verdict::Inconclusive;
        };
        match Verdict::between(time.bounds, self.margin) {
            Verdict::Slower if time.added_seconds() > noise => Verdict::Slower,
            Verdict::Faster if -time.added_seconds() > noise => Verdict::Faster,
            Verdict::Faster | Verdict::NoRegression => Verdict::NoRegression,
            _ if !is_suspect || most_added <= noise => Verdict::NoRegression,
            _ => Verdict::Inconclusive,
        }
    }

    /// A small statement matters too if it looks much slower. Production may run it all day.
    fn could_matter(&self, time: &StatementTime, scale: &ScriptScale, noise: f64) -> bool {
        let twice_the_margin = (1.0 + self.margin).powi(2);
        let looks_slower = time.added_seconds() > noise
            && time.estimate.map(Estimate::ratio) > Some(twice_the_margin);
        let most_added = time.most_added_seconds();
        looks_slower || most_added.is_none_or(|seconds| seconds > scale.telling_seconds)
    }
}

impl StatementTime {
    fn added_seconds(&self) -> f64 {
        let medians = self.engine_seconds.zip(self.baseline_seconds);
        medians.map_or(0.0, |(engine, baseline)| engine - baseline)
    }

    fn most_added_seconds(&self) -> Option<f64> {
        let (_, high) = self.bounds?;
        Some(self.baseline_seconds? * (high - 1.0))
    }
}

/// `None` if the statement did not get to its end in one of the runs.
fn times_of(runs: &[&RunRecord], index: usize) -> Option<Vec<f64>> {
    let times = runs.iter().map(|run| run.seconds_of_statement(index));
    times.collect()
}
