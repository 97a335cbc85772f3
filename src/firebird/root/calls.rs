//! The processes that start a root's engine.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::folder::Root;
use crate::firebird::call::{CallInput, EngineCall};
use crate::firebird::connection::{Connection, Opening};
use crate::firebird::isql::IsqlScript;
use crate::firebird::job::{Job, Tool, text_of};
use crate::firebird::session::Session;
use crate::firebird::statement::Statement;
use crate::host;
use crate::results::Via;

impl Root {
    pub fn job_call(&self, job: &Job, via: Via) -> Result<EngineCall<'static>> {
        let databases = [job.database.as_path()];
        let job = self.with_usable_path(job);
        match via {
            Via::Tools => self.tool_call(job.tool.program, job.tool_arguments(), &databases),
            Via::Services => self.host_call(Session::of_job(&job), &databases),
        }
    }

    /// The same job, with its database named in a way that the service can take.
    pub fn with_usable_path(&self, job: &Job) -> Job {
        let mut job = job.clone();
        if job.needs_ascii_path() {
            job.database = self.ascii_path(&job.database);
        }
        job
    }

    /// Connects, runs the statements and commits.
    pub(super) fn sql_call<'a>(
        &self,
        database: &Path,
        opening: Opening,
        connection: Connection,
        statements: impl Iterator<Item = Statement> + Send + 'a,
    ) -> Result<EngineCall<'a>> {
        if self.installation.is_loadable() {
            let session = Session::of_statements(database, opening, connection, statements);
            return self.session_call(session);
        }
        // On Windows, isql's `CREATE DATABASE` garbles anything but ASCII in a path.
        let path = match opening {
            Opening::Existing => database.to_owned(),
            Opening::Create(_) => self.ascii_path(database),
        };
        let script = IsqlScript::new(&path, &opening, &connection, statements);
        let isql = self.installation.tool("isql");
        Ok(EngineCall {
            command: self.confined(isql, script.arguments.clone(), &[database], None)?,
            input: CallInput::Isql(script),
        })
    }

    pub(super) fn tool_call(
        &self,
        tool: Tool,
        arguments: Vec<String>,
        databases: &[&Path],
    ) -> Result<EngineCall<'static>> {
        Ok(EngineCall {
            command: self.confined(
                self.installation.tool(tool.name()),
                arguments,
                databases,
                None,
            )?,
            input: CallInput::Nothing,
        })
    }

    pub fn session_call<'a>(&self, session: Session<'a>) -> Result<EngineCall<'a>> {
        let databases = session.databases.clone();
        let databases: Vec<&Path> = databases.iter().map(PathBuf::as_path).collect();
        self.host_call(session, &databases)
    }

    fn host_call<'a>(&self, session: Session<'a>, databases: &[&Path]) -> Result<EngineCall<'a>> {
        let arguments = session.host_arguments(&self.installation.client())?;
        Ok(EngineCall {
            command: self.confined(host::own_program()?, arguments, databases, None)?,
            input: CallInput::Session(session),
        })
    }

    /// An engine runs in its root, and the way from there to a database has only fblab's own names
    /// in it.
    fn ascii_path(&self, database: &Path) -> PathBuf {
        if text_of(database).is_ascii() {
            return database.to_owned();
        }
        let mut way_up = PathBuf::new();
        for ancestor in self.installation.folder.ancestors() {
            if let Ok(way_down) = database.strip_prefix(ancestor) {
                return way_up.join(way_down);
            }
            way_up.push("..");
        }
        database.to_owned()
    }
}
