//! One untimed replay on the baseline. It shows what fails there, which queries have more rows than
//! their clients fetched, and which statements stored code runs by itself.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};

use super::ordering::Recording;
use super::replay::{Replay, Share, StepAction};
use super::requests::ReplayRequests;
use super::step::Execution;
use crate::firebird::root::Root;
use crate::firebird::session::{Request, Stage, TrialEnding, TrialKind, TrialResult};
use crate::firebird::sql::fingerprint;
use crate::results::Obstacle;
use crate::support::progress::Counter;
use crate::trial::{TrialResults, TrialRunner};
use crate::workload::sql_work::stored_text;

/// The texts of `EXECUTE STATEMENT` stay prepared until their transaction ends. A transaction reads
/// the monitoring tables only once, so the question has its own.
const PREPARED_STATEMENTS: &str = "execute block returns (fblab varchar(8000)) as \
    declare texts blob sub_type text character set utf8; declare n int = 1; \
    begin in autonomous transaction do \
    select list(rpad(substring(mon$sql_text from 1 for 8000), 8000), '') from mon$statements \
    where mon$attachment_id = current_connection \
    into texts; while (n < char_length(texts)) do \
    begin fblab = trim(substring(texts from n for 8000)); suspend; n = n + 8000; end end";
/// An engine keeps 16 such texts. The answer also has the cursor and the question.
const MAX_ANSWERS: usize = 18;
/// The question follows this many cursors for each group that may be nested in them.
const QUESTIONS_PER_GROUP: usize = 20;
const ROWS_BY_CHANCE: u64 = 100;
const MAX_MESSAGES: usize = 10_000;

/// The baseline, with a copy that may be changed.
pub struct TryOut<'a> {
    pub name: &'a str,
    pub recording: &'a Recording,
    pub root: &'a Root,
    pub database: &'a Path,
    pub timeout: Duration,
}

/// A trial's entry is its step.
#[derive(Default)]
struct BaselineResults {
    failures: HashMap<usize, StepFailure>,
    /// The queries that have more rows than their clients fetched.
    cut: HashSet<usize>,
    /// The fingerprints of the statements that stored code ran.
    nested: HashSet<String>,
    /// The cursors of which all such statements are known.
    known_cursors: HashSet<usize>,
}

struct StepFailure {
    obstacle: Obstacle,
    action: StepAction,
    message: Option<String>,
}

impl TryOut<'_> {
    /// Returns the groups that were left out as nested, and have proved to be a client's.
    pub fn settle(&self, replay: &mut Replay) -> Result<HashSet<usize>> {
        let recording = self.recording;
        let mut results = BaselineResults::default();
        let mut tried = replay.clone();
        let limits = replay.running(recording).filter_map(|(step, execution)| {
            Some((step, self.rows_that_show_an_early_stop(&execution)?))
        });
        tried.row_limits = limits.collect();
        let cursors = &self.cursors_to_ask_after(replay);
        let requests = |_: &mut BaselineResults| {
            let requests = ReplayRequests {
                recording,
                replay: &tried,
                database: self.database.to_owned(),
                timeout: self.timeout,
            };
            let all = requests.all(|step, _| step);
            Ok(all.map(|request| with_a_question(request, cursors)))
        };
        let sent = replay
            .plans
            .iter()
            .filter(|plan| plan.action != StepAction::LeftOut);
        let count = sent.count();
        let counter = Counter::begin(&format!("Trying out {} on the baseline", self.name), count);
        let runner = TrialRunner {
            counter: Some(&counter),
            ..TrialRunner::new(self.root)
        };
        if let Some(end) = runner.run(&mut results, requests, &mut drop)? {
            return Err(end.failure.into_error())
                .with_context(|| format!("the baseline cannot replay the trace `{}`", self.name));
        }

        self.record_failures(replay, &results.failures);
        let of_clients = self.settle_nesting(replay, &results);
        let cut = recording.executions(|step| results.cut.contains(&step));
        replay.row_limits = cut.map(|(step, one)| (step, fetched_rows(&one))).collect();
        Ok(of_clients)
    }

    fn settle_nesting(&self, replay: &mut Replay, results: &BaselineResults) -> HashSet<usize> {
        let doubtful = replay.maybe_nested.clone();
        let mut of_clients = HashSet::new();
        for (step, execution) in self
            .recording
            .executions(|step| doubtful.contains_key(&step))
        {
            let group = &self.recording.groups.all[execution.group];
            if results.nested.contains(&group.fingerprint) {
                replay.leave_out(step, Share::Nested);
                replay.maybe_nested.remove(&step);
            } else if results.known_cursors.contains(&doubtful[&step]) {
                of_clients.insert(execution.group);
            }
        }
        of_clients
    }

    /// A trace does not say whether a client got to the end. Code that writes may give a few more rows
    /// by chance, and to stop it early would lose its last writes.
    fn rows_that_show_an_early_stop(&self, execution: &Execution) -> Option<u64> {
        let is_a_cursor = self.recording.groups.all[execution.group].may_be_a_cursor();
        let cost = execution.finish.cost.filter(|_| is_a_cursor)?;
        let rows = fetched_rows(execution);
        Some(
            rows + if cost.has_changed_pages {
                rows + ROWS_BY_CHANCE
            } else {
                1
            },
        )
    }

    fn cursors_to_ask_after(&self, replay: &Replay) -> HashSet<usize> {
        let doubtful = &replay.maybe_nested;
        let mut by_group: HashMap<usize, HashSet<usize>> = HashMap::new();
        for (step, execution) in self
            .recording
            .executions(|step| doubtful.contains_key(&step))
        {
            let cursors = by_group.entry(execution.group).or_default();
            if cursors.len() < QUESTIONS_PER_GROUP {
                cursors.insert(doubtful[&step]);
            }
        }
        by_group.into_values().flatten().collect()
    }

    /// An execution that fails is still run, because it may use up a sequence's number.
    fn record_failures(&self, replay: &mut Replay, failures: &HashMap<usize, StepFailure>) {
        let group_count = self.recording.groups.all.len();
        for (step, execution) in self
            .recording
            .executions(|step| failures.contains_key(&step))
        {
            let failure = &failures[&step];
            let plan = &mut replay.plans[step];
            plan.action = failure.action;
            let is_an_error = failure.obstacle == Obstacle::ErrorsOnBothSides;
            if is_an_error && failure.action == StepAction::Run && execution.finish.has_failed {
                continue;
            }
            plan.share = Share::Failed(if is_an_error && execution.has_made_up_blob {
                Obstacle::BlobParameter
            } else {
                failure.obstacle
            });
            if let Some(message) = &failure.message {
                let first = replay.first_errors.entry(execution.group);
                first.or_insert_with(|| stored_text(message, group_count));
            }
        }
    }
}

/// A client that got no row may still have asked for one.
fn fetched_rows(execution: &Execution) -> u64 {
    let cost = execution.finish.cost.unwrap_or_default();
    cost.fetched_rows.max(1)
}

fn with_a_question(mut request: Request, cursors: &HashSet<usize>) -> Request {
    if let Request::Try(trial) = &mut request
        && trial.kind == TrialKind::Execution
        && cursors.contains(&trial.entry)
    {
        trial.question = Some(PREPARED_STATEMENTS.to_owned());
    }
    request
}

impl TrialResults for BaselineResults {
    fn add(&mut self, result: TrialResult) {
        let step = result.entry;
        let texts = result.answer.iter();
        self.nested.extend(texts.map(|text| fingerprint(text)));
        if result.ending == TrialEnding::Done && (1..MAX_ANSWERS).contains(&result.answer.len()) {
            self.known_cursors.insert(step);
        }
        self.cut.extend(result.is_cut.then_some(step));
        let (obstacle, action) = match (&result.ending, result.stage) {
            (TrialEnding::Done, _) => return,
            (TrialEnding::NotRun, _) if result.kind == TrialKind::EndOfTransaction => return,
            (TrialEnding::NotRun, _) => (Obstacle::BinaryParameter, StepAction::Run),
            (TrialEnding::Stopped(_), _) => (Obstacle::Timeout, StepAction::OnlyPrepared),
            (_, Stage::Connecting) => (Obstacle::LoginFails, StepAction::Run),
            (_, Stage::Preparing) => (Obstacle::ErrorsOnBothSides, StepAction::OnlyPrepared),
            (_, Stage::Executing) => (Obstacle::ErrorsOnBothSides, StepAction::Run),
        };
        let failure = result
            .failure()
            .filter(|_| self.failures.len() < MAX_MESSAGES);
        let message = failure.map(|failure| failure.message.clone());
        self.failures.entry(step).or_insert(StepFailure {
            obstacle,
            action,
            message,
        });
    }
}
