//! The lines of a journal, and what each one adds to a lab.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::auto_rounds::AutoRounds;
use super::check::CheckRecord;
use super::database::{CopyRecord, Unprepared};
use super::inspection::Inspection;
use super::lab::LabRecord;
use super::note::Note;
use super::reason::Reason;
use super::run::{Flag, RunRecord};
use super::statements::Listing;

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
    Check(CheckRecord),
    Flag(LateFlag),
    /// It takes the place of `method.auto`.
    Auto(AutoRounds),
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
            Self::Run(run) => lab.runs.push(*run),
            Self::Listing(listing) => lab.listings.push(listing),
            Self::Inspection(inspection) => lab.inspections.push(inspection),
            Self::Check(check) => lab.check = Some(check),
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
