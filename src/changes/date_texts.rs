//! The literals that are read as a date or a time, in the parts that Firebird 3.0 sees in them.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::change::SuspectSql;
use super::fix::{Edit, SqlToFix};
use super::fix_context::{Origin, SqlText};
use crate::firebird::schema::ValueClass;
use crate::firebird::sql::{Token, TokenKind};

/// Year, month and day, in any order.
const PARTS_OF_A_DATE: usize = 3;
/// Hours, minutes, seconds and their fraction.
const PARTS_OF_A_TIME: usize = 4;

/// A literal of a date, a time or both. Either list may be empty.
pub struct DateText<'a> {
    literal: Token<'a>,
    pub date: Vec<Part<'a>>,
    pub time: Vec<Part<'a>>,
}

/// A number or the name of a month.
pub struct Part<'a> {
    pub text: &'a str,
    /// What stands between it and the part before: blanks, with at most one other character.
    pub gap: &'a str,
    place_of_the_gap: Range<usize>,
}

impl Part<'_> {
    pub fn with_gap(&self, gap: &str) -> Option<Edit> {
        (self.gap != gap).then(|| Edit {
            range: self.place_of_the_gap.clone(),
            text: gap.to_owned(),
        })
    }
}

pub fn date_texts<'a>(text: &SqlText<'a>) -> Vec<DateText<'a>> {
    let literals = text.positions(|token| token.kind == TokenKind::String);
    let found = literals.into_iter().filter_map(|at| {
        let mut date = parts_of(text.token(at))?;
        let length_of_the_date = match text.target_class(at, at)? {
            ValueClass::Date | ValueClass::Timestamp => PARTS_OF_A_DATE.min(date.len()),
            ValueClass::Time => 0,
            _ => return None,
        };
        let time = date.split_off(length_of_the_date);
        (time.len() <= PARTS_OF_A_TIME).then_some(DateText {
            literal: *text.token(at),
            date,
            time,
        })
    });
    found.collect()
}

/// The query that converts each literal of the statement which `edits_of` would edit. The statement
/// itself converts it only if it finds a row.
pub fn query_of_conversions(
    suspect: &SuspectSql,
    edits_of: fn(&SqlText) -> Vec<Edit>,
) -> Option<String> {
    let sql = &suspect.schema.with_plain_strings(suspect.source);
    let whole = SqlToFix {
        sql,
        object: Some(suspect.object),
        schema: suspect.schema,
        reserved_words: &BTreeSet::new(),
    };
    let text = SqlText::new(&whole, sql, Origin::Stored);
    let edits = edits_of(&text);
    let mut casts = Vec::new();
    for DateText { literal, date, .. } in date_texts(&text) {
        let is_edited = |edit: &Edit| (literal.start..literal.end()).contains(&edit.range.start);
        if suspect.place.contains(&literal.start) && edits.iter().any(is_edited) {
            let kind = if date.is_empty() { "time" } else { "timestamp" };
            casts.push(format!("cast({} as {kind})", literal.text));
        }
    }
    (!casts.is_empty()).then(|| format!("select {} from rdb$database", casts.join(", ")))
}

fn parts_of<'a>(literal: &Token<'a>) -> Option<Vec<Part<'a>>> {
    static PART: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^([ \t]*[.,:/-]?[ \t]*)([0-9]+|[A-Za-z]{3,})").expect("constant")
    });
    let value = literal.string()?;
    let mut offset = literal.text.find(&value)?;
    let end = offset + value.trim_end().len();
    let mut parts = Vec::new();
    while offset < end {
        let (whole, [gap, text]) = PART.captures(&literal.text[offset..end])?.extract();
        let start = literal.start + offset;
        parts.push(Part {
            text,
            gap,
            place_of_the_gap: start..start + gap.len(),
        });
        offset += whole.len();
    }
    let has_numbers_only = |rest: &[Part]| rest.iter().all(|part| part.text.parse::<u32>().is_ok());
    (parts.first()?.gap.trim().is_empty() && has_numbers_only(parts.get(2..)?)).then_some(parts)
}
