//! A trial is one execution of a user's statement, after which the session goes on whatever
//! happened.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::content::{Content, RowsWanted};
use crate::firebird::connection::TransactionMode;
use crate::firebird::sql::Name;
use crate::firebird::statement::{Description, Statement};
use crate::firebird::status::RequestFailure;
use crate::support::process::Ending;

/// A statement to try, and how closely it is watched.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Trial {
    /// The index under which reports list the statement.
    pub entry: usize,
    pub statement: Statement,
    pub depth: Depth,
    pub timeout: Duration,
    /// Whether its changes are taken back at once, as if it had failed.
    pub is_undone: bool,
    pub kind: TrialKind,
    /// Whether it failed in production. The result only repeats this.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_meant_to_fail: bool,
    /// Set for a statement that is prepared once for several trials.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reuse: Option<Reuse>,
    /// Set for a query whose rows count as the rows written to this table.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub written_table: Option<String>,
    /// The transaction to start for it, if none is open. The default is isql's.
    pub mode: Option<TransactionMode>,
    pub effects: Effects,
    /// The only sequences that it can move, if those are known. Reading thousands takes time.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sequences: Option<Vec<Name>>,
    /// Whether the order of all its rows counts, although its own text does not ask for one.
    pub is_sorted: bool,
    /// A query for one text, which is asked afterwards, however the statement ended.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub question: Option<String>,
}

/// How a trial counts for its entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum TrialKind {
    Execution,
    /// The values that it needs are not known.
    OnlyPrepared,
    /// A query for what database triggers have written. Only an inspection sends it.
    Observation,
    /// A commit or a rollback, which counts only if it fails. Its entry is its last statement's.
    EndOfTransaction,
}

/// One of the trials that share a prepared statement.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reuse {
    /// The statement's number within its connection.
    pub number: u64,
    pub is_last: bool,
}

/// The parts of a trial.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Stage {
    /// The login and the start of the transaction, with their database triggers.
    Connecting,
    Preparing,
    Executing,
}

impl Trial {
    pub fn new(entry: usize, statement: Statement, depth: Depth, timeout: Duration) -> Self {
        Self {
            entry,
            statement,
            depth,
            timeout,
            is_undone: false,
            kind: TrialKind::Execution,
            is_meant_to_fail: false,
            reuse: None,
            written_table: None,
            mode: None,
            effects: Effects::Ignored,
            sequences: None,
            is_sorted: false,
            question: None,
        }
    }
}

/// What the host finds out about a statement.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Depth {
    /// The statement's description. It is not executed.
    Prepare,
    /// The statement's time and its rows.
    Time,
    /// Those, and its description.
    Profile,
    /// Those, and its content. That takes time, so it is not for a measured run.
    Inspect(RowsWanted),
}

/// What becomes of a statement's changes to tables and sequences.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Effects {
    Ignored,
    /// An inspection has them in its content. A user other than SYSDBA needs `GRANT_OF_THE_OBSERVER`.
    Observed,
    /// The same, and the sequences are then put back, which no rollback does. They stay if the
    /// statement committed anything, because those rows may hold their numbers.
    Isolated {
        /// Whether the session's variables are put back too, as the login left them.
        with_context: bool,
    },
}

/// What a trial gave.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TrialResult {
    pub entry: usize,
    pub kind: TrialKind,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_meant_to_fail: bool,
    pub ending: TrialEnding,
    /// The part in which it ended.
    pub stage: Stage,
    /// The time to prepare, execute and fetch it. The host takes it, so the pipes add none.
    pub seconds: f64,
    /// The rows that it fetched, inserted, updated or deleted. An inspection that did not end has
    /// the rows that it had fetched by then.
    pub rows: u64,
    /// Whether it fetched all of its statement's `max_rows`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_cut: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub description: Option<Description>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub content: Option<Content>,
    /// The rows of the trial's question. There are none if that failed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub answer: Vec<String>,
}

/// How a trial ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum TrialEnding {
    Done,
    /// The statement was prepared, and lacks values for its parameters, or was not to be executed.
    NotRun,
    Failed(RequestFailure),
    Stopped(Limit),
}

/// What a statement may use only so much of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Limit {
    Time,
    Disk,
    Memory,
}

impl Limit {
    /// The exit code of a host that ends itself because of this limit.
    pub(super) fn exit_code(self) -> u8 {
        70 + self as u8
    }

    /// The limit for which a host ended itself.
    pub fn of_ending(ending: &Ending) -> Option<Self> {
        let mut limits = [Self::Time, Self::Disk, Self::Memory].into_iter();
        limits.find(|limit| *ending == Ending::Failure(limit.exit_code().into()))
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Time => "the timeout",
            Self::Disk => "the limit on disk space",
            Self::Memory => "the limit on memory",
        })
    }
}

/// How much one statement may write, and how much memory it may add.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SpaceLimits {
    /// Growth of this file counts as writing.
    pub database: PathBuf,
    pub disk_bytes: u64,
    pub memory_bytes: u64,
}

/// The limits of the database triggers that run when a replayed client connects or disconnects.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LoginLimits {
    pub timeout: Duration,
    pub space: Option<SpaceLimits>,
}

impl TrialResult {
    pub fn failure(&self) -> Option<&RequestFailure> {
        match &self.ending {
            TrialEnding::Failed(failure) => Some(failure),
            _ => None,
        }
    }

    /// The limit at which the trial was stopped.
    pub fn limit(&self) -> Option<Limit> {
        match self.ending {
            TrialEnding::Stopped(limit) => Some(limit),
            _ => None,
        }
    }

    /// The result of a trial that gave nothing but its ending.
    pub fn bare(entry: usize, ending: TrialEnding) -> Self {
        Self {
            entry,
            kind: TrialKind::Execution,
            is_meant_to_fail: false,
            ending,
            stage: Stage::Executing,
            seconds: 0.0,
            rows: 0,
            is_cut: false,
            description: None,
            content: None,
            answer: Vec::new(),
        }
    }
}
