//! Executes one engine's script on a fresh copy, as often as an inspection needs.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use encoding_rs::mem::{decode_latin1, encode_latin1_lossy};
use itertools::Itertools;

use super::execution::{Execution, OutcomeEnding};
use crate::analysis::FailureSign;
use crate::dataset::{MasterCopy, Recipe, ResolvedEngine, ScratchCopy};
use crate::firebird::config::Config;
use crate::firebird::connection::{Connection, Opening};
use crate::firebird::observing::{GRANT_OF_THE_OBSERVER, ddl_of_the_write_log};
use crate::firebird::root::Root;
use crate::firebird::schema::{Catalog, Schema};
use crate::firebird::session::{
    Depth, Effects, Limit, Request, RowsWanted, Trial, TrialEnding, TrialKind,
};
use crate::firebird::sql::{with_its_sort_keys, with_ties_broken};
use crate::firebird::statement::{Description, Statement};
use crate::lab::measure::{EngineRunner, refuse_if_full};
use crate::lab::schedule::ScheduledCase;
use crate::results::{Cache, RunRecord};
use crate::support::progress::{Progress, SeriesPosition};
use crate::trial::{TrialRunner, USES_UP_NUMBERS};
use crate::workload::{FailureCounter, SqlWork, error_of};

/// Hashing every value takes time, so timeouts are this many times as long as in a run.
const TIMEOUT_FACTOR: u32 = 5;
/// After this many statements that end the engine, the script is given up.
const MAX_FATAL_STATEMENTS: usize = 3;

/// One side of an inspection.
pub struct ScriptExecutor<'a> {
    pub runner: &'a EngineRunner<'a>,
    /// The engine's index in the plan.
    pub engine: usize,
    pub master: MasterCopy,
    /// The database's block in `databases.conf`.
    pub block: &'a Config,
    work: Box<dyn SqlWork + 'a>,
    case: &'a ScheduledCase<'a>,
    /// One of its timed runs that got to its end.
    timed_run: Option<&'a RunRecord>,
    label: String,
    /// These statements exceed their timeout, so they are only prepared.
    endless: BTreeSet<usize>,
    /// These statements end the engine, so they are left out.
    fatal: BTreeMap<usize, TrialEnding>,
    /// The DDL that makes large tables note their changes.
    write_log: Vec<String>,
    /// The groups that fail on the engine, by their index.
    pub failure_signs: BTreeMap<usize, FailureSign>,
    executions: usize,
    /// The time of the last execution, with that of copying the master.
    pub elapsed: Duration,
}

/// What is different in one execution.
#[derive(Default)]
pub struct Variation<'a> {
    /// Another root than the engine's own.
    pub root: Option<&'a Root>,
    pub refreshes_statistics: bool,
    /// The statements whose changes are taken back at once.
    pub undone: BTreeSet<usize>,
    pub rows: BTreeMap<usize, RowsWanted>,
    /// These queries also return their sort keys. Each has its description without them.
    pub with_sort_keys: BTreeMap<usize, Arc<Description>>,
    /// These statements are sorted by their columns too, wherever they have a limit.
    pub without_ties: BTreeMap<usize, TieBreak>,
    /// `Execution` explains this.
    pub narrowed: BTreeMap<usize, usize>,
    /// Whether the copy is restored and prepared anew, and is not one of the master.
    pub is_prepared_anew: bool,
}

#[derive(Clone, Copy)]
pub struct TieBreak {
    pub column_count: usize,
    /// The statement may now have to sort a huge table.
    pub timeout: Duration,
}

impl<'a> ScriptExecutor<'a> {
    pub fn new(
        runner: &'a EngineRunner<'a>,
        case: &'a ScheduledCase<'a>,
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
            case,
            timed_run,
            label: format!("Executing {} on {}", case.key.operation, resolved.spec.name),
            endless: endless.map(|(_, index)| index).collect(),
            fatal: BTreeMap::new(),
            write_log: Vec::new(),
            failure_signs: BTreeMap::new(),
            executions: 0,
            elapsed: Duration::ZERO,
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
        let started = Instant::now();
        let lab = self.runner.lab;
        let root = variation.root.unwrap_or(self.own_root());
        let mut runner = TrialRunner {
            process_timeout: lab.plan.timeout.map(|timeout| timeout * TIMEOUT_FACTOR),
            ..TrialRunner::new(root)
        };
        // A remedy with which a statement ends the engine is no remedy.
        if variation.root.is_none() {
            runner.max_restarts = MAX_FATAL_STATEMENTS - self.fatal.len();
        }
        let progress = Progress::within(SeriesPosition::ALONE, &self.label, None);
        let progress = RefCell::new(progress);
        let mut copy = None;
        // Each statement may depend on all before it, so a new process starts with a fresh copy.
        let requests = |execution: &mut Execution| {
            copy = None;
            let fresh = self.fresh_copy(root, variation, &mut progress.borrow_mut())?;
            execution.restart(self.work.entry_count());
            execution.failures = self.has_groups().then(FailureCounter::default);
            execution.narrowed.clone_from(&variation.narrowed);
            let left_out = execution.fatal.keys().copied().collect();
            Ok(self.requests(copy.insert(fresh), variation, left_out))
        };
        let mut execution = Execution::default();
        execution.fatal.clone_from(&self.fatal);
        let mut on_read = |bytes| progress.borrow_mut().reached(bytes);
        if let Some(end) = runner.run(&mut execution, requests, &mut on_read)? {
            refuse_if_full(lab.work_dir.folder(), &end.failure)?;
            if end.next_entry.is_some() {
                return Err(end.failure.into_error());
            }
        }
        self.executions += 1;
        self.fatal.clone_from(&execution.fatal);
        self.add_what_did_not_end(&mut execution, variation);
        let counted = execution.failures.as_ref().map(FailureCounter::all);
        for failed in counted.unwrap_or_default() {
            let sign = self.failure_signs.get(&failed.statement);
            if sign.is_some_and(|sign| sign.shows_in(&failed)) {
                execution.fail_group(failed.statement, failed.kind, &failed.message);
            }
        }
        if !variation.is_prepared_anew {
            self.elapsed = started.elapsed();
        }
        Ok(execution)
    }

    pub fn read_schema(&self) -> Result<Schema> {
        let master = &self.master;
        master.with_own_job(|| Schema::read(self.own_root(), &master.path))
    }

    /// Makes those of the tables that the copy has from the start note their changes.
    pub fn log_writes_to(&mut self, names: &BTreeSet<String>) -> Result<()> {
        let schema = self.read_schema()?;
        let tables = schema.tables.values();
        let tables = tables.filter(|table| names.contains(&table.name.to_string()));
        self.write_log =
            ddl_of_the_write_log(tables.map(|one| (&one.name, one.number)), schema.dialect);
        Ok(())
    }

    /// Whether an entry may be executed many times, between the others.
    pub fn has_groups(&self) -> bool {
        self.work.coverage().is_some()
    }

    pub fn has_a_prepare_script(&self) -> bool {
        self.recipe().database.prepare.is_some()
    }

    fn recipe(&self) -> &'a Recipe {
        &self.runner.lab.recipes[self.case.database]
    }

    /// Those of the entries that give only their first rows, each with its number of executions.
    pub fn limited_among(&self, entries: &BTreeSet<usize>) -> HashMap<usize, usize> {
        let requests = self.work.requests(&self.master.path, Duration::MAX);
        let limited = requests.filter_map(|request| {
            let Request::Try(Trial {
                entry, statement, ..
            }) = request
            else {
                return None;
            };
            let has_a_limit = || {
                statement.max_rows.is_some() || with_ties_broken(&statement.sql, 1, false).is_some()
            };
            (entries.contains(&entry) && has_a_limit()).then_some(entry)
        });
        limited.counts()
    }

    fn fresh_copy(
        &self,
        root: &Root,
        variation: &Variation,
        progress: &mut Progress,
    ) -> Result<ScratchCopy> {
        self.runner.lab.work_dir.fresh_output(None)?;
        let copy = if variation.is_prepared_anew {
            self.runner
                .builder
                .prepared_anew(self.recipe(), self.engine)?
        } else {
            self.runner
                .fresh_copy(&self.master, Cache::Warm, progress)?
        };
        if variation.refreshes_statistics {
            Catalog::of(root, &copy).refresh_statistics()?;
        }
        let triggers =
            self.runner
                .triggers_for(self.case.workload, self.case.database, &self.master);
        self.runner
            .builder
            .enable_triggers(self.engine, &triggers, &copy)?;
        Ok(copy)
    }

    fn requests<'s>(
        &'s self,
        copy: &Path,
        variation: &'s Variation,
        left_out: BTreeSet<usize>,
    ) -> impl Iterator<Item = Request> + Send + use<'s> {
        let mut first = Vec::new();
        // No execution has the numbers of the first, nor those of the one before it.
        let spare_connections = if self.executions == 0 {
            0
        } else {
            1 + self.executions % 2
        };
        for _ in 0..spare_connections {
            first.extend(own_connection(copy, [USES_UP_NUMBERS]));
        }
        let mut logins = self.work.requests(copy, Duration::MAX);
        let has_a_user = logins.any(|request| {
            matches!(request, Request::Attach { connection, .. } if !connection.is_of_sysdba())
        });
        let grant = has_a_user.then_some(GRANT_OF_THE_OBSERVER).into_iter();
        // A remedy is judged by its fetches, which the write log would add to.
        let write_log = self.write_log.iter().filter(|_| variation.root.is_none());
        let ddl: Vec<&str> = grant.chain(write_log.map(String::as_str)).collect();
        if !ddl.is_empty() {
            first.extend(own_connection(copy, ddl));
        }
        let Self {
            work,
            endless,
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
            let wanted = rows.get(&trial.entry).cloned();
            trial.depth = Depth::Inspect(wanted.unwrap_or(RowsWanted::Nothing));
            trial.effects = Effects::Observed;
            if endless.contains(&trial.entry) {
                trial.depth = Depth::Prepare;
            }
            trial.is_undone = undone.contains(&trial.entry);
            allow_for_hashing(trial, *timed_run);
            if let Some(tie_break) = variation.without_ties.get(&trial.entry) {
                let is_cut = trial.statement.max_rows.is_some();
                edit(&mut trial.statement, |sql| {
                    with_ties_broken(sql, tie_break.column_count, is_cut)
                });
                trial.timeout = trial.timeout.min(tie_break.timeout);
            }
            if let Some(description) = variation.with_sort_keys.get(&trial.entry) {
                let columns: Vec<&str> = description.columns.iter().map(|one| &*one.name).collect();
                add_sort_keys(&mut trial.statement, &columns);
            }
            (!left_out.contains(&trial.entry)).then_some(request)
        });
        first.into_iter().chain(own)
    }

    /// Gives each statement that was cancelled, only prepared or left out its ending.
    fn add_what_did_not_end(&mut self, execution: &mut Execution, variation: &Variation) {
        let mut too_slow_to_hash = Vec::new();
        for &index in &execution.timed_out {
            if has_finished(self.timed_run, index) {
                too_slow_to_hash.push(index);
            } else if variation.root.is_none() && !variation.without_ties.contains_key(&index) {
                self.endless.insert(index);
            }
        }
        for (&index, ending) in &self.fatal {
            let is_timeout = matches!(ending, TrialEnding::Stopped(_));
            if is_timeout && has_finished(self.timed_run, index) {
                too_slow_to_hash.push(index);
            }
            execution.end(index, ending);
        }
        for &index in &self.endless {
            execution.end(index, &TrialEnding::Stopped(Limit::Time));
        }
        for index in too_slow_to_hash {
            execution.outcomes[index].ending = OutcomeEnding::Unknown;
        }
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

fn add_sort_keys(statement: &mut Statement, columns: &[&str]) {
    edit(statement, |sql| with_its_sort_keys(sql, columns));
}

/// Text in another character set is edited as Latin-1, which has a letter for every byte.
fn edit(statement: &mut Statement, edited: impl Fn(&str) -> Option<String>) {
    let Some(sql) = edited(&statement.sql) else {
        return;
    };
    if let Some(encoded) = &mut statement.encoded {
        let Some(letters) = edited(&decode_latin1(encoded)) else {
            return;
        };
        *encoded = encode_latin1_lossy(&letters).into_owned();
    }
    statement.sql = sql;
}

/// Connects as SYSDBA, runs the statements and commits.
fn own_connection<'s>(copy: &Path, statements: impl IntoIterator<Item = &'s str>) -> Vec<Request> {
    let mut requests = vec![Request::Attach {
        database: copy.to_owned(),
        opening: Opening::Existing,
        connection: Connection::default(),
    }];
    let statements = statements.into_iter().map(Statement::new);
    requests.extend(statements.map(Request::Execute));
    requests.extend([Request::Commit, Request::Detach]);
    requests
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
