//! Work that is not measured: making copies, and asking an engine about itself.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};

use super::folder::Root;
use crate::firebird::call::{CallInput, CallResult, EngineCall};
use crate::firebird::charset::Charset;
use crate::firebird::config::{self, ValueKind};
use crate::firebird::connection::{Connection, NewDatabase, Opening};
use crate::firebird::garbage::Garbage;
use crate::firebird::installation::Installation;
use crate::firebird::job::{Job, Tool, USER};
use crate::firebird::loading;
use crate::firebird::outcome::{JobOutcome, REPEATS_AFTER_A_CRASH, failure_of_sql};
use crate::firebird::script::Script;
use crate::firebird::session::{Reply, Request, Session};
use crate::firebird::statement::{Statement, Wanted};
use crate::firebird::version::Build;
use crate::results::Via;
use crate::support::process::Ending;
use crate::support::ui;

/// Rows of values as text. `None` is NULL.
pub type TextTable = Vec<Vec<Option<String>>>;

/// An untimed job's output, and what it really did.
pub struct Attempt {
    pub output: String,
    pub outcome: JobOutcome,
}

impl Attempt {
    fn output_if_done(self) -> Result<String> {
        match self.outcome.failure {
            Some(failure) => Err(failure.into_error()),
            None => Ok(self.output),
        }
    }
}

// Each `progress` hears the bytes that the engine has read.
impl Root {
    pub fn untimed_via(&self) -> Via {
        if self.installation.is_loadable() {
            Via::Services
        } else {
            Via::Tools
        }
    }

    /// Does a job and returns its output. A job that fails is an error.
    pub fn perform(&self, job: &Job, progress: &mut dyn FnMut(u64)) -> Result<String> {
        self.attempt(job, self.untimed_via(), progress)?
            .output_if_done()
    }

    /// Does a job. Whether it failed is in the outcome.
    pub fn attempt(&self, job: &Job, via: Via, progress: &mut dyn FnMut(u64)) -> Result<Attempt> {
        self.attempt_by(job, || self.job_call(job, via), progress)
    }

    /// The garbage that a sweep would meet.
    pub fn survey(&self, database: &Path, progress: &mut dyn FnMut(u64)) -> Result<Garbage> {
        let statistics = self.perform(&Job::statistics(database), progress)?;
        Ok(Garbage::parse(&statistics))
    }

    /// Makes a backup that `older` can read, by running its gbak against this engine.
    pub fn back_up_for(
        &self,
        older: &Installation,
        job: &Job,
        progress: &mut dyn FnMut(u64),
    ) -> Result<String> {
        // Beside this root's own tools, it finds this root's client library instead of its own.
        let gbak = self.installation.tool("gbak-older");
        fs_err::create_dir_all(gbak.parent().context("a tool has a folder")?)?;
        fs_err::copy(older.tool("gbak"), &gbak)?;
        let attempt = self.attempt_by(
            job,
            || {
                let command = self.confined(
                    gbak.clone(),
                    job.tool_arguments(),
                    &[&job.database],
                    Some(older.libraries()),
                )?;
                Ok(EngineCall {
                    command,
                    input: CallInput::Nothing,
                })
            },
            progress,
        );
        attempt?.output_if_done()
    }

    fn attempt_by(
        &self,
        job: &Job,
        new_call: impl Fn() -> Result<EngineCall<'static>>,
        progress: &mut dyn FnMut(u64),
    ) -> Result<Attempt> {
        let result = self.run_past_crashes(new_call, job.written_file(), progress)?;
        let log = self.take_log()?;
        let outcome = JobOutcome::of_job(job, &result, &log);
        Ok(Attempt {
            output: result.finished.output,
            outcome,
        })
    }

    fn run_past_crashes(
        &self,
        new_call: impl Fn() -> Result<EngineCall<'static>>,
        written_file: Option<&Path>,
        progress: &mut dyn FnMut(u64),
    ) -> Result<CallResult> {
        let mut result = new_call()?.run_untimed(progress)?;
        for _ in 0..REPEATS_AFTER_A_CRASH {
            let Ending::Crash(how) = &result.finished.ending else {
                break;
            };
            ui::warn(format!(
                "the engine crashed during untimed work ({how}); doing it again"
            ));
            if let Some(file) = written_file {
                self.remove(file)?;
            }
            self.reset()?;
            self.take_log()?;
            result = new_call()?.run_untimed(progress)?;
        }
        Ok(result)
    }

    /// Runs statements and commits. Returns the rows that they want.
    pub fn run_sql(
        &self,
        database: &Path,
        opening: Opening,
        statements: impl Iterator<Item = Statement> + Send,
        progress: &mut dyn FnMut(u64),
    ) -> Result<Vec<String>> {
        let call = self.sql_call(database, opening, Connection::default(), statements)?;
        self.rows_of(call, progress)
    }

    /// The rows of each query, with every value as text. Text comes as it is stored, so even a
    /// malformed value can be read.
    pub fn read_tables(&self, database: &Path, queries: &[String]) -> Result<Vec<TextTable>> {
        let statements = queries.iter().map(|sql| Statement {
            wanted: Wanted::Table,
            ..Statement::new(sql)
        });
        let connection = Connection {
            charset: Charset::named("NONE"),
            ..Connection::default()
        };
        let session = Session::of_statements(database, Opening::Existing, connection, statements);
        let tables = self
            .ask(session)?
            .into_iter()
            .filter_map(|reply| match reply {
                Reply::Table(rows) => Some(rows),
                _ => None,
            });
        Ok(tables.collect())
    }

    /// Runs a user's script up to its first error, and commits.
    pub fn run_script(
        &self,
        database: &Path,
        opening: Opening,
        script: &Script,
        progress: &mut dyn FnMut(u64),
    ) -> Result<()> {
        let creation = match opening {
            Opening::Create(_) => script.creation_statement(),
            Opening::Existing => None,
        };
        let statements = creation.into_iter().chain(script.statements());
        let call = self.sql_call(database, opening, script.connection(), statements)?;
        self.rows_of(call, progress)
            .with_context(|| script.name.clone())?;
        Ok(())
    }

    fn rows_of(&self, call: EngineCall, progress: &mut dyn FnMut(u64)) -> Result<Vec<String>> {
        let result = call.run_untimed(progress)?;
        self.take_log()?;
        check_answered(&result)?;
        Ok(result.transcript.rows())
    }

    /// Makes a database, and then does as `run_sql`.
    pub fn create_database(
        &self,
        database: &Path,
        page_size: u32,
        statements: impl IntoIterator<Item = Statement, IntoIter: Send>,
        progress: &mut dyn FnMut(u64),
    ) -> Result<Vec<String>> {
        let opening = Opening::Create(NewDatabase::with_pages_of(page_size));
        self.run_sql(database, opening, statements.into_iter(), progress)
    }

    /// Asks the engine for its build. A tool's `-z` would give only the tool's.
    pub fn answering_build(&self, via: Via) -> Result<Build> {
        let answer = self
            .ask_version(via)
            .map_err(|error| self.explain_failed_start(error))?;
        Build::find(answer.as_bytes())
            .with_context(|| format!("the engine did not name its build: {}", answer.trim()))
    }

    fn ask_version(&self, via: Via) -> Result<String> {
        let result = self.run_past_crashes(|| self.version_call(via), None, &mut |_| ())?;
        self.take_log()?;
        check_answered(&result)?;
        match result.transcript.replies.first() {
            Some(Reply::Version(version)) => Ok(version.clone()),
            _ => Ok(result.finished.output),
        }
    }

    fn version_call(&self, via: Via) -> Result<EngineCall<'static>> {
        match via {
            Via::Services => self.session_call(Session::new(Request::Version, [])),
            Via::Tools => {
                let arguments = ["service_mgr", "user", USER, "info_server_version"];
                self.tool_call(Tool::Fbsvcmgr, arguments.map(str::to_owned).into(), &[])
            }
        }
    }

    /// Firebird hides the loader's code behind its own message, so a child asks the loader itself.
    fn explain_failed_start(&self, error: anyhow::Error) -> anyhow::Error {
        let kit = &self.installation;
        if let Some(fault) = loading::fault_in(&error) {
            return loading::refusal(fault, &error, kit);
        }
        if kit.platform.is_windows()
            && kit.is_loadable()
            && let Err(cause) = self.ask(Session::new(Request::Load(kit.engine()), []))
            && let Some(fault) = loading::fault_in(&cause)
        {
            return loading::refusal(fault, &cause, kit);
        }
        error
    }

    /// The engine's own values for `keys`, by lower-case name. `None` if this engine cannot be
    /// asked.
    pub fn settings(
        &self,
        database: &Path,
        keys: &[&str],
    ) -> Result<Option<BTreeMap<String, String>>> {
        if self.version().major() >= 4 {
            return self.settings_in_sql(database).map(Some);
        }
        if self.installation.is_loadable() {
            return self.settings_of_the_client(keys).map(Some);
        }
        Ok(None)
    }

    fn settings_in_sql(&self, database: &Path) -> Result<BTreeMap<String, String>> {
        let query = Statement::select(
            "rdb$config_name || '=' || coalesce(rdb$config_value, '')",
            "rdb$config",
        );
        let rows = self.run_sql(
            database,
            Opening::Existing,
            std::iter::once(query),
            &mut |_| (),
        )?;
        let pairs = rows.iter().filter_map(|row| row.split_once('='));
        Ok(pairs
            .map(|(key, value)| (key.to_lowercase(), value.to_owned()))
            .collect())
    }

    fn settings_of_the_client(&self, keys: &[&str]) -> Result<BTreeMap<String, String>> {
        let requests = keys.iter().map(|&key| Request::Setting {
            key: key.to_owned(),
            kind: config::key(key).map_or(ValueKind::Text, |key| key.kind),
        });
        let mut settings = BTreeMap::new();
        for reply in self.ask(Session::new(Request::Version, requests))? {
            if let Reply::Setting {
                key,
                value: Some(value),
            } = reply
            {
                settings.insert(key.to_lowercase(), value);
            }
        }
        Ok(settings)
    }

    fn ask(&self, session: Session) -> Result<Vec<Reply>> {
        self.converse(session, &mut |_| ())
    }

    /// Carries out a whole session, and gives the replies that say something.
    pub fn converse(&self, session: Session, progress: &mut dyn FnMut(u64)) -> Result<Vec<Reply>> {
        let call = self.session_call(session)?;
        let result = call.run_untimed(progress)?;
        check_answered(&result)?;
        Ok(result.transcript.replies)
    }
}

fn check_answered(result: &CallResult) -> Result<()> {
    match failure_of_sql(result) {
        Some(failure) => Err(failure.into_error()),
        None => Ok(()),
    }
}
