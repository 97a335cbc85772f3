//! The edits by which `fblab fix` takes a known change out of stored code or of a statement.

use std::collections::BTreeSet;
use std::ops::Range;

use itertools::Itertools;

use crate::firebird::schema::{ObjectId, Schema};

/// How to rewrite SQL so that the old engine and the new one both do what the old one did.
#[derive(Debug)]
pub struct Fix {
    /// What the edits do, as one sentence for a script's comment.
    pub summary: &'static str,
    /// Gives the edits, which do not overlap. A place that it cannot mend gets none.
    pub edits: fn(&SqlToFix) -> Vec<Edit>,
    /// Whether the edits of each PSQL statement work without those of the others.
    pub is_divisible: bool,
}

/// A stored source, or a statement of the application.
#[derive(Clone, Copy)]
pub struct SqlToFix<'a> {
    pub sql: &'a str,
    /// The object whose source it is.
    pub object: Option<&'a ObjectId>,
    pub schema: &'a Schema,
    /// Words in capitals that production takes as a name, and the new engine does not.
    pub reserved_words: &'a BTreeSet<String>,
}

/// A text that takes the place of some bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edit {
    pub range: Range<usize>,
    pub text: String,
}

/// Leaves out an edit that overlaps an earlier one.
pub fn edited<'e>(sql: &str, edits: impl IntoIterator<Item = &'e Edit>) -> String {
    let mut text = String::new();
    let mut copied = 0;
    let edits = edits.into_iter();
    for edit in edits.sorted_by_key(|edit| (edit.range.start, edit.range.end)) {
        if edit.range.start >= copied {
            text += &sql[copied..edit.range.start];
            text += &edit.text;
            copied = edit.range.end;
        }
    }
    text + &sql[copied..]
}
