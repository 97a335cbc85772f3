//! An engine's failure, as an error that keeps its meaning.

use std::fmt;

use super::conditions::{Condition, Conditions, Messages};
use super::status::{RequestFailure, StatusVector};
use crate::results::Reason;
use crate::support::error::{DISK_FULL_REMEDY, refuse};

/// Why an engine did not do its work.
#[derive(Clone, Debug, PartialEq)]
pub struct Failure {
    pub reason: Reason,
    /// The messages of gbak or of the client library that `reason` quotes.
    pub messages: Messages,
    /// What all of the engine's messages show, and what fblab infers.
    pub conditions: Conditions,
    /// How many rows of fblab's own queries it had answered by then.
    pub answered: usize,
}

impl Failure {
    pub fn new(reason: Reason) -> Self {
        Self {
            reason,
            messages: Messages::default(),
            conditions: Conditions::default(),
            answered: 0,
        }
    }

    pub fn message(text: impl Into<String>) -> Self {
        Self::new(Reason::message(text))
    }

    /// `None` if the request failed for another cause. A full disk says nothing of the engine.
    pub fn of_a_full_disk(request: &RequestFailure) -> Option<Self> {
        let conditions = Conditions::of_status(&request.status);
        conditions.has(Condition::DiskFull).then(|| Self {
            conditions,
            ..Self::message(&request.message)
        })
    }

    /// The whole reason as messages. A reason in fblab's own words is one message.
    pub fn as_messages(&self) -> Messages {
        let reason = self.to_string();
        if reason == self.messages.to_string() {
            return self.messages.clone();
        }
        Messages::of_lines([reason.as_str()])
    }

    /// The line of a script's statement that failed, and the engine's message.
    pub fn failed_statement(&self) -> Option<(usize, String)> {
        let text = self.to_string();
        let rest = text.strip_prefix("the statement at line ")?;
        let (line, message) = rest.split_once(" failed: ")?;
        Some((line.parse().ok()?, message.to_owned()))
    }

    pub fn is_a_crash(&self) -> bool {
        matches!(self.reason, Reason::Crashed { .. })
    }

    /// For the request that was under way when the engine crashed.
    pub fn of_its_last_request(&self) -> RequestFailure {
        RequestFailure {
            message: self.to_string(),
            status: StatusVector::default(),
        }
    }

    pub fn into_error(self) -> anyhow::Error {
        if self.conditions.has(Condition::DiskFull) {
            return refuse(self.to_string(), DISK_FULL_REMEDY);
        }
        self.into()
    }

    /// Whether `error` comes from an engine that met `condition`.
    pub fn shows(error: &anyhow::Error, condition: Condition) -> bool {
        error
            .downcast_ref::<Self>()
            .is_some_and(|failure| failure.conditions.has(condition))
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.reason.fmt(f)
    }
}

impl std::error::Error for Failure {}
