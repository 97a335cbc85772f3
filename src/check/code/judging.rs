//! What a call gave on both engines. A difference counts only once it has repeated.

use std::collections::BTreeMap;

use anyhow::Result;

use super::calls::{Call, FIRST_ROWS, MADE_UP_TEXT};
use crate::check::engines::Engines;
use crate::firebird::constants::{
    isc_foreign_key, isc_no_dup, isc_not_valid, isc_string_truncation, isc_unique_key_violation,
};
use crate::firebird::session::{Depth, Limit, RowsWanted, TrialEnding, TrialResult};
use crate::firebird::status::RequestFailure;
use crate::results::{ResultCheck, RowDifference};
use crate::support::progress::Counter;
use crate::trial::{
    Judgement, Observation, Pair, REPETITIONS, TestStatement, Tester, compare_digests,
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
const MAX_ROW_HASHES: u64 = 10_000;
/// A row meets these errors only after its BEFORE triggers have run.
const LATE_REFUSALS: [i64; 4] = [
    isc_no_dup,
    isc_unique_key_violation,
    isc_foreign_key,
    isc_not_valid,
];

/// What became of one call.
pub enum CallVerdict {
    Fails(RequestFailure),
    /// Only the engine exceeds a limit, and the baseline is far within it.
    Hangs {
        limit: Limit,
        baseline_seconds: f64,
    },
    Changed {
        rows: Pair<u64>,
        difference: Option<RowDifference>,
    },
    /// The engine cannot convert fblab's own text, as to a date, and the baseline did not try to.
    RefusesMadeUpText(RequestFailure),
    Varies,
    /// The first rows came, and fetching them all exceeds a limit.
    ReadInPart(Limit),
    Stopped(Limit),
    Same {
        has_arrays: bool,
    },
    FailsOnBaseline(RequestFailure),
    NoRows,
}

impl CallVerdict {
    /// Of the calls of one object, that with the lowest rank is reported.
    pub fn rank(&self) -> u8 {
        match self {
            Self::Fails(_) | Self::Hangs { .. } => 0,
            Self::Changed { .. } => 1,
            Self::RefusesMadeUpText(_) => 2,
            Self::Varies => 3,
            Self::ReadInPart(_) => 4,
            Self::Stopped(_) => 5,
            Self::Same { .. } => 6,
            Self::FailsOnBaseline(_) => 7,
            Self::NoRows => 8,
        }
    }

    pub fn is_a_difference(&self) -> bool {
        matches!(
            self,
            Self::Fails(_) | Self::Hangs { .. } | Self::Changed { .. }
        )
    }

    /// Judges one execution on each side.
    fn of(call: &Call, results: &Pair<TrialResult>, engines: &Engines) -> Self {
        let Pair { baseline, engine } = results;
        let share_of_timeout = baseline.seconds / engines.testers.engine.timeout.as_secs_f64();
        match (&baseline.ending, &engine.ending) {
            (TrialEnding::Done, &TrialEnding::Stopped(limit))
                if share_of_timeout < quick_share(limit) =>
            {
                return Self::Hangs {
                    limit,
                    baseline_seconds: baseline.seconds,
                };
            }
            // The baseline was still fetching rows, well past the one at which the engine fails.
            (TrialEnding::Stopped(_), TrialEnding::Failed(new))
                if baseline.rows > engine.rows + FIRST_ROWS =>
            {
                return Self::Fails(new.clone());
            }
            _ => {}
        }
        if let Some(limit) = results.exceeded_limit() {
            return Self::Stopped(limit);
        }
        match results.failures() {
            (None, Some(new)) if is_about_made_up_text(call, new) => {
                Self::RefusesMadeUpText(new.clone())
            }
            (None, Some(new)) => Self::Fails(new.clone()),
            (Some(old), Some(new))
                if got_further(old, new)
                    || engines.production_runs_in_spite_of(new, call.has_made_up_values) =>
            {
                Self::Fails(new.clone())
            }
            (Some(old), _) => Self::FailsOnBaseline(old.clone()),
            (None, None) if call.table.is_some() && found_no_row(results) => Self::NoRows,
            (None, None) => Self::of_results(results, compare_results(results), None),
        }
    }

    fn of_results(
        results: &Pair<TrialResult>,
        check: ResultCheck,
        difference: Option<RowDifference>,
    ) -> Self {
        let rows = results.as_ref().map(|side| side.rows);
        match check {
            ResultCheck::Varies => Self::Varies,
            _ if check.is_changed() => Self::Changed { rows, difference },
            _ => Self::Same {
                has_arrays: check == ResultCheck::PartlyRead,
            },
        }
    }
}

fn compare_results(results: &Pair<TrialResult>) -> ResultCheck {
    compare_digests(results.as_ref().map(|side| Observation::of(side).digest))
}

fn quick_share(limit: Limit) -> f64 {
    match limit {
        Limit::Time => QUICK_SHARE_OF_TIMEOUT,
        Limit::Disk | Limit::Memory => TINY_SHARE_OF_TIMEOUT,
    }
}

fn is_about_made_up_text(call: &Call, failure: &RequestFailure) -> bool {
    let unquoted = MADE_UP_TEXT.trim_matches('\'');
    call.sql.contains(MADE_UP_TEXT) && failure.status.unconvertible_text() == Some(unquoted)
}

/// Whether the baseline got past a trigger or a default in which the engine fails.
fn got_further(old: &RequestFailure, new: &RequestFailure) -> bool {
    old.status.has_any(&LATE_REFUSALS)
        && old.status.call_stack().is_empty()
        && !new.status.has_any(&LATE_REFUSALS)
        && (!new.status.call_stack().is_empty() || new.status.has_any(&[isc_string_truncation]))
}

/// Before 5.0, `RETURNING` gives a row of NULLs if it changed none.
fn found_no_row(results: &Pair<TrialResult>) -> bool {
    results.as_ref().both().iter().all(|side| {
        let content = side.content.as_ref();
        content.is_some_and(|content| content.has_only_nulls && side.rows <= 1)
    })
}

/// A call that has differed so far.
struct RepeatedCall<'a> {
    index: usize,
    call: &'a Call,
    /// The query without its limit of rows, if the result has more than the first rows.
    whole: Option<&'a String>,
    /// Starts with the first repetition that gives other results. The very first execution does not
    /// count, because its sequences were not reset.
    judgement: Option<Judgement>,
}

/// Gives one verdict for each call. `preparation` runs before each, and `resets` puts the sequences
/// back where they began.
pub fn judge_calls(
    engines: &Engines,
    calls: &[&Call],
    preparation: &[String],
    resets: impl FnOnce() -> Result<Vec<String>>,
) -> Result<Vec<CallVerdict>> {
    let statements = calls
        .iter()
        .map(|call| test_of(&call.sql, RowsWanted::Nothing, preparation));
    let statements: Vec<TestStatement> = statements.collect();
    let results = engines
        .testers
        .ask("Running the stored code", &statements)?;
    let mut verdicts = Vec::new();
    let mut cut_short = BTreeMap::new();
    for (index, (call, results)) in calls.iter().zip(results).enumerate() {
        if results.baseline.rows.max(results.engine.rows) > FIRST_ROWS {
            cut_short.extend(call.whole.as_ref().map(|whole| (index, whole)));
        }
        verdicts.push(CallVerdict::of(call, &results, engines));
    }
    read_on(engines, calls, &cut_short, preparation, &mut verdicts)?;

    let differing = (0..calls.len()).filter(|&index| verdicts[index].is_a_difference());
    let repeated = differing.map(|index| RepeatedCall {
        index,
        call: calls[index],
        whole: cut_short.get(&index).copied(),
        judgement: None,
    });
    let mut repeated: Vec<RepeatedCall> = repeated.collect();
    if repeated.is_empty() {
        return Ok(verdicts);
    }
    let resets = [preparation, &resets()?].concat();
    let counter = Counter::begin("Repeating what differed", 2 * REPETITIONS * repeated.len());
    for repetition in 0..REPETITIONS {
        let results = repeat(engines.testers, &repeated, &resets, repetition, &counter)?;
        for (call, results) in repeated.iter_mut().zip(results) {
            let verdict = &mut verdicts[call.index];
            call.update(verdict, &results, engines);
        }
        repeated.retain(|call| verdicts[call.index].is_a_difference());
    }
    Ok(verdicts)
}

/// Fetches the whole result of each query whose first rows were the same.
fn read_on(
    engines: &Engines,
    calls: &[&Call],
    cut_short: &BTreeMap<usize, &String>,
    preparation: &[String],
    verdicts: &mut [CallVerdict],
) -> Result<()> {
    let same = cut_short
        .iter()
        .filter(|&(&index, _)| matches!(verdicts[index], CallVerdict::Same { .. }));
    let (indices, statements): (Vec<usize>, Vec<TestStatement>) = same
        .map(|(&index, whole)| (index, test_of(whole, RowsWanted::Nothing, preparation)))
        .unzip();
    if statements.is_empty() {
        return Ok(());
    }
    let divisor = (statements.len() as u32).div_ceil(TIMEOUTS_TO_READ_ON);
    let timeout = engines.testers.engine.timeout / divisor.min(MAX_DIVISOR_OF_TIMEOUT);
    let engines = Engines {
        testers: engines.testers.map(|side| Tester { timeout, ..side }),
        ..*engines
    };
    let results = engines
        .testers
        .ask("Reading on in long results", &statements)?;
    for (index, results) in indices.into_iter().zip(results) {
        verdicts[index] = match CallVerdict::of(calls[index], &results, &engines) {
            CallVerdict::Stopped(limit) => CallVerdict::ReadInPart(limit),
            verdict => verdict,
        };
    }
    Ok(())
}

fn test_of(sql: &str, wanted: RowsWanted, preparation: &[String]) -> TestStatement {
    let mut test = TestStatement::own(sql, Depth::Inspect(wanted));
    test.preparation = preparation.to_vec();
    test
}

/// The sides take turns to go first.
fn repeat(
    testers: Pair<Tester>,
    calls: &[RepeatedCall],
    resets: &[String],
    repetition: usize,
    counter: &Counter,
) -> Result<Vec<Pair<TrialResult>>> {
    let mut statements: Pair<Vec<TestStatement>> = Pair::default();
    for repeated in calls {
        let sql = repeated.whole.unwrap_or(&repeated.call.sql);
        let wanted = repeated
            .judgement
            .as_ref()
            .map(|one| one.wanted(MAX_ROW_HASHES));
        for (side, wanted) in statements.as_mut().zip(wanted.unwrap_or_default()).both() {
            side.push(test_of(sql, wanted, resets));
        }
    }
    let run = |(tester, statements): (Tester, Vec<_>)| tester.run(&statements, counter);
    let sides = testers.zip(statements);
    let results = if repetition.is_multiple_of(2) {
        sides.try_map(run)?
    } else {
        sides.swapped().try_map(run)?.swapped()
    };
    Ok(results.into_pairs())
}

impl RepeatedCall<'_> {
    fn update(
        &mut self,
        verdict: &mut CallVerdict,
        results: &Pair<TrialResult>,
        engines: &Engines,
    ) {
        let now = CallVerdict::of(self.call, results, engines);
        let has_results = matches!(now, CallVerdict::Changed { .. } | CallVerdict::Same { .. });
        let observations = results.as_ref().map(Observation::of);
        *verdict = match (now, &mut self.judgement) {
            (CallVerdict::Stopped(_), _) if matches!(verdict, CallVerdict::Fails(_)) => return,
            (CallVerdict::Stopped(limit), _) if self.whole.is_some() => {
                CallVerdict::ReadInPart(limit)
            }
            (_, Some(judgement)) if has_results => {
                judgement.step(observations.as_ref());
                let description = results.engine.description.as_ref();
                let difference = description.and_then(|found| judgement.difference(found, false));
                CallVerdict::of_results(results, judgement.result, difference)
            }
            (now @ CallVerdict::Changed { .. }, judgement) => {
                *judgement = Some(Judgement::new(
                    compare_results(results),
                    observations.as_ref(),
                ));
                now
            }
            (now, _) => now,
        };
    }
}
