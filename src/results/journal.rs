//! The append-only record of a lab: one JSON object per line, each flushed to disk before the lab
//! goes on. A journal that a crash tore off is read up to its last whole line.

use std::fmt::Display;
use std::io;
use std::io::{BufRead, BufReader, BufWriter, Read, Write};
use std::path::Path;

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::acceptance::Acceptance;
use super::check::CheckRecord;
use super::inspection::Inspection;
use super::lab::LabRecord;
use super::method::AutoRounds;
use super::note::Note;
use super::reason::Reason;
use super::run::{Flag, RunRecord};
use super::setup::{CopyRecord, Unprepared};
use super::statements::Listing;
use crate::support::error::refuse;
use crate::support::files;
use crate::support::units::{Bytes, MB};

/// One line of a journal.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum JournalEntry {
    Lab(Box<LabRecord>),
    Copy(CopyRecord),
    Unprepared(Unprepared),
    /// A note's words. Its typed form is the next entry, if the lab has one.
    Note(String),
    TypedNote(Note),
    Run(Box<RunRecord>),
    Listing(Listing),
    Inspection(Inspection),
    Check(Box<CheckRecord>),
    Flag(LateFlag),
    /// This entry takes the place of `method.auto`.
    Auto(AutoRounds),
    /// This entry takes the place of `accept`.
    Accept(Acceptance),
    Finished(Timestamp),
}

/// A flag on an earlier run, which only a later one could show.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LateFlag {
    pub run: String,
    pub flag: Flag,
    pub reason: String,
    pub typed_reason: Option<Reason>,
}

impl LateFlag {
    pub fn on(run: &RunRecord, flag: Flag, reason: Reason) -> Self {
        Self {
            run: run.id.clone(),
            flag,
            reason: reason.to_string(),
            typed_reason: Some(reason),
        }
    }
}

impl JournalEntry {
    pub(super) fn apply_to(self, lab: &mut LabRecord) {
        match self {
            Self::Lab(whole) => *lab = *whole,
            Self::Copy(copy) => replace_copy(lab, copy),
            Self::Unprepared(unprepared) => set_aside(lab, unprepared),
            Self::Note(words) => lab.notes.push(words),
            Self::TypedNote(note) => type_last_note(lab, note),
            Self::Run(mut run) => {
                run.is_excused = lab.excuses(&run);
                lab.runs.push(*run);
            }
            Self::Listing(listing) => lab.listings.push(listing),
            Self::Inspection(inspection) => lab.inspections.push(inspection),
            Self::Check(check) => {
                lab.check = Some(*check);
                lab.mark_accepted();
            }
            Self::Accept(list) => {
                lab.accept = list;
                lab.mark_accepted();
            }
            Self::Flag(late) => raise_late_flag(lab, late),
            Self::Auto(auto) => settle_rounds(lab, auto),
            Self::Finished(time) => lab.finished = Some(time),
        }
    }
}

fn settle_rounds(lab: &mut LabRecord, auto: AutoRounds) {
    if let Some(&last) = auto.looks.last() {
        lab.method.rounds = last;
    }
    lab.method.auto = Some(auto);
}

fn set_aside(lab: &mut LabRecord, unprepared: Unprepared) {
    lab.databases
        .retain(|database| database.name != unprepared.database);
    lab.copies
        .retain(|copy| copy.database != unprepared.database);
    lab.unprepared.push(unprepared);
}

fn replace_copy(lab: &mut LabRecord, copy: CopyRecord) {
    lab.copies
        .retain(|earlier| earlier.database != copy.database || earlier.engine != copy.engine);
    lab.copies.push(copy);
}

fn type_last_note(lab: &mut LabRecord, note: Note) {
    let Some(last) = lab.notes.len().checked_sub(1) else {
        return;
    };
    // If the line with its words was removed, the last note is another one, which keeps its type.
    lab.typed_notes.entry(last).or_insert(note);
}

fn raise_late_flag(lab: &mut LabRecord, late: LateFlag) {
    let Some(run) = lab.runs.iter_mut().rfind(|run| run.id == late.run) else {
        return;
    };
    if run.has(late.flag) {
        return;
    }
    run.flags.push(late.flag);
    run.reasons.insert(late.flag.to_string(), late.reason);
    if let Some(reason) = late.typed_reason {
        run.typed_reasons.insert(late.flag.to_string(), reason);
    }
}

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
