//! An error as the client library gives it: messages, each with the code that it was made from.

use std::fmt;

use serde::{Deserialize, Serialize};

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
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum StatusCode {
    /// One of the `isc_` numbers in `iberror.h`.
    Firebird(i64),
    /// An `errno`, or a Windows error.
    System(i32),
    /// The message is only text.
    None,
}

impl fmt::Display for StatusVector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let texts: Vec<&str> = self.0.iter().map(|message| message.text.as_str()).collect();
        f.write_str(&texts.join("; "))
    }
}

impl std::error::Error for StatusVector {}
