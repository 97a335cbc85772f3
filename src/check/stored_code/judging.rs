//! What a call gave on both engines. A difference counts only once it has repeated.

use std::collections::BTreeMap;

use anyhow::Result;

use super::calls::{Call, FIRST_ROWS};
use super::values::MADE_UP_TEXT;
use crate::check::prober::{Answers, Probe, Probers};
use crate::firebird::constants::{
    isc_foreign_key, isc_no_dup, isc_not_valid, isc_string_truncation, isc_unique_key_violation,
};
use crate::firebird::session::{Depth, Limit, RowsWanted, TrialEnding, TrialResult};
use crate::firebird::status::RequestFailure;
use crate::lab::{first_missing, has_steady_other_count, row_difference};
use crate::results::RowDifference;
use crate::support::progress::Counter;

/// A result with few possible values may repeat by chance, but seldom so often.
const REPETITIONS: usize = 5;
/// A call that takes less than this share of the timeout does not exceed it by chance.
const QUICK_SHARE_OF_TIMEOUT: f64 = 0.1;
/// A call that takes less than this share cannot come near the limits on disk space and memory.
const TINY_SHARE_OF_TIMEOUT: f64 = 0.01;
/// The queries that have more than their first rows share this many timeouts to read on.
const TIMEOUTS_TO_READ_ON: u32 = 24;
/// Each of them gets at least the timeout divided by this number.
const MAX_DIVISOR_OF_TIMEOUT: u32 = 5;
/// Beyond so many rows, the first differing one is looked for in a sample.
const MAX_ROW_HASHES: u64 = 10_000;
/// A row meets these only after its BEFORE triggers have run.
const LATE_REFUSALS: [i64; 4] = [
    isc_no_dup,
    isc_unique_key_violation,
    isc_foreign_key,
    isc_not_valid,
];

/// What became of one call. The most telling comes first.
pub enum CallVerdict {
    Fails(RequestFailure),
    /// Only the engine exceeds a limit, and the baseline is far within it.
    Hangs {
        limit: Limit,
        baseline_seconds: f64,
    },
    Changed(Box<Answers>, RowDifference),
    /// The engine cannot convert fblab's own text, as to a date, and the baseline did not try to.
    RefusesMadeUpText(RequestFailure),
    Varies,
    /// Its first rows came, and fetching them all exceeds a limit.
    ReadInPart(Limit),
    Stopped(Limit),
    Same,
    FailsOnBaseline(RequestFailure),
    NoRows,
}

impl CallVerdict {
    /// The lower, the more telling.
    pub fn rank(&self) -> u8 {
        match self {
            Self::Fails(_) | Self::Hangs { .. } => 0,
            Self::Changed(..) => 1,
            Self::RefusesMadeUpText(_) => 2,
            Self::Varies => 3,
            Self::ReadInPart(_) => 4,
            Self::Stopped(_) => 5,
            Self::Same => 6,
            Self::FailsOnBaseline(_) => 7,
            Self::NoRows => 8,
        }
    }

    fn of(call: &Call, answers: Answers, probers: &Probers) -> Self {
        let baseline_seconds = answers.baseline.seconds;
        let share_of_timeout = baseline_seconds / probers.engine.timeout.as_secs_f64();
        let runs_in_production = |failure| {
            let older = probers.older_production;
            older.is_some_and(|older| older.runs_in_spite_of(failure, call.has_made_up_values))
        };
        match (&answers.baseline.ending, &answers.engine.ending) {
            (TrialEnding::Done, &TrialEnding::Stopped(limit))
                if share_of_timeout < quick_share(limit) =>
            {
                return Self::Hangs {
                    limit,
                    baseline_seconds,
                };
            }
            // The baseline was still fetching rows, well past the one at which the engine fails.
            (TrialEnding::Stopped(_), TrialEnding::Failed(new))
                if answers.baseline.rows > answers.engine.rows + FIRST_ROWS =>
            {
                return Self::Fails(new.clone());
            }
            _ => {}
        }
        if let Some(limit) = answers.exceeded_limit() {
            return Self::Stopped(limit);
        }
        match answers.failures() {
            (None, Some(new)) if is_about_made_up_text(call, new) => {
                Self::RefusesMadeUpText(new.clone())
            }
            (None, Some(new)) => Self::Fails(new.clone()),
            (Some(old), Some(new)) if got_further(old, new) || runs_in_production(new) => {
                Self::Fails(new.clone())
            }
            (Some(old), _) => Self::FailsOnBaseline(old.clone()),
            (None, None) if call.table.is_some() && found_no_row(&answers) => Self::NoRows,
            (None, None) if digest(&answers.baseline) != digest(&answers.engine) => {
                Self::Changed(Box::new(answers), RowDifference::default())
            }
            (None, None) => Self::Same,
        }
    }

    pub fn is_a_difference(&self) -> bool {
        matches!(
            self,
            Self::Fails(_) | Self::Hangs { .. } | Self::Changed(..)
        )
    }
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

/// What tells one result from another.
#[derive(Clone, Copy, PartialEq)]
struct Digest {
    rows: u64,
    hash_of_values: u64,
}

fn digest(result: &TrialResult) -> Option<Digest> {
    Some(Digest {
        rows: result.rows,
        hash_of_values: result.content.as_ref()?.values,
    })
}

fn row_count(digest: Option<Digest>) -> Option<u64> {
    Some(digest?.rows)
}

/// Before 5.0, `RETURNING` gives a row of NULLs if it changed none.
fn found_no_row(answers: &Answers) -> bool {
    [&answers.baseline, &answers.engine].iter().all(|side| {
        side.content
            .as_ref()
            .is_some_and(|content| content.has_only_nulls && side.rows <= 1)
    })
}

/// A call that has differed so far.
struct Suspect {
    index: usize,
    sql: String,
    is_whole: bool,
    /// What the next repetition is to show of single rows, on the baseline and on the engine.
    wanted: [RowsWanted; 2],
    /// The digests of the last repetition.
    last: Option<[Option<Digest>; 2]>,
}

/// Gives one verdict for each call. `preparation` runs before each, and `resets` puts the sequences
/// back where they began.
pub fn judge_calls(
    probers: &Probers,
    calls: &[&Call],
    preparation: &[String],
    resets: impl FnOnce() -> Result<Vec<String>>,
) -> Result<Vec<CallVerdict>> {
    let depth = Depth::Inspect(RowsWanted::Nothing);
    let probes: Vec<Probe> = calls
        .iter()
        .map(|call| probe_of(&call.sql, depth, preparation))
        .collect();
    let answers = probers.ask("Running the stored code", &probes)?;

    let mut verdicts = Vec::new();
    let mut cut_short = BTreeMap::new();
    for (index, (call, answers)) in calls.iter().zip(answers).enumerate() {
        if answers.baseline.rows.max(answers.engine.rows) > FIRST_ROWS {
            cut_short.extend(call.whole.as_ref().map(|whole| (index, whole)));
        }
        verdicts.push(CallVerdict::of(call, answers, probers));
    }
    read_on(probers, calls, &cut_short, preparation, &mut verdicts)?;
    let mut suspects = Vec::new();
    for (index, call) in calls.iter().enumerate() {
        let whole = cut_short.get(&index).copied();
        if verdicts[index].is_a_difference() {
            suspects.push(Suspect {
                index,
                sql: whole.unwrap_or(&call.sql).clone(),
                is_whole: whole.is_some(),
                wanted: [RowsWanted::Nothing; 2],
                last: None,
            });
        }
    }
    if suspects.is_empty() {
        return Ok(verdicts);
    }
    let resets = [preparation, &resets()?].concat();
    let counter = Counter::begin("Repeating what differed", 2 * REPETITIONS * suspects.len());
    for repetition in 0..REPETITIONS {
        let answers = repeat(probers, &suspects, &resets, repetition, &counter)?;
        for (suspect, answers) in suspects.iter_mut().zip(answers) {
            let verdict = &mut verdicts[suspect.index];
            suspect.hear(calls[suspect.index], answers, probers, verdict);
        }
        suspects.retain(|suspect| verdicts[suspect.index].is_a_difference());
    }
    Ok(verdicts)
}

/// Fetches the whole result of each query whose first rows were the same.
fn read_on(
    probers: &Probers,
    calls: &[&Call],
    cut_short: &BTreeMap<usize, &String>,
    preparation: &[String],
    verdicts: &mut [CallVerdict],
) -> Result<()> {
    let same = cut_short
        .iter()
        .filter(|&(&index, _)| matches!(verdicts[index], CallVerdict::Same));
    let depth = Depth::Inspect(RowsWanted::Nothing);
    let (indices, probes): (Vec<usize>, Vec<Probe>) = same
        .map(|(&index, whole)| (index, probe_of(whole, depth, preparation)))
        .unzip();
    if probes.is_empty() {
        return Ok(());
    }
    let divisor = (probes.len() as u32).div_ceil(TIMEOUTS_TO_READ_ON);
    let timeout = probers.engine.timeout / divisor.min(MAX_DIVISOR_OF_TIMEOUT);
    let probers = &probers.with_timeout(timeout);
    let answers = probers.ask("Reading on in long results", &probes)?;
    for (index, answers) in indices.into_iter().zip(answers) {
        verdicts[index] = match CallVerdict::of(calls[index], answers, probers) {
            CallVerdict::Stopped(limit) => CallVerdict::ReadInPart(limit),
            verdict => verdict,
        };
    }
    Ok(())
}

fn probe_of(sql: &str, depth: Depth, preparation: &[String]) -> Probe {
    let mut probe = Probe::own(sql.to_owned(), depth);
    probe.preparation = preparation.to_vec();
    probe
}

/// The sides take turns to go first, so a result that follows the clock differs within one side.
fn repeat(
    probers: &Probers,
    suspects: &[Suspect],
    resets: &[String],
    repetition: usize,
    counter: &Counter,
) -> Result<Vec<Answers>> {
    let sides = [&probers.baseline, &probers.engine];
    let mut results = [Vec::new(), Vec::new()];
    for side in [repetition % 2, (repetition + 1) % 2] {
        let mut probes = Vec::new();
        for suspect in suspects {
            let depth = Depth::Inspect(suspect.wanted[side]);
            probes.push(probe_of(&suspect.sql, depth, resets));
        }
        results[side] = sides[side].run(&probes, counter)?;
    }
    let [baseline, engine] = results;
    Ok(Answers::paired(baseline, engine))
}

impl Suspect {
    fn hear(
        &mut self,
        call: &Call,
        answers: Answers,
        probers: &Probers,
        verdict: &mut CallVerdict,
    ) {
        let digests = [digest(&answers.baseline), digest(&answers.engine)];
        let last = self.last.replace(digests).unwrap_or(digests);
        let has_varied = last != digests;
        let has_other_counts = has_steady_other_count(last.map(row_count), digests.map(row_count));
        let now = CallVerdict::of(call, answers, probers);
        *verdict = match (now, &mut *verdict) {
            (CallVerdict::Stopped(_), CallVerdict::Fails(_)) => return,
            (CallVerdict::Stopped(limit), _) if self.is_whole => CallVerdict::ReadInPart(limit),
            (CallVerdict::Changed(answers, _), _) if has_varied && has_other_counts => {
                CallVerdict::Changed(answers, RowDifference::default())
            }
            (CallVerdict::Changed(..), _) if has_varied => CallVerdict::Varies,
            (CallVerdict::Changed(answers, _), earlier) => {
                let mut difference = match earlier {
                    CallVerdict::Changed(_, difference) => std::mem::take(difference),
                    _ => RowDifference::default(),
                };
                self.look_for_the_row(&answers, &mut difference);
                CallVerdict::Changed(answers, difference)
            }
            (now, _) => now,
        };
    }

    /// One repetition gives the rows' hashes, and the next the first row that the other side lacks.
    fn look_for_the_row(&mut self, answers: &Answers, difference: &mut RowDifference) {
        let contents = answers
            .baseline
            .content
            .as_ref()
            .zip(answers.engine.content.as_ref());
        let (Some((baseline, engine)), Some(description)) = (contents, &answers.engine.description)
        else {
            return;
        };
        if let Some(shown) =
            row_difference(description, false, baseline.row.clone(), engine.row.clone())
        {
            *difference = shown;
        }
        let rows = answers.baseline.rows.max(answers.engine.rows);
        self.wanted = match self.wanted {
            [RowsWanted::Nothing, RowsWanted::Nothing] => {
                let one_in = rows.div_ceil(MAX_ROW_HASHES).max(1);
                [RowsWanted::Hashes { one_in }; 2]
            }
            [RowsWanted::Hashes { .. }, _] => {
                [(baseline, engine), (engine, baseline)].map(|(own, other)| {
                    let hash = first_missing(&own.row_hashes, &other.row_hashes);
                    hash.map_or(RowsWanted::Nothing, |hash| RowsWanted::Row { hash })
                })
            }
            rows => rows,
        };
    }
}
