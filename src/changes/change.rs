//! What fblab knows of one change between versions.

use std::collections::BTreeSet;

use crate::firebird::sql::Token;
use crate::firebird::status::StatusVector;
use crate::results::{Grade, ProblemKind, RowDifference, TypeChange};

/// One change in Firebird that an application may notice.
#[derive(Debug)]
pub struct Change {
    /// The name of its file, with `-` for `_`. Reports and JSON have this name.
    pub name: &'static str,
    /// The major version that brought it. `None` is for what every version brings more of.
    pub since: Option<u32>,
    /// What has changed, as a clause with no capital and no full stop. Here and in `remedy`,
    /// `{word}` stands for the word that the sign found.
    pub cause: &'static str,
    /// What to do about it, in whole sentences.
    pub remedy: &'static str,
    pub signs: &'static [Sign],
    pub preconditions: &'static [Precondition],
    pub workarounds: &'static [Workaround],
    pub example: Example,
}

/// What it takes for stored code to meet a change, besides running.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precondition {
    /// Restored code keeps its old behaviour until it is compiled again.
    CompiledAgain,
    /// Only some arguments or rows meet it, so a check calls code with its sign with more of them.
    CertainValues,
}

/// Finds the word that a change is about, in a statement or in the source of stored code.
pub type Find = fn(&str) -> Option<Token<'_>>;

/// One way in which a change shows.
#[derive(Debug)]
pub enum Sign {
    /// SQL fails only on the new engine, with one of these status codes, and `find` finds a word in
    /// it.
    Error { codes: &'static [i64], find: Find },
    /// The same for a rule that needs more than the codes. The function gives the word.
    Failure(for<'a> fn(&FailedSql<'a>) -> Option<&'a str>),
    /// SQL returns or writes something else on the new engine, `find` finds a word in it, and the
    /// difference `fits` this change.
    Result {
        find: Find,
        fits: fn(&OtherResult) -> bool,
    },
    /// A statement that no call reaches is run by itself if `find` of another sign finds a word in it.
    /// Where that would not show the change, this function gives a query that does, from the statement.
    Query(fn(&str) -> Option<String>),
    /// A result column has another type, and the function takes that for this change.
    Type(fn(&TypeChange) -> bool),
    /// `find` alone decides, because trying the SQL cannot show the change. In `evidence`,
    /// `{baseline}` and `{engine}` stand for the names of the engines.
    Source {
        find: Find,
        kind: ProblemKind,
        grade: Grade,
        evidence: &'static str,
    },
}

/// SQL that fails on the new engine.
pub struct FailedSql<'a> {
    /// The statement, or the source of the stored code in which it failed. It may be empty.
    pub sql: &'a str,
    pub status: &'a StatusVector,
    /// Words in capitals that production takes as a name, and the engine does not.
    pub reserved_words: &'a BTreeSet<String>,
}

/// How a result or the written rows differ.
#[derive(Default)]
pub struct OtherResult<'a> {
    /// Whether there are more rows or fewer.
    pub has_other_count: bool,
    /// The baseline's value and the engine's, for each column in which the first differing rows do.
    /// Each is a literal of SQL, such as `'a'`, `7`, `NULL` or `2020-01-02 03:04:05.0000`.
    pub values: Vec<(&'a str, &'a str)>,
    /// Whether those values vary, and differ in their pattern, length or distance from the clock.
    pub varies: bool,
}

impl<'a> OtherResult<'a> {
    pub fn of(has_other_count: bool, difference: Option<&'a RowDifference>) -> Self {
        let values = difference
            .into_iter()
            .flat_map(RowDifference::differing_values);
        Self {
            has_other_count: has_other_count || difference.is_some_and(|it| it.counts.is_some()),
            values: values.map(|(_, old, new)| (old, new)).collect(),
            varies: difference.is_some_and(|found| found.varies),
        }
    }
}

/// A line of `firebird.conf` that brings the old behaviour back. If it does so when it is tried,
/// the change is named as the cause.
#[derive(Debug)]
pub struct Workaround {
    pub key: &'static str,
    pub value: &'static str,
    /// What it may bring back.
    pub symptoms: &'static [Symptom],
    /// The line's comment in a suggested `firebird.conf`. With none, only a lab tries it, because
    /// it may cost time that a check does not measure.
    pub comment: Option<&'static str>,
}

/// What differs in a statement.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Symptom {
    /// The statement is slower, or has another plan.
    Work,
    Type,
    Result,
    Failure,
}

/// SQL that shows a change between Firebird 3.0 and 5.0. `tests/lab/changes.rs` puts all examples
/// in one database, so their objects need names of their own.
#[derive(Debug)]
pub struct Example {
    /// An isql script that makes the objects on 3.0. A check runs stored code and only prepares
    /// `script`, so an error at run time or another result needs a procedure or a view here.
    pub objects: &'static str,
    /// An isql script of the application that meets the change. It may be empty.
    pub script: &'static str,
    /// Whether an ordinary user runs the script, and not SYSDBA.
    pub is_of_a_user: bool,
}

impl Example {
    pub const fn new(objects: &'static str, script: &'static str) -> Self {
        Self {
            objects,
            script,
            is_of_a_user: false,
        }
    }
}

impl Workaround {
    pub fn line(&self) -> String {
        format!("{} = {}", self.key, self.value)
    }
}

impl PartialEq for Change {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}
