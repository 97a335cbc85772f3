//! The statements of a script: what they are, and what each did in one run.

use std::sync::Arc;

use serde::{Deserialize, Serialize, Serializer};

use super::trace::{TraceCoverage, TracedGroup};

/// Up to this many statements, a run stores each one's rows and plan. Beyond it, only their times.
pub const MAX_PROFILED_STATEMENTS: usize = 1000;

/// The statements of one script. It is stored once, before the first run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Listing {
    pub operation: String,
    /// The engines that run this script, and not a variant of it.
    pub engines: Vec<String>,
    #[serde(serialize_with = "one_per_line")]
    pub statements: Vec<ListedStatement>,
    /// Only a trace has it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub coverage: Option<TraceCoverage>,
}

impl Listing {
    pub fn digests(&self) -> Vec<&str> {
        let statements = self.statements.iter();
        statements.map(|one| one.digest.as_str()).collect()
    }
}

/// One statement of a listing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ListedStatement {
    pub line: usize,
    /// A hash of its text. It tells the same statement in another variant of the script.
    pub digest: String,
    /// It has no passwords, and is cut short if it is very long. A bundle may leave it out.
    pub sql: Option<Arc<str>>,
    /// In a trace, an entry stands for all statements that differ only in their values.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub group: Option<Box<TracedGroup>>,
}

/// One statement in one run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct StatementResult {
    pub line: usize,
    pub digest: String,
    /// For one that failed or was not run, it is the time until then.
    pub seconds: f64,
    /// The rows that it fetched, inserted, updated or deleted.
    pub rows: u64,
    pub plan: Option<String>,
    /// The engine's message. It may quote the user's data.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// It has parameters, so it was only prepared.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub not_run: bool,
}

/// Writes each item of a long list on one line, also in JSON that is otherwise spread out.
pub fn one_per_line<S: Serializer, T: Serialize>(
    items: &[T],
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(items.iter().map(OnOneLine))
}

/// Writes a whole value on one line.
pub fn on_one_line<S: Serializer, T: Serialize>(
    value: &T,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    let line = serde_json::value::to_raw_value(value).map_err(serde::ser::Error::custom)?;
    line.serialize(serializer)
}

struct OnOneLine<'a, T>(&'a T);

impl<T: Serialize> Serialize for OnOneLine<'_, T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        on_one_line(self.0, serializer)
    }
}
