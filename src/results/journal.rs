//! The append-only record of a lab: one JSON object per line, each flushed to disk before the lab goes on.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Copy, Lab, Run};
use crate::error::refuse;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Entry {
    Lab(Box<Lab>),
    Copy(Copy),
    Note(String),
    Run(Box<Run>),
    Finished(Timestamp),
}

const KINDS: [&str; 5] = ["lab", "copy", "note", "run", "finished"];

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
            Entry::Finished(at) => self.finished = Some(at),
        }
    }
}

/// The lab, and the length of the journal's whole lines. A line that a crash tore off is not counted.
/// `None` if not even the first line was written.
pub fn read(path: &Path) -> Result<Option<(Lab, u64)>> {
    let bytes = fs_err::read(path)?;
    let whole = memchr::memrchr(b'\n', &bytes).map_or(0, |last| last + 1);
    let mut lines = bytes[..whole].split_inclusive(|&byte| byte == b'\n').enumerate().peekable();
    let (mut lab, mut length): (Option<Lab>, u64) = (None, 0);
    while let Some((index, line)) = lines.next() {
        let damaged = |cause: &dyn std::fmt::Display| {
            refuse(
                format!("{}:{}: the journal is damaged: {cause}", path.display(), index + 1),
                "Remove that line to read the rest.",
            )
        };
        match (serde_json::from_slice(line), &mut lab) {
            (Ok(entry), Some(lab)) => lab.apply(entry),
            (Ok(Entry::Lab(first)), None) => lab = Some(*first),
            (Ok(_), None) => return Err(damaged(&"it does not start with the lab")),
            (Err(_), _) if is_of_a_later_release(line) => {}
            // After a power cut, the last line can hold zeros and still end with its newline.
            (Err(error), _) if lines.peek().is_none() && !error.is_data() => break,
            (Err(error), _) => return Err(damaged(&error)),
        }
        length += line.len() as u64;
    }
    Ok(lab.map(|lab| (lab, length)))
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
