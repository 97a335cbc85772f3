//! One SQL statement, and what is wanted back from it.

use serde::{Deserialize, Serialize};

use super::constants::SQL_DIALECT_V6;
use super::sql::tokens;

/// The name of the column of a query that is `Wanted::Text`.
pub const TEXT_COLUMN: &str = "FBLAB";

/// SQL for an engine.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Statement {
    /// The statement's text, for a reader.
    pub sql: String,
    /// The text in the connection's character set, where that is not the UTF-8 of `sql`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub encoded: Option<Vec<u8>>,
    /// The value of each `?`, as text in the connection's character set. `None` in the list is
    /// NULL.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub parameters: Vec<Option<Vec<u8>>>,
    /// Before 5.0.2, a trace cuts a value in OCTETS at its first zero, and shows it as text. Such a
    /// value counts only if it has its full length.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub may_have_cut_octets: bool,
    /// A connection in NONE sends each value in its column's own set, and a trace shows it in UTF-8.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub may_have_utf8_values: bool,
    #[serde(skip_serializing_if = "SqlMode::is_usual")]
    pub mode: SqlMode,
    pub wanted: Wanted,
    /// The line of the user's script on which the statement starts.
    pub line: Option<usize>,
}

/// The settings of isql that change what a statement does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SqlMode {
    /// `None` is the database's own.
    pub dialect: Option<u16>,
    /// `SET AUTODDL`: DDL runs in a transaction of its own, which is committed at once.
    pub is_auto_ddl: bool,
    /// `SET KEEP_TRAN_PARAMS`: the last `SET TRANSACTION` also starts later transactions.
    pub keeps_transaction: bool,
}

/// What the engine's host sends back for a statement.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Wanted {
    #[default]
    Nothing,
    /// Each row's one column.
    Text,
    /// Every value of every row as text, blobs too.
    Table,
}

impl Statement {
    pub fn new(sql: impl Into<String>) -> Self {
        Self {
            sql: sql.into(),
            ..Self::default()
        }
    }

    /// A query for one value of each row, as text.
    pub fn select(value: &str, from: &str) -> Self {
        let sql = format!("select cast({value} as varchar(1000)) as {TEXT_COLUMN} from {from}");
        Self {
            wanted: Wanted::Text,
            ..Self::new(sql)
        }
    }

    /// A query that every database answers at once.
    pub fn trivial() -> Self {
        Self::new("select 1 from rdb$database")
    }

    /// For fblab's own SQL that names the user's objects. A name may be a reserved word, and only
    /// dialect 3 can quote it. That also works on a database of dialect 1, except in DDL.
    pub fn in_dialect_3(mut self) -> Self {
        self.mode.dialect = Some(SQL_DIALECT_V6);
        self
    }

    /// Whether this is its first word, after any comments.
    pub fn starts_with(&self, word: &str) -> bool {
        tokens(&self.sql).next().is_some_and(|first| first.is(word))
    }

    /// A rollback to a savepoint does not.
    pub fn ends_transaction(&self) -> bool {
        let goes_to_a_savepoint = tokens(&self.sql).any(|token| token.is("TO"));
        self.starts_with("COMMIT") || (self.starts_with("ROLLBACK") && !goes_to_a_savepoint)
    }

    /// What goes to the engine.
    pub fn bytes(&self) -> &[u8] {
        self.encoded.as_deref().unwrap_or(self.sql.as_bytes())
    }

    pub fn set_bytes(&mut self, bytes: Vec<u8>) {
        self.encoded = (bytes != self.sql.as_bytes()).then_some(bytes);
    }
}

impl SqlMode {
    pub fn is_usual(&self) -> bool {
        *self == Self::default()
    }
}

/// As the isql of Firebird 3.0 starts.
impl Default for SqlMode {
    fn default() -> Self {
        Self {
            dialect: None,
            is_auto_ddl: true,
            keeps_transaction: false,
        }
    }
}
