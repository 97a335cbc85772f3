//! What the signs of several changes share: searches in SQL, and tests of differing values.

use std::sync::LazyLock;

use regex::Regex;

use super::change::{FailedSql, OtherResult};
use crate::firebird::sql::{Token, TokenKind, dynamic_statements, tokens, with_swapped_quotes};

/// The literal by which code asks for the engine's version.
pub const VERSION_VARIABLE: &str = "'ENGINE_VERSION'";
const SECONDS_OF_A_DAY: f64 = 86_400.0;

/// A name with brackets after it.
pub struct Call<'a> {
    pub before: Option<Token<'a>>,
    pub name: Token<'a>,
    /// All that stands between the brackets.
    pub arguments: Vec<Token<'a>>,
}

impl<'a> Call<'a> {
    /// The tokens between the brackets that are in no further brackets.
    pub fn own_tokens(&self) -> impl Iterator<Item = &Token<'a>> {
        let inside = self.arguments.iter();
        inside.filter(|token| token.depth == self.name.depth + 1)
    }

    pub fn has(&self, words: &[&str]) -> bool {
        self.arguments.iter().any(|token| is_any(token, words))
    }

    /// Whether the arguments have a product, a quotient or a sum that may now be an INT128.
    pub fn may_have_an_int128(&self) -> bool {
        self.has(&["*", "/", "SUM"]) && !self.has(&["DOUBLE"])
    }
}

pub fn is_any(token: &Token, words: &[&str]) -> bool {
    words.iter().any(|word| token.is(word))
}

/// The first token that is one of `words`.
pub fn word<'a>(sql: &'a str, words: &[&str]) -> Option<Token<'a>> {
    tokens(sql).find(|token| is_any(token, words))
}

pub fn starts_with(all: &[Token], words: &[&str]) -> bool {
    all.len() >= words.len() && all.iter().zip(words).all(|(token, word)| token.is(word))
}

/// The index of the first of `words`, where they follow each other.
pub fn position_of(all: &[Token], words: &[&str]) -> Option<usize> {
    (0..all.len()).find(|&at| starts_with(&all[at..], words))
}

/// The tokens between one semicolon and the next.
pub fn statements(sql: &str) -> Vec<Vec<Token<'_>>> {
    let all: Vec<Token> = tokens(sql).collect();
    let parts = all.split(|token| token.is(";"));
    parts.map(<[Token]>::to_vec).collect()
}

/// Each place where one of `names` has brackets after it.
pub fn calls<'a>(sql: &'a str, names: &[&str]) -> impl Iterator<Item = Call<'a>> {
    let all: Vec<Token> = tokens(sql).collect();
    (0..all.len()).filter_map(move |at| {
        let [name, bracket, rest @ ..] = &all[at..] else {
            return None;
        };
        (bracket.is("(") && is_any(name, names)).then(|| {
            let inside = rest.iter().take_while(|token| token.depth > name.depth);
            Call {
                before: all[..at].last().copied(),
                name: *name,
                arguments: inside.copied().collect(),
            }
        })
    })
}

/// The first string literal whose text is wanted.
pub fn literal(sql: &str, is_wanted: impl Fn(&str) -> bool) -> Option<Token<'_>> {
    tokens(sql).find(|token| token.likely_string().is_some_and(|text| is_wanted(&text)))
}

/// Searches DDL that starts with one of `verbs`: the statement itself, or the texts of stored code
/// that executes such DDL. `position` gets a whole statement or one literal of it.
pub fn in_ddl<'a>(
    sql: &'a str,
    verbs: &[&str],
    position: fn(&[Token]) -> Option<usize>,
) -> Option<Token<'a>> {
    let has_the_verb = |text: &str| tokens(text).next().is_some_and(|it| is_any(&it, verbs));
    if has_the_verb(sql) && word(sql, &["BEGIN"]).is_none() {
        let all: Vec<Token> = tokens(sql).collect();
        return position(&all).map(|at| all[at]);
    }
    let executed = dynamic_statements(sql);
    let mut own = executed.iter().filter(|one| !one.is_external);
    if !own.any(|statement| has_the_verb(&statement.text)) {
        return None;
    }
    let fixed = literals(sql).filter(|literal| !precedes_a_test_of_the_version(sql, literal));
    in_these_literals(sql, fixed, position)
}

/// The next piece of such a text has a number for each version.
fn precedes_a_test_of_the_version(sql: &str, literal: &Token) -> bool {
    let rest = tokens(&sql[literal.end()..]).take_while(|token| !token.is(";"));
    let mut strings =
        rest.filter(|it| matches!(it.kind, TokenKind::String | TokenKind::QuotedName));
    strings
        .nth(1)
        .is_some_and(|it| it.is(VERSION_VARIABLE) || it.is(&with_swapped_quotes(VERSION_VARIABLE)))
}

fn literals(sql: &str) -> impl Iterator<Item = Token<'_>> {
    tokens(sql).filter(|token| token.likely_string().is_some())
}

/// Searches the text of each string literal as SQL, and gives the token inside it.
pub fn in_literals(sql: &str, position: fn(&[Token]) -> Option<usize>) -> Option<Token<'_>> {
    in_these_literals(sql, literals(sql), position)
}

fn in_these_literals<'a>(
    sql: &'a str,
    mut literals: impl Iterator<Item = Token<'a>>,
    position: fn(&[Token]) -> Option<usize>,
) -> Option<Token<'a>> {
    literals.find_map(|literal| {
        let is_plain = literal.text.starts_with(['\'', '"']);
        let (open, close) = if is_plain { ("'", "'") } else { ("q'{", "}'") };
        let start = literal.start + open.len();
        // A piece of a statement may start with the quote that closes a name.
        let piece = sql
            .get(start..literal.end() - close.len())?
            .replace('"', " ");
        let all: Vec<Token> = tokens(&piece).collect();
        let found = all[position(&all)?];
        Some(Token {
            kind: found.kind,
            text: &sql[start + found.start..start + found.end()],
            start: start + found.start,
            depth: literal.depth,
        })
    })
}

/// Whether these tokens start with a number, or are none because another piece of text has it.
pub fn may_be_a_number(rest: &[Token]) -> bool {
    let is_a_number = |token: &Token| token.is("-") || token.text.parse::<u64>().is_ok();
    rest.first().is_none_or(is_a_number)
}

/// The name, number or literal by which a handler or a condition asks for one of these errors.
pub fn handled_error<'a>(sql: &'a str, errors: &[&str]) -> Option<Token<'a>> {
    let mut all = tokens(sql).filter(|token| !is_any(token, &["=", "-"]));
    while all.any(|token| is_any(&token, &["GDSCODE", "SQLCODE", "SQLSTATE"])) {
        if let Some(error) = all.clone().next().filter(|next| is_any(next, errors)) {
            return Some(error);
        }
    }
    None
}

/// The text of the error's message with this status code.
pub fn message<'a>(failed: &FailedSql<'a>, code: i64) -> Option<&'a str> {
    let found = failed.status.0.iter().find(|message| message.is(code))?;
    Some(&found.text)
}

impl OtherResult<'_> {
    /// Whether the baseline's and the engine's value of some column are numbers that pass `test`.
    pub(super) fn has_numbers(&self, test: impl Fn(f64, f64) -> bool) -> bool {
        let number = |value: &str| value.trim_matches('\'').trim().parse::<f64>().ok();
        let mut values = self.values.iter();
        values.any(|(old, new)| {
            number(old)
                .zip(number(new))
                .is_some_and(|(a, b)| test(a, b))
        })
    }

    /// The same for texts, which `test` gets without their quotes.
    pub(super) fn has_texts(&self, test: impl Fn(&str, &str) -> bool) -> bool {
        self.values.iter().any(|(old, new)| {
            let are_texts = old.starts_with('\'') && new.starts_with('\'');
            are_texts && test(old.trim_matches('\''), new.trim_matches('\''))
        })
    }

    /// The same for values with a time of day. `test` gets the seconds between the two times.
    pub(super) fn has_times_apart(&self, test: impl Fn(f64) -> bool) -> bool {
        self.values.iter().any(|(old, new)| {
            let times = seconds_of_the_day(old).zip(seconds_of_the_day(new));
            times.is_some_and(|(old, new)| {
                let apart = (old - new).abs();
                test(apart.min(SECONDS_OF_A_DAY - apart))
            })
        })
    }

    /// Whether a text has a time zone after a time only on the engine.
    pub(super) fn has_text_with_a_new_zone(&self) -> bool {
        static ZONED: LazyLock<Regex> = LazyLock::new(|| {
            let zone = r"[+-]\d\d:\d\d|[A-Z][a-z]+/|[A-Z]{3}";
            Regex::new(&format!(r":\d\d\.\d{{4}} (?:{zone})")).expect("constant")
        });
        self.has_texts(|old, new| ZONED.find_iter(new).count() > ZONED.find_iter(old).count())
    }
}

fn seconds_of_the_day(value: &str) -> Option<f64> {
    static TIME: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(\d\d):(\d\d):(\d\d\.\d+)").expect("constant"));
    let (_, parts) = TIME.captures(value)?.extract::<3>();
    let mut parts = parts.iter();
    parts.try_fold(0.0, |sum, part| {
        Some(sum * 60.0 + part.parse::<f64>().ok()?)
    })
}

#[cfg(test)]
#[track_caller]
pub fn assert_finds(find: super::change::Find, matches: &[&str], look_alikes: &[&str]) {
    for sql in matches {
        assert!(find(sql).is_some(), "not found: {sql}");
    }
    for sql in look_alikes {
        assert!(find(sql).is_none(), "found: {sql}");
    }
}
