//! The edits by which `fblab fix` takes a known change out of stored code or of a statement.

use std::collections::BTreeSet;
use std::ops::Range;

use itertools::Itertools;

use crate::firebird::schema::{ObjectId, Schema};
use crate::firebird::sql::{ExecutedText, Token};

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
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Edit {
    pub range: Range<usize>,
    pub text: String,
}

impl Edit {
    pub(super) fn replacing(token: &Token, text: String) -> Self {
        let range = token.start..token.end();
        Self { range, text }
    }

    /// The new words get the letter case of the old one.
    pub(super) fn of_word(word: &Token, words: &str) -> Self {
        Self::replacing(word, in_case_of(word, words))
    }

    pub(super) fn inserting(offset: usize, text: String) -> Self {
        let range = offset..offset;
        Self { range, text }
    }

    /// Removes a token and the spaces before it.
    pub(super) fn removing(sql: &str, token: &Token) -> Self {
        Self {
            range: sql[..token.start].trim_end_matches(' ').len()..token.end(),
            text: String::new(),
        }
    }
}

/// Gives `words` in capitals, unless `model` has a small letter.
pub(super) fn in_case_of(model: &Token, words: &str) -> String {
    match model.text.contains(char::is_lowercase) {
        true => words.to_lowercase(),
        false => words.to_uppercase(),
    }
}

/// Turns the edits of an executed text into edits of its literals, if all of them can be made.
pub(super) fn edits_in_source(executed: &ExecutedText, edits: Vec<Edit>) -> Option<Vec<Edit>> {
    let added = edited(&executed.sql, &edits)
        .len()
        .saturating_sub(executed.sql.len());
    let in_source = edits.iter().map(|edit| {
        let (literal, range) = executed.place_of(&edit.range)?;
        let text = literal.escaped(&edit.text)?;
        Some(Edit { range, text })
    });
    executed.has_room_for(added).then(|| in_source.collect())?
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

/// A schema for the tests of fixes, and their assertion.
#[cfg(test)]
pub(super) mod examples {
    use super::*;
    use crate::changes::change::Change;
    use crate::firebird::schema::{
        Column, Field, Name, ObjectKind, Routine, RoutineKind, Sequence, Table, TableKind,
    };

    const RESERVED: &str =
        "BINARY LOCAL LOCALTIME OFFSET OVER RDB$GET_CONTEXT RETURN ROW TRUE WINDOW";

    /// Where the SQL of a test comes from.
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub enum Kind {
        Stored,
        Statement,
        StoredInDialect1,
        StatementInDialect1,
    }

    fn column(name: &str, code: u32) -> Column {
        Column {
            name: name.to_owned(),
            domain: Name::default(),
            field: Field {
                bytes_per_character: 1,
                code,
                sub_type: 0,
                is_text_blob: false,
                precision: 0,
                length: 0,
                scale: 0,
                charset: None,
                collation: None,
                is_array: false,
            },
            is_computed: false,
            computed_source: None,
            default_source: None,
            has_default: false,
            is_required: false,
            identity: None,
            is_unique: false,
            references: None,
        }
    }

    /// Has `T (ENDS TIMESTAMP, OPENS TIME, NOTE VARCHAR, WINDOW INT)`, the functions `LAST_DAY` and `LEAST`, and
    /// the sequence `S`, which starts with 7 and has the increment 5.
    fn schema(dialect: u16) -> Schema {
        let columns = [("ENDS", 35), ("OPENS", 13), ("NOTE", 37), ("WINDOW", 8)];
        let table = Table {
            name: Name::plain("T"),
            number: 0,
            kind: TableKind::Stored,
            view_source: None,
            owner: String::new(),
            columns: columns.map(|(name, code)| column(name, code)).into(),
        };
        let function = |name: &str| Routine {
            kind: RoutineKind::Function,
            package: None,
            name: Name::plain(name),
            source: None,
            is_private: false,
            is_deterministic: false,
            external: None,
            inputs: Vec::new(),
            outputs: Vec::new(),
        };
        let sequence = Sequence {
            name: Name::plain("S"),
            is_of_an_identity: false,
            start_value: 7,
            increment: 5,
        };
        Schema {
            dialect,
            tables: [(table.name.clone(), table)].into(),
            routines: vec![function("LAST_DAY"), function("LEAST")],
            sequences: vec![sequence],
            ..Schema::default()
        }
    }

    /// In each case, `«old→new»` marks an edit. A case with no mark must get no edits.
    #[track_caller]
    pub fn assert_edits(change: &Change, kind: Kind, cases: &[&str]) {
        let is_old = matches!(kind, Kind::StoredInDialect1 | Kind::StatementInDialect1);
        let is_stored = matches!(kind, Kind::Stored | Kind::StoredInDialect1);
        let schema = schema(if is_old { 1 } else { 3 });
        let object = ObjectKind::Procedure.named(&Name::plain("P"));
        let reserved_words = RESERVED.split(' ').map(str::to_owned).collect();
        let edits_of = |sql: &str| {
            (change.fix.as_ref().unwrap().edits)(&SqlToFix {
                sql,
                object: is_stored.then_some(&object),
                schema: &schema,
                reserved_words: &reserved_words,
            })
        };
        let mark = regex::Regex::new("«(.*?)→(.*?)»").unwrap();
        for case in cases {
            let [old, new] = ["$1", "$2"].map(|side| mark.replace_all(case, side));
            assert_eq!(edited(&old, &edits_of(&old)), new);
            assert_eq!(edits_of(&new), [], "{new}");
        }
    }
}
