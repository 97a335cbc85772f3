//! The append-only record of a lab: one JSON object per line, each flushed to disk before the lab goes on.

use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Copy, Flag, Lab, Run};
use crate::error::refuse;
use crate::files;
use crate::units::{Bytes, MB};

/// The limit for a journal, and for a `results.json`. A lab of 10,000 runs takes about 40 MB.
pub const MAX_LAB_BYTES: Bytes = Bytes(256 * MB);
const MAX_LINE_BYTES: Bytes = Bytes(64 * MB);
const MAX_LINES: usize = 100_000;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Entry {
    Lab(Box<Lab>),
    Copy(Copy),
    Note(String),
    Run(Box<Run>),
    /// A flag on an earlier run, which only a later one could show.
    Flag(LateFlag),
    Finished(Timestamp),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LateFlag {
    pub run: String,
    pub flag: Flag,
    pub reason: String,
}

const KINDS: [&str; 6] = ["lab", "copy", "note", "run", "flag", "finished"];

impl Lab {
    fn apply(&mut self, entry: Entry) {
        match entry {
            Entry::Lab(lab) => *self = *lab,
            Entry::Copy(copy) => {
                self.copies.retain(|earlier| (&earlier.database, &earlier.engine) != (&copy.database, &copy.engine));
                self.copies.push(copy);
            }
            Entry::Note(note) => self.notes.push(note),
            Entry::Run(run) => self.runs.push(*run),
            Entry::Flag(late) => {
                if let Some(run) = self.runs.iter_mut().rfind(|run| run.id == late.run) {
                    run.raise(late.flag, late.reason);
                }
            }
            Entry::Finished(at) => self.finished = Some(at),
        }
    }
}

/// The lab, and the length of the journal's whole lines. A line that a crash tore off is not counted.
/// `None` if not even the first line was written.
pub fn read(path: &Path) -> Result<Option<(Lab, u64)>> {
    check_start(path)?;
    files::check_size(path, MAX_LAB_BYTES)?;
    let mut input = BufReader::new(fs_err::File::open(path)?.take(MAX_LAB_BYTES.0));
    let mut lab: Option<Lab> = None;
    let mut length = 0;
    let mut line = Vec::new();
    for number in 1.. {
        line.clear();
        input.by_ref().take(MAX_LINE_BYTES.0).read_until(b'\n', &mut line)?;
        let is_last = input.fill_buf()?.is_empty();
        if is_last && !line.ends_with(b"\n") {
            break;
        }
        if !line.ends_with(b"\n") {
            return Err(damaged(path, number, &format!("the line is longer than {MAX_LINE_BYTES}")));
        }
        if number > MAX_LINES {
            return Err(refuse(
                format!("{} has more than {MAX_LINES} lines, the limit for a journal", path.display()),
                "Check that this is the file you meant.",
            ));
        }
        match (serde_json::from_slice(&line), &mut lab) {
            (Ok(entry), Some(lab)) => lab.apply(entry),
            (Ok(Entry::Lab(first)), None) => lab = Some(*first),
            (Ok(_), None) => return Err(damaged(path, 1, &"it does not start with the lab")),
            (Err(_), _) if is_of_a_later_release(&line) => {}
            // After a power cut, the last line can hold zeros and still end with its newline.
            (Err(error), _) if is_last && !error.is_data() => break,
            (Err(error), _) => return Err(damaged(path, number, &error)),
        }
        length += line.len() as u64;
    }
    let Some(mut lab) = lab else { return Ok(None) };
    if lab.is_unfinished() {
        lab.finished = None;
    }
    Ok(Some((lab, length)))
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
        "If an editor saved it, save it again as UTF-8 with no byte order mark. `fblab report` also reads a results.json alone.",
    ))
}

fn damaged(path: &Path, line: usize, cause: &dyn std::fmt::Display) -> anyhow::Error {
    let remedy = if line == 1 {
        "Nothing can be read without its first line. Move it away, and `fblab report` reads the results.json beside it."
    } else {
        "Remove that line to read the rest. If it held a run, the lab is then unfinished, and `fblab run --resume` measures it again."
    };
    refuse(format!("{}:{line}: the journal is damaged: {cause}", path.display()), remedy)
}

fn is_of_a_later_release(line: &[u8]) -> bool {
    let object = serde_json::from_slice::<serde_json::Map<_, _>>(line);
    object.is_ok_and(|object| object.keys().all(|kind| !KINDS.contains(&kind.as_str())))
}

pub struct Journal {
    file: fs_err::File,
    /// Everything recorded so far.
    pub lab: Lab,
}

impl Journal {
    pub fn create(path: &Path, lab: Lab) -> Result<Self> {
        let mut journal = Self { file: fs_err::File::create(path)?, lab: lab.clone() };
        journal.record(Entry::Lab(Box::new(lab)))?;
        Ok(journal)
    }

    pub fn reopen(path: &Path) -> Result<Self> {
        let (lab, length) = read(path)?.context("the journal is empty")?;
        fs_err::OpenOptions::new().write(true).open(path)?.set_len(length)?;
        Ok(Self { file: fs_err::OpenOptions::new().append(true).open(path)?, lab })
    }

    pub fn close(self) -> Lab {
        self.lab
    }

    pub fn record(&mut self, entry: Entry) -> Result<()> {
        let mut line = serde_json::to_vec(&entry)?;
        line.push(b'\n');
        self.file.write_all(&line)?;
        self.file.sync_data()?;
        self.lab.apply(entry);
        Ok(())
    }
}
