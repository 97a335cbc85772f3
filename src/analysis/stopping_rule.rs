//! When a comparison with `rounds: auto` may stop.
//!
//! Looking at a 95% interval after every round would sooner or later show any verdict. So the looks
//! are few and fixed beforehand, and each has a wider interval. The state of a comparison depends
//! only on the journal, so the schedule, a resumed lab and every later report agree on it.

use super::cases::{CaseRuns, RunPair};
use super::doubt::Doubt;
use super::sides::{Sequence, SideScript, StatementPair};
use super::statements::{StatementTimes, one_sided_failures, times_without};
use super::statistics::{Estimate, Verdict, multiplier_for};
use crate::results::{ALL_LOOKS, FIRST_LOOK, Flag, LabRecord, RunRecord, Stopped};

/// Before this round, a ratio that looks like a gain gets the chance to prove one.
const MIN_ROUNDS_FOR_A_GAIN: usize = 10;
/// Fewer rounds say too little of the noise to give up on.
const MIN_ROUNDS_TO_GIVE_UP: usize = 10;
/// A comparison is given up if the last look has less than this chance to decide it.
const MIN_CHANCE_TO_GO_ON: f64 = 0.02;

/// A comparison is given up once it has had this many rounds for each one that its next look needs.
const MAX_ROUNDS_PER_USABLE: f64 = 2.5;

/// The looks of one lab, with its margin.
pub struct StoppingRule {
    /// Never empty.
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
pub enum StopReason {
    /// The times have a verdict.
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

    /// The looks that `usable` rounds reach.
    pub(super) fn looks_within(&self, usable: usize) -> impl Iterator<Item = &Look> {
        self.looks.iter().filter(move |look| look.rounds <= usable)
    }

    /// Whether so many rounds were left out, up to `round`, that the next look is given up.
    pub(super) fn has_too_few_usable(&self, usable: usize, round: u32) -> bool {
        f64::from(round) >= MAX_ROUNDS_PER_USABLE * self.look_after(usable).rounds as f64
    }

    /// The lists hold the times of the look's rounds. The answer is `None` if the comparison goes
    /// on.
    pub fn judge(&self, look: Look, baseline: &[f64], engine: &[f64]) -> Option<StopReason> {
        let estimate = Estimate::paired(baseline, engine)?.at_look(Some(look.multiplier));
        let verdict = Verdict::of(Some(estimate), self.margin);
        let is_last = look.rounds >= self.last_look().rounds;
        if verdict.is_decided() {
            let may_prove_a_gain = verdict == Verdict::NoRegression
                && look.rounds < MIN_ROUNDS_FOR_A_GAIN
                && estimate.ratio() < 1.0 / (1.0 + self.margin);
            return (is_last || !may_prove_a_gain).then_some(StopReason::Verdict);
        }
        if is_last {
            return Some(StopReason::LastLook);
        }
        self.is_hopeless(estimate)
            .then_some(StopReason::TooCloseToMargin)
    }

    /// Whether a script needs further rounds for its statements. The lists hold the runs of the
    /// look's rounds.
    pub fn has_open_statement(
        &self,
        baseline: &[&RunRecord],
        engine: &[&RunRecord],
        script: SideScript,
        statements: &[StatementPair],
    ) -> bool {
        let judge = StatementTimes {
            baseline,
            engine,
            script,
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

/// Where one comparison stands.
#[derive(Clone, Copy, Debug, Default)]
pub struct SequentialTest {
    /// The usable rounds, up to the one that stop it.
    pub usable: usize,
    /// The last look that it has had.
    look: Option<Look>,
    /// `None` while the comparison wants more rounds.
    pub closed: Option<Stop>,
}

/// The end of a sequential test.
#[derive(Clone, Copy, Debug)]
pub struct Stop {
    /// The last round that it needs.
    pub round: u32,
    cause: StopReason,
}

impl SequentialTest {
    pub fn of(
        lab: &LabRecord,
        rule: &StoppingRule,
        baseline: &CaseRuns,
        engine: &CaseRuns,
    ) -> Self {
        let pairs = RunPair::by_round(baseline, engine);
        let script = SideScript::of(lab, engine);
        let statements = SharedStatements {
            pairs: SideScript::of(lab, baseline).shared_with(&script),
            script,
        };
        let both = baseline.runs.iter().chain(&engine.runs);
        let first_fault = both
            .filter(|run| spoils_its_case(run) || lab.has_no_time_from(run))
            .map(|run| run.round)
            .min();
        let mut test = Self::default();
        for round in 1..=baseline.last_round().min(engine.last_round()) {
            let cause = if first_fault == Some(round) {
                Some(StopReason::Fault)
            } else {
                test.take_round(rule, &pairs, &statements, round)
            };
            if let Some(cause) = cause {
                test.closed = Some(Stop { round, cause });
                break;
            }
        }
        test
    }

    fn take_round(
        &mut self,
        rule: &StoppingRule,
        pairs: &[RunPair],
        statements: &SharedStatements,
        round: u32,
    ) -> Option<StopReason> {
        let next = rule.look_after(self.usable);
        let is_usable = pairs
            .get(self.usable)
            .is_some_and(|pair| pair.engine.round == round);
        if !is_usable {
            let has_had_enough = rule.has_too_few_usable(self.usable, round);
            return has_had_enough.then_some(StopReason::TooFewUsable);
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
        let Some(stop) = self.closed else {
            // Nothing else ends a lab that has an open comparison.
            return (!lab.is_unfinished()).then_some(Stopped::Budget);
        };
        let is_cut_by_budget = lab
            .method
            .auto
            .as_ref()
            .is_some_and(|auto| auto.cut_by_budget);
        Some(match stop.cause {
            StopReason::Verdict => Stopped::Decided,
            StopReason::TooCloseToMargin | StopReason::Fault | StopReason::TooFewUsable => {
                Stopped::Futile
            }
            StopReason::LastLook if is_cut_by_budget => Stopped::Budget,
            StopReason::LastLook => Stopped::Limit,
        })
    }

    fn doubt_if_open(&self, stopped: Option<Stopped>) -> Doubt {
        let cause = self.closed.map(|stop| stop.cause);
        match stopped {
            _ if cause == Some(StopReason::TooFewUsable) => Doubt::MostRoundsLeftOut,
            _ if !self.has_had_a_look() => Doubt::BeforeFirstLook {
                usable: self.usable,
                needed: FIRST_LOOK,
            },
            None => Doubt::LabStoppedEarly,
            Some(Stopped::Budget) => Doubt::BudgetSpent,
            Some(Stopped::Window) => Doubt::WindowDecided,
            Some(Stopped::Limit) => Doubt::LastLookPassed,
            Some(Stopped::Futile | Stopped::Decided) => Doubt::GivenUp,
        }
    }
}

/// The statements that both sides of a comparison have.
struct SharedStatements<'a> {
    pairs: Vec<StatementPair>,
    /// The engine's.
    script: SideScript<'a>,
}

/// The whole time must be settled, and so must every statement that could matter.
fn judge_at(
    look: Look,
    rule: &StoppingRule,
    pairs: &[RunPair],
    statements: &SharedStatements,
) -> Option<StopReason> {
    let baseline: Vec<&RunRecord> = pairs.iter().map(|pair| pair.baseline).collect();
    let engine: Vec<&RunRecord> = pairs.iter().map(|pair| pair.engine).collect();
    let left_out = one_sided_failures(&baseline, &engine, &statements.pairs);
    let are_all_ok = baseline.iter().chain(&engine).all(|run| run.is_ok());
    let reason = if are_all_ok && !statements.script.covers_too_little() {
        let [baseline, engine] = times_without(&baseline, &engine, &left_out)?;
        rule.judge(look, &baseline, &engine)?
    } else {
        StopReason::Fault
    };
    let mut judged = statements.pairs.clone();
    judged.retain(|pair| {
        left_out
            .binary_search_by_key(&pair.engine, |one| one.engine)
            .is_err()
    });
    if !rule.has_open_statement(&baseline, &engine, statements.script, &judged) {
        return Some(reason);
    }
    (look.rounds >= rule.last_look().rounds).then_some(StopReason::LastLook)
}

/// A statement that fails does not, because the others are still judged.
fn spoils_its_case(run: &RunRecord) -> bool {
    !run.got_to_its_end() || run.has(Flag::Corruption) || run.has(Flag::NoWork)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::fixtures::noisy;

    const LABS: usize = 20_000;
    const MARGIN: f64 = 0.1;

    #[derive(Debug, Default)]
    struct Shares {
        slower: f64,
        faster: f64,
        no_regression: f64,
        given_up: f64,
        mean_rounds: f64,
    }

    fn simulate(true_ratio: f64, noise: f64) -> Shares {
        let rule = StoppingRule::new(&ALL_LOOKS, MARGIN);
        let mut random = fastrand::Rng::with_seed(1);
        let mut shares = Shares::default();
        let one_lab = 1.0 / LABS as f64;
        for _ in 0..LABS {
            let mut baseline = Vec::new();
            let mut engine = Vec::new();
            let (look, reason) = loop {
                let look = rule.look_after(baseline.len());
                baseline.resize_with(look.rounds, || noisy(&mut random, 1.0, noise));
                engine.resize_with(look.rounds, || noisy(&mut random, true_ratio, noise));
                if let Some(reason) = rule.judge(look, &baseline, &engine) {
                    break (look, reason);
                }
            };
            let estimate = Estimate::paired(&baseline, &engine).unwrap();
            match Verdict::of(Some(estimate.at_look(Some(look.multiplier))), MARGIN) {
                Verdict::Slower => shares.slower += one_lab,
                Verdict::Faster => shares.faster += one_lab,
                Verdict::NoRegression => shares.no_regression += one_lab,
                _ if reason == StopReason::TooCloseToMargin => shares.given_up += one_lab,
                _ => {}
            }
            shares.mean_rounds += look.rounds as f64 * one_lab;
        }
        println!("{true_ratio}× at {noise} noise: {shares:.4?}");
        shares
    }

    #[test]
    fn the_multipliers_of_eight_looks() {
        let rule = StoppingRule::new(&ALL_LOOKS, MARGIN);
        let shown: Vec<String> = rule
            .looks
            .iter()
            .map(|look| format!("{:.2}", look.multiplier))
            .collect();
        assert_eq!(shown.join(" "), "6.90 4.53 3.55 3.18 3.01 2.89 2.83 2.79");
    }

    #[test]
    fn equal_engines_are_cleared_and_almost_never_called_slower() {
        let shares = simulate(1.0, 0.15);
        assert!(shares.no_regression + shares.faster >= 0.95, "{shares:?}");
        assert!(shares.slower < 0.005, "{shares:?}");
    }

    #[test]
    fn a_real_slowdown_is_found_and_a_large_one_at_once() {
        assert!(simulate(1.44, 0.15).slower > 0.99);
        assert!(simulate(3.0, 0.15).mean_rounds < 4.5);
    }

    #[test]
    fn a_ratio_on_the_margin_rarely_gets_a_verdict_and_is_often_given_up() {
        let shares = simulate(1.0 + MARGIN, 0.15);
        assert!(
            shares.slower < 0.025 && shares.no_regression + shares.faster < 0.025,
            "{shares:?}"
        );
        assert!(shares.given_up > 0.3, "{shares:?}");
    }

    #[test]
    fn a_real_gain_is_named() {
        assert!(simulate(0.7, 0.08).faster > 0.95);
    }
}
