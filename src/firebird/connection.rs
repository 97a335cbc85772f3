//! Who connects to a database, and how a new database is made.

use serde::{Deserialize, Serialize};

use super::charset::Charset;
use super::constants::SQL_DIALECT_V6;
use super::parameters::USER;

/// What a connection says of itself. The default is SYSDBA in UTF8, with no database trigger.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Connection {
    pub charset: Charset,
    pub user: Option<String>,
    pub role: Option<String>,
    pub fires_triggers: bool,
}

impl Connection {
    pub fn of_user(name: &str) -> Self {
        Self {
            user: Some(name.to_owned()),
            ..Self::default()
        }
    }

    pub fn user(&self) -> &str {
        self.user.as_deref().unwrap_or(USER)
    }

    pub fn is_of_sysdba(&self) -> bool {
        self.user().eq_ignore_ascii_case(USER)
    }

    /// Only an administrator may ask for that. Other users rely on the copy, in which the database
    /// triggers are inactive.
    pub fn asks_for_no_triggers(&self) -> bool {
        !self.fires_triggers && self.is_of_sysdba()
    }
}

/// The options of a replayed transaction. It never waits for a lock, because only the replay itself
/// could hold one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TransactionMode {
    pub isolation: IsolationLevel,
    pub is_read_only: bool,
}

/// What a transaction sees of the others.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum IsolationLevel {
    #[default]
    Snapshot,
    TableStability,
    ReadCommitted,
    ReadCommittedNoRecordVersion,
}

/// Whether a connection finds its database or makes it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Opening {
    Existing,
    Create(NewDatabase),
}

/// What `CREATE DATABASE` settles, apart from the path.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct NewDatabase {
    pub page_size: u32,
    pub dialect: u16,
    pub charset: Option<Charset>,
}

impl NewDatabase {
    pub fn with_pages_of(page_size: u32) -> Self {
        Self {
            page_size,
            dialect: SQL_DIALECT_V6,
            charset: None,
        }
    }
}
