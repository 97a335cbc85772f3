//! The requests that make several threads of one host work at once.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::firebird::connection::Connection;
use crate::firebird::job::ServiceRequest;
use crate::firebird::statement::Statement;

/// A job, and those who try to work while it runs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct JobWithBystanders {
    pub job: ServiceRequest,
    /// It is `None` for a restore, which nobody can connect to.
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
