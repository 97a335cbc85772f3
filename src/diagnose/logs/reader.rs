//! The reader goes through a `firebird.log` of any size, and holds only one line in memory.

use std::io::{BufRead, BufReader, Read};

use anyhow::Result;
use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::entry::{EntryParser, LineCounts, LogEvent};
use crate::support::interrupt;
use crate::support::units::{KB, MB};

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
