//! What an engine says of a statement that it has prepared.

use serde::{Deserialize, Serialize};

use super::charset::bytes_per_character;
use super::constants::{
    SQL_ARRAY, SQL_BLOB, SQL_BOOLEAN, SQL_DEC16, SQL_DEC34, SQL_DOUBLE, SQL_FLOAT, SQL_INT64,
    SQL_INT128, SQL_LONG, SQL_NULL, SQL_SHORT, SQL_TEXT, SQL_TIME_TZ, SQL_TIMESTAMP,
    SQL_TIMESTAMP_TZ, SQL_TYPE_DATE, SQL_TYPE_TIME, SQL_VARYING, isc_info_sql_stmt_commit,
    isc_info_sql_stmt_ddl, isc_info_sql_stmt_delete, isc_info_sql_stmt_exec_procedure,
    isc_info_sql_stmt_insert, isc_info_sql_stmt_rollback, isc_info_sql_stmt_savepoint,
    isc_info_sql_stmt_select, isc_info_sql_stmt_select_for_upd, isc_info_sql_stmt_set_generator,
    isc_info_sql_stmt_start_trans, isc_info_sql_stmt_update,
};
use crate::support::words::words;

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
