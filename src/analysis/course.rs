//! The course of one comparison under the stopping rule, round by round.
//!
//! It depends only on the journal. So the schedule, a resumed lab and every later report agree on
//! it.

use super::cases::CaseRuns;
use super::doubt::Doubt;
use super::matching::{SideScript, StatementPair};
use super::pairs::RunPair;
use super::sides::Sequence;
use super::stopping_rule::{Closure, Look, StoppingRule};
use crate::results::{FIRST_LOOK, Flag, LabRecord, RunRecord, Stopped};

/// A comparison is given up once it has had this many rounds for each one that its next look needs.
const MAX_ROUNDS_PER_USABLE: f64 = 2.5;

/// Where one comparison stands.
#[derive(Clone, Copy, Debug, Default)]
pub struct Course {
    /// Its usable rounds, up to the one that closed it.
    pub usable: usize,
    /// The last look that it has had.
    look: Option<Look>,
    /// It is `None` while the comparison wants more rounds.
    pub closed: Option<Closed>,
}

/// The end of a comparison's course.
#[derive(Clone, Copy, Debug)]
pub struct Closed {
    /// The last round that it needs.
    pub round: u32,
    cause: Closure,
}

impl Course {
    pub fn of(
        lab: &LabRecord,
        rule: &StoppingRule,
        baseline: &CaseRuns,
        engine: &CaseRuns,
    ) -> Self {
        let pairs = RunPair::by_round(baseline, engine);
        let statements = SideScript::of(lab, baseline).shared_with(&SideScript::of(lab, engine));
        let both = baseline.runs.iter().chain(&engine.runs);
        let first_fault = both
            .filter(|run| spoils_its_case(run))
            .map(|run| run.round)
            .min();
        let mut course = Self::default();
        for round in 1..=baseline.last_round().min(engine.last_round()) {
            let cause = if first_fault == Some(round) {
                Some(Closure::Fault)
            } else {
                course.take_round(rule, &pairs, &statements, round)
            };
            if let Some(cause) = cause {
                course.closed = Some(Closed { round, cause });
                break;
            }
        }
        course
    }

    fn take_round(
        &mut self,
        rule: &StoppingRule,
        pairs: &[RunPair],
        statements: &[StatementPair],
        round: u32,
    ) -> Option<Closure> {
        let next = rule.look_after(self.usable);
        let is_usable = pairs
            .get(self.usable)
            .is_some_and(|pair| pair.engine.round == round);
        if !is_usable {
            let has_had_enough = f64::from(round) >= MAX_ROUNDS_PER_USABLE * next.rounds as f64;
            return has_had_enough.then_some(Closure::TooFewUsable);
        }
        self.usable += 1;
        if self.usable < next.rounds {
            return None;
        }
        self.look = Some(next);
        judge_at(next, rule, &pairs[..self.usable], statements)
    }

    pub fn has_had_a_look(&self) -> bool {
        self.look.is_some()
    }

    /// The usable rounds that its ratio rests on. Those after its last look do not count.
    pub(super) fn judged_rounds(&self) -> usize {
        self.look.map_or(self.usable, |look| look.rounds)
    }

    /// `last_round` is the round of the last pair that is judged.
    pub(super) fn sequence(
        &self,
        lab: &LabRecord,
        rule: &StoppingRule,
        last_round: u32,
    ) -> Sequence {
        let stopped = self.stopped(lab);
        Sequence {
            looks: rule.look_count(),
            multiplier: self.look.map(|look| look.multiplier),
            last_round: if self.has_had_a_look() {
                last_round
            } else {
                u32::MAX
            },
            stopped,
            doubt_if_open: self.doubt_if_open(stopped),
        }
    }

    fn stopped(&self, lab: &LabRecord) -> Option<Stopped> {
        let Some(closed) = self.closed else {
            // Nothing else ends a lab that has an open comparison.
            return (!lab.is_unfinished()).then_some(Stopped::Budget);
        };
        let is_cut_by_budget = lab
            .method
            .auto
            .as_ref()
            .is_some_and(|auto| auto.cut_by_budget);
        Some(match closed.cause {
            Closure::Verdict => Stopped::Decided,
            Closure::TooCloseToMargin | Closure::Fault | Closure::TooFewUsable => Stopped::Futile,
            Closure::LastLook if is_cut_by_budget => Stopped::Budget,
            Closure::LastLook => Stopped::Limit,
        })
    }

    fn doubt_if_open(&self, stopped: Option<Stopped>) -> Doubt {
        let cause = self.closed.map(|closed| closed.cause);
        match stopped {
            _ if cause == Some(Closure::TooFewUsable) => Doubt::MostRoundsLeftOut,
            _ if !self.has_had_a_look() => Doubt::BeforeFirstLook {
                usable: self.usable,
                needed: FIRST_LOOK,
            },
            None => Doubt::LabStoppedEarly,
            Some(Stopped::Budget) => Doubt::BudgetSpent,
            Some(Stopped::Limit) => Doubt::LastLookPassed,
            Some(Stopped::Futile | Stopped::Decided) => Doubt::GivenUp,
        }
    }
}

/// The whole time must be settled, and so must every statement that could matter.
fn judge_at(
    look: Look,
    rule: &StoppingRule,
    pairs: &[RunPair],
    statements: &[StatementPair],
) -> Option<Closure> {
    let baseline: Vec<&RunRecord> = pairs.iter().map(|pair| pair.baseline).collect();
    let engine: Vec<&RunRecord> = pairs.iter().map(|pair| pair.engine).collect();
    let closure = if baseline.iter().chain(&engine).all(|run| run.is_ok()) {
        rule.judge(look, &times(&baseline), &times(&engine))?
    } else {
        Closure::Fault
    };
    if !rule.has_open_statement(&baseline, &engine, statements) {
        return Some(closure);
    }
    (look.rounds >= rule.last_look().rounds).then_some(Closure::LastLook)
}

fn times(runs: &[&RunRecord]) -> Vec<f64> {
    runs.iter().filter_map(|run| run.seconds).collect()
}

/// A statement that fails does not, because the others are still judged.
fn spoils_its_case(run: &RunRecord) -> bool {
    !run.got_to_its_end() || run.has(Flag::Corruption) || run.has(Flag::NoWork)
}
