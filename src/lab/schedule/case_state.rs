//! Where one case stands in a lab with `rounds: auto`: which engines it still needs, and what they
//! cost.

use super::cases::Schedule;
use crate::analysis::{CaseRuns, Course, StoppingRule};
use crate::results::{LabRecord, RunRecord};

/// An engine that is compared with none has nothing to decide. It gets this many rounds.
const UNCOMPARED_ROUNDS: u32 = 6;
/// As an engine's last round, it says that one of its comparisons is open.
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
    /// What a script's inspection should take of the budget, after the rounds.
    pub kept_back_seconds: f64,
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
        runs.into_iter()
            .map(|of_case| Self::new(of_case, schedule, lab, &rule))
            .collect()
    }

    /// `runs` holds each engine's runs of the case.
    fn new(
        runs: Vec<Vec<&RunRecord>>,
        schedule: &Schedule,
        lab: &LabRecord,
        rule: &StoppingRule,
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
            kept_back_seconds: 0.0,
            goals: Vec::new(),
        };
        let mut runs = engines.iter().flat_map(|engine| &engine.runs);
        if runs.any(|run| {
            run.case.is_script() && lab.listing(&run.case.operation, &run.engine).is_some()
        }) {
            state.kept_back_seconds = state.run_costs.iter().sum();
        }
        for (engine, name) in schedule.engines.iter().enumerate() {
            let baseline = lab.baseline_of(name);
            if let Some(baseline) = schedule
                .engines
                .iter()
                .position(|other| Some(*other) == baseline)
            {
                let course = Course::of(lab, rule, &engines[baseline], &engines[engine]);
                state.add_comparison([baseline, engine], course, rule);
            }
        }
        for (engine, runs) in engines.iter().enumerate() {
            if state.needed_until[engine] == 0 {
                state.add_uncompared(engine, runs);
            }
        }
        state
    }

    fn add_comparison(&mut self, sides: [usize; 2], course: Course, rule: &StoppingRule) {
        let last_needed = course.closed.map_or(OPEN, |closed| closed.round);
        for engine in sides {
            self.needed_until[engine] = self.needed_until[engine].max(last_needed);
        }
        if course.closed.is_none() {
            self.goals.push(Goal {
                is_first_look: !course.has_had_a_look(),
                rounds_to_next: rule
                    .look_after(course.usable)
                    .rounds
                    .saturating_sub(course.usable),
                rounds_to_last: rule.last_look().rounds.saturating_sub(course.usable),
                round_cost: self.cost_of(&sides),
            });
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
    pub fn engines_in(&self, round: u32) -> Vec<usize> {
        (0..self.needed_until.len())
            .filter(|&engine| round <= self.needed_until[engine])
            .collect()
    }

    /// The seconds that a round would take.
    pub fn cost_of_round(&self, round: u32) -> f64 {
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
