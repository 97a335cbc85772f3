//! The append-only record of a lab: one JSON object per line, each flushed to disk before the lab
//! goes on.

use std::io::{self, BufWriter, Write};
use std::path::Path;

use anyhow::{Context, Result};

use super::entry::JournalEntry;
use super::journal_reading::read_journal;
use super::lab::LabRecord;
use super::note::Note;

/// A journal that is open for writing.
pub struct Journal {
    file: fs_err::File,
    /// Everything recorded so far.
    pub lab: LabRecord,
}

impl Journal {
    pub fn create(path: &Path, lab: LabRecord) -> Result<Self> {
        let file = fs_err::File::create(path)?;
        let mut journal = Self {
            file,
            lab: lab.clone(),
        };
        journal.record(JournalEntry::Lab(Box::new(lab)))?;
        Ok(journal)
    }

    /// Opens a journal to go on with it, and cuts off a line that a crash tore.
    pub fn reopen(path: &Path) -> Result<Self> {
        let content = read_journal(path)?.context("the journal is empty")?;
        fs_err::OpenOptions::new()
            .write(true)
            .open(path)?
            .set_len(content.bytes)?;
        let file = fs_err::OpenOptions::new().append(true).open(path)?;
        Ok(Self {
            file,
            lab: content.lab,
        })
    }

    /// Records a note that the lab does not have yet. Returns whether it was new.
    pub fn record_note(&mut self, note: &Note) -> Result<bool> {
        if self.lab.has_note(note) {
            return Ok(false);
        }
        self.record(JournalEntry::Note(note.to_string()))?;
        self.record(JournalEntry::TypedNote(note.clone()))?;
        Ok(true)
    }

    pub fn close(self) -> LabRecord {
        self.lab
    }

    pub fn record(&mut self, entry: JournalEntry) -> Result<()> {
        let mut line = BufWriter::new(&self.file);
        serde_json::to_writer(&mut line, &entry).map_err(io::Error::from)?;
        line.write_all(b"\n")?;
        line.flush()?;
        self.file.sync_data()?;
        entry.apply_to(&mut self.lab);
        Ok(())
    }
}
