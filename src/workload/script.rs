//! The user's own SQL: timed statement by statement, or run on several connections at once.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use serde::Serialize;

use super::bench::{Bench, FRESH_COPY, Input, Needs, Output, PlainBench};
use super::contract::{EngineOffer, WorkOutcome, Workload};
use super::sql_work::{Requests, SqlWork, stored_text};
use super::statement_times::time_statements;
use crate::firebird::connection::{Connection, Opening};
use crate::firebird::script::Script;
use crate::firebird::session::{Clients, Depth, Reply, Request, Session, Trial};
use crate::firebird::sql::{Token, tokens};
use crate::firebird::statement::Statement;
use crate::matrix::{OperationSpec, SqlOptions, TimedScript};
use crate::results::{ListedStatement, OperationKind, RunRecord, WorkloadRecord};
use crate::support::error::refuse;
use crate::support::files;
use crate::support::units::counted;

const DIGEST_LENGTH: usize = 12;
const STATEMENT_DIGEST_LENGTH: usize = 16;

/// A script, with its variants for single versions.
pub struct ScriptWorkload(pub TimedScript);

impl Workload for ScriptWorkload {
    fn name(&self) -> &str {
        &self.0.name
    }

    fn record(&self) -> WorkloadRecord {
        WorkloadRecord::script()
    }

    /// A script with no settings keeps the hash that stored labs know it by.
    fn script_digest(&self) -> Option<String> {
        let mut digest = files::digest(&OperationSpec::Script(self.0.clone()));
        let settings: Vec<String> = self
            .0
            .scripts()
            .filter_map(Script::settings_digest)
            .collect();
        let options = SqlOptions {
            statement_timeout: None,
            ..self.0.options.clone()
        };
        if !settings.is_empty() || options != SqlOptions::default() {
            digest = files::digest(&(digest, settings, options));
        }
        Some(digest[..DIGEST_LENGTH].to_owned())
    }

    fn sql_work(&self, major_version: u32) -> Option<Box<dyn SqlWork + '_>> {
        Some(Box::new(ScriptWork {
            script: self.0.for_major(major_version)?,
            options: &self.0.options,
        }))
    }

    fn fires_triggers(&self) -> bool {
        self.0.options.fires_triggers
    }

    fn may_change_few_pages(&self) -> bool {
        true
    }

    /// Even a script that only reads changes the file, because it collects garbage.
    fn needs(&self) -> Needs {
        Needs {
            input: Input::FreshCopy,
            output: Output::Nothing,
            garbage: false,
        }
    }

    fn check_engine(&self, engine: &EngineOffer) -> Result<()> {
        let name = self.name();
        let major = engine.kit.build.version.major();
        if self.0.for_major(major).is_none() {
            return Err(refuse(
                format!("the operation `{name}` has no script for `{}`", engine.name),
                format!("Add `sql:`, or a variant for {major}."),
            ));
        }
        engine.check_is_loadable(name)
    }

    fn run(&self, bench: &mut dyn Bench, run: &mut RunRecord) -> Result<WorkOutcome> {
        let work = self.sql_work(bench.site().major_version);
        let work = work.context("no script for this version")?;
        Ok(time_statements(work.as_ref(), bench, run)?.into())
    }

    fn plain_commands(&self, bench: &PlainBench) -> String {
        match &bench.script_file {
            Some(script) => {
                bench.preparing_line(Input::FreshCopy) + &bench.isql_line(script, FRESH_COPY)
            }
            None => String::new(),
        }
    }
}

/// A hash that is as long as a script's.
pub fn short_digest(work: &impl Serialize) -> String {
    files::digest(work)[..DIGEST_LENGTH].to_owned()
}

pub fn connection_of(script: &Script, options: &SqlOptions) -> Connection {
    Connection {
        user: options.user.clone(),
        role: options.role.clone(),
        fires_triggers: options.fires_triggers,
        ..script.connection()
    }
}

/// One script, as the matrix wants it to be run.
struct ScriptWork<'a> {
    script: &'a Script,
    options: &'a SqlOptions,
}

impl ScriptWork<'_> {
    fn connection(&self) -> Connection {
        connection_of(self.script, self.options)
    }

    /// A hash of the words and the connection, as another connection makes another statement.
    fn digest_of(&self, statement: &Statement) -> String {
        let words: Vec<&str> = statement.sql.split_whitespace().collect();
        let connection = self.connection();
        let mut digest = if connection == Connection::default() {
            files::digest(&words)
        } else {
            files::digest(&(words, connection))
        };
        digest.truncate(STATEMENT_DIGEST_LENGTH);
        digest.shrink_to_fit();
        digest
    }
}

impl SqlWork for ScriptWork<'_> {
    fn name(&self) -> &str {
        &self.script.name
    }

    fn entry_count(&self) -> usize {
        self.script.statement_count
    }

    fn listing(&self) -> Vec<ListedStatement> {
        let listed = self.script.statements().map(|statement| ListedStatement {
            line: statement.line.unwrap_or(0),
            digest: self.digest_of(&statement),
            sql: Some(stored_text(&statement.sql, self.entry_count()).into()),
            group: None,
        });
        listed.collect()
    }

    fn requests(&self, database: &Path, default_timeout: Duration) -> Requests<'_> {
        let mut opening = vec![Request::Attach {
            database: database.to_owned(),
            opening: Opening::Existing,
            connection: self.connection(),
        }];
        if self.options.role.is_some() {
            opening.push(Request::ConfirmRole);
        }
        let timeout = self.options.statement_timeout.unwrap_or(default_timeout);
        let trials = self
            .script
            .with_timeouts()
            .enumerate()
            .map(move |(entry, found)| {
                let timeout = found.timeout.unwrap_or(timeout);
                Request::Try(Trial::new(entry, found.statement, Depth::Time, timeout))
            });
        let closing = [Request::Commit, Request::Detach];
        Box::new(opening.into_iter().chain(trials).chain(closing))
    }
}

/// A script with `clients`.
pub struct ClientsWorkload {
    pub script: ScriptWorkload,
    pub count: u32,
}

impl Workload for ClientsWorkload {
    fn name(&self) -> &str {
        self.script.name()
    }

    fn record(&self) -> WorkloadRecord {
        let clients = counted(self.count as usize, "client");
        let noun = format!("script {} with {clients}", self.name());
        WorkloadRecord::of_kind(OperationKind::Clients, noun)
    }

    fn script_digest(&self) -> Option<String> {
        Some(short_digest(&(self.script.script_digest(), self.count)))
    }

    fn fires_triggers(&self) -> bool {
        self.script.fires_triggers()
    }

    fn needs(&self) -> Needs {
        self.script.needs()
    }

    fn check_engine(&self, engine: &EngineOffer) -> Result<()> {
        self.script.check_engine(engine)
    }

    fn run(&self, bench: &mut dyn Bench, run: &mut RunRecord) -> Result<WorkOutcome> {
        let site = bench.site();
        let timed = &self.script.0;
        let script = timed.for_major(site.major_version);
        let script = script.context("no script for this version")?;
        let clients = Clients {
            database: site.input.clone(),
            connection: connection_of(script, &timed.options),
            count: self.count,
            transactions: transactions_of(script.statements()),
            statement_timeout: timed
                .options
                .statement_timeout
                .unwrap_or(site.statement_timeout),
        };
        let session = Session::of_long(Request::RunClients(Box::new(clients)));
        let ended = bench.time_session(session, &script.name)?;
        if let Some(Reply::Clients { record, .. }) = ended.reply {
            run.clients = Some(record);
        }
        Ok(ended.outcome.into())
    }

    /// No tool runs several connections.
    fn plain_commands(&self, _: &PlainBench) -> String {
        String::new()
    }
}

/// A query with no change before it stands alone, so that the clients do not read the same pages
/// in step. A `COMMIT` that has nothing to commit is left out.
fn transactions_of(statements: impl Iterator<Item = Statement>) -> Vec<Vec<Statement>> {
    let mut transactions: Vec<Vec<Statement>> = Vec::new();
    let mut open = Vec::new();
    let mut first_since_an_end = 0;
    for statement in statements {
        if !statement.ends_transaction() {
            if open.is_empty() && is_a_query_without_locks(&statement) {
                transactions.push(vec![statement]);
            } else {
                open.push(statement);
            }
            continue;
        }
        // A query may call stored code that writes.
        if statement.starts_with("ROLLBACK") {
            for lone_query in &mut transactions[first_since_an_end..] {
                lone_query.push(statement.clone());
            }
        }
        if !open.is_empty() {
            open.push(statement);
            transactions.push(std::mem::take(&mut open));
        }
        first_since_an_end = transactions.len();
    }
    if !open.is_empty() {
        transactions.push(open);
    }
    transactions
}

fn is_a_query_without_locks(statement: &Statement) -> bool {
    let all: Vec<Token> = tokens(&statement.sql).collect();
    let mut pairs = all.array_windows();
    let locks = pairs.any(|[first, second]| first.is("WITH") && second.is("LOCK"));
    (statement.starts_with("SELECT") || statement.starts_with("WITH")) && !locks
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_transaction_runs_from_its_first_change_to_its_end() {
        let script = "select 1;with a;commit;update t;select 2;rollback to s;commit;delete from t";
        let transactions = transactions_of(script.split(';').map(Statement::new));
        let lengths: Vec<usize> = transactions.iter().map(Vec::len).collect();
        assert_eq!(lengths, [1, 1, 4, 1]);
    }

    #[test]
    fn a_lock_stays_with_its_update_and_a_query_with_its_rollback() {
        let script = "select 1 with lock;update t;commit;select 2;select 3;rollback;select 4";
        let transactions = transactions_of(script.split(';').map(Statement::new));
        let lengths: Vec<usize> = transactions.iter().map(Vec::len).collect();
        assert_eq!(lengths, [3, 2, 2, 1]);
    }
}
