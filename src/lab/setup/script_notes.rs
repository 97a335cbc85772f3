//! Tells where a script is not followed as it is written.

use crate::firebird::script::{PassedOver, Script, ScriptRemark};
use crate::matrix::Plan;
use crate::results::Note;

/// A script that serves in several places is told of once.
pub fn notes_on_scripts(plan: &Plan) -> Vec<Note> {
    let mut notes = Vec::new();
    for note in plan.scripts().into_iter().flat_map(notes_on) {
        if !notes.contains(&note) {
            notes.push(note);
        }
    }
    notes
}

fn notes_on(script: &Script) -> Vec<Note> {
    let remarks = script.remarks().iter();
    let mut notes: Vec<Note> = remarks.map(|&remark| note_of(script, remark)).collect();
    let used = script.connection().charset;
    if let Some(own) = script.own_charset()
        && *own != used
    {
        notes.push(Note::OtherCharsetUsed {
            script: script.name.clone(),
            own: own.to_string(),
            used: used.to_string(),
        });
    }
    if script.runs_in_none_for_want_of_a_name() {
        notes.push(Note::ScriptRunsInNone {
            script: script.name.clone(),
        });
    }
    if script.is_utf8_in_disguise() {
        notes.push(Note::ScriptLooksLikeUtf8 {
            script: script.name.clone(),
            charset: used.to_string(),
        });
    }
    notes
}

fn note_of(script: &Script, ScriptRemark { line, what }: ScriptRemark) -> Note {
    let script = script.name.clone();
    match what {
        PassedOver::Connect => Note::ConnectPassedOver { script, line },
        PassedOver::CreateDatabase => Note::CreateDatabasePassedOver { script, line },
        PassedOver::LateNames => Note::LateNamesPassedOver { script, line },
    }
}
