//! A process's own word that it failed: its ending, its status codes and its last messages.

use crate::firebird::call::CallResult;
use crate::firebird::conditions::{Condition, Conditions, Messages};
use crate::firebird::failure::Failure;
use crate::firebird::status::RequestFailure;
use crate::firebird::{gbak_output, isql};
use crate::results::Reason;
use crate::support::process::{Ending, last_lines};

/// A failure quotes at most this many messages.
const MAX_MESSAGES: usize = 8;
/// A call that stopped early is quoted with this many lines.
const LINES_BEFORE_A_STOP: usize = 4;

/// Only gbak labels its errors. In another's output, such a line is a table's name or an
/// exception's text.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Speaker {
    Gbak,
    Other,
}

/// What a process said about an error.
pub(super) struct Complaint {
    pub message: String,
    pub messages: Messages,
    pub conditions: Conditions,
}

/// Why a call that ran SQL or asked questions did not get to its end.
pub fn failure_of_sql(result: &CallResult) -> Option<Failure> {
    failure_of(Speaker::Other, result)
}

pub(super) fn failure_of(speaker: Speaker, result: &CallResult) -> Option<Failure> {
    let output = &result.finished.output;
    let Complaint {
        message,
        messages,
        conditions,
    } = complaint_in(speaker, result);
    let has_gbak_errors = speaker == Speaker::Gbak && gbak_output::has_errors(output);
    let reason = match &result.finished.ending {
        Ending::TimedOut => return Some(Failure::new(Reason::TimedOut)),
        Ending::NotLoaded(fault, code) => {
            let mut failure =
                Failure::message(format!("the program did not start (status {code:#X})"));
            failure
                .conditions
                .add(Condition::NotLoaded(*fault), &fault.to_string());
            return Some(failure);
        }
        Ending::Crash(how) => Reason::Crashed {
            how: how.clone(),
            message,
        },
        Ending::Failure(code) if message.is_empty() => Reason::ExitCode { code: *code },
        Ending::Failure(_) => Reason::message(message),
        Ending::Success if has_gbak_errors => Reason::message(message),
        Ending::Success if result.transcript.is_complete => return None,
        Ending::Success => {
            let last_words = last_lines(output, LINES_BEFORE_A_STOP);
            Reason::message(format!("the engine stopped early: {last_words}"))
        }
    };
    Some(Failure {
        reason,
        messages,
        conditions,
        answered: result.transcript.rows().len(),
    })
}

fn complaint_in(speaker: Speaker, result: &CallResult) -> Complaint {
    let output = &result.finished.output;
    match (result.transcript.failure(), speaker) {
        (None, Speaker::Other) => Complaint::of_last_lines(output),
        (None, Speaker::Gbak) => Complaint::of_gbak(output),
        (Some(failure), Speaker::Other) => Complaint::of_request(failure),
        (Some(failure), Speaker::Gbak) => {
            // A service's gbak prints the errors that it goes on after, and gives only the last as
            // a status.
            let printed_before = output.split(&failure.message).next().unwrap_or_default();
            let last = Complaint::of_request(failure);
            match Complaint::of_gbaks_errors(printed_before) {
                Some(earlier) => earlier.followed_by(last),
                None => last,
            }
        }
    }
}

impl Complaint {
    fn of_request(failure: &RequestFailure) -> Self {
        let messages = Messages::of_status(&failure.status);
        Self {
            message: failure.message.clone(),
            conditions: messages.conditions(),
            messages,
        }
    }

    pub(super) fn of_gbak(output: &str) -> Self {
        Self::of_gbaks_errors(output).unwrap_or_else(|| Self::of_last_lines(output))
    }

    /// gbak's first errors name the cause.
    fn of_gbaks_errors(output: &str) -> Option<Self> {
        let mut messages = gbak_output::errors(output);
        if messages.0.is_empty() {
            return None;
        }
        let conditions = messages.conditions();
        messages.0.truncate(MAX_MESSAGES);
        Some(Self {
            message: messages.to_string(),
            messages,
            conditions,
        })
    }

    fn of_last_lines(output: &str) -> Self {
        let lines: Vec<&str> = output
            .lines()
            .filter(|line| isql::row_in(line).is_none())
            .collect();
        // gfix and isql put a dash before each message but the first.
        let messages = lines
            .iter()
            .map(|line| line.strip_prefix('-').unwrap_or(line).trim_end());
        Self {
            message: last_lines(&lines.join("\n"), MAX_MESSAGES),
            messages: Messages::default(),
            conditions: Conditions::of_lines(messages),
        }
    }

    fn followed_by(mut self, later: Self) -> Self {
        self.message += &format!("; {}", later.message);
        self.messages.0.extend(later.messages.0);
        self.conditions.extend(later.conditions);
        self
    }
}
