//! This module understands the entries of a `firebird.log`, one line at a time.
//!
//! An entry has a head with the server and the time, and then indented messages:
//!
//! ```text
//! APP41   Thu Sep 10 01:45:07 2026
//!         Database: D:\DATA\ORDERS.FDB
//!         Validation started
//! ```

use std::borrow::Cow;

use encoding_rs::Encoding;
use jiff::civil::{Date, DateTime};

use super::passes::{LoggedJob, PassKind};

/// The first messages of an entry are all that tell its kind.
const MAX_MESSAGES: usize = 2;
const MIN_YEAR: i16 = 1970;
const MONTHS: [&str; 12] = [
    "Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec",
];

/// An event is an entry that marks the start or the end of a pass.
pub struct LogEvent {
    pub(super) job: LoggedJob,
    pub(super) mark: PassMark,
    /// This is the server's local time.
    pub(super) at: DateTime,
}

/// A mark says what happened to a pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum PassMark {
    Start,
    End,
    Abort,
}

/// These counts tell whether a file is a log at all.
#[derive(Clone, Copy, Default)]
pub struct LineCounts {
    pub(super) entries: u64,
    /// These lines are neither the head of an entry nor a message.
    pub(super) stray_lines: u64,
}

/// The parser collects lines until an entry is whole.
pub(super) struct EntryParser {
    /// A line that is not UTF-8 is taken to be in this encoding.
    code_page: &'static Encoding,
    head: Option<EntryHead>,
    messages: Vec<String>,
    pub(super) counts: LineCounts,
}

struct EntryHead {
    server: String,
    at: DateTime,
}

/// The messages of an entry say this about a pass.
struct PassMessage<'a> {
    kind: PassKind,
    mark: PassMark,
    database: &'a str,
}

impl EntryParser {
    pub(super) fn new(code_page: &'static Encoding) -> Self {
        Self {
            code_page,
            head: None,
            messages: Vec::new(),
            counts: LineCounts::default(),
        }
    }

    /// Any line that is not indented, even an empty one, ends the entry before it. If that entry is
    /// an event, it is returned.
    pub(super) fn push_line(&mut self, line: &[u8]) -> Option<LogEvent> {
        let is_message = line.starts_with(b"\t") || line.starts_with(b" ");
        if is_message {
            if self.head.is_some() && self.messages.len() < MAX_MESSAGES {
                self.messages.push(self.decode(line).trim().to_owned());
            }
            return None;
        }
        let head = self.head.take();
        let event = head.and_then(|head| event_of(head, &self.messages));
        self.messages.clear();
        if !line.trim_ascii().is_empty() {
            self.head = parse_head(&self.decode(line));
            match self.head {
                Some(_) => self.counts.entries += 1,
                None => self.counts.stray_lines += 1,
            }
        }
        event
    }

    fn decode<'a>(&self, line: &'a [u8]) -> Cow<'a, str> {
        if let Ok(text) = std::str::from_utf8(line) {
            return Cow::Borrowed(text);
        }
        let (text, _had_errors) = self.code_page.decode_without_bom_handling(line);
        text
    }
}

/// Reads `HOST<TAB>Thu Sep 10 01:45:07 2026`. Firebird 2.5 adds ` (Server)` to the host, so the
/// time is read from the end.
fn parse_head(line: &str) -> Option<EntryHead> {
    let mut words = line.split_ascii_whitespace();
    let server = words.next()?;
    let year = words.next_back()?;
    let time = words.next_back()?;
    let day = words.next_back()?;
    let month = words.next_back()?;
    let date = parse_date(year, month, day)?;
    let at = date.to_datetime(time.parse().ok()?);
    Some(EntryHead {
        server: server.to_owned(),
        at,
    })
}

fn parse_date(year: &str, month: &str, day: &str) -> Option<Date> {
    let month_index = MONTHS.iter().position(|name| *name == month)?;
    let year = year.parse().ok()?;
    if year < MIN_YEAR {
        return None;
    }
    Date::new(year, month_index as i8 + 1, day.parse().ok()?).ok()
}

fn event_of(head: EntryHead, messages: &[String]) -> Option<LogEvent> {
    let first = messages.first()?;
    let second = messages.get(1).map_or("", String::as_str);
    let message = parse_validation(first, second).or_else(|| parse_sweep(first, second))?;
    let job = LoggedJob {
        server: head.server,
        database: message.database.to_owned(),
        kind: message.kind,
    };
    Some(LogEvent {
        job,
        mark: message.mark,
        at: head.at,
    })
}

fn parse_validation<'a>(first: &'a str, second: &str) -> Option<PassMessage<'a>> {
    let database = first.strip_prefix("Database: ")?;
    let mark = if second.starts_with("Validation started") {
        PassMark::Start
    } else if second.starts_with("Validation finished") {
        PassMark::End
    } else if second.starts_with("Validation aborted") {
        PassMark::Abort
    } else {
        return None;
    };
    Some(PassMessage {
        kind: PassKind::Validation,
        mark,
        database,
    })
}

fn parse_sweep<'a>(first: &'a str, second: &'a str) -> Option<PassMessage<'a>> {
    let kind = PassKind::Sweep;
    if let Some(rest) = first.strip_prefix("Error during sweep of ") {
        let database = rest.trim_end_matches(':');
        return Some(PassMessage {
            kind,
            mark: PassMark::Abort,
            database,
        });
    }
    let mark = if first.starts_with("Sweep is started") {
        PassMark::Start
    } else if first.starts_with("Sweep is finished") {
        PassMark::End
    } else {
        return None;
    };
    let database = second.strip_prefix("Database \"")?.strip_suffix('"')?;
    Some(PassMessage {
        kind,
        mark,
        database,
    })
}
