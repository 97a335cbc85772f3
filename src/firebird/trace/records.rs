//! Parts a trace into its records. It holds one record in memory.

use std::io::{self, BufRead, BufReader, Read};

use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};
use jiff::SignedDuration;
use jiff::civil::DateTime;

use super::statement::DASHES;
use crate::support::units::{KB, MB};

const BUFFER_BYTES: usize = 256 * KB as usize;
/// Firebird takes statements of up to 10 MB.
const MAX_RECORD_BYTES: usize = 12 * MB as usize;
/// A record starts like this, with a digit for each 0.
const TIME_PATTERN: &[u8] = b"0000-00-00T00:00:00.0000 (";
const MINUTE_BYTES: usize = "0000-00-00T00:00".len();
/// Threads write their records a little out of order, and summer time ends with a step back.
const MAX_STEP_BACK: SignedDuration = SignedDuration::from_mins(61);

/// One event as it is written. Its lines end in LF.
#[derive(Default)]
pub struct Record {
    /// The line of the record's heading, counted from 1.
    pub line: usize,
    /// The record's time, its process and the name of its event.
    pub heading: Vec<u8>,
    pub body: Vec<u8>,
    pub end: RecordEnd,
}

/// What comes after a record.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum RecordEnd {
    #[default]
    NextRecord,
    /// The server says that it has dropped events.
    Gap,
    EndOfFile,
    /// The record is longer than any that Firebird writes, and has lost its body.
    TooLong,
}

/// The records of one file. What stands before the first one is passed over.
pub struct RecordReader<R> {
    input: BufReader<DecodeReaderBytes<R, Vec<u8>>>,
    line: Vec<u8>,
    line_number: usize,
    /// Whether `line` is the heading of the next record.
    is_at_a_heading: bool,
    /// Whether an editor or a shell has put blanks at the ends of its lines.
    is_padded: bool,
    pub bytes_read: u64,
}

impl<R: Read> RecordReader<R> {
    pub fn new(file: R) -> Self {
        let decoded = DecodeReaderBytesBuilder::new()
            .utf8_passthru(true)
            .strip_bom(true)
            .build(file);
        Self {
            input: BufReader::with_capacity(BUFFER_BYTES, decoded),
            line: Vec::new(),
            line_number: 0,
            is_at_a_heading: false,
            is_padded: false,
            bytes_read: 0,
        }
    }

    /// Fills `record` anew. Returns false if no heading comes within the length of a record.
    pub fn read(&mut self, record: &mut Record) -> io::Result<bool> {
        let limit = self.bytes_read + MAX_RECORD_BYTES as u64;
        while !self.is_at_a_heading {
            if self.bytes_read > limit || !self.read_line()? {
                return Ok(false);
            }
            self.is_at_a_heading = is_heading(&self.line);
        }
        self.is_at_a_heading = false;
        record.line = self.line_number;
        record.heading.clone_from(&self.line);
        record.body.clear();
        record.end = self.read_body(record)?;
        Ok(true)
    }

    fn read_body(&mut self, record: &mut Record) -> io::Result<RecordEnd> {
        let mut is_too_long = false;
        let end = loop {
            if !self.read_line()? {
                break RecordEnd::EndOfFile;
            }
            if is_heading(&self.line) && !is_quoted_in(record, &self.line) {
                self.is_at_a_heading = true;
                break RecordEnd::NextRecord;
            }
            if self.line.starts_with(b"--- Session ") && self.line.ends_with(b" is full ---\n") {
                break RecordEnd::Gap;
            }
            is_too_long |= record.body.len() + self.line.len() > MAX_RECORD_BYTES;
            if is_too_long {
                record.body.clear();
            } else {
                record.body.extend_from_slice(&self.line);
            }
        };
        Ok(if is_too_long { RecordEnd::TooLong } else { end })
    }

    fn read_line(&mut self) -> io::Result<bool> {
        self.line.clear();
        let mut bounded = self.input.by_ref().take(MAX_RECORD_BYTES as u64);
        let length = bounded.read_until(b'\n', &mut self.line)?;
        self.bytes_read += length as u64;
        self.line_number += 1;
        // fbtracemgr on Windows writes two CRs.
        while self.line.ends_with(b"\r\n") {
            self.line.remove(self.line.len() - 2);
        }
        if self.line.ends_with(b" \n") || self.line.ends_with(b"\t\n") {
            self.remove_padding();
        }
        Ok(length > 0)
    }

    /// Blanks may belong to a value, but Firebird puts none after a heading or a rule.
    fn remove_padding(&mut self) {
        let text = self.line.trim_ascii_end();
        self.is_padded |= is_heading(text) || text == DASHES;
        if self.is_padded {
            self.line.truncate(text.len());
            self.line.push(b'\n');
        }
    }
}

impl Record {
    /// Such as `FAILED EXECUTE_STATEMENT_FINISH`.
    pub fn event_name(&self) -> &[u8] {
        let start = memchr::memchr(b')', &self.heading).map_or(0, |at| at + 1);
        self.heading[start..].trim_ascii()
    }
}

fn is_heading(line: &[u8]) -> bool {
    let mut pairs = TIME_PATTERN.iter().zip(line);
    line.len() > TIME_PATTERN.len()
        && pairs.all(|(&wanted, &byte)| byte == wanted || (wanted == b'0' && byte.is_ascii_digit()))
}

/// A string is not escaped, and may hold an old trace. Its headings are earlier than the record's,
/// and stand inside an open quote.
fn is_quoted_in(record: &Record, heading: &[u8]) -> bool {
    let is_open = |quote: u8| memchr::memchr_iter(quote, &record.body).count() % 2 == 1;
    let is_old = |[own, other]: [DateTime; 2]| own.duration_since(other) > MAX_STEP_BACK;
    heading[..MINUTE_BYTES] < record.heading[..MINUTE_BYTES]
        && (is_open(b'\'') || is_open(b'"'))
        && minute_of(&record.heading)
            .zip(minute_of(heading))
            .is_some_and(|times| is_old(times.into()))
}

fn minute_of(heading: &[u8]) -> Option<DateTime> {
    str::from_utf8(&heading[..MINUTE_BYTES]).ok()?.parse().ok()
}
