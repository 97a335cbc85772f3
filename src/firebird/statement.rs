//! One SQL statement, what is wanted back from it, and what an engine says of it when prepared.

use serde::{Deserialize, Serialize};

use super::charset::bytes_per_character;
use super::constants::{
    SQL_ARRAY, SQL_BLOB, SQL_BOOLEAN, SQL_DEC16, SQL_DEC34, SQL_DIALECT_V6, SQL_DOUBLE, SQL_FLOAT,
    SQL_INT64, SQL_INT128, SQL_LONG, SQL_NULL, SQL_SHORT, SQL_TEXT, SQL_TIME_TZ, SQL_TIMESTAMP,
    SQL_TIMESTAMP_TZ, SQL_TYPE_DATE, SQL_TYPE_TIME, SQL_VARYING, isc_info_sql_stmt_commit,
    isc_info_sql_stmt_ddl, isc_info_sql_stmt_delete, isc_info_sql_stmt_exec_procedure,
    isc_info_sql_stmt_insert, isc_info_sql_stmt_rollback, isc_info_sql_stmt_savepoint,
    isc_info_sql_stmt_select, isc_info_sql_stmt_select_for_upd, isc_info_sql_stmt_set_generator,
    isc_info_sql_stmt_start_trans, isc_info_sql_stmt_update,
};
use super::sql::tokens;
use crate::support::words::words;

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
    /// A query's cursor is closed after this many rows.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_rows: Option<u64>,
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

/// The type, the result columns and the query plan of a statement.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Description {
    pub kind: StatementKind,
    pub columns: Vec<ResultColumn>,
    /// The types of the parameters, for a statement that is only to be prepared.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub parameters: Vec<String>,
    pub plan: Option<String>,
}

/// One column of a statement's result.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ResultColumn {
    pub name: String,
    /// The type in SQL, such as `NUMERIC(18,2)`. The precision is the most that the type's storage
    /// contains.
    pub sql_type: String,
}

words! {
    /// A statement's type, by which a client decides how to run it.
    pub enum StatementKind {
        Select = "SELECT",
        Insert = "INSERT",
        Update = "UPDATE",
        Delete = "DELETE",
        Procedure = "EXECUTE PROCEDURE",
        Ddl = "DDL",
        SetTransaction = "SET TRANSACTION",
        EndOfTransaction = "COMMIT or ROLLBACK",
        Savepoint = "SAVEPOINT",
        Other = "another",
    }
}

impl StatementKind {
    /// `number` is one of the `isc_info_sql_stmt_` constants.
    #[allow(non_upper_case_globals)]
    pub fn of(number: u8) -> Self {
        match number {
            isc_info_sql_stmt_select | isc_info_sql_stmt_select_for_upd => Self::Select,
            isc_info_sql_stmt_insert => Self::Insert,
            isc_info_sql_stmt_update => Self::Update,
            isc_info_sql_stmt_delete => Self::Delete,
            isc_info_sql_stmt_exec_procedure => Self::Procedure,
            isc_info_sql_stmt_ddl | isc_info_sql_stmt_set_generator => Self::Ddl,
            isc_info_sql_stmt_start_trans => Self::SetTransaction,
            isc_info_sql_stmt_commit | isc_info_sql_stmt_rollback => Self::EndOfTransaction,
            isc_info_sql_stmt_savepoint => Self::Savepoint,
            _ => Self::Other,
        }
    }

    pub fn controls_a_transaction(self) -> bool {
        matches!(
            self,
            Self::SetTransaction | Self::EndOfTransaction | Self::Savepoint
        )
    }
}

/// A type as the API gives it.
#[derive(Clone, Copy, Debug)]
pub struct WireType {
    /// One of the `SQL_` constants.
    pub code: i16,
    /// The power of ten that an integer stands for.
    pub scale: i16,
    pub subtype: i16,
    pub bytes: u16,
}

impl WireType {
    pub const ARRAY: &str = "ARRAY";

    /// The character set of a CHAR or a VARCHAR.
    pub fn charset_id(self) -> u8 {
        self.subtype as u8
    }

    pub fn is_octets(self) -> bool {
        const OCTETS: u8 = 1;
        matches!(self.code, SQL_TEXT | SQL_VARYING) && self.charset_id() == OCTETS
    }

    pub fn in_sql(self) -> String {
        let characters = self.bytes / bytes_per_character(self.charset_id());
        match self.code {
            SQL_TEXT => format!("CHAR({characters})"),
            SQL_VARYING => format!("VARCHAR({characters})"),
            SQL_SHORT => self.exact_number("SMALLINT", 4),
            SQL_LONG => self.exact_number("INTEGER", 9),
            SQL_INT64 => self.exact_number("BIGINT", 18),
            SQL_INT128 if self.scale == 0 => "INT128".to_owned(),
            SQL_INT128 => format!("NUMERIC(38,{}), an INT128", -self.scale),
            SQL_FLOAT => "FLOAT".to_owned(),
            SQL_DOUBLE => "DOUBLE PRECISION".to_owned(),
            SQL_DEC16 => "DECFLOAT(16)".to_owned(),
            SQL_DEC34 => "DECFLOAT(34)".to_owned(),
            SQL_TYPE_DATE => "DATE".to_owned(),
            SQL_TYPE_TIME => "TIME".to_owned(),
            SQL_TIMESTAMP => "TIMESTAMP".to_owned(),
            SQL_TIME_TZ => "TIME WITH TIME ZONE".to_owned(),
            SQL_TIMESTAMP_TZ => "TIMESTAMP WITH TIME ZONE".to_owned(),
            SQL_BOOLEAN => "BOOLEAN".to_owned(),
            SQL_BLOB => format!("BLOB SUB_TYPE {}", self.subtype),
            SQL_ARRAY => Self::ARRAY.to_owned(),
            SQL_NULL => "NULL".to_owned(),
            other => format!("type {other}"),
        }
    }

    fn exact_number(self, integer: &str, precision: u8) -> String {
        match self.scale {
            0 => integer.to_owned(),
            scale => format!("NUMERIC({precision},{})", -scale),
        }
    }
}
