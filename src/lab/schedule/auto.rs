//! The order of runs with `rounds: auto`: which cases are still open, and how they share the budget.
//! A disturbed round is not repeated, as the next one takes its place.

use super::cases::{RunsBySlot, Schedule, Slot, attempt};
use crate::analysis::{BatchWindows, CaseRuns, SequentialTest, StoppingRule, WindowNeed};
use crate::matrix::{MAX_RUNS, MAX_STATEMENT_TIMES};
use crate::results::{ALL_LOOKS, AutoRounds, FIRST_LOOK, Flag, LabRecord, Note, RunRecord};

/// With no budget given, a lab gets this many seconds, or this many rounds if those take longer.
const MIN_DEFAULT_SECONDS: f64 = 3600.0;
const MIN_DEFAULT_ROUNDS: f64 = 6.0;
/// An inspection that finds a difference takes about as long as so many rounds.
const ROUNDS_OF_AN_INSPECTION: f64 = 8.0;
/// A trace has many short statements, and to find what each wrote takes longer than they do.
const ROUNDS_TO_OBSERVE_A_TRACE: f64 = 3.0;
/// The part of a large budget that is kept back for the inspections.
const SHARE_OF_THE_INSPECTIONS: f64 = 0.25;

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
    match choose_within_budget(
        claims.collect(),
        budget,
        spent(&states) + kept_back(&states, budget),
    ) {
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

/// The seconds of the runs, of the try-outs and of the finished inspections.
fn spent(states: &[CaseState]) -> f64 {
    let seconds = states
        .iter()
        .map(|one| one.spent_seconds + one.untimed_seconds);
    seconds.sum()
}

/// One round of the cases that lack their inspection, which no inspection can do without.
fn uninspected(states: &[CaseState]) -> f64 {
    let pending = states.iter().filter(|one| one.lacks_inspection);
    pending.flat_map(|one| &one.run_costs).sum()
}

/// The same for the inspections' first executions, as far as their time can be foreseen.
fn first_executions(states: &[CaseState]) -> f64 {
    let pending = states.iter().filter(|one| one.lacks_inspection);
    let times = pending.map(|one| {
        let factor = if one.is_a_trace {
            ROUNDS_TO_OBSERVE_A_TRACE
        } else {
            1.0
        };
        factor * one.run_costs.iter().sum::<f64>()
    });
    times.sum()
}

/// The seconds for the inspections. They leave the runs enough for the first look.
fn kept_back(states: &[CaseState], budget: f64) -> f64 {
    let least = uninspected(states);
    if least == 0.0 || budget.is_infinite() {
        return least;
    }
    let round: f64 = states.iter().flat_map(|one| &one.run_costs).sum();
    let untimed: f64 = states.iter().map(|one| one.untimed_seconds).sum();
    let wanted =
        (ROUNDS_OF_AN_INSPECTION * least).max(SHARE_OF_THE_INSPECTIONS * budget * least / round);
    wanted
        .min(budget - untimed - f64::from(FIRST_LOOK) * round)
        .max(first_executions(states))
}

/// What is left of the budget, if there is one.
pub fn seconds_left(schedule: &Schedule, lab: &LabRecord) -> Option<f64> {
    Some((budget_of(schedule, lab)? - spent(&CaseState::all(schedule, lab))).max(0.0))
}

/// The budget and the looks, as the first round's cost allows them.
pub struct SettledRounds {
    pub auto: AutoRounds,
    pub warning: Option<Note>,
}

/// `None` unless the lab has had its first round and has no looks yet.
pub fn settle_rounds(schedule: &Schedule, lab: &LabRecord) -> Option<SettledRounds> {
    let asked = lab.method.auto.as_ref()?;
    if !asked.looks.is_empty() || remaining(schedule, lab).iter().any(|slot| slot.round == 1) {
        return None;
    }
    let states = CaseState::all(schedule, lab);
    let first_round: f64 = states.iter().map(|state| state.cost_of_round(1)).sum();
    let needed = MIN_DEFAULT_ROUNDS * first_round + ROUNDS_OF_AN_INSPECTION * uninspected(&states);
    let default_budget = MIN_DEFAULT_SECONDS.max((needed / schedule.share).ceil());
    let whole_budget = asked.budget_seconds.unwrap_or(default_budget);
    let budget = whole_budget * schedule.share;
    let next_round: f64 = states.iter().map(|state| state.cost_of_round(2)).sum();
    let to_the_first_look =
        spent(&states) + uninspected(&states) + f64::from(FIRST_LOOK - 1) * next_round;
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
        stops_at_windows: asked.stops_at_windows,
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
    let left = (seconds_left(schedule, lab)? - uninspected(&states)).max(0.0);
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

/// An engine that is compared with none has nothing to decide. It gets this many rounds.
const UNCOMPARED_ROUNDS: u32 = 6;
/// As an engine's last round, it says that one of its comparisons or its window is open.
const OPEN: u32 = u32::MAX;

/// One case of the schedule.
pub struct CaseState {
    /// The last round that has begun.
    pub last_round: u32,
    /// For each engine, the last round that needs it.
    needed_until: Vec<u32>,
    /// For each engine, the mean seconds that its runs took of the budget.
    run_costs: Vec<f64>,
    pub spent_seconds: f64,
    /// Its part of the time of a trace's try-out and of the finished inspections.
    untimed_seconds: f64,
    lacks_inspection: bool,
    is_a_trace: bool,
    /// What each open comparison still needs.
    pub goals: Vec<Goal>,
}

/// The way of an open comparison to its next look and to its last one.
pub struct Goal {
    pub is_first_look: bool,
    pub rounds_to_next: usize,
    pub rounds_to_last: usize,
    /// The seconds of one round of only its own engines.
    pub round_cost: f64,
}

impl CaseState {
    pub fn all(schedule: &Schedule, lab: &LabRecord) -> Vec<Self> {
        let looks = lab.method.auto.as_ref().map_or(&[][..], |auto| &auto.looks);
        let rule = StoppingRule::new(looks, lab.method.margin);
        let mut runs = vec![vec![Vec::new(); schedule.engines.len()]; schedule.cases.len()];
        for (slot, run) in schedule.by_slot(&lab.runs) {
            runs[slot.case][slot.engine].push(run);
        }
        let databases = schedule.cases.iter().map(|case| case.key.database.as_str());
        let windows = BatchWindows::of(lab, &databases.collect::<Vec<_>>(), schedule.share);
        runs.into_iter()
            .map(|of_case| Self::new(of_case, schedule, lab, &rule, &windows))
            .collect()
    }

    /// `runs` holds each engine's runs of the case.
    fn new(
        runs: Vec<Vec<&RunRecord>>,
        schedule: &Schedule,
        lab: &LabRecord,
        rule: &StoppingRule,
        windows: &BatchWindows,
    ) -> Self {
        let engines: Vec<CaseRuns> = runs.into_iter().map(in_their_order).collect();
        let mut state = Self {
            last_round: engines.iter().map(CaseRuns::last_round).max().unwrap_or(0),
            needed_until: vec![0; engines.len()],
            run_costs: engines
                .iter()
                .map(|engine| wall_seconds(engine) / engine.runs.len().max(1) as f64)
                .collect(),
            spent_seconds: engines.iter().map(wall_seconds).sum(),
            untimed_seconds: 0.0,
            lacks_inspection: false,
            is_a_trace: false,
            goals: Vec::new(),
        };
        let firsts = engines.iter().filter_map(|engine| engine.runs.first());
        for run in firsts.filter(|run| run.case.is_script()) {
            state.add_untimed_work(run, lab);
        }
        let auto = lab.method.auto.as_ref();
        let stops_at_windows = auto.is_some_and(|auto| auto.stops_at_windows);
        for (engine, name) in schedule.engines.iter().enumerate() {
            let baseline = lab.baseline_of(name);
            if let Some(baseline) = schedule
                .engines
                .iter()
                .position(|other| Some(*other) == baseline)
            {
                let need = windows.need_of(&engines[engine], rule);
                if let Some(need) = need {
                    state.add_window(&[baseline, engine], &engines, need, rule);
                }
                if !(stops_at_windows && need == Some(WindowNeed::Nothing)) {
                    let test = SequentialTest::of(lab, rule, &engines[baseline], &engines[engine]);
                    state.add_comparison([baseline, engine], test, rule);
                }
            }
        }
        for (engine, runs) in engines.iter().enumerate() {
            if state.needed_until[engine] == 0 {
                match windows.need_of(runs, rule) {
                    None | Some(WindowNeed::Undecidable) => state.add_uncompared(engine, runs),
                    Some(need) => state.add_window(&[engine], &engines, need, rule),
                }
            }
        }
        state
    }

    /// `run` is an engine's first. A script's cache states share that work.
    fn add_untimed_work(&mut self, run: &RunRecord, lab: &LabRecord) {
        let Some(listing) = lab.listing(&run.case.operation, &run.engine) else {
            return;
        };
        self.is_a_trace = listing.coverage.is_some();
        let inspection = lab.inspection(&run.case.database, &run.case.operation, &run.engine);
        let seconds = match lab.baseline_of(&run.engine) {
            // A try-out takes about as long as a run of the baseline.
            None => run.wall_seconds.filter(|_| self.is_a_trace),
            Some(_) => {
                self.lacks_inspection |= inspection.is_none();
                inspection.and_then(|inspection| inspection.seconds)
            }
        };
        self.untimed_seconds += seconds.unwrap_or(0.0) / lab.method.caches.len().max(1) as f64;
    }

    fn add_comparison(&mut self, sides: [usize; 2], test: SequentialTest, rule: &StoppingRule) {
        match test.closed {
            Some(closed) => self.need_until(&sides, closed.round),
            None => self.add_goal(&sides, test.usable, rule),
        }
    }

    /// The window is that of the last of `sides`. Its baseline takes part in each of its rounds,
    /// unless that has failed.
    fn add_window(
        &mut self,
        sides: &[usize],
        engines: &[CaseRuns],
        need: WindowNeed,
        rule: &StoppingRule,
    ) {
        let rounds = sides.last().map_or(0, |&own| engines[own].last_round());
        self.need_until(sides, 1);
        let mut sound = sides.to_vec();
        sound.retain(|&side| engines[side].runs.iter().all(|run| run.is_ok()));
        match need {
            WindowNeed::Rounds { usable } => self.add_goal(&sound, usable, rule),
            WindowNeed::Nothing | WindowNeed::Undecidable => self.need_until(&sound, rounds),
        }
    }

    fn add_goal(&mut self, sides: &[usize], usable: usize, rule: &StoppingRule) {
        self.need_until(sides, OPEN);
        self.goals.push(Goal {
            is_first_look: usable < FIRST_LOOK as usize,
            rounds_to_next: rule.look_after(usable).rounds.saturating_sub(usable),
            rounds_to_last: rule.last_look().rounds.saturating_sub(usable),
            round_cost: self.cost_of(sides),
        });
    }

    fn need_until(&mut self, sides: &[usize], round: u32) {
        for &engine in sides {
            self.needed_until[engine] = self.needed_until[engine].max(round);
        }
    }

    fn add_uncompared(&mut self, engine: usize, runs: &CaseRuns) {
        self.needed_until[engine] = UNCOMPARED_ROUNDS;
        let rounds = UNCOMPARED_ROUNDS.saturating_sub(runs.last_round()) as usize;
        if rounds > 0 {
            self.goals.push(Goal {
                is_first_look: true,
                rounds_to_next: rounds,
                rounds_to_last: rounds,
                round_cost: self.run_costs[engine],
            });
        }
    }

    /// A baseline runs as long as one of its comparisons is open.
    fn engines_in(&self, round: u32) -> Vec<usize> {
        (0..self.needed_until.len())
            .filter(|&engine| round <= self.needed_until[engine])
            .collect()
    }

    /// The seconds that a round would take.
    fn cost_of_round(&self, round: u32) -> f64 {
        self.cost_of(&self.engines_in(round))
    }

    fn cost_of(&self, engines: &[usize]) -> f64 {
        engines.iter().map(|&engine| self.run_costs[engine]).sum()
    }
}

fn in_their_order(mut runs: Vec<&RunRecord>) -> CaseRuns<'_> {
    runs.sort_by_key(|run| (run.round, run.repeat));
    CaseRuns { runs }
}

fn wall_seconds(engine: &CaseRuns) -> f64 {
    engine.runs.iter().filter_map(|run| run.wall_seconds).sum()
}

/// A case whose first look takes more than this share of the budget waits for the others. Four of
/// the six rounds that the default budget allows take less.
const MAX_SHARE_FOR_A_FIRST_LOOK: f64 = 0.7;
/// A look may pass the budget by this part of one round, as the costs are only estimates.
const MAX_OVERRUN: f64 = 0.5;

/// What an open case asks of the budget. All times are seconds.
#[derive(Clone, Copy, Debug)]
pub struct Claim {
    pub case: usize,
    pub next_round: u32,
    pub is_first_look: bool,
    pub spent: f64,
    pub round_cost: f64,
    /// The cost of all its rounds up to its next look.
    pub look_cost: f64,
}

impl Claim {
    fn spent_by_its_look(&self) -> f64 {
        self.spent + self.look_cost
    }
}

/// The case that gets the next round. Among those that the budget can carry, it is the one with the
/// fewest rounds, so that the cases stay interleaved.
fn choose_within_budget(mut claims: Vec<Claim>, budget: f64, spent: f64) -> Option<Claim> {
    claims.sort_by(|a, b| a.spent_by_its_look().total_cmp(&b.spent_by_its_look()));
    let left = budget - spent;
    let spent_on_open: f64 = claims.iter().map(|claim| claim.spent).sum();
    let equal_share = (left + spent_on_open) / claims.len() as f64;

    let first_looks = claims.iter().filter(|claim| {
        claim.is_first_look && claim.spent_by_its_look() <= MAX_SHARE_FOR_A_FIRST_LOOK * budget
    });
    let within_their_share = claims
        .iter()
        .filter(|claim| claim.spent_by_its_look() <= equal_share);
    // With no look in reach, a further round still makes a ratio a little truer.
    let single_rounds = claims
        .iter()
        .filter(|claim| claim.is_first_look && claim.round_cost <= left);

    earliest(affordable_together(first_looks, left))
        .or_else(|| earliest(affordable_together(within_their_share, left)))
        .or_else(|| affordable_together(&claims, left).first().copied())
        .or_else(|| earliest(single_rounds.copied()))
}

fn affordable_together<'a>(
    claims: impl IntoIterator<Item = &'a Claim>,
    mut left: f64,
) -> Vec<Claim> {
    let mut affordable = Vec::new();
    for claim in claims {
        if claim.look_cost <= left + MAX_OVERRUN * claim.round_cost {
            left -= claim.look_cost;
            affordable.push(*claim);
        }
    }
    affordable
}

fn earliest(claims: impl IntoIterator<Item = Claim>) -> Option<Claim> {
    claims
        .into_iter()
        .min_by_key(|claim| (claim.next_round, claim.case))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A round takes 10 seconds.
    fn case(lacks_inspection: bool, is_a_trace: bool) -> CaseState {
        CaseState {
            last_round: 1,
            needed_until: vec![OPEN; 2],
            run_costs: vec![5.0; 2],
            spent_seconds: 10.0,
            untimed_seconds: 0.0,
            lacks_inspection,
            is_a_trace,
            goals: Vec::new(),
        }
    }

    #[test]
    fn the_time_for_an_inspection_grows_with_the_budget_and_is_free_once_it_is_done() {
        let budgets = [20.0, 90.0, 200.0, 1000.0];
        let kept = |state: CaseState| {
            budgets.map(|budget| kept_back(std::slice::from_ref(&state), budget))
        };
        assert_eq!(kept(case(true, false)), [10.0, 50.0, 80.0, 250.0]);
        assert_eq!(kept(case(true, true)), [30.0, 50.0, 80.0, 250.0]);
        assert_eq!(kept(case(false, true)), [0.0; 4]);
    }
}
