//! Tries statements on a throwaway copy, each with a timeout, and takes back what they did.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use super::older_production::OlderProduction;
use crate::firebird::call::CallResult;
use crate::firebird::connection::{Connection, Opening};
use crate::firebird::failure::Failure;
use crate::firebird::outcome::failure_of_sql;
use crate::firebird::root::Root;
use crate::firebird::session::{
    Depth, Limit, Request, Session, SpaceLimits, Trial, TrialEnding, TrialResult,
};
use crate::firebird::statement::Statement;
use crate::firebird::status::RequestFailure;
use crate::host::{self, MB};
use crate::support::files;
use crate::support::parallel;
use crate::support::process::Supervision;
use crate::support::progress::Counter;

/// Each trial asks for the counters of every table that its connection has read. With one
/// connection for all, the time would grow with the square of their number.
pub const TRIALS_PER_CONNECTION: usize = 200;
/// One statement may write this share of the database's size, and never more than this share of
/// the free space.
const DISK_SHARE: u64 = 4;
/// On a small database, one statement may write this much.
const MIN_DISK_BYTES: u64 = 128 * MB;
const MEMORY_BYTES: u64 = 512 * MB;

/// One statement to try.
#[derive(Clone)]
pub struct Probe {
    statement: Statement,
    depth: Depth,
    /// DDL would be committed at once, so it is only rehearsed.
    is_ddl: bool,
    /// These statements of fblab's own run first, in the same transaction.
    pub preparation: Vec<String>,
}

impl Probe {
    /// It is tried in the database's dialect, as the user's own SQL is.
    pub fn new(sql: String, depth: Depth) -> Self {
        Self {
            statement: Statement::new(sql),
            depth,
            is_ddl: false,
            preparation: Vec::new(),
        }
    }

    /// For SQL that fblab wrote, with the names in quotes.
    pub fn own(sql: String, depth: Depth) -> Self {
        let mut probe = Self::new(sql, depth);
        probe.statement = probe.statement.in_dialect_3();
        probe
    }

    pub fn of_ddl(sql: String) -> Self {
        Self {
            is_ddl: true,
            ..Self::new(sql, Depth::Time)
        }
    }
}

/// One engine and its copy.
#[derive(Clone, Copy)]
pub struct Prober<'a> {
    pub name: &'a str,
    pub root: &'a Root,
    pub database: &'a Path,
    pub timeout: Duration,
    /// Without one, it connects as SYSDBA.
    pub login: Option<&'a Connection>,
}

/// The baseline and the engine, which are asked the same.
#[derive(Clone, Copy)]
pub struct Probers<'a> {
    pub baseline: Prober<'a>,
    pub engine: Prober<'a>,
    pub older_production: Option<OlderProduction>,
}

/// What one probe gave on each side.
pub struct Answers {
    pub baseline: TrialResult,
    pub engine: TrialResult,
}

impl<'a> Probers<'a> {
    /// The engine's failure to prepare a statement, unless production has one too.
    pub fn failure_to_prepare<'r>(&self, answers: &'r Answers) -> Option<&'r RequestFailure> {
        let (old, new) = answers.failures();
        new.filter(|new| {
            old.is_none()
                || self
                    .older_production
                    .is_some_and(|older| older.prepares_in_spite_of(new))
        })
    }

    /// The sentence that opens the evidence of a failure on the engine.
    pub fn failure_of_action(&self, action: &str) -> String {
        match self.older_production {
            None => format!("{action} works on {}, and fails.", self.baseline.name),
            Some(_) => format!("{action} fails."),
        }
    }

    pub fn with_engine_in(mut self, root: &'a Root) -> Self {
        self.engine.root = root;
        self
    }

    pub fn with_timeout(mut self, timeout: Duration) -> Self {
        self.baseline.timeout = timeout;
        self.engine.timeout = timeout;
        self
    }

    pub fn logged_in_as(mut self, login: &'a Connection) -> Self {
        self.baseline.login = Some(login);
        self.engine.login = Some(login);
        self
    }

    /// The first side's that has one, such as for a role that the user lacks.
    pub fn refusal_to_connect(&self) -> Result<Option<RequestFailure>> {
        for side in [self.baseline, self.engine] {
            let requests = [side.connect(), Request::Detach];
            let call = side.converse(requests.into_iter(), None, drop)?;
            if let Some(failure) = call.transcript.failure() {
                return Ok(Some(failure.clone()));
            }
        }
        Ok(None)
    }

    /// Both sides work at the same time. The progress is shown under `label`.
    pub fn ask(&self, label: &str, probes: &[Probe]) -> Result<Vec<Answers>> {
        let counter = Counter::begin(label, 2 * probes.len());
        let sides = [self.baseline, self.engine];
        let results = parallel::map(&sides, sides.len(), |side| side.run(probes, &counter));
        let mut results = results.into_iter().collect::<Result<Vec<_>>>()?;
        let engine = results.pop().unwrap_or_default();
        let baseline = results.pop().unwrap_or_default();
        Ok(Answers::paired(baseline, engine))
    }
}

impl Answers {
    pub fn paired(baseline: Vec<TrialResult>, engine: Vec<TrialResult>) -> Vec<Self> {
        let pairs = baseline.into_iter().zip(engine);
        pairs
            .map(|(baseline, engine)| Self { baseline, engine })
            .collect()
    }

    /// The limit that stopped either side.
    pub fn exceeded_limit(&self) -> Option<Limit> {
        limit_of(&self.baseline).or(limit_of(&self.engine))
    }

    /// The baseline's failure and the engine's.
    pub fn failures(&self) -> (Option<&RequestFailure>, Option<&RequestFailure>) {
        (failure_of(&self.baseline), failure_of(&self.engine))
    }
}

pub fn limit_of(result: &TrialResult) -> Option<Limit> {
    match result.ending {
        TrialEnding::Stopped(limit) => Some(limit),
        _ => None,
    }
}

pub fn failure_of(result: &TrialResult) -> Option<&RequestFailure> {
    match &result.ending {
        TrialEnding::Failed(failure) => Some(failure),
        _ => None,
    }
}

impl<'a> Prober<'a> {
    /// Gives one result for each probe. One that ends the engine costs only itself.
    pub fn run(&self, probes: &[Probe], counter: &Counter) -> Result<Vec<TrialResult>> {
        let mut results = Vec::with_capacity(probes.len());
        while results.len() < probes.len() {
            let rest = probes.iter().enumerate().skip(results.len());
            let trials = rest.flat_map(|(entry, probe)| self.requests_for(entry, probe));
            let requests = std::iter::once(self.connect()).chain(trials);
            let call = self.converse(requests.chain([Request::Detach]), None, |result| {
                counter.step();
                results.push(result);
            })?;
            if let Some(failure) = failure_of_sql(&call)
                && results.len() < probes.len()
            {
                let ending =
                    ending_of_the_last(&failure, &call).ok_or_else(|| failure.into_error())?;
                results.push(TrialResult::bare(results.len(), ending));
            }
        }
        results.iter().try_for_each(refuse_a_full_disk)?;
        Ok(results)
    }

    fn connect(&self) -> Request {
        self.attach(self.login.cloned().unwrap_or_default())
    }

    pub fn attach(&self, connection: Connection) -> Request {
        Request::Attach {
            database: self.database.to_owned(),
            opening: Opening::Existing,
            connection,
        }
    }

    pub fn trial(&self, entry: usize, probe: &Probe) -> Request {
        Request::Try(Trial {
            is_undone: probe.is_ddl,
            ..Trial::new(entry, probe.statement.clone(), probe.depth, self.timeout)
        })
    }

    fn requests_for(&self, entry: usize, probe: &Probe) -> Vec<Request> {
        let mut requests = Vec::new();
        if (entry + 1).is_multiple_of(TRIALS_PER_CONNECTION) {
            requests.extend([Request::Detach, self.connect()]);
        }
        for sql in &probe.preparation {
            requests.push(Request::Execute(Statement::new(sql).in_dialect_3()));
        }
        requests.extend([self.trial(entry, probe), Request::Rollback]);
        requests
    }

    /// One start of the engine. `timeout` holds for all of it.
    pub fn converse(
        &self,
        requests: impl Iterator<Item = Request> + Send,
        timeout: Option<Duration>,
        on_trial: impl FnMut(TrialResult) + Send,
    ) -> Result<CallResult> {
        self.root.reset()?;
        let requests = std::iter::once(Request::LimitSpace(self.space_limits()?)).chain(requests);
        let call = self
            .root
            .session_call(Session::of_trials(requests, on_trial))?;
        let result = call.run(Supervision {
            timeout,
            on_tick: &mut |_| (),
        })?;
        self.root.take_log()?;
        Ok(result)
    }

    fn space_limits(&self) -> Result<SpaceLimits> {
        let wanted = (files::size(self.database)? / DISK_SHARE).max(MIN_DISK_BYTES);
        let free = host::free_space(self.database.parent().unwrap_or(self.database))?;
        Ok(SpaceLimits {
            database: self.database.to_owned(),
            disk_bytes: wanted.min(free / DISK_SHARE),
            memory_bytes: MEMORY_BYTES,
        })
    }

    /// Runs statements of fblab's own, commits, and returns the rows that they want.
    pub fn run_own(&self, statements: Vec<Statement>) -> Result<Vec<String>> {
        if statements.is_empty() {
            return Ok(Vec::new());
        }
        let statements = statements.into_iter();
        self.root
            .run_sql(self.database, Opening::Existing, statements, &mut |_| ())
    }

    /// `names` are written as in DDL.
    pub fn set_triggers(&self, names: &[String], are_active: bool) -> Result<()> {
        let state = if are_active { "active" } else { "inactive" };
        let changes = names
            .iter()
            .map(|name| format!("alter trigger {name} {state}"));
        self.run_own(changes.map(Statement::new).collect())
            .map(drop)
    }
}

/// What became of the probe that was under way when the engine's host ended, if that probe is why.
pub fn ending_of_the_last(failure: &Failure, call: &CallResult) -> Option<TrialEnding> {
    if failure.is_a_crash() {
        return Some(TrialEnding::Failed(failure.of_its_last_request()));
    }
    Limit::of_ending(&call.finished.ending).map(TrialEnding::Stopped)
}

pub fn refuse_a_full_disk(result: &TrialResult) -> Result<()> {
    match failure_of(result).and_then(Failure::of_a_full_disk) {
        Some(full_disk) => Err(full_disk.into_error()),
        None => Ok(()),
    }
}
