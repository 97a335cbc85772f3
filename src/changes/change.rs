//! What fblab knows of one change between versions.

use std::collections::BTreeSet;
use std::ops::Range;

use super::fix::Fix;
use crate::firebird::schema::{ObjectId, Schema};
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
    pub fix: Option<Fix>,
    pub example: Example,
}

/// What it takes to meet a change, besides running the SQL.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precondition {
    /// Restored code keeps its old behaviour until it is compiled again.
    CompiledAgain,
    /// Only some arguments or rows meet it, so a check calls code with its sign with more of them.
    CertainValues,
    /// The change came with schemas, which early snapshots of its version lack.
    Schemas,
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
    /// It is tried even if a call has reached the statement.
    Query(fn(&SuspectSql) -> Option<String>),
    /// A result column has another type, and the function takes that for this change.
    Type(fn(&TypeChange) -> bool),
    /// SQL has the same plan and makes more fetches, and `find` finds a word in it.
    Work { find: Find },
    /// A statement fails or gives another result because of what its script did earlier, which only a
    /// lab can see. The function gives the word.
    Session(for<'a> fn(&SessionSql<'a>) -> Option<&'a str>),
    /// The text and the schema show that SQL means something else once the new engine compiles it. That
    /// explains any difference which comes then. `evidence` is as in `Source`.
    Schema {
        find: for<'a> fn(&'a str, &Schema) -> Option<Token<'a>>,
        evidence: &'static str,
    },
    /// `find` alone decides, because trying the SQL cannot show the change. In `evidence`,
    /// `{baseline}` and `{engine}` stand for the names of the engines. Unless its grade is a note,
    /// it also explains another result.
    Source {
        find: Find,
        kind: ProblemKind,
        grade: Grade,
        evidence: &'static str,
    },
}

/// One statement of stored code.
pub struct SuspectSql<'a> {
    pub source: &'a str,
    /// The statement's place in the source.
    pub place: Range<usize>,
    pub object: &'a ObjectId,
    pub schema: &'a Schema,
}

impl SuspectSql<'_> {
    pub fn statement(&self) -> &str {
        &self.source[self.place.clone()]
    }
}

/// SQL that fails on the new engine.
pub struct FailedSql<'a> {
    /// The statement, or the source of the stored code in which it failed. It may be empty.
    pub sql: &'a str,
    pub status: &'a StatusVector,
    /// Words in capitals that production takes as a name, and the engine does not.
    pub reserved_words: &'a BTreeSet<String>,
}

/// A statement of a script that fails or gives another result on the new engine.
pub struct SessionSql<'a> {
    /// The statements before it, in their order.
    pub earlier: &'a [&'a str],
    /// The statement, and the sources of the stored code that it may run.
    pub texts: &'a [&'a str],
    /// Its error, if it fails.
    pub status: Option<&'a StatusVector>,
    pub temporary_tables: &'a [&'a str],
}

/// How a result or the written rows differ.
#[derive(Default)]
pub struct OtherResult<'a> {
    /// Whether there are more rows or fewer.
    pub has_other_count: bool,
    /// Whether the engine writes fewer rows to a table.
    pub writes_fewer_rows: bool,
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
            writes_fewer_rows: difference.is_some_and(|found| {
                found.place.is_some() && found.counts.is_some_and(|[old, new]| new < old)
            }),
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

/// SQL that shows a change between Firebird 3.0 and 5.0, or for a change of 6.0 between 5.0 and 6.0.
/// `tests/lab/changes.rs` puts all examples
/// in one database, so their objects need names of their own. For a change of 3.0, the objects must
/// still compile on 3.0.
#[derive(Clone, Copy, Debug)]
pub struct Example {
    /// An isql script that makes the objects on the old engine. A check runs stored code and only prepares
    /// `script`, so an error at run time or another result needs a procedure or a view here.
    pub objects: &'static str,
    /// An isql script of the application that meets the change. It may be empty.
    pub script: &'static str,
    /// Whether an ordinary user runs the script, and not SYSDBA.
    pub is_of_a_user: bool,
    pub look_alike: LookAlike,
    pub mend: Mend,
}

/// SQL that resembles an example, and does not meet its change. It may use the example's objects.
#[derive(Clone, Copy, Debug)]
pub enum LookAlike {
    /// An isql script that makes further objects. Their names end in `_alike`.
    Stored(&'static str),
    /// An isql script of the application.
    Script(&'static str),
}

/// The remedy, applied to an example.
#[derive(Clone, Copy, Debug)]
pub enum Mend {
    /// Wherever the objects or the script have the first text of a pair, the second takes its place.
    Edits(&'static [(&'static str, &'static str)]),
    /// No text works on both engines. This script takes the place of the example's on the new one.
    AfterTheUpgrade(&'static str),
    /// The new engine gets the line of the change's first workaround.
    Setting,
}

impl Change {
    /// fblab runs no engine before 3.0, so what such an engine did has not been tried.
    pub fn has_no_old_engine(&self) -> bool {
        self.since == Some(3)
    }

    /// The line of `firebird.conf` that mends the example, if no edit does.
    pub fn mending_setting(&self) -> Option<&Workaround> {
        let needs_one = matches!(self.example.mend, Mend::Setting);
        self.workarounds.first().filter(|_| needs_one)
    }
}

impl Example {
    /// Gives `objects` or `script` without the indentation that it has in its Rust file.
    pub fn unindented(sql: &str) -> String {
        let further = sql.lines().skip(1);
        let widths = further.map(|line| line.len() - line.trim_start().len());
        let indent = " ".repeat(widths.min().unwrap_or(0));
        sql.replace(&format!("\n{indent}"), "\n")
    }

    /// Gives `objects` or `script` with the edits of the mend.
    pub fn mended(&self, sql: &str) -> String {
        if let Mend::AfterTheUpgrade(script) = self.mend
            && sql == self.script
        {
            return script.to_owned();
        }
        let mut text = Self::unindented(sql);
        if let Mend::Edits(edits) = self.mend {
            for (old, new) in edits {
                text = text.replace(old, &Self::unindented(new));
            }
        }
        text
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
