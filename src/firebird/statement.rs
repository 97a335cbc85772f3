//! One SQL statement, and what is wanted back from it.

use serde::{Deserialize, Serialize};

/// The name of the column of a query that is `Wanted::Text`.
pub const TEXT_COLUMN: &str = "FBLAB";

/// SQL for an engine. Stored labs know a script by a hash of this form in JSON.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Statement {
    pub sql: String,
    pub wanted: Wanted,
    /// Where it starts in the user's script.
    pub line: Option<usize>,
}

/// What the engine's host sends back for a statement.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Wanted {
    Nothing,
    /// Each row's one column.
    Text,
    /// Its time, rows and plan.
    Profile,
}

impl Statement {
    pub fn new(sql: impl Into<String>) -> Self {
        Self {
            sql: sql.into(),
            wanted: Wanted::Nothing,
            line: None,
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
}
