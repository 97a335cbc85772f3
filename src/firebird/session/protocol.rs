//! The messages of a session. Each is one line of JSON, and each request gets one reply.

use std::io;
use std::io::{BufRead, Write};
use std::path::PathBuf;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::profile::ColumnProfile;
use super::trial::{LoginLimits, SpaceLimits, Trial, TrialResult};
use crate::firebird::config::ValueKind;
use crate::firebird::connection::{Connection, Opening, TransactionMode};
use crate::firebird::job::ServiceRequest;
use crate::firebird::statement::Statement;
use crate::firebird::status::RequestFailure;
use crate::results::{BystanderWaits, ClientsRecord};

/// What the driver asks of an engine's host.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Request {
    /// Sets the limits of every later trial, and of the triggers of a login.
    LimitSpace(SpaceLimits),
    /// Says that later connections are replayed ones. If the database refuses one, the session goes
    /// on, and each trial of that connection fails.
    ReplayLogins(LoginLimits),
    /// Connects to a database.
    Attach {
        database: PathBuf,
        opening: Opening,
        connection: Connection,
    },
    /// Sets the present connection and transaction aside, and goes on with these.
    Switch(TransactionHandle),
    /// Starts a transaction, if none is open.
    Begin(TransactionMode),
    /// Fails unless the connection got the role that it asked for. Firebird itself says nothing.
    ConfirmRole,
    /// Runs a statement and fetches all its rows. It starts a transaction if there is none.
    Execute(Statement),
    /// The same for a user's statement, whose failure does not end the session.
    Try(Trial),
    /// Reads all rows of a query, and gives only their statistics.
    Profile {
        query: Statement,
        /// Says of each column whether its values are the lengths of blobs.
        lengths_only: Vec<bool>,
    },
    /// Prepares a statement once, and executes it with each row's values as its parameters.
    Insert {
        insert: Statement,
        rows: Vec<Vec<Option<String>>>,
    },
    Commit,
    Rollback,
    /// Rolls back what is not committed, and disconnects.
    Detach,
    /// Runs a job to its end. The host prints the job's output, as a tool would.
    RunService(ServiceRequest),
    RunWithBystanders(Box<JobWithBystanders>),
    RunClients(Box<Clients>),
    /// Asks the engine for its build.
    Version,
    /// Asks what the client library read from `firebird.conf`.
    Setting {
        key: String,
        kind: ValueKind,
    },
    /// Loads this library too, to learn why the client library could not.
    Load(PathBuf),
}

impl Request {
    /// The entry of a trial. Other requests have none.
    pub fn entry(&self) -> Option<usize> {
        match self {
            Self::Try(trial) => Some(trial.entry),
            _ => None,
        }
    }

    /// The databases that it opens. The one that it works on comes first.
    pub(super) fn databases(&self) -> Vec<PathBuf> {
        match self {
            Self::Attach { database, .. } => vec![database.clone()],
            Self::RunService(job) => vec![job.database.clone()],
            Self::RunWithBystanders(work) => {
                let database = work.database.as_ref().unwrap_or(&work.job.database);
                vec![database.clone(), work.second_database.clone()]
            }
            Self::RunClients(clients) => vec![clients.database.clone()],
            _ => Vec::new(),
        }
    }
}

/// One of a session's connections, and one of its transactions. The driver chooses their numbers,
/// and a session starts with 0 for both.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct TransactionHandle {
    pub connection: u64,
    pub transaction: u64,
}

/// The answer to one request.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reply {
    Done,
    /// Each row's one column, for a statement that is `Wanted::Text`.
    Rows(Vec<String>),
    /// The same for `Wanted::Table`. `None` is NULL.
    Table(Vec<Vec<Option<String>>>),
    Tried(Box<TrialResult>),
    /// The job's own time ends before the last bystander has its answer.
    Waits {
        waits: BystanderWaits,
        job_time: Duration,
    },
    /// The clients' time runs from when all are connected until the last has done its work.
    Clients {
        record: ClientsRecord,
        work_time: Duration,
    },
    Profiles(Vec<ColumnProfile>),
    Version(String),
    /// The value is `None` if this build does not know the key.
    Setting {
        key: String,
        value: Option<String>,
    },
    /// The host carries out no further request, so nothing after a failure is committed.
    Failed(RequestFailure),
}

impl Reply {
    /// The time of work on several threads, as the host took it. Before 5.0, connections that open or
    /// close a database together may wait a whole second, which is no part of that work.
    pub fn own_time(&self) -> Option<Duration> {
        match self {
            Self::Waits { job_time, .. } => Some(*job_time),
            Self::Clients { work_time, .. } => Some(*work_time),
            _ => None,
        }
    }
}

/// A message takes one call to write, because an engine's calls are counted.
pub fn write_message(pipe: &mut impl Write, message: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    pipe.write_all(&line)
}

/// Gives `None` once the other end has closed the pipe.
pub fn read_message<T: DeserializeOwned>(pipe: &mut impl BufRead) -> io::Result<Option<T>> {
    let mut line = Vec::new();
    if pipe.read_until(b'\n', &mut line)? == 0 {
        return Ok(None);
    }
    Ok(Some(serde_json::from_slice(&line)?))
}

/// A job, and those who try to work while it runs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct JobWithBystanders {
    pub job: ServiceRequest,
    /// The database, or `None` for a restore, which nobody can connect to.
    pub database: Option<PathBuf>,
    pub second_database: PathBuf,
    /// The engine's log, if they must wait until that shows that a validation has begun.
    pub validation_log: Option<PathBuf>,
    pub connection: Connection,
    /// Each query of the job's database is one of these. There is at least one.
    pub statements: Vec<Statement>,
    /// The requests of each kind that are due in a second.
    pub rate: f64,
}

/// Each client runs every transaction once, in an order of its own.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Clients {
    pub database: PathBuf,
    pub connection: Connection,
    pub count: u32,
    pub transactions: Vec<Vec<Statement>>,
    pub statement_timeout: Duration,
}
