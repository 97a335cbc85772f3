//! What a call gave on both engines. A difference counts only once it has repeated, each time from
//! the same state of the copies.

use std::collections::HashMap;

use anyhow::Result;

use super::calls::FIRST_ROWS;
use super::choice::{MADE_UP_KEYS, constants};
use crate::check::engines::{Engines, OWN_RULES, is_blocked};
use crate::firebird::checkpoint::Checkpoint;
use crate::firebird::constants::{
    isc_except, isc_foreign_key, isc_no_dup, isc_no_priv, isc_not_valid, isc_string_truncation,
    isc_unique_key_violation,
};
use crate::firebird::schema::ValueClass;
use crate::firebird::session::{Depth, Limit, RowsWanted, TrialEnding, TrialResult};
use crate::firebird::statement::Statement;
use crate::firebird::status::{RequestFailure, StatusCode};
use crate::results::{ResultCheck, RowDifference};
use crate::support::progress::Counter;
use crate::trial::{
    Difference, Judgement, MIN_REPETITIONS, Observation, Pair, TestStatement, Tester,
    USES_UP_NUMBERS, first_differences,
};

/// A call that takes less than this share of the timeout does not exceed it by chance.
const QUICK_SHARE_OF_TIMEOUT: f64 = 0.1;
/// A call that takes less than this share cannot come near the limits on disk space and memory.
const TINY_SHARE_OF_TIMEOUT: f64 = 0.01;
/// The queries that have more than their first rows share this many timeouts to read on.
const TIMEOUTS_TO_READ_ON: u32 = 24;
/// Each of those queries gets at least the timeout divided by this number.
const MAX_DIVISOR_OF_TIMEOUT: u32 = 5;
/// Beyond this many rows, the first differing one is looked for in a sample.
pub const MAX_ROW_HASHES: u64 = 10_000;
/// Of one group's calls that differ in the same way, this many are repeated.
const REPEATED_OF_A_KIND: usize = 3;
/// A row meets these errors only after its BEFORE triggers have run.
const LATE_REFUSALS: [i64; 4] = [
    isc_no_dup,
    isc_unique_key_violation,
    isc_foreign_key,
    isc_not_valid,
];

/// One statement to compare.
pub struct ComparedCall {
    pub test: TestStatement,
    /// The same query without its limit of rows.
    pub whole: Option<String>,
    /// The calls of one group have the same entry, and ran the same stored statements.
    pub group: (usize, Vec<usize>),
    pub has_made_up_values: bool,
    /// Whether it runs nothing if it finds no row.
    pub needs_a_row: bool,
    /// Whether a fix has rewritten its code, which must then keep the baseline's errors.
    pub is_rewritten: bool,
}

/// What became of one call.
#[derive(Clone)]
pub enum CallVerdict {
    Fails(RequestFailure),
    /// Only the engine exceeds a limit, and the baseline is far within it.
    Hangs {
        limit: Limit,
        baseline_seconds: f64,
    },
    Changed(ChangedResult),
    /// Rewritten code does not raise the baseline's error. It may raise another exception.
    LosesError {
        baseline: RequestFailure,
        engine: Option<RequestFailure>,
    },
    /// The engine cannot convert fblab's own text, as to a date, and the baseline did not try to.
    RefusesMadeUpText(RequestFailure),
    /// The first rows came, and fetching them all exceeds a limit.
    ReadInPart(Limit),
    Stopped(Limit),
    /// All that could be compared is the same.
    Same {
        is_partly_read: bool,
        has_varying_values: bool,
    },
    /// The same rows come in another order, and they may only tie.
    OrderUnknown,
    /// It gives another result, in a replay in which the writes of another statement are lost.
    FollowsFailure,
    /// It ran, and nothing of it could be compared.
    Varies,
    FailsOnBaseline(RequestFailure),
    NoRows,
    /// Other calls of its group, which differed in the same way, were repeated in its place.
    NotRepeated,
}

#[derive(Clone, Default)]
pub struct ChangedResult {
    /// The numbers of rows in the part that differs.
    pub rows: Pair<u64>,
    pub difference: Option<RowDifference>,
    /// The table whose written or deleted rows differ, if the result does not.
    pub table: Option<String>,
    pub is_only_the_order: bool,
    pub reads_a_users_table: bool,
}

impl CallVerdict {
    /// Of the calls of one object, that with the lowest rank is reported.
    pub fn rank(&self) -> u8 {
        match self {
            Self::Fails(_) | Self::Hangs { .. } => 0,
            Self::Changed(changed) => 1 + u8::from(changed.is_only_the_order),
            Self::LosesError { .. } => 1,
            Self::RefusesMadeUpText(_) => 3,
            Self::ReadInPart(_) => 4,
            Self::Stopped(_) | Self::FollowsFailure => 5,
            Self::Varies | Self::OrderUnknown => 6,
            Self::Same {
                is_partly_read,
                has_varying_values,
            } => 9 - u8::from(*is_partly_read) - u8::from(*has_varying_values),
            Self::FailsOnBaseline(_) => 10,
            Self::NoRows => 11,
            Self::NotRepeated => 12,
        }
    }

    pub fn is_a_difference(&self) -> bool {
        matches!(
            self,
            Self::Fails(_) | Self::Hangs { .. } | Self::Changed(_) | Self::LosesError { .. }
        )
    }

    /// Code that draws random values may break one of the application's own rules on one side, a few
    /// times in a row.
    pub fn may_be_chance(&self) -> bool {
        matches!(self, Self::Fails(failure) if failure.status.has_any(&OWN_RULES))
    }

    /// Whether it says more than that the baseline did not get through the call.
    pub fn has_run(&self) -> bool {
        !matches!(
            self,
            Self::Stopped(_) | Self::FailsOnBaseline(_) | Self::NoRows | Self::NotRepeated
        )
    }

    /// Whether it got to its end on both engines.
    pub fn has_ended(&self) -> bool {
        matches!(
            self,
            Self::Changed(_) | Self::Same { .. } | Self::Varies | Self::OrderUnknown
        )
    }

    /// What the repetitions of a statement that ends on both sides have shown.
    pub fn of_judgement(judgement: &Judgement, reads_a_users_table: bool) -> Self {
        match judgement.result() {
            ResultCheck::Varies if !judgement.has_a_compared_value() => Self::Varies,
            result if result.is_changed() => Self::Changed(ChangedResult {
                rows: judgement.rows(),
                difference: judgement.difference(false),
                table: judgement
                    .differing_part()
                    .and_then(|part| Some(part.table()?.to_owned())),
                is_only_the_order: result == ResultCheck::OtherOrder,
                reads_a_users_table,
            }),
            result => Self::Same {
                is_partly_read: result == ResultCheck::PartlyRead,
                has_varying_values: result == ResultCheck::Varies,
            },
        }
    }

    /// Judges how one execution of each side ended. Gives `None` if both have a result to compare.
    fn of_endings(
        call: &ComparedCall,
        results: &Pair<TrialResult>,
        engines: &Engines,
    ) -> Option<Self> {
        let Pair { baseline, engine } = results;
        let share_of_timeout = baseline.seconds / engines.testers.engine.timeout.as_secs_f64();
        match (&baseline.ending, &engine.ending) {
            (TrialEnding::Done, &TrialEnding::Stopped(limit))
                if share_of_timeout < quick_share(limit) =>
            {
                return Some(Self::Hangs {
                    limit,
                    baseline_seconds: baseline.seconds,
                });
            }
            // The baseline was still fetching rows, well past the one at which the engine fails.
            (TrialEnding::Stopped(_), TrialEnding::Failed(new))
                if baseline.rows > engine.rows + FIRST_ROWS =>
            {
                return Some(Self::Fails(new.clone()));
            }
            _ => {}
        }
        if let Some(limit) = results.exceeded_limit() {
            return Some(Self::Stopped(limit));
        }
        Some(match results.failures() {
            (None, Some(new)) if is_about_made_up_text(call, new) => {
                Self::RefusesMadeUpText(new.clone())
            }
            (None, Some(new)) => Self::Fails(new.clone()),
            (Some(old), Some(new))
                if (got_further(old, new) && !is_about_made_up_text(call, new))
                    || engines.production_runs_in_spite_of(new, call.has_made_up_values) =>
            {
                Self::Fails(new.clone())
            }
            (Some(old), new) if call.is_rewritten && is_a_lost_error(old, new, engines) => {
                Self::LosesError {
                    baseline: old.clone(),
                    engine: new.cloned(),
                }
            }
            (Some(old), _) => Self::FailsOnBaseline(old.clone()),
            (None, None) if call.needs_a_row && baseline.rows + engine.rows == 0 => Self::NoRows,
            (None, None) => return None,
        })
    }
}

fn quick_share(limit: Limit) -> f64 {
    match limit {
        Limit::Time => QUICK_SHARE_OF_TIMEOUT,
        Limit::Disk | Limit::Memory => TINY_SHARE_OF_TIMEOUT,
    }
}

fn is_about_made_up_text(call: &ComparedCall, failure: &RequestFailure) -> bool {
    let Some(text) = failure.status.unconvertible_text() else {
        return false;
    };
    let literal = format!("'{text}'");
    let mut made_up = constants(ValueClass::Text).iter().chain(&MADE_UP_KEYS);
    made_up.any(|one| *one == literal) && call.test.statement.sql.contains(&literal)
}

/// Whether the baseline got past code in which the engine fails: to a constraint of the row, or to
/// an exception of the application's own.
fn got_further(old: &RequestFailure, new: &RequestFailure) -> bool {
    let is_in_code = !new.status.call_stack().is_empty();
    let is_refused_late = old.status.has_any(&LATE_REFUSALS) && old.status.call_stack().is_empty();
    let is_cut = new.status.has_any(&[isc_string_truncation]);
    (is_refused_late && !new.status.has_any(&LATE_REFUSALS) && (is_in_code || is_cut))
        || (old.status.has_any(&[isc_except]) && !new.status.has_any(&OWN_RULES))
}

/// Two versions differ in their own errors, so between them only the application's rules count. A
/// fix may well give a right or a library, or make room for a longer text.
fn is_a_lost_error(old: &RequestFailure, new: Option<&RequestFailure>, engines: &Engines) -> bool {
    let is_an_exception = |failure: &RequestFailure| failure.status.has_any(&[isc_except]);
    let is_one_engine = engines.testers.baseline.name == engines.testers.engine.name;
    let may_be_cured = old.status.0.is_empty()
        || is_blocked(old)
        || old.status.has_any(&[isc_no_priv, isc_string_truncation]);
    match new {
        Some(new) => is_an_exception(old) && is_an_exception(new) && !old.is_like(new),
        None => old.status.has_any(&OWN_RULES) || (is_one_engine && !may_be_cured),
    }
}

/// The way in which one execution of each side differed.
#[derive(PartialEq, Eq, Hash)]
enum FirstSight {
    Failure(Vec<StatusCode>, Vec<String>),
    Limit,
    LostError,
    Results(Vec<Difference>),
}

/// A call that has differed so far.
struct RepeatedCall<'a> {
    index: usize,
    call: &'a ComparedCall,
    /// Whether it needs the query without its limit of rows.
    is_whole: bool,
    /// The first execution does not count, as earlier calls may have committed something.
    judgement: Judgement,
    is_slow: bool,
}

/// Gives one verdict for each call. Every pass over the calls begins at `start`.
pub fn judge_calls(
    engines: &Engines,
    start: &Pair<Checkpoint>,
    label: &str,
    calls: &[ComparedCall],
) -> Result<Vec<CallVerdict>> {
    if calls.is_empty() {
        return Ok(Vec::new());
    }
    let tests: Vec<_> = calls
        .iter()
        .map(|call| test_of(call, false, RowsWanted::Columns))
        .collect();
    engines.go_back_to(start)?;
    let mut results = engines.testers.ask(label, &tests)?;
    let (are_whole, cut_short) = read_on(engines, calls, &mut results)?;

    let mut verdicts = Vec::new();
    let mut repeated = Vec::new();
    let mut counts: HashMap<_, usize> = HashMap::new();
    for (index, (call, results)) in calls.iter().zip(results).enumerate() {
        let (mut verdict, sight) = first_verdict(call, &results, engines);
        if let Some(sight) = sight {
            let count = counts.entry((&call.group, sight)).or_default();
            *count += 1;
            if *count > REPEATED_OF_A_KIND {
                verdict = CallVerdict::NotRepeated;
            } else {
                repeated.push(RepeatedCall {
                    index,
                    call,
                    is_whole: are_whole[index],
                    judgement: Judgement::default(),
                    is_slow: false,
                });
            }
        }
        verdicts.push(cut_short.get(&index).cloned().unwrap_or(verdict));
    }
    let counter = (!repeated.is_empty()).then(|| {
        Counter::begin(
            "Repeating what differed",
            2 * engines.repetitions * (repeated.len() + 1),
        )
    });
    for repetition in 0..engines.repetitions {
        let Some(counter) = counter.as_ref().filter(|_| !repeated.is_empty()) else {
            break;
        };
        engines.go_back_to(start)?;
        let results = repeat(engines.testers, &repeated, repetition, counter)?;
        for (call, results) in repeated.iter_mut().zip(results) {
            let verdict = &mut verdicts[call.index];
            call.update(verdict, &results, engines);
        }
        let may_stop = repetition + 1 >= MIN_REPETITIONS;
        repeated.retain(|call| {
            let verdict = &verdicts[call.index];
            let is_settled = call.is_slow && may_stop && !verdict.may_be_chance();
            verdict.is_a_difference() && !is_settled
        });
    }
    Ok(verdicts)
}

/// A difference comes with the way in which it showed.
fn first_verdict(
    call: &ComparedCall,
    results: &Pair<TrialResult>,
    engines: &Engines,
) -> (CallVerdict, Option<FirstSight>) {
    match CallVerdict::of_endings(call, results, engines) {
        Some(CallVerdict::Fails(failure)) => {
            let codes = failure.status.0.iter().map(|message| message.code);
            let callers = failure.status.call_stack().into_iter();
            let callers = callers.map(|(_, name)| name.to_string());
            let sight = FirstSight::Failure(codes.collect(), callers.collect());
            (CallVerdict::Fails(failure), Some(sight))
        }
        Some(hangs @ CallVerdict::Hangs { .. }) => (hangs, Some(FirstSight::Limit)),
        Some(lost @ CallVerdict::LosesError { .. }) => (lost, Some(FirstSight::LostError)),
        Some(other) => (other, None),
        None => {
            let differences = first_differences(results);
            if !differences.is_empty() {
                let changed = CallVerdict::Changed(ChangedResult::default());
                return (changed, Some(FirstSight::Results(differences)));
            }
            let mut digests = results
                .as_ref()
                .both()
                .into_iter()
                .filter_map(|one| Observation::of(one).digest);
            let same = CallVerdict::Same {
                is_partly_read: digests.any(|digest| digest.is_partly_read()),
                has_varying_values: false,
            };
            (same, None)
        }
    }
}

/// Fetches the whole result of each query that has more than its first rows, and puts that in place
/// of those. Returns which calls need their whole query, and the verdict of each that takes too long.
fn read_on(
    engines: &Engines,
    calls: &[ComparedCall],
    results: &mut [Pair<TrialResult>],
) -> Result<(Vec<bool>, HashMap<usize, CallVerdict>)> {
    let is_long = |(call, results): (&ComparedCall, &Pair<TrialResult>)| {
        let has_ended = results
            .as_ref()
            .both()
            .map(|one| one.ending == TrialEnding::Done);
        call.whole.is_some()
            && has_ended == [true; 2]
            && results.baseline.rows.max(results.engine.rows) > FIRST_ROWS
    };
    let are_whole: Vec<bool> = calls.iter().zip(&*results).map(is_long).collect();
    let mut verdicts = HashMap::new();
    let indices: Vec<usize> = (0..calls.len()).filter(|&index| are_whole[index]).collect();
    if indices.is_empty() {
        return Ok((are_whole, verdicts));
    }
    let tests = indices
        .iter()
        .map(|&at| test_of(&calls[at], true, RowsWanted::Columns));
    let tests: Vec<TestStatement> = tests.collect();
    let divisor = (tests.len() as u32).div_ceil(TIMEOUTS_TO_READ_ON);
    let timeout = engines.testers.engine.timeout / divisor.min(MAX_DIVISOR_OF_TIMEOUT);
    let engines = Engines {
        testers: engines.testers.map(|side| Tester { timeout, ..side }),
        ..*engines
    };
    let whole = engines.testers.ask("Reading on in long results", &tests)?;
    for (index, whole) in indices.into_iter().zip(whole) {
        if let Some(CallVerdict::Stopped(limit)) =
            CallVerdict::of_endings(&calls[index], &whole, &engines)
        {
            verdicts.insert(index, CallVerdict::ReadInPart(limit));
        }
        results[index] = whole;
    }
    Ok((are_whole, verdicts))
}

fn test_of(call: &ComparedCall, is_whole: bool, wanted: RowsWanted) -> TestStatement {
    let mut test = call.test.clone();
    test.depth = Depth::Inspect(wanted);
    if let Some(whole) = call.whole.as_ref().filter(|_| is_whole) {
        test.statement = Statement::new(whole).in_dialect_3();
    }
    test
}

fn repeat(
    testers: Pair<Tester>,
    calls: &[RepeatedCall],
    repetition: usize,
    counter: &Counter,
) -> Result<Vec<Pair<TrialResult>>> {
    let spare = vec![TestStatement::new(USES_UP_NUMBERS, Depth::Time); repetition % 2];
    let mut tests = Pair::new(spare.clone(), spare);
    for repeated in calls {
        let wanted = repeated.judgement.wanted(MAX_ROW_HASHES);
        for (side, wanted) in tests.as_mut().zip(wanted).both() {
            side.push(test_of(repeated.call, repeated.is_whole, wanted));
        }
    }
    let sides = testers.zip(tests);
    let results = sides.in_parallel(|(tester, tests)| tester.run(tests, counter))?;
    Ok(results.into_pairs().split_off(repetition % 2))
}

impl RepeatedCall<'_> {
    fn update(
        &mut self,
        verdict: &mut CallVerdict,
        results: &Pair<TrialResult>,
        engines: &Engines,
    ) {
        let timeout = engines.testers.engine.timeout.as_secs_f64();
        let seconds = results.baseline.seconds.max(results.engine.seconds);
        self.is_slow =
            seconds > timeout * QUICK_SHARE_OF_TIMEOUT || results.exceeded_limit().is_some();
        let has_had_results = self.judgement.has_begun();
        *verdict = match (
            CallVerdict::of_endings(self.call, results, engines),
            &*verdict,
        ) {
            (Some(CallVerdict::Stopped(_)), CallVerdict::Fails(_)) => return,
            (Some(CallVerdict::Stopped(limit)), _) if self.is_whole => {
                CallVerdict::ReadInPart(limit)
            }
            // The baseline refuses a call by chance, and in another way than the engine.
            (Some(CallVerdict::FailsOnBaseline(old)), CallVerdict::Fails(new))
                if results.engine.failure().is_some_and(|now| now.is_like(new))
                    && !old.is_like(new) =>
            {
                return;
            }
            (Some(now), _) if has_had_results && !matches!(now, CallVerdict::Stopped(_)) => {
                CallVerdict::Varies
            }
            (Some(now), _) => now,
            (None, _) => {
                self.judgement
                    .step(results.as_ref().map(Observation::of).as_ref());
                let content = results.baseline.content.as_ref();
                let reads_a_table = content.is_some_and(|all| !all.reads.tables.is_empty());
                CallVerdict::of_judgement(&self.judgement, reads_a_table)
            }
        };
    }
}
