//! The order of runs with `rounds: auto`. A disturbed round is not repeated, as the next one takes
//! its place.

use super::budget::{self, Claim};
use super::case_state::CaseState;
use super::cases::{RunsBySlot, Schedule, Slot, attempt};
use crate::matrix::{MAX_RUNS, MAX_STATEMENT_TIMES};
use crate::results::{ALL_LOOKS, AutoRounds, FIRST_LOOK, Flag, LabRecord, Note};

/// With no budget given, a lab gets this many seconds, or this many rounds if those take longer.
const MIN_DEFAULT_SECONDS: f64 = 3600.0;
const MIN_DEFAULT_ROUNDS: f64 = 6.0;

/// The rest of every round that has begun, and the whole first round. If there is none, one new
/// round of one case.
pub fn remaining(schedule: &Schedule, lab: &LabRecord) -> Vec<Slot> {
    let states = CaseState::all(schedule, lab);
    let done = schedule.by_slot(&lab.runs);
    let mut missing = Vec::new();
    for (case, state) in states.iter().enumerate() {
        for round in 1..=state.last_round.max(1) {
            missing.extend(missing_in(round, case, &state.engines_in(round), &done));
        }
    }
    if !missing.is_empty() {
        return missing;
    }
    let claims = states
        .iter()
        .enumerate()
        .filter_map(|(case, state)| claim_of(case, state));
    let budget = budget_of(schedule, lab).unwrap_or(f64::INFINITY);
    match budget::choose(claims.collect(), budget, spent(&states)) {
        Some(Claim {
            case, next_round, ..
        }) => attempt(next_round, 0, case, &states[case].engines_in(next_round)),
        None => Vec::new(),
    }
}

/// An attempt that the lab's interruption cut in two is made again.
fn missing_in(round: u32, case: usize, engines: &[usize], done: &RunsBySlot) -> Vec<Slot> {
    let mut repeat = 0;
    loop {
        let mut slots = attempt(round, repeat, case, engines);
        let mut runs = slots.iter().filter_map(|slot| done.get(slot));
        if !runs.any(|run| run.has(Flag::Interrupted)) {
            slots.retain(|slot| !done.contains_key(slot));
            return slots;
        }
        repeat += 1;
    }
}

fn claim_of(case: usize, state: &CaseState) -> Option<Claim> {
    let rounds_to_a_look = state.goals.iter().map(|goal| goal.rounds_to_next).min()?;
    let next_round = state.last_round + 1;
    let round_cost = state.cost_of_round(next_round);
    Some(Claim {
        case,
        next_round,
        is_first_look: state.goals.iter().any(|goal| goal.is_first_look),
        spent: state.spent_seconds,
        round_cost,
        look_cost: round_cost * rounds_to_a_look as f64,
    })
}

fn budget_of(schedule: &Schedule, lab: &LabRecord) -> Option<f64> {
    Some(lab.method.auto.as_ref()?.budget_seconds? * schedule.share)
}

/// It includes what is kept back for the inspections.
fn spent(states: &[CaseState]) -> f64 {
    let seconds = states
        .iter()
        .map(|one| one.spent_seconds + one.kept_back_seconds);
    seconds.sum()
}

/// The budget and the looks, as the first round's cost allows them.
pub struct SettledRounds {
    pub auto: AutoRounds,
    pub warning: Option<Note>,
}

/// It is `None` unless the lab has had its first round and has no looks yet.
pub fn settle_rounds(schedule: &Schedule, lab: &LabRecord) -> Option<SettledRounds> {
    let asked = lab.method.auto.as_ref()?;
    if !asked.looks.is_empty() || remaining(schedule, lab).iter().any(|slot| slot.round == 1) {
        return None;
    }
    let states = CaseState::all(schedule, lab);
    let first_round: f64 = states.iter().map(|state| state.cost_of_round(1)).sum();
    let whole_round = first_round / schedule.share;
    let default_budget = MIN_DEFAULT_SECONDS.max((MIN_DEFAULT_ROUNDS * whole_round).ceil());
    let whole_budget = asked.budget_seconds.unwrap_or(default_budget);
    let budget = whole_budget * schedule.share;
    let next_round: f64 = states.iter().map(|state| state.cost_of_round(2)).sum();
    let to_the_first_look = spent(&states) + f64::from(FIRST_LOOK - 1) * next_round;
    let by_budget = reachable_rounds(&states, budget - to_the_first_look);
    let by_size = rounds_that_fit_a_journal(schedule, lab) as f64;
    let mut looks = ALL_LOOKS.to_vec();
    looks.retain(|&look| look == FIRST_LOOK || f64::from(look) <= by_budget.min(by_size));
    let cut_by_budget = ALL_LOOKS
        .get(looks.len())
        .is_some_and(|&next| f64::from(next) > by_budget);

    let warning = (to_the_first_look > budget).then(|| Note::BudgetTooShort {
        budget_seconds: whole_budget.round() as u64,
        needed_seconds: (to_the_first_look / schedule.share).ceil() as u64,
    });
    let auto = AutoRounds {
        budget_seconds: Some(whole_budget),
        looks,
        cut_by_budget,
        finished_runs: None,
    };
    Some(SettledRounds { auto, warning })
}

/// The lab has had one round.
fn rounds_that_fit_a_journal(schedule: &Schedule, lab: &LabRecord) -> usize {
    /// A statement with its plan takes about as much room as so many times.
    const TIMES_PER_PROFILE: usize = 20;
    let runs = lab.runs.iter();
    let times: usize = runs
        .map(|run| run.statement_seconds.len() + run.statements.len() * TIMES_PER_PROFILE)
        .sum();
    let batches = lab
        .databases
        .len()
        .div_ceil(schedule.databases().len())
        .max(1);
    let by_runs = MAX_RUNS / (schedule.cases.len() * schedule.engines.len());
    by_runs.min(MAX_STATEMENT_TIMES / times.max(1)) / batches
}

/// The rounds that the cheapest comparison would get, if all others were decided at the first look
/// and left it `seconds`.
fn reachable_rounds(states: &[CaseState], seconds: f64) -> f64 {
    let goals = states.iter().flat_map(|state| &state.goals);
    let cheapest = goals
        .map(|goal| goal.round_cost)
        .fold(f64::INFINITY, f64::min);
    f64::from(FIRST_LOOK) + seconds.max(0.0) / cheapest
}

/// The most seconds that the lab can still take. It is `None` before the budget is settled.
pub fn longest_rest(schedule: &Schedule, lab: &LabRecord) -> Option<f64> {
    let states = CaseState::all(schedule, lab);
    let left = (budget_of(schedule, lab)? - spent(&states)).max(0.0);
    if states.iter().any(|state| state.last_round == 0) {
        return Some(left);
    }
    let mut to_the_last_look = 0.0;
    for state in &states {
        let rounds = state
            .goals
            .iter()
            .map(|goal| goal.rounds_to_last)
            .max()
            .unwrap_or(0);
        to_the_last_look += rounds as f64 * state.cost_of_round(state.last_round + 1);
    }
    Some(left.min(to_the_last_look))
}
