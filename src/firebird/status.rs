//! An error as the client library gives it: messages, each with the code that it was made from.

use std::fmt;
use std::io;
use std::ops::RangeInclusive;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::{Captures, Regex};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::constants::{
    isc_convert_error, isc_deadlock, isc_dsql_alter_charset_failed, isc_dsql_field_err,
    isc_dsql_revoke_failed, isc_dsql_token_unk_err, isc_except, isc_lock_conflict,
    isc_no_meta_update, isc_stack_trace, isc_trunc_limits,
};
use super::sql::{Name, without_quoted_values};

/// Each kind of DDL has one of these, such as "CREATE VIEW V failed".
const FAILED_DDL: RangeInclusive<i64> = isc_dsql_alter_charset_failed..=isc_dsql_revoke_failed;

/// An SQL error starts with two general messages.
const COMPARED_CODES: usize = 3;

/// The messages of one error, the most general first.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct StatusVector(pub Vec<StatusMessage>);

/// One message of an error. Its text may quote the user's data, and its code cannot.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct StatusMessage {
    pub code: StatusCode,
    pub text: String,
}

/// What a message was made from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum StatusCode {
    /// One of the `isc_` numbers in `iberror.h`.
    Firebird(i64),
    /// An `errno`, or a Windows error.
    System(i32),
    /// The message is only text.
    None,
}

impl StatusMessage {
    pub fn is(&self, code: i64) -> bool {
        self.code == StatusCode::Firebird(code)
    }

    /// Whether the message only says that DDL failed, and leaves the cause to the next message.
    pub fn announces_failed_ddl(&self) -> bool {
        self.is(isc_no_meta_update)
            || matches!(self.code, StatusCode::Firebird(code) if FAILED_DDL.contains(&code))
    }
}

impl StatusVector {
    /// Whether `error` comes from an engine, and has one of these `isc_` codes.
    pub fn is_in(error: &anyhow::Error, codes: &[i64]) -> bool {
        let status = error.downcast_ref::<Self>();
        status.is_some_and(|status| status.has_any(codes))
    }

    fn frames(&self) -> impl Iterator<Item = Captures<'_>> {
        static FRAME: LazyLock<Regex> = LazyLock::new(|| {
            let pattern = concat!(
                r#"At (?<kind>procedure|function|trigger) (?<name>'.*?'|".*?")"#,
                r"(?: line: (?<line>\d+)(?:, col: (?<column>\d+))?|\n|$)"
            );
            Regex::new(pattern).expect("constant")
        });
        let traces = self.0.iter().filter(|message| message.is(isc_stack_trace));
        traces.flat_map(|trace| FRAME.captures_iter(&trace.text))
    }

    /// The innermost comes first. Each is a kind, such as `trigger`, and a name.
    pub fn call_stack(&self) -> Vec<(&str, Name)> {
        let frames = self.frames().filter_map(|frame| {
            let name = match frame["name"].strip_prefix('\'') {
                Some(rest) => Name::plain(rest.strip_suffix('\'')?),
                None => Name::of_message(&frame["name"]),
            };
            Some((frame.name("kind")?.as_str(), name))
        });
        frames.collect()
    }

    /// The line and the column in the innermost routine or trigger, counted from the start of its DDL.
    pub fn innermost_position(&self) -> Option<(usize, usize)> {
        let frame = self.frames().next()?;
        let number = |group| frame.name(group)?.as_str().parse().ok();
        Some((number("line")?, number("column")?))
    }

    /// The word at which the parser gave up, if that is the error.
    pub fn unknown_token(&self) -> Option<&str> {
        self.text_after(isc_dsql_token_unk_err)
    }

    /// The column that the engine did not find, without its table, if that is the error.
    pub fn unknown_column(&self) -> Option<&str> {
        self.text_after(isc_dsql_field_err)?.rsplit('.').next()
    }

    fn text_after(&self, code: i64) -> Option<&str> {
        let mut messages = self.0.iter();
        messages.find(|message| message.is(code))?;
        Some(messages.next()?.text.as_str())
    }

    /// The text that the engine could not convert to another type, if that is the error.
    pub fn unconvertible_text(&self) -> Option<&str> {
        let mut messages = self.0.iter();
        let message = messages.find(|message| message.is(isc_convert_error))?;
        let (_, rest) = message.text.split_once('"')?;
        rest.strip_suffix('"')
    }

    /// The room that a text was to fit into, and its length, if that is the error.
    pub fn truncated_lengths(&self) -> Option<(u32, u32)> {
        let message = self.0.iter().find(|one| one.is(isc_trunc_limits))?;
        let words = message.text.split([' ', ',']);
        words.filter_map(|word| word.parse().ok()).collect_tuple()
    }

    pub fn has_any(&self, codes: &[i64]) -> bool {
        self.0.iter().any(
            |message| matches!(message.code, StatusCode::Firebird(code) if codes.contains(&code)),
        )
    }
}

impl fmt::Display for StatusVector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let texts = self.0.iter().map(|message| &message.text);
        write!(f, "{}", texts.format("; "))
    }
}

impl std::error::Error for StatusVector {}

/// Why an engine's host could not carry out a request.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RequestFailure {
    pub message: String,
    /// Empty if the fault was neither the engine's nor the system's.
    pub status: StatusVector,
}

impl RequestFailure {
    /// Whether both are the same kind of error, whatever values they quote. Later messages differ
    /// between versions, and the second of an exception is its name.
    pub fn is_like(&self, other: &Self) -> bool {
        self.kind() == other.kind()
    }

    /// A hash that is the same for errors which are alike. Versions order the codes of a conflict
    /// differently, so all conflicts are of one kind.
    pub fn kind(&self) -> u32 {
        let messages = &self.status.0;
        let is_exception = self.status.has_any(&[isc_except]);
        let name = messages.get(1).filter(|_| is_exception);
        let codes = messages.iter().filter(|one| !one.is(isc_stack_trace));
        let mut codes = codes.map(|one| one.code).take(COMPARED_CODES).collect_vec();
        if !is_exception && self.status.has_any(&[isc_deadlock, isc_lock_conflict]) {
            codes = vec![StatusCode::Firebird(isc_deadlock)];
        }
        let name = name.map(|second| Name::of_message(&second.text).to_string());
        let parts = (codes, name);
        xxh3_64(&serde_json::to_vec(&parts).expect("it is plain data")) as u32
    }

    /// For code that reads a password.
    pub fn without_values(mut self) -> Self {
        self.message = without_quoted_values(&self.message);
        for message in &mut self.status.0 {
            message.text = without_quoted_values(&message.text);
        }
        self
    }
    pub fn of(error: &anyhow::Error) -> Self {
        let mut status = error
            .downcast_ref::<StatusVector>()
            .cloned()
            .unwrap_or_default();
        if let Some(cause) = error.downcast_ref::<io::Error>()
            && let Some(code) = cause.raw_os_error()
        {
            status.0.push(StatusMessage {
                code: StatusCode::System(code),
                text: cause.to_string(),
            });
        }
        Self {
            message: format!("{error:#}"),
            status,
        }
    }

    /// The failure without the messages that name the DDL, if another one gives the cause.
    pub fn cause_of_failed_ddl(&self) -> Self {
        let mut status = self.status.clone();
        status.0.retain(|message| !message.announces_failed_ddl());
        if status.0.is_empty() {
            return self.clone();
        }
        Self {
            message: status.to_string(),
            status,
        }
    }
}
