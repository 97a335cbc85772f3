//! Looks for calls that the baseline accepts, and for further ones that reach the statements which
//! have not run yet. It works on the baseline's copy with the marks.

use std::collections::HashSet;
use std::time::Duration;

use anyhow::Result;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::calls::{Call, CallPlan, EntryKind};
use super::choice::{Choice, constants};
use super::conditions::comparisons_in;
use super::marks::{CodeUnit, QUERY_OF_THE_MARKS, StoredStatements, numbers_in};
use super::rows::{ROW, ROWS_FOR_A_KEY, RowStatement};
use super::setting::CallSetting;
use super::values::{Input, inputs_of};
use crate::firebird::connection::IsolationLevel;
use crate::firebird::constants::{isc_no_priv, isc_string_truncation};
use crate::firebird::session::{Depth, TrialEnding, TrialResult};
use crate::firebird::sql::BodyStatementKind;
use crate::support::progress::Counter;

const SEED: u64 = 1;
/// Each input is tried with this many of the constants that the source compares it with.
const COMPARED_VALUES: usize = 8;
/// Code in which a known change may hide is called with this many further real values.
const VALUES_FOR_A_SUSPECT: usize = 64;
const RANDOM_CALLS_PER_ROUND: usize = 32;
const MAX_CALLS_PER_ROUND: f64 = 250.0;
/// Once the baseline has accepted a call, an entry has this share of the timeout for further ones.
const SHARE_FOR_FURTHER_CALLS: f64 = 0.2;
/// A call that reaches nothing new is compared only if it takes less than this share of the timeout.
const SHARE_OF_A_QUICK_CALL: f64 = 0.01;
/// The search for an entry ends after this many rounds in which it got no further.
const MAX_IDLE_ROUNDS: usize = 2;

/// Each round makes the calls of all entries in one process, and learns from the rounds before it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Round {
    /// One call, as it may use up all the entry's time.
    First,
    /// Usual and unusual values. The quick ones are all kept, as a difference may lie in a value.
    Usual,
    /// Values that make the conditions around a statement true.
    Directed,
    /// A few other values in a call that got somewhere.
    Random,
}

const ROUNDS: [Round; 10] = {
    use Round::{Directed, First, Random, Usual};
    [
        First, Usual, Directed, Random, Directed, Random, Random, Directed, Random, Random,
    ]
};

/// What the search has found.
#[derive(Clone, Serialize, Deserialize)]
pub struct Reached {
    /// The calls that are worth comparing.
    pub calls: Vec<Call>,
    /// Says of each stored statement whether it has run.
    statements: Vec<bool>,
    /// The same for calls that then ran to their end.
    in_accepted_calls: Vec<bool>,
}

/// The search for one entry.
struct EntrySearch<'a> {
    index: usize,
    kind: EntryKind<'a>,
    inputs: Vec<Input>,
    units: Vec<&'a CodeUnit<'a>>,
    /// Whether its source has the sign of a known change that only some values meet.
    is_suspect: bool,
    may_need_read_committed: bool,
    has_a_large_table: bool,
    login_count: usize,
    /// The subjects that no accepted call has had.
    open_subjects: Vec<usize>,
    has_an_accepted_call: bool,
    /// Whether the present login has no right to it.
    is_denied: bool,
    /// Whether a call has failed for a text that is too long.
    has_met_a_long_text: bool,
    /// The choices that got further than any before. Accepted ones come first.
    good_choices: Vec<Choice>,
    tried: HashSet<(String, IsolationLevel)>,
    /// The time of its calls so far.
    seconds: f64,
    timeout: Duration,
    is_out_of_time: bool,
    idle_rounds: usize,
}

/// A later login gets only the entries that no earlier one could run.
pub fn search(
    setting: &CallSetting,
    plan: &CallPlan,
    statements: &StoredStatements,
    entries: &[usize],
    reached: &mut Reached,
) -> Result<()> {
    let sandbox = setting.sandbox;
    let inputs = inputs_of(sandbox, plan, statements, entries)?;
    let searches = entries.iter().zip(inputs).map(|(&index, inputs)| {
        let entry = &plan.entries[index];
        let ids = entry.subjects.iter().map(|&at| &plan.subjects[at].own_id);
        let units: Vec<&CodeUnit> = ids.filter_map(|id| statements.unit(id)).collect();
        let mut sources = units.iter().map(|unit| unit.own_text());
        EntrySearch {
            index,
            kind: entry.kind,
            inputs,
            is_suspect: sources
                .any(|source| sandbox.engines.upgrade.may_differ_for_some_values(source)),
            may_need_read_committed: setting
                .may_depend_on_isolation(&plan.object_that_is_named(entry)),
            has_a_large_table: entry
                .table()
                .is_some_and(|table| sandbox.rows_of(table) > ROWS_FOR_A_KEY),
            login_count: setting.logins.len(),
            units,
            open_subjects: entry.subjects.clone(),
            has_an_accepted_call: false,
            is_denied: false,
            has_met_a_long_text: false,
            good_choices: Vec::new(),
            tried: HashSet::new(),
            seconds: 0.0,
            timeout: sandbox.engines.testers.baseline.timeout,
            is_out_of_time: false,
            idle_rounds: 0,
        }
    });
    let mut searches: Vec<EntrySearch> = searches.collect();
    let mut random = fastrand::Rng::with_seed(SEED);
    for login in 0..setting.logins.len() {
        if setting.is_for_long_texts(login) {
            searches.retain(|search| search.has_met_a_long_text);
        }
        for (round, number) in ROUNDS.into_iter().zip(1..) {
            let mut calls = Vec::new();
            for (position, search) in searches.iter_mut().enumerate() {
                if search.goes_on(round, reached) {
                    let own = search.calls_for(round, plan, reached, &mut random);
                    calls.extend(
                        own.into_iter()
                            .map(|call| (position, Call { login, ..call })),
                    );
                }
            }
            let results = make_calls(
                setting,
                plan,
                number,
                calls.iter().map(|(at, call)| (call, searches[*at].time())),
            )?;
            for ((position, call), result) in calls.into_iter().zip(results) {
                searches[position].learn(round, call, &result, reached);
            }
        }
        searches.retain(|search| search.is_open());
        for search in &mut searches {
            search.tried.clear();
            search.idle_rounds = 0;
            search.is_denied = false;
        }
    }
    Ok(())
}

fn make_calls<'c>(
    setting: &CallSetting,
    plan: &CallPlan,
    round: usize,
    calls: impl Iterator<Item = (&'c Call, Duration)>,
) -> Result<Vec<TrialResult>> {
    let tests = calls.map(|(call, timeout)| {
        let mut test = setting.test_of(plan, call, Depth::Time);
        test.timeout = Some(timeout);
        test.question = Some(QUERY_OF_THE_MARKS.to_owned());
        test
    });
    let tests = tests.collect_vec();
    if tests.is_empty() {
        return Ok(Vec::new());
    }
    let counter = Counter::begin(
        &format!("Looking for calls that reach the code, round {round}"),
        tests.len(),
    );
    setting
        .sandbox
        .engines
        .testers
        .baseline
        .run(&tests, &counter)
}

impl Reached {
    pub fn new(statements: &StoredStatements) -> Self {
        Self {
            calls: Vec::new(),
            statements: vec![false; statements.count()],
            in_accepted_calls: vec![false; statements.count()],
        }
    }

    /// Marks these statements, and says whether that brought anything new.
    pub fn add(&mut self, numbers: &[usize], is_accepted: bool) -> bool {
        let mut is_new = false;
        for &number in numbers {
            is_new |= !std::mem::replace(&mut self.statements[number], true);
            if is_accepted {
                is_new |= !std::mem::replace(&mut self.in_accepted_calls[number], true);
            }
        }
        is_new
    }

    /// The indices of the unit's statements that have run only in calls that failed, or not at all.
    pub fn in_no_accepted_call(&self, unit: &CodeUnit) -> impl Iterator<Item = usize> {
        let own = self.in_accepted_calls[unit.numbers.clone()].iter();
        own.positions(|has_run| !has_run)
    }

    /// The indices of the unit's statements that have not run.
    pub fn missed_in(&self, unit: &CodeUnit) -> Vec<usize> {
        let own = self.statements[unit.numbers.clone()].iter();
        own.positions(|has_run| !has_run).collect()
    }
}

impl EntrySearch<'_> {
    /// Whether some of its code has not had a call that the baseline accepts.
    fn is_open(&self) -> bool {
        !self.has_an_accepted_call || !self.open_subjects.is_empty()
    }

    /// The time for all its calls, and the timeout of each.
    fn time(&self) -> Duration {
        if self.is_open() {
            return self.timeout;
        }
        self.timeout.mul_f64(SHARE_FOR_FURTHER_CALLS)
    }

    fn goes_on(&self, round: Round, reached: &Reached) -> bool {
        let has_more = self.is_open()
            || self
                .units
                .iter()
                .any(|unit| !reached.missed_in(unit).is_empty());
        !self.is_out_of_time
            && self.seconds < self.time().as_secs_f64()
            && !self.is_denied
            && match round {
                Round::First | Round::Usual => true,
                Round::Directed => has_more,
                Round::Random => has_more && self.idle_rounds < MAX_IDLE_ROUNDS,
            }
    }

    /// No more calls than are likely to fit into the entry's time.
    fn calls_for(
        &mut self,
        round: Round,
        plan: &CallPlan,
        reached: &Reached,
        random: &mut fastrand::Rng,
    ) -> Vec<Call> {
        let choices = match round {
            Round::First => vec![self.first_choice()],
            Round::Usual => self.usual_choices(),
            Round::Directed => self.directed_choices(reached),
            Round::Random => {
                self.idle_rounds += 1;
                (0..RANDOM_CALLS_PER_ROUND)
                    .map(|_| self.random_choice(random))
                    .collect()
            }
        };
        let mut levels = vec![IsolationLevel::Snapshot];
        if self.may_need_read_committed {
            levels.push(IsolationLevel::ReadCommitted);
        }
        let calls = choices
            .into_iter()
            .filter_map(|choice| plan.call(self.index, choice));
        let calls = calls.cartesian_product(levels);
        let calls = calls.map(|(call, isolation)| Call { isolation, ..call });
        let seconds_per_call = self.seconds / self.tried.len().max(1) as f64;
        let most = ((self.time().as_secs_f64() - self.seconds) / seconds_per_call)
            .min(MAX_CALLS_PER_ROUND) as usize;
        let new = calls.filter(|call| self.tried.insert((call.sql.clone(), call.isolation)));
        new.take(most.max(2)).collect()
    }

    fn learn(&mut self, round: Round, mut call: Call, result: &TrialResult, reached: &mut Reached) {
        self.seconds += result.seconds;
        self.is_out_of_time |= result.limit().is_some();
        call.statements = numbers_in(&result.answer);
        let has_a_row = result.rows > 0 || !matches!(self.kind, EntryKind::Row(..));
        let is_accepted = result.ending == TrialEnding::Done && has_a_row;
        let has_error = |code| {
            result
                .failure()
                .is_some_and(|it| it.status.has_any(&[code]))
        };
        let lacks_a_right = has_error(isc_no_priv);
        self.has_met_a_long_text |= has_error(isc_string_truncation);
        self.is_denied |= round == Round::First && lacks_a_right;
        let open_before = (self.open_subjects.len(), self.has_an_accepted_call);
        if is_accepted {
            self.has_an_accepted_call = true;
            self.open_subjects
                .retain(|one| !call.subjects.contains(one));
        }
        let is_new = reached.add(&call.statements, is_accepted)
            || (self.open_subjects.len(), self.has_an_accepted_call) != open_before;
        if is_new {
            self.idle_rounds = 0;
            let position = if is_accepted {
                0
            } else {
                self.good_choices.len()
            };
            self.good_choices.insert(position, call.choice.clone());
        }
        // A value that makes accepted code run for ever says nothing about an engine.
        let is_needless = result.limit().is_some() && !self.is_open();
        let is_quick = result.seconds < self.timeout.as_secs_f64() * SHARE_OF_A_QUICK_CALL;
        let is_left_to_sysdba = lacks_a_right && call.login + 1 < self.login_count;
        if !is_needless
            && !is_left_to_sysdba
            && (is_new || round == Round::First || (round == Round::Usual && is_quick))
        {
            reached.calls.push(call);
        }
    }

    /// A row's own values are the usual ones for its columns.
    fn usual_choice(&self, index: usize) -> Choice {
        let inputs = self.inputs.iter().filter(|input| !input.name.contains('.'));
        let values = inputs.map(|input| (input.name.clone(), input.usual(index)));
        Choice {
            variant: 0,
            values: values.collect(),
            is_for_a_large_table: self.has_a_large_table,
        }
    }

    /// An application mostly leaves a parameter to its default.
    fn first_choice(&self) -> Choice {
        let mut choice = self.usual_choice(0);
        if let EntryKind::Routine(routine) = self.kind {
            for parameter in routine
                .inputs
                .iter()
                .filter(|one| one.default_source.is_some())
            {
                choice.values.remove(&parameter.name);
            }
        }
        choice
    }

    fn best_choice(&self) -> Choice {
        let best = self.good_choices.first().cloned();
        best.unwrap_or_else(|| self.usual_choice(0))
    }

    fn variant_count(&self) -> usize {
        match self.kind {
            EntryKind::Row(_, event) => RowStatement::all_for(event).len(),
            _ => 1,
        }
    }

    fn usual_choices(&self) -> Vec<Choice> {
        let first = self.usual_choice(0);
        let mut choices = vec![first.clone(), self.usual_choice(1)];
        if matches!(self.kind, EntryKind::Row(..)) {
            let variants = 1..self.variant_count();
            choices.extend(variants.map(|variant| Choice {
                variant,
                ..first.clone()
            }));
        } else {
            for index in [0, 1] {
                let inputs = self.inputs.iter();
                let values =
                    inputs.map(|it| (it.name.clone(), constants(it.class)[index].to_owned()));
                choices.push(Choice {
                    values: values.collect(),
                    ..Choice::default()
                });
            }
            choices.push(Choice::default());
        }
        let named = self
            .inputs
            .iter()
            .filter(|one| one.is_named || one.name == ROW);
        for input in named.clone() {
            let values = input.compared.iter().take(COMPARED_VALUES);
            choices.extend(values.map(|value| with_value(&first, input, value.clone())));
        }
        let is_a_domain = matches!(self.kind, EntryKind::Domain(_));
        if self.is_suspect || is_a_domain {
            let each = named.map(|input| {
                let values = input.real.iter().enumerate();
                values
                    .map(|(at, value)| (at, with_value(&first, input, value.clone())))
                    .collect_vec()
            });
            let in_turn = each.kmerge_by(|a, b| a.0 < b.0).map(|(_, choice)| choice);
            choices.extend(in_turn.take(VALUES_FOR_A_SUSPECT));
        }
        choices
    }

    fn directed_choices(&self, reached: &Reached) -> Vec<Choice> {
        let starts = [self.best_choice(), self.usual_choice(0)];
        let mut choices = Vec::new();
        for unit in &self.units {
            let missed = reached.missed_in(unit).into_iter();
            for statement in missed.unique_by(|&at| unit.body.statements[at].parent) {
                let values = self.values_to_reach(unit, statement);
                // Of two values for one input, as in `a = 1 or a = 2`, each gets its turn.
                let orders = [values.clone(), values.into_iter().rev().collect()];
                for (start, values) in starts.iter().cartesian_product(&orders) {
                    let mut choice = start.clone();
                    choice.values.extend(values.iter().cloned());
                    choices.push(choice);
                }
            }
        }
        // An error hides all that follows it, so each input also gets another value by itself.
        if self.is_open() {
            for input in &self.inputs {
                let values = input.all().into_iter().take(2).chain(["null".to_owned()]);
                let values = values.filter(|value| input.name != ROW || value != "null");
                choices.extend(values.map(|value| with_value(&starts[0], input, value)));
            }
        }
        choices
    }

    fn values_to_reach(&self, unit: &CodeUnit, statement: usize) -> Vec<(String, String)> {
        let mut values = Vec::new();
        for (around, is_true) in unit.body.around(statement) {
            if around.kind != BodyStatementKind::Condition {
                continue;
            }
            let condition = &unit.text()[around.head.clone()];
            let comparisons = comparisons_in(condition);
            for input in &self.inputs {
                let own = comparisons.iter().filter(|one| one.name == input.name);
                let wanted = own.map(|one| one.value_for(is_true, input.class));
                values.extend(wanted.map(|one| (input.name.clone(), input.value_for(one))));
                // A trigger asks whether a column has changed.
                if is_true && is_compared_with_its_old_value(input, condition) {
                    values.push((input.name.clone(), input.usual(0)));
                }
            }
        }
        values
    }

    fn random_choice(&self, random: &mut fastrand::Rng) -> Choice {
        let start = random.choice(&self.good_choices).cloned();
        let mut choice = start.unwrap_or_else(|| self.usual_choice(0));
        if self.is_open() {
            choice.variant = random.usize(..self.variant_count());
        }
        let is_open = self.is_open();
        let inputs = self.inputs.iter().filter(|input| {
            let has_values = !input.name.starts_with("OLD.") || !input.compared.is_empty();
            has_values && (is_open || input.is_named || input.name == ROW)
        });
        let inputs = inputs.collect_vec();
        for _ in 0..random.usize(1..=3) {
            if let Some(input) = random.choice(&inputs)
                && let Some(value) = random.choice(input.all())
            {
                choice.values.insert(input.name.clone(), value);
            }
        }
        choice
    }
}

fn with_value(choice: &Choice, input: &Input, value: String) -> Choice {
    let mut changed = choice.clone();
    changed.values.insert(input.name.clone(), value);
    changed
}

fn is_compared_with_its_old_value(input: &Input, condition: &str) -> bool {
    let condition = condition.to_uppercase().replace('"', "");
    let column = input.name.strip_prefix("NEW.");
    column.is_some_and(|column| {
        condition.contains(&input.name) && condition.contains(&format!("OLD.{column}"))
    })
}
