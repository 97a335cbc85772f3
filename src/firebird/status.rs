//! An error as the client library gives it: messages, each with the code that it was made from.

use std::{fmt, io};

use serde::{Deserialize, Serialize};

use crate::error::Exit;
use crate::process::{Ending, Finished};

/// Starts the last line of a child of fblab's that failed.
const STATUS_MARK: &str = "FBLAB-STATUS ";

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Status(pub Vec<Message>);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Message {
    pub code: Code,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Code {
    /// One of the `isc_` numbers in `iberror.h`.
    Firebird(i64),
    /// An `errno`, or a Windows error.
    System(i32),
    /// The message is only text.
    None,
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let texts: Vec<&str> = self.0.iter().map(|message| message.text.as_str()).collect();
        f.write_str(&texts.join("; "))
    }
}

impl std::error::Error for Status {}

/// How a child of fblab's failed. It is the child's last line and is in JSON, so no text of a user's can pass for it.
#[derive(Debug, Serialize, Deserialize)]
pub struct ChildFailure {
    pub message: String,
    /// Empty if the fault was neither the engine's nor the system's.
    pub status: Status,
}

impl ChildFailure {
    pub const EXIT: Exit = Exit::RunFailed;

    pub fn line(error: &anyhow::Error) -> String {
        let mut status = error.downcast_ref::<Status>().cloned().unwrap_or_default();
        if let Some(cause) = error.downcast_ref::<io::Error>()
            && let Some(code) = cause.raw_os_error()
        {
            status.0.push(Message { code: Code::System(code), text: cause.to_string() });
        }
        let failure = Self { message: format!("{error:#}"), status };
        format!("{STATUS_MARK}{}", serde_json::to_string(&failure).expect("it is plain data"))
    }

    /// `None` for a tool, which exits with 1.
    pub fn of(finished: &Finished) -> Option<Self> {
        if finished.ending != Ending::Failure(Self::EXIT as i32) {
            return None;
        }
        let last = finished.output.lines().rev().find_map(|line| line.strip_prefix(STATUS_MARK))?;
        serde_json::from_str(last).ok()
    }
}
