//! Tries statements that do not depend on each other, and rolls each one back.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use super::pair::Pair;
use super::runner::{EarlyEnd, TrialRunner};
use crate::firebird::charset::Charset;
use crate::firebird::connection::{Connection, Opening, TransactionMode};
use crate::firebird::root::Root;
use crate::firebird::session::{Depth, Effects, Limit, Request, Trial, TrialEnding, TrialResult};
use crate::firebird::sql::Name;
use crate::firebird::statement::Statement;
use crate::firebird::status::RequestFailure;
use crate::support::progress::Counter;

/// Each trial asks for the counters of every table that its connection has read. With one
/// connection for all, the time would grow with the square of their number.
const TRIALS_PER_CONNECTION: usize = 200;
/// A table may be of any size, so a scan has as good as no timeout.
const TIMEOUT_OF_A_SCAN: Duration = Duration::from_secs(365 * 24 * 60 * 60);
/// The time that a login gets to start the engine, on top of the timeout.
const TIME_TO_START: Duration = Duration::from_secs(5);

/// One statement to try.
#[derive(Clone)]
pub struct TestStatement {
    pub statement: Statement,
    pub depth: Depth,
    /// DDL would be committed at once, so the host takes it back.
    is_ddl: bool,
    /// `Trial` explains these.
    pub mode: Option<TransactionMode>,
    pub effects: Effects,
    pub sequences: Option<Vec<Name>>,
    pub is_sorted: bool,
    pub question: Option<String>,
    /// Another timeout and another login than the tester's.
    pub timeout: Option<Duration>,
    pub login: Option<Connection>,
}

impl TestStatement {
    /// A statement in the database's dialect, as the user's own SQL is.
    pub fn new(sql: impl Into<String>, depth: Depth) -> Self {
        Self {
            statement: Statement::new(sql.into()),
            depth,
            is_ddl: false,
            mode: None,
            effects: Effects::Ignored,
            sequences: None,
            is_sorted: false,
            question: None,
            timeout: None,
            login: None,
        }
    }

    /// A statement that fblab wrote, with the names in quotes.
    pub fn own(sql: impl Into<String>, depth: Depth) -> Self {
        let mut test = Self::new(sql, depth);
        test.statement = test.statement.in_dialect_3();
        test
    }

    /// Stands in for a statement that one side does not have.
    pub fn trivial() -> Self {
        Self::new(Statement::trivial().sql, Depth::Time)
    }

    pub fn of_ddl(sql: String) -> Self {
        Self {
            is_ddl: true,
            ..Self::new(sql, Depth::Time)
        }
    }
}

/// One engine, and the copy that statements are tried on.
#[derive(Clone, Copy)]
pub struct Tester<'a> {
    pub name: &'a str,
    pub root: &'a Root,
    pub database: &'a Path,
    pub timeout: Duration,
    /// With no login, the tester connects as SYSDBA.
    pub login: Option<&'a Connection>,
}

impl<'a> Tester<'a> {
    /// The runner for code that a user wrote. A trial that ends the engine costs only itself.
    pub fn runner(&self, counter: Option<&'a Counter>) -> TrialRunner<'a> {
        TrialRunner {
            limits_space_in: Some(self.database),
            max_restarts: usize::MAX,
            counter,
            ..TrialRunner::new(self.root)
        }
    }

    /// Gives one result for each statement.
    pub fn run(&self, statements: &[TestStatement], counter: &Counter) -> Result<Vec<TrialResult>> {
        let mut results = Vec::with_capacity(statements.len());
        if statements.is_empty() {
            return Ok(results);
        }
        let requests = |results: &mut Vec<_>| Ok(self.requests(statements, results.len()));
        let runner = self.runner(Some(counter));
        match runner.run(&mut results, requests, &mut drop)? {
            // A login's trigger may turn its user away, after stored code has changed the data.
            Some(EarlyEnd {
                next_entry: Some(next),
                ending,
                ..
            }) if statements[next]
                .login
                .as_ref()
                .is_some_and(|login| login.fires_triggers) =>
            {
                let rest = next..statements.len();
                results.extend(rest.map(|entry| TrialResult::bare(entry, ending.clone())));
                Ok(results)
            }
            Some(end) if end.next_entry.is_some() => Err(end.failure.into_error()),
            _ => Ok(results),
        }
    }

    /// Runs queries of fblab's own with no limits, and gives one result for each. Text comes as it
    /// is stored. `on_read` gets the bytes that the engine has read.
    pub fn scan(
        &self,
        queries: &[String],
        depth: Depth,
        on_read: &mut dyn FnMut(u64),
    ) -> Result<Vec<TrialResult>> {
        let mut results = Vec::with_capacity(queries.len());
        if queries.is_empty() {
            return Ok(results);
        }
        let connection = Connection {
            charset: Charset::named("NONE"),
            ..Connection::default()
        };
        let scanner = Tester {
            timeout: TIMEOUT_OF_A_SCAN,
            login: Some(&connection),
            ..*self
        };
        let runner = TrialRunner {
            limits_space_in: None,
            ..self.runner(None)
        };
        let statements = queries
            .iter()
            .map(|sql| TestStatement::own(sql, depth.clone()));
        let statements: Vec<TestStatement> = statements.collect();
        let requests = |results: &mut Vec<_>| Ok(scanner.requests(&statements, results.len()));
        if let Some(end) = runner.run(&mut results, requests, on_read)? {
            let ending = TrialEnding::Failed(end.failure.of_its_last_request());
            let rest = results.len()..queries.len();
            results.extend(rest.map(|entry| TrialResult::bare(entry, ending.clone())));
        }
        Ok(results)
    }

    /// Connects, runs `statements` in their order, and gives the first ending that is not `Done`.
    pub fn log_in(&self, connection: &Connection, statements: &[&str]) -> Result<TrialEnding> {
        let mut requests = vec![self.attach(connection.clone())];
        for (entry, &sql) in statements.iter().enumerate() {
            requests.push(self.trial(entry, &TestStatement::new(sql, Depth::Time)));
        }
        requests.push(Request::Detach);
        let runner = TrialRunner {
            process_timeout: Some(TIME_TO_START + self.timeout),
            max_restarts: 0,
            ..self.runner(None)
        };
        let mut results: Vec<TrialResult> = Vec::new();
        let end = runner.run(&mut results, |_| Ok(requests.iter().cloned()), &mut drop)?;
        let endings = results.into_iter().map(|result| result.ending);
        let mut endings = endings.chain(end.map(|end| end.ending));
        let first_trouble = endings.find(|ending| *ending != TrialEnding::Done);
        Ok(first_trouble.unwrap_or(TrialEnding::Done))
    }

    /// Executes and commits each piece of DDL, and says which of them worked.
    pub fn change_the_schema(&self, label: &str, ddl: Vec<String>) -> Result<Vec<bool>> {
        let statements = ddl
            .into_iter()
            .map(|sql| TestStatement::new(sql, Depth::Time));
        let statements: Vec<TestStatement> = statements.collect();
        let results = self.run(
            &statements,
            &Counter::begin(&format!("{label} on {}", self.name), statements.len()),
        )?;
        let endings = results.into_iter().map(|result| result.ending);
        Ok(endings.map(|ending| ending == TrialEnding::Done).collect())
    }

    /// Gives the texts that each query finds, or none if it fails.
    pub fn answer(&self, label: &str, questions: Vec<String>) -> Result<Vec<Vec<String>>> {
        let statements = questions.into_iter().map(|question| TestStatement {
            question: Some(question),
            ..TestStatement::trivial()
        });
        let statements: Vec<TestStatement> = statements.collect();
        let results = self.run(&statements, &Counter::begin(label, statements.len()))?;
        Ok(results.into_iter().map(|result| result.answer).collect())
    }

    /// Runs statements of fblab's own, commits, and returns the rows that they want.
    pub fn commit(&self, statements: Vec<Statement>) -> Result<Vec<String>> {
        if statements.is_empty() {
            return Ok(Vec::new());
        }
        let statements = statements.into_iter();
        self.root
            .run_sql(self.database, Opening::Existing, statements, &mut drop)
    }

    /// The requests for the statements from the index `first` on.
    fn requests(
        &self,
        statements: &[TestStatement],
        first: usize,
    ) -> impl Iterator<Item = Request> + Send {
        let rest = statements.iter().enumerate().skip(first);
        let trials = rest.flat_map(move |(entry, statement)| {
            let mut requests = Vec::new();
            if entry == first
                || entry.is_multiple_of(TRIALS_PER_CONNECTION)
                || statements[entry - 1].login != statement.login
            {
                let login = statement.login.as_ref().or(self.login);
                requests.push(Request::Detach);
                requests.push(self.attach(login.cloned().unwrap_or_default()));
            }
            requests.extend([self.trial(entry, statement), Request::Rollback]);
            requests
        });
        trials.chain([Request::Detach])
    }

    fn attach(&self, connection: Connection) -> Request {
        Request::Attach {
            database: self.database.to_owned(),
            opening: Opening::Existing,
            connection,
        }
    }

    fn trial(&self, entry: usize, test: &TestStatement) -> Request {
        Request::Try(Trial {
            is_undone: test.is_ddl,
            mode: test.mode,
            effects: test.effects,
            sequences: test.sequences.clone(),
            is_sorted: test.is_sorted,
            question: test.question.clone(),
            ..Trial::new(
                entry,
                test.statement.clone(),
                test.depth.clone(),
                test.timeout.unwrap_or(self.timeout),
            )
        })
    }
}

impl Pair<Tester<'_>> {
    /// Tries each statement on both sides at the same time, and shows the progress under `label`.
    pub fn ask(&self, label: &str, statements: &[TestStatement]) -> Result<Vec<Pair<TrialResult>>> {
        self.ask_each(label, Pair::new(statements, statements))
    }

    /// The same, where each side has its own form of each statement.
    pub fn ask_each(
        &self,
        label: &str,
        statements: Pair<&[TestStatement]>,
    ) -> Result<Vec<Pair<TrialResult>>> {
        let counter = Counter::begin(label, 2 * statements.engine.len());
        let sides = self.zip(statements);
        let results = sides.in_parallel(|(side, own)| side.run(own, &counter))?;
        Ok(results.into_pairs())
    }

    /// `names` are written as in DDL.
    pub fn set_triggers(&self, names: Pair<&[String]>, are_active: bool) -> Result<()> {
        let state = if are_active { "active" } else { "inactive" };
        let changes = names.map(|own| {
            let change = |name| Statement::new(format!("alter trigger {name} {state}"));
            own.iter().map(change).collect()
        });
        // The engine is the likelier to refuse, and then neither side has changed.
        self.engine.commit(changes.engine)?;
        self.baseline.commit(changes.baseline)?;
        Ok(())
    }
}

impl Pair<TrialResult> {
    /// The limit that stopped either side.
    pub fn exceeded_limit(&self) -> Option<Limit> {
        self.baseline.limit().or(self.engine.limit())
    }

    /// The baseline's failure and the engine's.
    pub fn failures(&self) -> (Option<&RequestFailure>, Option<&RequestFailure>) {
        (self.baseline.failure(), self.engine.failure())
    }
}
