//! Reads the entries of a `firebird.log` of any size, with only one line in memory.
//!
//! An entry has a head with the server and the time, and then indented messages:
//!
//! ```text
//! APP41   Thu Sep 10 01:45:07 2026
//!         Database: D:\DATA\ORDERS.FDB
//!         Validation started
//! ```

use std::borrow::Cow;
use std::io::{BufRead, BufReader, Read};

use anyhow::Result;
use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;
use jiff::civil::{Date, DateTime};

use super::passes::{LoggedJob, PassKind};
use crate::support::interrupt;
use crate::support::units::{KB, MB};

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
    /// The server's local time.
    pub(super) at: DateTime,
}

/// A mark says what happened to a pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum PassMark {
    Start,
    End,
    Abort,
}

/// The counts that tell whether a file is a log at all.
#[derive(Clone, Copy, Default)]
pub struct LineCounts {
    pub(super) entries: u64,
    /// The lines that are neither the head of an entry nor a message.
    pub(super) stray_lines: u64,
}

/// The parser collects lines until an entry is whole.
struct EntryParser {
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
    fn push_line(&mut self, line: &[u8]) -> Option<LogEvent> {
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

const BUFFER_BYTES: usize = 64 * KB as usize;
/// Longer lines are cut, so that a file without line ends cannot fill the memory.
const MAX_LINE_BYTES: u64 = 4 * KB;
/// Reading stops at once if this much of the start shows a database, a backup or an archive.
const TELLING_BYTES: u64 = 512;
const PROGRESS_EVERY_BYTES: u64 = 4 * MB;

/// Text that is not UTF-8 or UTF-16 is taken to be in `code_page`. `on_progress` is told the bytes
/// read so far.
pub fn read_events(
    file: impl Read,
    code_page: &'static Encoding,
    mut on_event: impl FnMut(LogEvent),
    mut on_progress: impl FnMut(u64),
) -> Result<LineCounts> {
    let decoded = DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(file);
    let mut input = BufReader::with_capacity(BUFFER_BYTES, decoded);
    let mut parser = EntryParser::new(code_page);
    let mut line = Vec::new();
    let mut offset = 0;
    loop {
        line.clear();
        input
            .by_ref()
            .take(MAX_LINE_BYTES)
            .read_until(b'\n', &mut line)?;
        if parser.counts.entries == 0 && offset < TELLING_BYTES && is_binary(&line) {
            parser.counts.stray_lines += 1;
            return Ok(parser.counts);
        }
        let mut next_offset = offset + line.len() as u64;
        if is_cut(&line) {
            next_offset += input.skip_until(b'\n')? as u64;
        }
        if next_offset / PROGRESS_EVERY_BYTES != offset / PROGRESS_EVERY_BYTES {
            interrupt::check()?;
            on_progress(offset);
        }
        offset = next_offset;

        // The end of the file gives an empty line, which the parser needs to end the last entry.
        if let Some(event) = parser.push_line(&line) {
            on_event(event);
        }
        if line.is_empty() {
            return Ok(parser.counts);
        }
    }
}

fn is_cut(line: &[u8]) -> bool {
    line.len() as u64 == MAX_LINE_BYTES && !line.ends_with(b"\n")
}

/// Looks for the control characters below the tab. Zeros alone do not count: a log that was
/// truncated while the server had it open starts with them.
fn is_binary(line: &[u8]) -> bool {
    line.iter().any(|byte| (1..b'\t').contains(byte))
}
