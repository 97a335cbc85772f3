//! One engine with its script and its database, which can be executed again and again.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result};
use encoding_rs::mem::{decode_latin1, encode_latin1_lossy};

use super::execution::{Execution, OutcomeEnding};
use crate::dataset::{MasterCopy, ResolvedEngine};
use crate::firebird::catalog::Catalog;
use crate::firebird::config::Config;
use crate::firebird::connection::{Connection, Opening};
use crate::firebird::failure::Failure;
use crate::firebird::outcome::failure_of_sql;
use crate::firebird::root::Root;
use crate::firebird::session::{
    Depth, Limit, Request, RowsWanted, Session, Trial, TrialEnding, TrialKind, TrialResult,
};
use crate::firebird::sql::with_its_sort_keys;
use crate::firebird::statement::Statement;
use crate::lab::measure::{EngineRunner, refuse_if_full};
use crate::lab::schedule::ScheduledCase;
use crate::results::{Cache, RunRecord};
use crate::support::process::Supervision;
use crate::support::progress::{Progress, SeriesPosition};
use crate::workload::{SqlWork, error_of};

/// Hashing every value takes time, so timeouts are this many times as long as in a run.
const TIMEOUT_FACTOR: u32 = 5;
/// After this many statements that end the engine, the script is given up.
const MAX_CRASHES: usize = 3;

/// One side of an inspection.
pub struct Subject<'a> {
    pub runner: &'a EngineRunner<'a>,
    /// Its index in the plan.
    pub engine: usize,
    pub master: MasterCopy,
    /// The database's block in `databases.conf`.
    pub block: &'a Config,
    work: Box<dyn SqlWork + 'a>,
    fires_triggers: bool,
    /// One of its timed runs that got to its end.
    timed_run: Option<&'a RunRecord>,
    label: String,
    /// These statements exceed their timeout, so they are only prepared.
    endless: BTreeSet<usize>,
    /// These statements end the engine, so they are left out. Each has its message.
    fatal: BTreeMap<usize, String>,
    has_been_executed: bool,
}

/// What is different in one execution.
#[derive(Default)]
pub struct Variation<'a> {
    /// It takes the place of the engine's own.
    pub root: Option<&'a Root>,
    pub refreshes_statistics: bool,
    /// The statements whose changes are taken back at once.
    pub undone: BTreeSet<usize>,
    pub rows: BTreeMap<usize, RowsWanted>,
    /// These queries also return their sort keys. Each has the names of its own columns.
    pub with_sort_keys: BTreeMap<usize, Vec<&'a str>>,
}

/// What was heard of one start of the engine.
struct Hearing {
    execution: Execution,
    /// The number of trials that answered.
    answers: usize,
    timed_out: Vec<usize>,
    full_disk: Option<Failure>,
}

impl<'a> Subject<'a> {
    pub fn new(
        runner: &'a EngineRunner<'a>,
        case: &ScheduledCase<'a>,
        engine: usize,
        runs: &'a [RunRecord],
    ) -> Result<Self> {
        let resolved = &runner.lab.engines[engine];
        let work = case.workload.sql_work(resolved.version().major());
        let timed_run = runs.iter().find(|run| {
            run.case == case.key && run.engine == resolved.spec.name && run.got_to_its_end()
        });
        let timeout = error_of(&TrialEnding::Stopped(Limit::Time));
        let timed = timed_run.iter().flat_map(|run| &run.statements).zip(0..);
        let endless = timed.filter(|(statement, _)| statement.error.as_deref() == timeout);
        let recipe = &runner.lab.recipes[case.database];
        let master = runner.builder.master(recipe, engine)?;
        runner.set_block(case.database, engine);
        Ok(Self {
            runner,
            engine,
            master,
            block: &runner.lab.blocks[case.database][engine],
            work: work.context("no script for this version")?,
            fires_triggers: case.workload.fires_triggers(),
            timed_run,
            label: format!("Executing {} on {}", case.key.operation, resolved.spec.name),
            endless: endless.map(|(_, index)| index).collect(),
            fatal: BTreeMap::new(),
            has_been_executed: false,
        })
    }

    pub fn resolved(&self) -> &'a ResolvedEngine {
        &self.runner.lab.engines[self.engine]
    }

    pub fn own_root(&self) -> &'a Root {
        &self.runner.roots[self.engine]
    }

    /// Executes the script on a fresh copy. The error is a `Failure` if the engine cannot.
    pub fn execute(&mut self, variation: &Variation) -> Result<Execution> {
        loop {
            let started = Instant::now();
            let (mut hearing, failure) = self.start_once(variation)?;
            self.has_been_executed = true;
            if let Some(failure) = failure
                && let Some(unanswered) = self.entry_of_trial(hearing.answers, variation)
            {
                self.blame(unanswered, failure, variation)?;
                continue;
            }
            hearing.execution.elapsed = started.elapsed();
            return Ok(self.completed(hearing, variation));
        }
    }

    /// Whether an entry may be executed many times, between the others.
    pub fn has_groups(&self) -> bool {
        self.work.coverage().is_some()
    }

    fn start_once(&self, variation: &Variation) -> Result<(Hearing, Option<Failure>)> {
        let lab = self.runner.lab;
        let root = variation.root.unwrap_or(self.own_root());
        let mut progress = Progress::within(SeriesPosition::ALONE, &self.label, None);
        lab.work_dir.fresh_output(None)?;
        let copy = self
            .runner
            .fresh_copy(&self.master, Cache::Warm, &mut progress)?;
        if variation.refreshes_statistics {
            Catalog::of(root, &copy).refresh_statistics()?;
        }
        if self.fires_triggers {
            let builder = &self.runner.builder;
            builder.enable_triggers(self.engine, &self.master, &copy)?;
        }
        root.reset()?;
        let mut hearing = Hearing {
            execution: Execution::new(self.work.entry_count()),
            answers: 0,
            timed_out: Vec::new(),
            full_disk: None,
        };
        let requests = self.requests(&copy, variation);
        let session = Session::of_trials(requests, |trial| hearing.add(trial));
        let result = root.session_call(session)?.run(Supervision {
            timeout: lab.plan.timeout.map(|timeout| timeout * TIMEOUT_FACTOR),
            on_tick: &mut |child| {
                progress.reached(child.calls().map_or(0, |calls| calls.read_bytes))
            },
        })?;
        root.take_log()?;
        let failure = failure_of_sql(&result);
        if let Some(full_disk) = hearing.full_disk {
            return Err(full_disk.into_error());
        }
        if let Some(failure) = &failure {
            refuse_if_full(lab.work_dir.folder(), failure)?;
        }
        self.runner.keep_as_spent(&copy)?;
        Ok((hearing, failure))
    }

    /// `number` counts the trials that are sent, from 0.
    fn entry_of_trial(&self, number: usize, variation: &Variation) -> Option<usize> {
        let requests = self.requests(&self.master.path, variation);
        let mut entries = requests.filter_map(|request| match request {
            Request::Try(trial) => Some(trial.entry),
            _ => None,
        });
        entries.nth(number)
    }

    fn requests<'s>(
        &'s self,
        copy: &Path,
        variation: &'s Variation,
    ) -> impl Iterator<Item = Request> + Send + use<'s> {
        let spare = spare_connection(copy).into_iter();
        let spare = spare.filter(|_| self.has_been_executed);
        let Self {
            work,
            endless,
            fatal,
            timed_run,
            ..
        } = self;
        let Variation { undone, rows, .. } = variation;
        let own = work.requests(copy, self.runner.lab.statement_timeout());
        let own = own.filter_map(move |mut request| {
            let Request::Try(trial) = &mut request else {
                return Some(request);
            };
            if trial.kind == TrialKind::EndOfTransaction {
                return Some(request);
            }
            let wanted = rows.get(&trial.entry).copied();
            trial.depth = Depth::Inspect(wanted.unwrap_or(RowsWanted::Nothing));
            if endless.contains(&trial.entry) {
                trial.depth = Depth::Prepare;
            }
            trial.is_undone = undone.contains(&trial.entry);
            if let Some(columns) = variation.with_sort_keys.get(&trial.entry) {
                add_sort_keys(&mut trial.statement, columns);
            }
            allow_for_hashing(trial, *timed_run);
            (!fatal.contains_key(&trial.entry)).then_some(request)
        });
        spare.collect::<Vec<_>>().into_iter().chain(own)
    }

    /// Notes that the statement at `index` ended the engine, so that the next start leaves it out.
    fn blame(&mut self, index: usize, failure: Failure, variation: &Variation) -> Result<()> {
        // A trace's commit has the index of its last statement, and is never left out.
        let is_hopeless = self.fatal.len() == MAX_CRASHES || self.fatal.contains_key(&index);
        if !failure.is_a_crash() || variation.root.is_some() || is_hopeless {
            return Err(failure.into_error());
        }
        self.fatal.insert(index, failure.to_string());
        Ok(())
    }

    fn completed(&mut self, hearing: Hearing, variation: &Variation) -> Execution {
        let mut execution = hearing.execution;
        for index in hearing.timed_out {
            if has_finished(self.timed_run, index) {
                execution.outcomes[index].ending = OutcomeEnding::Unknown;
            } else if variation.root.is_none() {
                self.endless.insert(index);
            }
        }
        let timeout = error_of(&TrialEnding::Stopped(Limit::Time)).unwrap_or_default();
        for &index in &self.endless {
            execution.outcomes[index].ending = OutcomeEnding::Failed(timeout.to_owned());
        }
        for (&index, message) in &self.fatal {
            execution.outcomes[index].ending = OutcomeEnding::Failed(message.clone());
        }
        execution
    }
}

impl Hearing {
    fn add(&mut self, trial: TrialResult) {
        self.answers += 1;
        match &trial.ending {
            TrialEnding::Stopped(_) => self.timed_out.push(trial.entry),
            TrialEnding::Failed(failure) if self.full_disk.is_none() => {
                self.full_disk = Failure::of_a_full_disk(failure);
            }
            _ => {}
        }
        self.execution.add(trial);
    }
}

fn has_finished(timed_run: Option<&RunRecord>, index: usize) -> bool {
    timed_run.is_some_and(|run| run.seconds_of_statement(index).is_some())
}

fn allow_for_hashing(trial: &mut Trial, timed_run: Option<&RunRecord>) {
    if has_finished(timed_run, trial.entry) {
        trial.timeout = trial.timeout.saturating_mul(TIMEOUT_FACTOR);
    }
}

/// Text in another character set is edited as Latin-1, which has a letter for every byte.
fn add_sort_keys(statement: &mut Statement, columns: &[&str]) {
    let Some(longer) = with_its_sort_keys(&statement.sql, columns) else {
        return;
    };
    if let Some(encoded) = &mut statement.encoded {
        let Some(letters) = with_its_sort_keys(&decode_latin1(encoded), columns) else {
            return;
        };
        *encoded = encode_latin1_lossy(&letters).into_owned();
    }
    statement.sql = longer;
}

/// It uses up a number of each kind, so that a result with `CURRENT_TRANSACTION` or
/// `CURRENT_CONNECTION` in it shows that it varies.
fn spare_connection(copy: &Path) -> [Request; 4] {
    [
        Request::Attach {
            database: copy.to_owned(),
            opening: Opening::Existing,
            connection: Connection::default(),
        },
        Request::Execute(Statement::new(
            "select current_connection from rdb$database",
        )),
        Request::Commit,
        Request::Detach,
    ]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_query_in_a_windows_code_page_gets_its_sort_keys_and_keeps_its_bytes() {
        let mut query = Statement::new("select a from t where b = '€' order by c");
        query.set_bytes(b"select a from t where b = '\x80' order by c".to_vec());
        add_sort_keys(&mut query, &["A"]);
        assert_eq!(
            query.bytes(),
            b"select a , c\nfrom t where b = '\x80' order by c"
        );
    }
}
