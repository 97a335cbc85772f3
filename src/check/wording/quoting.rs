//! How a check's sentences quote SQL, stored source and an engine's messages.

use itertools::Itertools;

use crate::changes::Diagnosis;
use crate::check::problem::{Action, Object, Problem};
use crate::firebird::constants::{isc_dsql_error, isc_sqlerr};
use crate::firebird::schema::{ObjectKind, RowEvent};
use crate::firebird::sql::sql_without_passwords;
use crate::firebird::status::{RequestFailure, StatusMessage};
use crate::results;
use crate::support::text::{clipped, on_one_line};

const MAX_SQL_CHARACTERS: usize = 100;
const MAX_QUOTED_LINE_CHARACTERS: usize = 120;
const MAX_MESSAGE_CHARACTERS: usize = 400;
const MAX_SOURCE_LINES: usize = 6;
const MAX_CALL_CHARACTERS: usize = 300;

/// The lines of stored source at which a problem is.
pub fn source_of(problem: &Problem) -> Option<results::SourceLines> {
    // A table's code is a list that fblab made of its defaults.
    let (object, line) = problem
        .line()
        .filter(|(id, _)| id.kind != ObjectKind::Table)?;
    let found = problem.diagnosis().and_then(|one| one.place.as_ref());
    let of_the_statement = problem.place.as_ref().map(|place| &place.text);
    let text = of_the_statement.or(found.map(|place| &place.text))?;
    let text = sql_without_passwords(text);
    let lines = text.lines().take(MAX_SOURCE_LINES);
    Some(results::SourceLines {
        object: object.to_string(),
        line,
        text: lines
            .map(|line| clipped(line.trim_end(), MAX_QUOTED_LINE_CHARACTERS))
            .join("\n"),
    })
}

/// An engine's message, as a report quotes it.
pub fn message_of(failure: &RequestFailure) -> String {
    let message = on_one_line(failure.message.trim_end_matches('.'));
    clipped(&message, MAX_MESSAGE_CHARACTERS)
}

/// The start of a sentence about an action.
pub fn subject(object: &Object, action: &Action) -> String {
    let kind = kind_of(object);
    match action {
        Action::Compile => format!("The source of this {kind}"),
        Action::DynamicStatement { line } => {
            format!("The EXECUTE STATEMENT at line {line} of this {kind}")
        }
        Action::Statement(sql) => quoted(sql),
        Action::Call(sql) => format!("`{}`", clipped(sql, MAX_CALL_CHARACTERS)),
        Action::RowChange { event, table, sql } => {
            let change = match event {
                RowEvent::Insert => format!("Inserting a row into {table}"),
                RowEvent::Update => format!("Updating a row of {table}"),
                RowEvent::Delete => format!("Deleting a row of {table}"),
            };
            match sql.len() {
                ..=MAX_CALL_CHARACTERS => format!("{change} (`{sql}`)"),
                _ => change,
            }
        }
        Action::Alone {
            line,
            is_reached: true,
        } => format!("A query like the statement at line {line} of this {kind}"),
        Action::Alone { line, .. } => format!(
            "A separate run of the statement at line {line} of this {kind}, which no call reached,"
        ),
        Action::CallAs(user) => format!("{user} may run this {kind}"),
        Action::Login(user) => format!("Logging in as {user} and committing"),
    }
}

pub fn kind_of(object: &Object) -> &'static str {
    match object {
        Object::Stored(id) => ObjectKind::word(id.kind),
        _ => "object",
    }
}

pub fn quoted(sql: &str) -> String {
    format!("`{}`", clipped(&on_one_line(sql), MAX_SQL_CHARACTERS))
}

/// Gives " Its line 2 has LOCAL: `declare local date;`.", or nothing.
pub fn place_of(object: &Object, diagnosis: Option<&Diagnosis>) -> String {
    let Some(place) = diagnosis.and_then(|diagnosis| diagnosis.place.as_ref()) else {
        return String::new();
    };
    let text = clipped(&on_one_line(&place.text), MAX_QUOTED_LINE_CHARACTERS);
    let text = sql_without_passwords(&text);
    match place
        .object
        .as_ref()
        .filter(|&owner| Object::from(owner) != *object)
    {
        Some(owner) => format!(
            " Line {} of {owner} has {}: `{text}`.",
            place.line, place.word
        ),
        None => format!(" Line {} has {}: `{text}`.", place.line, place.word),
    }
}

/// With no known change, the first message that says something stands for the cause.
pub fn unknown_cause(failure: &RequestFailure) -> String {
    let is_general = |message: &&StatusMessage| {
        message.is(isc_dsql_error) || message.is(isc_sqlerr) || message.announces_failed_ddl()
    };
    let first = failure.status.0.iter().find(|message| !is_general(message));
    let words = match (failure.status.unknown_token(), first) {
        (Some(token), _) => format!("a syntax error at {token}"),
        (None, Some(message)) => message.text.clone(),
        (None, None) => failure.message.clone(),
    };
    let words = clipped(&on_one_line(&words), MAX_QUOTED_LINE_CHARACTERS);
    format!("The engine reports {words}")
}
