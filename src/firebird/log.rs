//! Reads the starts and ends of validations and sweeps from a `firebird.log` of any size.

use std::io::{BufRead, BufReader, Read};

use anyhow::Result;
use encoding_rs::Encoding;
use jiff::civil::DateTime;

use crate::interrupt;
use crate::results::passes::{Event, Mark, PassKind};

/// Longer lines are cut, so that a file without line ends cannot fill the memory.
const LONGEST_LINE: u64 = 4096;
/// Reading stops at once if this much of the start shows a database, a backup or an archive.
const TELLING_BYTES: u64 = 512;

#[derive(Default)]
pub struct Tally {
    pub entries: u64,
    /// Lines that are neither the head of an entry nor a message.
    pub stray_lines: u64,
}

/// Text that is not UTF-8 or UTF-16 is taken to be in `code_page`. `progress` hears the bytes read.
pub fn read(
    file: impl Read,
    code_page: &'static Encoding,
    event: &mut dyn FnMut(Event),
    progress: &mut dyn FnMut(u64),
) -> Result<Tally> {
    let decoded = encoding_rs_io::DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(file);
    let mut input = BufReader::with_capacity(1 << 16, decoded);
    let (mut tally, mut bytes, mut line) = (Tally::default(), 0, Vec::new());
    // The entry's head, and its first two messages, which are all that tell its kind.
    let (mut head, mut messages) = (None, Vec::<String>::new());
    loop {
        line.clear();
        let length = input.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut line)?;
        if tally.entries == 0 && bytes < TELLING_BYTES && is_binary(&line) {
            tally.stray_lines += 1;
            return Ok(tally);
        }
        let length = if length as u64 == LONGEST_LINE && line.last() != Some(&b'\n') {
            length + input.skip_until(b'\n')?
        } else {
            length
        };
        if (bytes + length as u64) >> 22 != bytes >> 22 {
            interrupt::check()?;
            progress(bytes);
        }
        bytes += length as u64;
        let text =
            || std::str::from_utf8(&line).map_or_else(|_| code_page.decode_without_bom_handling(&line).0, Into::into);
        if line.starts_with(b"\t") || line.starts_with(b" ") {
            if head.is_some() && messages.len() < 2 {
                messages.push(text().trim().to_owned());
            }
            continue;
        }
        if let Some(((server, at), (kind, mark, database))) = head.take().zip(recognise(&messages)) {
            event(Event { server, at, kind, mark, database: database.to_owned() });
        }
        messages.clear();
        if length == 0 {
            return Ok(tally);
        } else if !line.trim_ascii().is_empty() {
            head = parse_head(&text());
            *if head.is_some() { &mut tally.entries } else { &mut tally.stray_lines } += 1;
        }
    }
}

/// Zeros alone do not count: a log that was truncated while the server had it open starts with them.
fn is_binary(line: &[u8]) -> bool {
    line.iter().any(|byte| (1..=8).contains(byte))
}

/// `HOST<TAB>Thu Sep 10 01:45:07 2026`. Firebird 2.5 adds ` (Server)` to the host.
fn parse_head(line: &str) -> Option<(String, DateTime)> {
    const MONTHS: [&str; 12] = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];
    let mut words = line.split_ascii_whitespace();
    let (server, mut words) = (words.next()?, words.rev());
    let (year, time, day, month) = (words.next()?, words.next()?, words.next()?, words.next()?);
    let month = MONTHS.iter().position(|name| *name == month)? as i8 + 1;
    let date =
        jiff::civil::Date::new(year.parse().ok().filter(|year| *year >= 1970)?, month, day.parse().ok()?).ok()?;
    Some((server.to_owned(), date.to_datetime(time.parse().ok()?)))
}

fn recognise(messages: &[String]) -> Option<(PassKind, Mark, &str)> {
    let (first, second) = (messages.first()?.as_str(), messages.get(1).map_or("", String::as_str));
    if let Some(database) = first.strip_prefix("Database: ") {
        let marks = [
            ("Validation started", Mark::Start),
            ("Validation finished", Mark::End),
            ("Validation aborted", Mark::Abort),
        ];
        return marks
            .into_iter()
            .find(|(words, _)| second.starts_with(words))
            .map(|(_, mark)| (PassKind::Validation, mark, database));
    }
    if let Some(database) = first.strip_prefix("Error during sweep of ") {
        return Some((PassKind::Sweep, Mark::Abort, database.trim_end_matches(':')));
    }
    let (_, mark) = [("Sweep is started", Mark::Start), ("Sweep is finished", Mark::End)]
        .into_iter()
        .find(|(words, _)| first.starts_with(words))?;
    Some((PassKind::Sweep, mark, second.strip_prefix("Database \"")?.strip_suffix('"')?))
}
