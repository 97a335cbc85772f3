//! The messages of a session. Each is one line of JSON, and each request gets one reply.

use std::io::{self, BufRead, Write};
use std::path::PathBuf;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::firebird::config::ValueKind;
use crate::firebird::job::ServiceRequest;
use crate::firebird::statement::Statement;
use crate::firebird::status::{StatusCode, StatusMessage, StatusVector};
use crate::results::StatementResult;

/// What the driver asks of an engine's host.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Request {
    /// Connects to a database. No database trigger fires.
    Attach {
        database: PathBuf,
        opening: Opening,
    },
    /// Runs a statement and fetches all its rows. It starts a transaction if there is none.
    Execute(Statement),
    Commit,
    /// Rolls back what is not committed, and disconnects.
    Detach,
    /// Runs a job to its end. The host prints the job's output, as a tool would.
    RunService(ServiceRequest),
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

/// Whether a connection finds its database or makes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Opening {
    Existing,
    Create { page_size: u32 },
}

/// The answer to one request.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reply {
    Done,
    /// Each row's one column, for a statement that is `Wanted::Text`.
    Rows(Vec<String>),
    /// For a statement that is `Wanted::Profile`. The host takes the time, so the pipes add none.
    Profile(StatementResult),
    Version(String),
    /// The value is `None` if this build does not know the key.
    Setting {
        key: String,
        value: Option<String>,
    },
    /// The host carries out no further request, so nothing after a failure is committed.
    Failed(RequestFailure),
}

/// Why the host could not carry out a request.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RequestFailure {
    pub message: String,
    /// Empty if the fault was neither the engine's nor the system's.
    pub status: StatusVector,
}

impl RequestFailure {
    pub fn of(error: &anyhow::Error) -> Self {
        let mut status = error
            .downcast_ref::<StatusVector>()
            .cloned()
            .unwrap_or_default();
        if let Some(cause) = error.downcast_ref::<io::Error>()
            && let Some(code) = cause.raw_os_error()
        {
            status.0.push(StatusMessage {
                code: StatusCode::System(code),
                text: cause.to_string(),
            });
        }
        Self {
            message: format!("{error:#}"),
            status,
        }
    }
}

/// It takes one call to write, because an engine's calls are counted.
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
