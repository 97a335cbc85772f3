//! Executes the application's traces on both engines, with their users and their transactions.
//!
//! A replay commits, so each statement meets the data that the earlier ones left. All executions
//! of one statement are judged together, and a difference counts once whole replays have repeated it.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use itertools::Itertools;

use super::judging::{CallVerdict, MAX_ROW_HASHES};
use super::marks::{QUERY_OF_THE_MARKS, numbers_in};
use super::search::Reached;
use crate::check::application::{object_of, text_of};
use crate::check::engines::Engines;
use crate::check::problem::{Findings, Object};
use crate::firebird::checkpoint::Checkpoint;
use crate::firebird::session::{
    Depth, Effects, Limit, Request, RowsWanted, Trial, TrialEnding, TrialKind, TrialResult,
};
use crate::firebird::sql::{ResultOrder, result_order};
use crate::firebird::statement::Statement;
use crate::firebird::status::RequestFailure;
use crate::results::CheckPart;
use crate::results::ListedStatement;
use crate::support::progress::Counter;
use crate::support::units::grouped;
use crate::trial::{
    Judgement, MIN_REPETITIONS, Observation, Pair, Tester, TrialResults, TrialRunner,
    USES_UP_NUMBERS,
};
use crate::workload::{SqlWork, Workload};

/// A replay that takes longer is repeated less often, unless an error in it may be chance.
const QUICK: Duration = Duration::from_secs(5);
/// An entry keeps one failure of each kind, up to this many.
const MAX_KINDS_OF_FAILURE: usize = 8;

/// The traces of a check. Each is the same for both engines.
pub struct Replays<'a>(Vec<Box<dyn SqlWork + 'a>>);

/// What became of one statement of a trace.
pub struct ReplayedStatement<'a> {
    pub object: Object,
    pub sql: String,
    pub verdict: CallVerdict,
    /// The numbers of the stored statements that it ran on the baseline.
    pub statements: &'a [usize],
}

/// All executions of one statement in one replay.
#[derive(Clone, Default)]
struct EntryOutcome {
    observation: Observation,
    failures: Vec<RequestFailure>,
    limit: Option<Limit>,
    columns: Vec<String>,
    /// The stored statements of the executions that got to their end, and of the others.
    marks: [BTreeSet<usize>; 2],
}

struct Replay(Vec<EntryOutcome>);

/// What the replays so far say about one statement.
#[derive(Default)]
struct EntryJudgement {
    judgement: Judgement,
    /// The errors that only the engine has had, and in every replay. `None` before the first.
    own_failures: Option<Vec<RequestFailure>>,
    verdict: Option<CallVerdict>,
}

impl TrialResults for Replay {
    fn add(&mut self, result: TrialResult) {
        let outcome = &mut self.0[result.entry];
        outcome.observation.add(&result);
        outcome.limit = outcome.limit.or(result.limit());
        let has_failed = result.ending != TrialEnding::Done;
        outcome.marks[usize::from(has_failed)].extend(numbers_in(&result.answer));
        if let Some(failure) = result.failure()
            && outcome.failures.len() < MAX_KINDS_OF_FAILURE
            && !outcome.failures.iter().any(|known| known.is_like(failure))
        {
            outcome.failures.push(failure.clone());
        }
        if let Some(description) = result.description.filter(|_| outcome.columns.is_empty()) {
            outcome.columns = description
                .columns
                .into_iter()
                .map(|one| one.name)
                .collect();
        }
    }
}

impl<'a> Replays<'a> {
    /// The traces among the workloads. Preparing them has planned their replays.
    pub fn of(workloads: &'a [Box<dyn Workload>], major: u32) -> Self {
        let traces = workloads.iter().filter(|one| one.calibration().is_some());
        Self(traces.filter_map(|trace| trace.sql_work(major)).collect())
    }

    pub fn entry_counts(&self) -> Vec<usize> {
        self.0.iter().map(|work| work.entry_count()).collect()
    }

    /// The name and the statements of each trace.
    pub fn listings(&self) -> Vec<(&str, Vec<ListedStatement>)> {
        let all = self.0.iter();
        all.map(|work| (work.name(), work.listing())).collect()
    }

    pub fn file(&self, index: usize) -> Object {
        Object::File(self.0[index].name().to_owned())
    }

    /// Names each trace of which some executions are left out.
    pub fn gaps(&self) -> Findings {
        let mut findings = Findings::default();
        for (index, work) in self.0.iter().enumerate() {
            let groups = work.listing().into_iter().filter_map(|listed| listed.group);
            let all: u64 = groups.map(|group| group.executions).sum();
            let requests = work.requests(Path::new(""), Duration::MAX);
            let executed = requests.filter(|request| matches!(request, Request::Try(trial) if trial.kind == TrialKind::Execution));
            let executed = executed.count() as u64;
            if executed < all {
                let reason = "a check leaves out the executions whose values the trace lacks, and most of a long trace";
                let detail = format!("{} of {} were executed", grouped(executed), grouped(all));
                findings.partly_checked(
                    CheckPart::TracedStatements,
                    self.file(index),
                    reason,
                    Some(detail),
                );
            }
        }
        findings
    }

    /// Replays each trace on the baseline's copy with the marks. Gives, for each of its statements,
    /// the stored statements that it ran to its end.
    pub fn find_statements(
        &self,
        baseline: &Tester,
        marked: &Checkpoint,
        reached: &mut Reached,
    ) -> Result<Vec<Vec<Vec<usize>>>> {
        let mut all = Vec::new();
        for work in &self.0 {
            marked.restore(baseline.root)?;
            let ask_for_marks = |trial: &mut Trial| {
                trial.question = Some(QUERY_OF_THE_MARKS.to_owned());
            };
            let outcomes = replay(&**work, baseline, &ask_for_marks)?.0.into_iter();
            let own = outcomes.map(|outcome| {
                let [ended, failed] = outcome.marks.map(Vec::from_iter);
                reached.add(&failed, false);
                reached.add(&ended, true);
                ended
            });
            all.push(own.collect());
        }
        Ok(all)
    }

    pub fn judge<'s>(
        &self,
        index: usize,
        engines: &Engines,
        start: &Pair<Checkpoint>,
        statements: &'s [Vec<usize>],
    ) -> Result<Vec<ReplayedStatement<'s>>> {
        let work = &*self.0[index];
        let listing = work.listing();
        let mut entries: Vec<EntryJudgement> =
            listing.iter().map(|_| EntryJudgement::default()).collect();
        let mut has_lost_writes = false;
        for repetition in 0..engines.repetitions {
            engines.go_back_to(start)?;
            let started = Instant::now();
            let wanted = entries
                .iter()
                .map(|one| one.judgement.wanted(MAX_ROW_HASHES));
            let (old, new): (Vec<_>, Vec<_>) =
                wanted.map(|both| (both.baseline, both.engine)).unzip();
            let sides = engines.testers.zip(Pair::new(old, new));
            let replays = sides.in_parallel(|(tester, wanted): &(Tester, Vec<RowsWanted>)| {
                tester.commit(vec![Statement::new(USES_UP_NUMBERS); repetition % 2])?;
                let inspect = |trial: &mut Trial| {
                    trial.depth = Depth::Inspect(wanted[trial.entry].clone());
                    trial.effects = Effects::Observed;
                };
                Ok(replay(work, tester, &inspect)?.0)
            })?;
            has_lost_writes = false;
            for ((entry, outcomes), listed) in
                entries.iter_mut().zip(replays.into_pairs()).zip(&listing)
            {
                entry.step(&outcomes, text_of(listed));
                has_lost_writes |= are_written_on_one_side(&outcomes);
            }
            let may_stop = started.elapsed() > QUICK
                && repetition + 1 >= MIN_REPETITIONS
                && !entries.iter().any(EntryJudgement::may_fail_by_chance);
            if may_stop || !entries.iter().any(EntryJudgement::differs) {
                break;
            }
        }
        let judged = entries.into_iter().zip(&listing).zip(statements);
        let replayed = judged.map(|((entry, listed), statements)| ReplayedStatement {
            object: object_of(work, listed),
            sql: text_of(listed).to_owned(),
            verdict: match entry.verdict.unwrap_or(CallVerdict::NoRows) {
                CallVerdict::Changed(_) if has_lost_writes => CallVerdict::FollowsFailure,
                verdict => verdict,
            },
            statements,
        });
        Ok(replayed.collect_vec())
    }
}

impl EntryJudgement {
    fn differs(&self) -> bool {
        self.verdict
            .as_ref()
            .is_some_and(CallVerdict::is_a_difference)
    }

    fn may_fail_by_chance(&self) -> bool {
        self.verdict.iter().any(CallVerdict::may_be_chance)
    }

    /// A statement that has once shown no difference keeps its verdict.
    fn step(&mut self, outcomes: &Pair<EntryOutcome>, sql: &str) {
        if self.verdict.is_some() && !self.differs() {
            return;
        }
        let Pair { baseline, engine } = outcomes;
        let has_ended = baseline.observation.digest.is_some();
        let own = self
            .own_failures
            .get_or_insert_with(|| engine.failures.clone());
        own.retain(|failure| {
            let is_in = |side: &EntryOutcome| side.failures.iter().any(|one| one.is_like(failure));
            has_ended && is_in(engine) && !is_in(baseline)
        });
        self.verdict = Some(if let Some(failure) = own.first() {
            CallVerdict::Fails(failure.clone())
        } else if let Some(limit) = baseline.limit.or(engine.limit) {
            CallVerdict::Stopped(limit)
        } else if !has_ended {
            let failure = baseline.failures.first().cloned();
            failure.map_or(CallVerdict::NoRows, CallVerdict::FailsOnBaseline)
        } else {
            self.judgement
                .step(outcomes.as_ref().map(|side| &side.observation));
            let columns = baseline.columns.iter().map(String::as_str).collect_vec();
            match CallVerdict::of_judgement(&self.judgement, true) {
                CallVerdict::Changed(changed)
                    if changed.is_only_the_order
                        && result_order(sql, &columns) == ResultOrder::WholeRows =>
                {
                    CallVerdict::OrderUnknown
                }
                verdict => verdict,
            }
        });
    }
}

/// Whether one side lacks the writes of a statement, which failed or was stopped only there.
fn are_written_on_one_side(outcomes: &Pair<EntryOutcome>) -> bool {
    let digests = outcomes
        .as_ref()
        .map(|side| side.observation.digest.as_ref());
    let troubles = outcomes
        .as_ref()
        .map(|side| (side.limit, side.failures.len()));
    digests
        .both()
        .into_iter()
        .flatten()
        .any(|digest| digest.has_writes())
        && troubles.baseline != troubles.engine
}

/// A statement that ends the engine ends the replay.
fn replay(
    work: &dyn SqlWork,
    tester: &Tester,
    adjust: &(dyn Fn(&mut Trial) + Sync),
) -> Result<Replay> {
    let requests = || work.requests(tester.database, tester.timeout);
    let count = requests().filter_map(|request| request.entry()).count();
    let counter = Counter::begin(
        &format!("Executing {} on {}", work.name(), tester.name),
        count,
    );
    let adjusted = |_: &mut Replay| {
        Ok(requests().enumerate().map(|(index, mut request)| {
            match &mut request {
                // The first connection only keeps the database open.
                Request::Attach { connection, .. } => connection.fires_triggers = index > 0,
                Request::Try(trial) if trial.kind == TrialKind::Execution => adjust(trial),
                _ => {}
            }
            request
        }))
    };
    let runner = TrialRunner {
        max_restarts: 0,
        ..tester.runner(Some(&counter))
    };
    let mut replay = Replay(vec![EntryOutcome::default(); work.entry_count()]);
    let end = runner.run(&mut replay, adjusted, &mut drop)?;
    if let Some((entry, ending)) = end.and_then(|end| Some((end.next_entry?, end.ending))) {
        replay.add(TrialResult::bare(entry, ending));
    }
    Ok(replay)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::firebird::constants::{isc_except, isc_string_truncation};
    use crate::firebird::status::{StatusCode, StatusMessage, StatusVector};

    #[test]
    fn an_exception_of_the_application_needs_every_repetition() {
        let may_be_chance = |code| {
            let failure = RequestFailure {
                message: String::new(),
                status: StatusVector(vec![StatusMessage {
                    code: StatusCode::Firebird(code),
                    text: String::new(),
                }]),
            };
            let entry = EntryJudgement {
                verdict: Some(CallVerdict::Fails(failure)),
                ..EntryJudgement::default()
            };
            entry.may_fail_by_chance()
        };
        assert!(may_be_chance(isc_except) && !may_be_chance(isc_string_truncation));
    }
}
