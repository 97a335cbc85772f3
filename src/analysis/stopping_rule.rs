//! When a comparison with `rounds: auto` may stop.
//!
//! Looking at a 95% interval after every round would sooner or later show any verdict. So the looks
//! are few and fixed beforehand, and each has a wider interval.

use super::interval::{Estimate, multiplier_for};
use super::matching::StatementPair;
use super::statements::TimeJudge;
use super::verdict::Verdict;
use crate::results::{ALL_LOOKS, RunRecord};

/// Before this round, a ratio that looks like a gain gets the chance to prove one.
const MIN_ROUNDS_FOR_A_GAIN: usize = 10;
/// Fewer rounds say too little of the noise to give up on.
const MIN_ROUNDS_TO_GIVE_UP: usize = 10;
/// A comparison is given up if the last look has less than this chance to decide it.
const MIN_CHANCE_TO_GO_ON: f64 = 0.02;

/// The looks of one lab, with its margin.
pub struct StoppingRule {
    /// There is at least one.
    looks: Vec<Look>,
    margin: f64,
}

/// One of the moments at which a comparison is judged.
#[derive(Clone, Copy, Debug)]
pub struct Look {
    /// The usable rounds that it takes.
    pub rounds: usize,
    /// How many standard errors its interval reaches.
    pub multiplier: f64,
}

/// Why a comparison needs no further round.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Closure {
    /// Its times have a verdict.
    Verdict,
    TooCloseToMargin,
    LastLook,
    /// A run failed or had no work, so the times mean nothing.
    Fault,
    TooFewUsable,
}

impl StoppingRule {
    /// A lab that has not settled its looks yet has them all.
    pub fn new(looks: &[u32], margin: f64) -> Self {
        let planned = if looks.is_empty() { &ALL_LOOKS } else { looks };
        let looks = planned.iter().map(|&rounds| Look {
            rounds: rounds as usize,
            multiplier: multiplier_for(f64::from(rounds) - 1.0, planned.len()),
        });
        Self {
            looks: looks.collect(),
            margin,
        }
    }

    pub fn look_count(&self) -> usize {
        self.looks.len()
    }

    pub fn last_look(&self) -> Look {
        self.looks[self.looks.len() - 1]
    }

    /// The look that a comparison with `usable` rounds comes to next, or else the last one.
    pub fn look_after(&self, usable: usize) -> Look {
        let next = self.looks.iter().find(|look| look.rounds > usable);
        next.copied().unwrap_or(self.last_look())
    }

    /// The lists hold the times of the look's rounds. The answer is `None` if the comparison goes
    /// on.
    pub fn judge(&self, look: Look, baseline: &[f64], engine: &[f64]) -> Option<Closure> {
        let estimate = Estimate::paired(baseline, engine)?.at_look(Some(look.multiplier));
        let verdict = Verdict::of(Some(estimate), self.margin);
        let is_last = look.rounds >= self.last_look().rounds;
        if verdict.is_decided() {
            let may_prove_a_gain = verdict == Verdict::NoRegression
                && look.rounds < MIN_ROUNDS_FOR_A_GAIN
                && estimate.ratio() < 1.0 / (1.0 + self.margin);
            return (is_last || !may_prove_a_gain).then_some(Closure::Verdict);
        }
        if is_last {
            return Some(Closure::LastLook);
        }
        self.is_hopeless(estimate)
            .then_some(Closure::TooCloseToMargin)
    }

    /// Whether a script needs further rounds for its statements. The lists hold the runs of the
    /// look's rounds.
    pub fn has_open_statement(
        &self,
        baseline: &[&RunRecord],
        engine: &[&RunRecord],
        statements: &[StatementPair],
    ) -> bool {
        let judge = TimeJudge {
            baseline,
            engine,
            is_paired: true,
            looks: Some(self.look_count()),
            margin: self.margin,
        };
        let mut open = judge.open_estimates(statements);
        open.any(|estimate| !self.is_hopeless(estimate))
    }

    fn is_hopeless(&self, estimate: Estimate) -> bool {
        let last = self.last_look();
        let chance = estimate.chance_to_clear_by(last.rounds, last.multiplier, 1.0 + self.margin);
        estimate.rounds >= MIN_ROUNDS_TO_GIVE_UP
            && chance.is_some_and(|chance| chance < MIN_CHANCE_TO_GO_ON)
    }
}

#[cfg(test)]
mod tests;
