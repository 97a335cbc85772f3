//! The user's own SQL, timed statement by statement.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use serde::Serialize;

use super::bench::Bench;
use super::contract::{AddedSwitches, EngineOffer, WorkOutcome, Workload};
use super::needs::{Input, Needs, Output};
use super::plain::{FRESH_COPY, PlainBench};
use super::sql_work::{Requests, SqlWork, stored_text};
use super::statement_times::time_statements;
use crate::firebird::connection::{Connection, Opening};
use crate::firebird::script::Script;
use crate::firebird::session::{Depth, Request, Trial};
use crate::firebird::statement::Statement;
use crate::matrix::{OperationSpec, SqlOptions, TimedScript};
use crate::results::{ListedStatement, RunRecord, WorkloadRecord};
use crate::support::error::refuse;
use crate::support::files;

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

    /// Even a script that only reads changes the file, because it collects garbage.
    fn needs(&self) -> Needs {
        Needs {
            input: Input::FreshCopy,
            output: Output::Nothing,
            garbage: false,
        }
    }

    fn added_switches(&self) -> Vec<AddedSwitches> {
        Vec::new()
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

    /// The same words on another connection are another statement.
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
