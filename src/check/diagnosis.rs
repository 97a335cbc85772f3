//! From an engine's error to its cause and its remedy.
//!
//! To find reserved words, both engines are asked about each word of a text that fails.

use std::collections::BTreeSet;

use anyhow::Result;

use super::prober::{Probe, Probers};
use crate::firebird::constants::{
    isc_convert_error, isc_dsql_error, isc_no_priv, isc_sqlerr, isc_string_truncation,
    isc_suspend_without_returns,
};
use crate::firebird::session::Depth;
use crate::firebird::sql::{Token, TokenKind, is_a_moment, tokens};
use crate::firebird::status::{RequestFailure, StatusMessage};
use crate::support::text::{clipped, on_one_line};

const MAX_QUOTED_LINE_CHARACTERS: usize = 120;
const MAX_MESSAGE_CHARACTERS: usize = 400;
const SYSTEM_PREFIXES: [&str; 3] = ["RDB$", "MON$", "SEC$"];
const ENDINGS_OF_NAMES: [&str; 3] = ["_NAME", "$USER", "$ROLE"];

/// Why something fails on the engine.
pub struct Diagnosis {
    pub cause: String,
    pub remedy: String,
    /// Such as "Line 2 has LOCAL: `declare local date;`".
    place: Option<String>,
    message: String,
}

/// Words that production takes as a name, and the engine does not.
#[derive(Default)]
pub struct ReservedWords(BTreeSet<String>);

impl ReservedWords {
    /// Each error comes with the SQL that it is about.
    pub fn among<'a>(
        probers: &Probers,
        errors: impl IntoIterator<Item = (&'a RequestFailure, &'a str)>,
    ) -> Result<Self> {
        let mut words = BTreeSet::new();
        for (failure, sql) in errors {
            if let Some(token) = failure.status.unknown_token() {
                let all = tokens(sql).chain(tokens(token));
                words.extend(all.filter(is_word).filter_map(|token| token.name()));
            }
        }
        Self::of(probers, words)
    }

    /// Each of `words` is in capitals.
    pub fn of(probers: &Probers, words: BTreeSet<String>) -> Result<Self> {
        let queries = words
            .iter()
            .map(|word| format!("select 1 as {word} from rdb$database"));
        let probes: Vec<Probe> = queries.map(|sql| Probe::new(sql, Depth::Prepare)).collect();
        let answers = probers.ask("Asking which words are reserved", &probes)?;
        let reserved = words
            .into_iter()
            .zip(answers)
            .filter_map(|(word, answers)| {
                let (old, new) = answers.failures();
                let older = probers.older_production;
                let is_a_name =
                    old.is_none() || older.is_some_and(|older| older.takes_as_a_name(&word));
                (is_a_name && new.is_some()).then_some(word)
            });
        Ok(Self(reserved.collect()))
    }

    pub fn contains(&self, word: &str) -> bool {
        self.0.contains(word)
    }

    fn has(&self, token: &Token) -> bool {
        is_word(token) && self.contains(&token.text.to_uppercase())
    }

    /// Whether the parser gave up at one of these words.
    pub fn is_the_cause_of(&self, failure: &RequestFailure) -> bool {
        let unknown = failure.status.unknown_token().unwrap_or_default();
        tokens(unknown).any(|token| self.has(&token))
    }

    /// `sql` is the text that failed, or the source of the code that did.
    pub fn diagnose(&self, failure: &RequestFailure, sql: &str) -> Diagnosis {
        let known = self
            .reserved_word(failure, sql)
            .or_else(|| moment_as_literal(failure, sql))
            .or_else(|| longer_text(failure, sql))
            .or_else(|| returning_without_rights(failure, sql))
            .or_else(|| suspend_without_results(failure, sql));
        let (cause, remedy, token) = known.unwrap_or_else(|| unknown_cause(failure));
        Diagnosis {
            cause,
            remedy,
            place: token.map(|token| place_of(&token, sql)),
            message: message_of(failure),
        }
    }

    fn reserved_word<'a>(&self, failure: &RequestFailure, sql: &'a str) -> Option<KnownCause<'a>> {
        let unknown = tokens(failure.status.unknown_token()?).next()?;
        let mut reserved = tokens(sql).filter(|token| self.has(token));
        // The parser may give up only after the word.
        let (word, token) = if self.has(&unknown) {
            (unknown.text, reserved.find(|token| token.is(unknown.text)))
        } else {
            let first = reserved.next()?;
            (first.text, Some(first))
        };
        let word = word.to_uppercase();
        Some((
            format!("{word} is now a reserved word"),
            format!(
                "Write it as \"{word}\" in double quotes, or rename it. Dialect 1 has no quoted \
                 names."
            ),
            token,
        ))
    }
}

/// A cause, its remedy, and the word that shows it.
type KnownCause<'a> = (String, String, Option<Token<'a>>);

impl Diagnosis {
    /// `opening` is a sentence that says what fails.
    pub fn evidence(&self, opening: &str, engine: &str) -> String {
        let place = self
            .place
            .as_ref()
            .map_or(String::new(), |place| format!(" {place}."));
        format!("{opening}{place} {engine} says: {}.", self.message)
    }
}

pub fn message_of(failure: &RequestFailure) -> String {
    let message = on_one_line(failure.message.trim_end_matches('.'));
    clipped(&message, MAX_MESSAGE_CHARACTERS)
}

fn is_word(token: &Token) -> bool {
    token.kind == TokenKind::Word
}

fn place_of(token: &Token, sql: &str) -> String {
    let number = sql[..token.start].matches('\n').count() + 1;
    let line = sql.lines().nth(number - 1).unwrap_or_default();
    let line = clipped(&on_one_line(line), MAX_QUOTED_LINE_CHARACTERS);
    format!(
        "Its line {number} has {}: `{line}`",
        token.text.to_uppercase()
    )
}

fn moment_as_literal<'a>(failure: &RequestFailure, sql: &'a str) -> Option<KnownCause<'a>> {
    let all: Vec<Token> = tokens(sql).collect();
    let mut pairs = all.array_windows();
    let [_, moment] = pairs.find(|[kind, literal]| is_a_moment(kind, literal))?;
    failure.status.has_any(&[isc_convert_error]).then(|| {
        (
            "A literal such as TIMESTAMP 'NOW' is now refused".to_owned(),
            "Write CAST('NOW' AS TIMESTAMP), or LOCALTIMESTAMP. Both are worked out each time, \
             while the literal was fixed when it was compiled."
                .to_owned(),
            Some(*moment),
        )
    })
}

/// The error does not say which value it is about, so a source with both suspects gets both.
fn longer_text<'a>(failure: &RequestFailure, sql: &'a str) -> Option<KnownCause<'a>> {
    match (
        time_zone_in_text(failure, sql),
        system_name_in_text(failure, sql),
    ) {
        (Some((_, for_the_zone, _)), Some((_, for_the_name, _))) => Some((
            "A text is now longer, for a time zone or for a name from a system table".to_owned(),
            format!("For a time zone: {for_the_zone} For a name: {for_the_name}"),
            None,
        )),
        (zone, name) => zone.or(name),
    }
}

fn system_name_in_text<'a>(failure: &RequestFailure, sql: &'a str) -> Option<KnownCause<'a>> {
    let is_a_system_name = |name: String| {
        SYSTEM_PREFIXES.iter().any(|start| name.starts_with(start))
            && ENDINGS_OF_NAMES.iter().any(|end| name.ends_with(end))
    };
    let column = tokens(sql).find(|token| token.name().is_some_and(is_a_system_name))?;
    failure.status.has_any(&[isc_string_truncation]).then(|| {
        (
            "Names in the system tables are now padded to 63 characters".to_owned(),
            "Put TRIM around the name, or widen what takes it.".to_owned(),
            Some(column),
        )
    })
}

fn time_zone_in_text<'a>(failure: &RequestFailure, sql: &'a str) -> Option<KnownCause<'a>> {
    let clock =
        tokens(sql).find(|token| token.is("CURRENT_TIMESTAMP") || token.is("CURRENT_TIME"))?;
    let is_about_text = failure
        .status
        .has_any(&[isc_string_truncation, isc_convert_error]);
    is_about_text.then(|| {
        (
            "CURRENT_TIMESTAMP and CURRENT_TIME now have a time zone, which makes their text longer"
                .to_owned(),
            "Write LOCALTIMESTAMP or LOCALTIME. Firebird has them from 3.0.4, so you can change \
             that before the upgrade."
                .to_owned(),
            Some(clock),
        )
    })
}

fn returning_without_rights<'a>(failure: &RequestFailure, sql: &'a str) -> Option<KnownCause<'a>> {
    let returning = tokens(sql).find(|token| token.is("RETURNING"))?;
    failure.status.has_any(&[isc_no_priv]).then(|| {
        (
            "RETURNING now needs the right to read its columns".to_owned(),
            "Grant SELECT on the table to the user, the role or the routine.".to_owned(),
            Some(returning),
        )
    })
}

fn suspend_without_results<'a>(failure: &RequestFailure, sql: &'a str) -> Option<KnownCause<'a>> {
    let is_the_cause = failure.status.has_any(&[isc_suspend_without_returns]);
    is_the_cause.then(|| {
        (
            "SUSPEND now needs a RETURNS clause".to_owned(),
            "Write EXIT in its place. Code with no results can only be executed, and that ends at \
             the first SUSPEND."
                .to_owned(),
            tokens(sql).find(|token| token.is("SUSPEND")),
        )
    })
}

/// Whether the message leads an error, and says nothing of its cause.
fn is_a_preamble(message: &StatusMessage) -> bool {
    message.is(isc_dsql_error) || message.is(isc_sqlerr) || message.announces_failed_ddl()
}

fn unknown_cause(failure: &RequestFailure) -> KnownCause<'static> {
    let mut messages = failure.status.0.iter();
    let telling = messages.find(|message| !is_a_preamble(message));
    let words = match (failure.status.unknown_token(), telling) {
        (Some(token), _) => format!("a syntax error at {token}"),
        (None, Some(message)) => message.text.clone(),
        (None, None) => failure.message.clone(),
    };
    let words = clipped(&on_one_line(&words), MAX_QUOTED_LINE_CHARACTERS);
    (
        format!("The engine reports {words}"),
        "Look the message up in the release notes, and change the code so that both engines take \
         it."
        .to_owned(),
        None,
    )
}
