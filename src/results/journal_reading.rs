//! Reads a journal back, also one that a crash tore off .

use std::fmt::Display;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use anyhow::Result;

use super::entry::JournalEntry;
use super::lab::LabRecord;
use crate::support::error::refuse;
use crate::support::files;
use crate::support::units::{Bytes, MB};

/// The limit for a journal, and for a `results.json`. A lab of 10,000 runs takes about 40 MB.
pub const MAX_LAB_BYTES: Bytes = Bytes(256 * MB);
const MAX_LINE_BYTES: u64 = 128 * MB;
const MAX_LINES: usize = 100_000;

/// What a journal's whole lines hold. A line that a crash tore off is not among them.
pub struct JournalContent {
    pub lab: LabRecord,
    /// The length of those lines.
    pub bytes: u64,
}

/// Returns `None` if not even the first line was written.
pub fn read_journal(path: &Path) -> Result<Option<JournalContent>> {
    check_start(path)?;
    files::check_size(path, MAX_LAB_BYTES)?;
    let Bytes(max_bytes) = MAX_LAB_BYTES;
    let mut input = BufReader::new(fs_err::File::open(path)?.take(max_bytes));
    let mut lab: Option<LabRecord> = None;
    let mut bytes = 0;
    let mut line = Vec::new();
    for number in 1.. {
        line.clear();
        input
            .by_ref()
            .take(MAX_LINE_BYTES)
            .read_until(b'\n', &mut line)?;
        let is_last = input.fill_buf()?.is_empty();
        if is_last && !line.ends_with(b"\n") {
            break;
        }
        check_limits(path, number, &line)?;
        match (serde_json::from_slice::<JournalEntry>(&line), &mut lab) {
            (Ok(entry), Some(lab)) => entry.apply_to(lab),
            (Ok(JournalEntry::Lab(first)), None) => lab = Some(*first),
            (Ok(_), None) => return Err(damaged(path, 1, "it does not start with the lab")),

            // After a power cut, the last line can hold zeros and still end with its newline.
            (Err(error), _) if is_last && !error.is_data() => break,
            (Err(error), _) if has_an_unknown_word(&error) => {
                return Err(from_a_newer_fblab(
                    &format!("{}:{number}", path.display()),
                    &error,
                ));
            }
            (Err(error), _) => return Err(damaged(path, number, error)),
        }
        bytes += line.len() as u64;
    }
    let Some(mut lab) = lab else { return Ok(None) };
    if lab.is_unfinished() {
        lab.finished = None;
    }
    Ok(Some(JournalContent { lab, bytes }))
}

fn check_limits(path: &Path, number: usize, line: &[u8]) -> Result<()> {
    if !line.ends_with(b"\n") {
        let cause = format!("the line is longer than {}", Bytes(MAX_LINE_BYTES));
        return Err(damaged(path, number, cause));
    }
    if number > MAX_LINES {
        return Err(refuse(
            format!(
                "{} has more than {MAX_LINES} lines, the limit for a journal",
                path.display()
            ),
            "Check that this is the file you meant.",
        ));
    }
    Ok(())
}

/// A power cut can leave a short journal of zeros, which counts as empty.
fn check_start(path: &Path) -> Result<()> {
    let start = files::first_bytes(path)?;
    let is_blank = files::size(path)? == start.len() as u64 && start.iter().all(|&byte| byte == 0);
    if is_blank || start.trim_ascii_start().starts_with(b"{") {
        return Ok(());
    }
    Err(refuse(
        format!("{} is not a journal as fblab writes it", path.display()),
        "If an editor saved it, save it again as UTF-8 with no byte order mark. `fblab \
         report` also reads a results.json alone.",
    ))
}

fn damaged(path: &Path, line: usize, cause: impl Display) -> anyhow::Error {
    let remedy = if line == 1 {
        "Nothing can be read without its first line. Move it away, and `fblab report` reads the \
         results.json beside it."
    } else {
        "Remove that line to read the rest. If it held a run, the lab is then unfinished, and \
         `fblab run --resume` measures it again."
    };
    refuse(
        format!("{}:{line}: the journal is damaged: {cause}", path.display()),
        remedy,
    )
}

/// Whether stored JSON has a kind of entry, a status or another word that this release lacks.
pub fn has_an_unknown_word(error: &serde_json::Error) -> bool {
    error.to_string().starts_with("unknown variant")
}

pub fn from_a_newer_fblab(place: &str, error: &serde_json::Error) -> anyhow::Error {
    refuse(
        format!("{place}: this fblab does not know a word of the lab: {error}"),
        "Use the fblab that wrote the lab, or a newer one.",
    )
}
