//! The rules that give a comparison its verdict, in the order in which they apply.

use super::doubt::Doubt;
use super::interval::{Estimate, MIN_ROUNDS};
use super::sides::Sides;
use super::verdict::Verdict;
use crate::results::{Flag, RunRecord, Stopped};

/// A decision is a verdict, with the doubt behind it if it is not a decided one.
pub struct Decision {
    pub verdict: Verdict,
    pub doubt: Option<Doubt>,
}

impl Decision {
    /// `estimate` is that of the sides' times.
    pub fn of(sides: &Sides, estimate: Option<Estimate>) -> Self {
        if let Some(fault) = sides.fault() {
            return Self {
                verdict: Verdict::NotComparable,
                doubt: Some(fault),
            };
        }
        if let Some(load) = &sides.unlike_load {
            return Self::inconclusive(load.clone());
        }
        if is_only_the_baseline_unconfirmed(sides) {
            return Self::inconclusive(Doubt::BaselineNotConfirmedCold);
        }
        let verdict = Verdict::of(estimate, sides.margin);
        let threshold = 1.0 + sides.margin;
        let shows_no_slowdown = verdict != Verdict::Slower
            && estimate.is_some_and(|estimate| estimate.ratio() <= threshold);
        // Runs that may have been warm can show a slowdown, but cannot rule one out.
        if shows_no_slowdown && sides.has(Flag::ColdUnconfirmed) {
            return Self::inconclusive(Doubt::NotConfirmedCold);
        }
        if verdict.is_no_slower() && sides.engine.script.covers_too_little() {
            return Self::inconclusive(Doubt::LowCoverage);
        }
        if verdict == Verdict::Inconclusive {
            return Self::inconclusive(match &sides.sequence {
                Some(sequence) => sequence.doubt_if_open.clone(),
                None => lack_of_rounds(estimate, threshold),
            });
        }
        Self {
            verdict,
            doubt: None,
        }
    }

    pub fn rounds_needed(&self) -> Option<usize> {
        match self.doubt {
            Some(Doubt::NeedsRounds { rounds }) => Some(rounds),
            _ => None,
        }
    }

    /// Times that have a verdict end the rounds also where something else keeps it from standing.
    pub fn stopped(&self, sides: &Sides) -> Option<Stopped> {
        match sides.sequence.as_ref()?.stopped? {
            Stopped::Decided if !self.verdict.is_decided() => Some(Stopped::Futile),
            stopped => Some(stopped),
        }
    }

    fn inconclusive(doubt: Doubt) -> Self {
        Self {
            verdict: Verdict::Inconclusive,
            doubt: Some(doubt),
        }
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

/// What it would take for an interval to lie on one side of `threshold`.
fn lack_of_rounds(estimate: Option<Estimate>, threshold: f64) -> Doubt {
    let usable = estimate.map_or(0, |estimate| estimate.rounds);
    if usable < MIN_ROUNDS {
        return Doubt::TooFewRounds { usable };
    }
    match estimate.and_then(|estimate| estimate.rounds_to_clear(threshold)) {
        Some(rounds) => Doubt::NeedsRounds { rounds },
        None => Doubt::TooCloseToMargin,
    }
}
