//! Each major version reserves further words, which can then no longer be plain names.

use std::collections::BTreeSet;

use super::change::{Change, Example, FailedSql, LookAlike, Mend, Sign};
use crate::firebird::sql::{Token, TokenKind, tokens};
use crate::firebird::status::StatusVector;

pub static CHANGE: Change = Change {
    name: "reserved-word",
    since: None,
    cause: "{word} is now a reserved word",
    remedy: "Write it as \"{word}\" in double quotes, or rename it. Dialect 1 has no quoted names.",
    signs: &[Sign::Failure(reserved_word)],
    preconditions: &[],
    workarounds: &[],
    fix: None,
    example: Example {
        objects: "",
        script: "select 1 as local from rdb$database;",
        is_of_a_user: false,
        look_alike: LookAlike::Script("select 1 as locale from rdb$database;"),
        mend: Mend::Edits(&[("as local", "as \"LOCAL\"")]),
    },
};

/// The words, in capitals, that may have caused this error of `sql` by being reserved.
pub fn suspects(status: &StatusVector, sql: &str) -> Vec<String> {
    let Some(unknown) = status.unknown_token() else {
        return Vec::new();
    };
    let words = tokens(sql).chain(tokens(unknown)).filter(is_word);
    words.filter_map(|token| token.name()).collect()
}

/// Whether the parser gave up at one of the `reserved` words.
pub fn stops_the_parser(status: &StatusVector, reserved: &BTreeSet<String>) -> bool {
    let unknown = status.unknown_token().unwrap_or_default();
    tokens(unknown).any(|token| is_among(&token, reserved))
}

/// The parser may give up only after the word.
fn reserved_word<'a>(failed: &FailedSql<'a>) -> Option<&'a str> {
    let unknown = tokens(failed.status.unknown_token()?).take(1);
    let mut candidates = unknown.chain(tokens(failed.sql));
    let found = candidates.find(|token| is_among(token, failed.reserved_words))?;
    Some(found.text)
}

fn is_among(token: &Token, words: &BTreeSet<String>) -> bool {
    is_word(token) && words.contains(&token.text.to_uppercase())
}

fn is_word(token: &Token) -> bool {
    token.kind == TokenKind::Word
}
