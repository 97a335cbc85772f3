//! Executes a script again while its sides differ, to tell a change from chance. That goes for
//! results, for the failures of a trace's groups, and for the number of fetches.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use anyhow::Result;
use itertools::Itertools;

use super::comparison::ScriptComparison;
use super::execution::{Execution, MAX_DETAILED_STATEMENTS};
use super::executor::Variation;
use super::suspect::Suspect;
use crate::analysis::{JudgedFailures, judge_failures};
use crate::firebird::sql::mentions_a_password;
use crate::results::{FailedExecutions, FailureVerdict, ResultCheck};
use crate::trial::{MIN_REPETITIONS, Pair, REPETITIONS};

/// Each side gives the hashes of about this many rows, for all statements together.
const MAX_ROW_HASHES: u64 = 1_000_000;
/// A script that takes longer is repeated less often, unless it leaves its work to chance.
const QUICK: Duration = Duration::from_secs(2);
/// Failures are not followed up beyond this many repetitions, and neither is a differing row.
const MAX_REPETITIONS: usize = 20;
/// `REPETITIONS` are enough for this many executions that each have two possible results.
const EXECUTIONS_PER_TEST: usize = 8000;
/// Fetches that repeat to one part in this many are not left to chance.
const PRECISION_OF_FETCHES: u64 = 100;

/// The errors of each replay of each side.
pub type Errors = Pair<Vec<Vec<FailedExecutions>>>;

struct Repetitions<'s, 'a> {
    script: &'s mut ScriptComparison<'a>,
    errors: Errors,
    /// The statements that have made far more fetches on the engine so far.
    costly: BTreeSet<usize>,
    /// The statements whose result is steady on one copy, and changes with each run of `prepare`.
    following_prepare: BTreeSet<usize>,
    count: usize,
    /// Whether some repetition has done other work than the one before it.
    is_random: bool,
    /// The repetitions after which chance does not explain a difference in random work.
    enough_for_chance: usize,
}

/// `errors` are those of the timed runs.
pub fn confirm_differences(script: &mut ScriptComparison, mut errors: Errors) -> Result<()> {
    let firsts = script.sides.as_ref().map(|side| &side.first);
    add_errors(&mut errors, firsts);
    let changed = script.positions().filter(|&at| script.has_other_result(at));
    let suspects = changed.map(|at| (at, Suspect::new(script.outcomes(at))));
    script.suspects = suspects.collect();
    let executions = script.suspects.values().map(Suspect::differing_executions);
    // Each further repetition makes a chance difference four times as rare.
    let further = (executions.sum::<usize>() / EXECUTIONS_PER_TEST).checked_ilog(4);
    let costly = script
        .positions()
        .filter(|&at| script.outcomes(at).reads_far_more());
    let mut repetitions = Repetitions {
        costly: costly.collect(),
        following_prepare: BTreeSet::new(),
        script,
        errors,
        count: 0,
        is_random: false,
        enough_for_chance: REPETITIONS + further.map_or(0, |further| further as usize + 1),
    };
    loop {
        let failures = repetitions.judge_failures();
        let has_time = repetitions.script.has_time_for(Pair::new(1, 1));
        if !has_time || !repetitions.needs_another(&failures) {
            repetitions.finish(&failures);
            return Ok(());
        }
        repetitions.repeat()?;
    }
}

fn add_errors(errors: &mut Errors, executions: Pair<&Execution>) {
    for (errors, execution) in errors.as_mut().zip(executions).both() {
        errors.extend(execution.failures.as_ref().map(|counter| counter.all()));
    }
}

impl Repetitions<'_, '_> {
    /// A trace has the same listing on both sides, so a group's index is its position.
    fn judge_failures(&mut self) -> BTreeMap<usize, JudgedFailures> {
        let errors = self.errors.as_ref();
        let replays = errors.map(|all| all.iter().map(Vec::as_slice).collect_vec());
        let judged = judge_failures(&replays.baseline, &replays.engine);
        let mut verdicts = judged.values().map(|one| one.failures.verdict);
        self.is_random |= verdicts.contains(&FailureVerdict::Varies);
        judged
    }

    /// The repetitions that a difference must have withstood.
    fn required(&self) -> usize {
        if self.is_random {
            self.enough_for_chance
        } else {
            MIN_REPETITIONS
        }
    }

    fn needs_another(&self, failures: &BTreeMap<usize, JudgedFailures>) -> bool {
        let verdict_of = |at: &usize| failures.get(at).map(|one| one.failures.verdict);
        let is_open = |at: &&usize| verdict_of(at) != Some(FailureVerdict::MoreOnTheEngine);
        let suspects = self.script.suspects.iter().filter(|(at, _)| is_open(at));
        let sides = self.script.sides.as_ref().both();
        let is_quick = sides.iter().all(|side| side.executor.elapsed < QUICK);
        let wanted = if is_quick {
            self.enough_for_chance
        } else {
            self.required()
        };
        let differs =
            suspects.clone().next().is_some() || self.costly.iter().any(|at| is_open(&at));
        let is_searching = suspects
            .take(MAX_DETAILED_STATEMENTS)
            .any(|(_, one)| one.judgement.is_searching());
        let is_unconfirmed = failures
            .keys()
            .any(|at| verdict_of(at) == Some(FailureVerdict::Unconfirmed));
        (differs && self.count < wanted)
            || ((is_searching || is_unconfirmed) && self.count < MAX_REPETITIONS)
    }

    /// Each engine has run `prepare` once, so a time or a random value from it would repeat. Two
    /// such values may have the same length by chance, so a result with one needs a new copy each time.
    fn needs_new_copies(&self) -> bool {
        let mut suspects = self.script.suspects.keys();
        self.script.sides.engine.executor.has_a_prepare_script()
            && suspects.any(|at| self.count == 1 || self.following_prepare.contains(at))
    }

    /// The baseline has gone first, so it now goes last.
    fn repeat(&mut self) -> Result<()> {
        let mut variations = self.with_wanted_rows();
        let is_prepared_anew = self.needs_new_copies();
        let script = &mut *self.script;
        let unsteady_before = script.unsteady.clone();
        for variation in variations.as_mut().both() {
            variation.is_prepared_anew = is_prepared_anew;
        }
        let started = Instant::now();
        let engine = script.sides.engine.executor.execute(&variations.engine)?;
        let baseline = script
            .sides
            .baseline
            .executor
            .execute(&variations.baseline)?;
        if let Some(deadline) = script.deadline.as_mut().filter(|_| is_prepared_anew) {
            // No budget counts the making of copies.
            *deadline += started.elapsed();
        }
        self.count += 1;
        let executions = Pair::new(&baseline, &engine);
        add_errors(&mut self.errors, executions);
        self.judge_results(executions);
        if is_prepared_anew {
            let changed = self.script.unsteady.difference(&unsteady_before);
            self.following_prepare.extend(changed);
        }
        self.judge_fetches(executions);
        let known = &mut self.script.sides.engine.first.first_failures;
        for (key, failure) in engine.first_failures {
            known.entry(key).or_insert(failure);
        }
        Ok(())
    }

    fn judge_results(&mut self, executions: Pair<&Execution>) {
        let script = &mut *self.script;
        for at in script.positions() {
            let again = script.outcomes_in(executions, at);
            let sides = script.outcomes(at).zip(again).both();
            if sides
                .iter()
                .any(|(first, again)| !first.observation.is_like(&again.observation))
            {
                script.unsteady.insert(at);
            }
            if let Some(suspect) = script.suspects.get_mut(&at) {
                self.is_random |= suspect.step(again);
                script.statements[at].result = suspect.result();
            }
        }
        script.suspects.retain(|_, one| one.result().is_changed());
    }

    /// A statement whose excess does not repeat gets the counters of the repetition that showed so.
    fn judge_fetches(&mut self, executions: Pair<&Execution>) {
        let script = &mut *self.script;
        self.costly.retain(|&at| {
            let again = script.outcomes_in(executions, at);
            let counts =
                [script.outcomes(at), again].map(|all| all.map(|side| side.fetches).transpose());
            let [Some(first), Some(later)] = counts else {
                return true;
            };
            // A table that notes its writes adds as many fetches to both sides.
            let [excess, later_excess] =
                [first, later].map(|one| one.engine.saturating_sub(one.baseline));
            if later_excess >= excess / 2 {
                return later_excess.abs_diff(excess) > excess / PRECISION_OF_FETCHES;
            }
            for ((side, index), again) in script
                .sides
                .as_mut()
                .zip(script.indices[at])
                .zip(again)
                .both()
            {
                side.first.outcomes[index].fetches = again.fetches;
                side.first.outcomes[index].tables.clone_from(&again.tables);
            }
            script.statements[at].baseline.fetches = Some(later.baseline);
            script.statements[at].engine.fetches = Some(later.engine);
            script.unsteady.insert(at);
            false
        });
    }

    /// Shorter results leave their unused share of the hashes to the longer ones.
    fn with_wanted_rows(&self) -> Pair<Variation<'static>> {
        let suspects = &self.script.suspects;
        let mut variations = self.script.observing(suspects.keys().copied());
        let detailed = suspects.iter().take(MAX_DETAILED_STATEMENTS);
        let detailed = detailed.sorted_by_key(|(_, suspect)| suspect.judgement.most_rows());
        let count = detailed.len();
        let mut left = MAX_ROW_HASHES;
        for (served, (&at, Suspect { judgement, .. })) in detailed.enumerate() {
            let share = left / (count - served) as u64;
            left -= judgement.most_rows().min(share);
            let wanted = self.script.indices[at].zip(judgement.wanted(share));
            for (variation, (index, rows)) in variations.as_mut().zip(wanted).both() {
                variation.rows.insert(index, rows);
            }
        }
        variations
    }

    fn finish(self, failures: &BTreeMap<usize, JudgedFailures>) {
        let is_confirmed = self.count >= self.required();
        let script = self.script;
        if self.is_random {
            script.unsteady = script.positions().collect();
        }
        for at in Vec::from_iter(script.suspects.keys().copied()) {
            let is_secret = mentions_a_password(script.sql(at));
            let difference = script.suspects[&at].judgement.difference(is_secret);
            script.statements[at].difference = difference.map(Box::new);
            if !is_confirmed {
                script.settle(at, ResultCheck::Unconfirmed);
            }
        }
        for &at in self
            .costly
            .iter()
            .filter(|_| self.is_random && !is_confirmed)
        {
            script.statements[at].engine.fetches = None;
            script.settle(at, ResultCheck::Unconfirmed);
        }
        for (&at, judged) in failures {
            judged.record_in(&mut script.statements[at]);
            if judged.failures.verdict == FailureVerdict::MoreOnTheEngine {
                script.suspects.remove(&at);
                for side in script.sides.as_mut().both() {
                    side.executor.failure_signs.insert(at, judged.sign);
                }
                let first = &mut script.sides.engine.first;
                first.fail_group(at, judged.sign.kind, &judged.failures.message);
            }
        }
    }
}
