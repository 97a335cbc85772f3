//! Answers that an engine gave on a copy of a master, stored beside that master for later checks.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use anyhow::Result;
use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};

use super::work_dir::stamp_of;
use crate::support::files;

/// Both sides of a check may have the same master.
static WRITING: Mutex<()> = Mutex::new(());

/// The file of answers of one kind. It goes with its master, and starts anew once it is too large to
/// be read.
pub struct AnswerFile {
    /// `None` for a copy that has no master, whose answers are not stored.
    path: Option<PathBuf>,
    /// Another build of fblab may hash or search in another way.
    program: String,
    /// A hash of the engine's settings.
    settings: String,
}

/// The kinds of answer. `INVENTORY` has the names of their files.
#[derive(Clone, Copy)]
pub enum AnswerKind {
    /// The rows of the system tables.
    Schema,
    Tables,
    Calls,
    /// What running the stored code showed. Code may read the date, so this lasts for one day.
    Findings,
}

#[derive(Serialize, Deserialize)]
struct Stored<T> {
    program: String,
    answers: BTreeMap<String, T>,
}

impl AnswerFile {
    pub(super) fn new(master: Option<&Path>, kind: AnswerKind, settings: &str) -> Self {
        let (name, day) = match kind {
            AnswerKind::Schema => ("schema.json", String::new()),
            AnswerKind::Tables => ("tables.json", String::new()),
            AnswerKind::Calls => ("calls.json", String::new()),
            AnswerKind::Findings => ("findings.json", Timestamp::now().strftime("%F").to_string()),
        };
        let program = std::env::current_exe().ok();
        let program = program.and_then(|program| stamp_of(&program).ok());
        let master = master.filter(|_| program.is_some());
        Self {
            path: master.map(|master| master.with_file_name(name)),
            program: program.unwrap_or_default() + &day,
            settings: settings.to_owned(),
        }
    }

    pub fn is_stored(&self) -> bool {
        self.path.is_some()
    }

    /// The key of the answer. `question` must have all that the answer depends on, but for the
    /// master and the settings.
    pub fn key_of(&self, question: &impl Serialize) -> String {
        files::digest(&(&self.settings, question))
    }

    /// Each answer by its key.
    pub fn read<T: DeserializeOwned>(&self) -> BTreeMap<String, T> {
        let stored: Option<Stored<T>> = self.path.as_deref().and_then(files::read_manifest);
        let stored = stored.filter(|stored| stored.program == self.program);
        stored.map(|stored| stored.answers).unwrap_or_default()
    }

    pub fn add<T: Serialize>(&self, new: impl IntoIterator<Item = (String, T)>) -> Result<()> {
        let Some(path) = &self.path else {
            return Ok(());
        };
        let _turn = WRITING.lock().unwrap_or_else(PoisonError::into_inner);
        let mut stored = Stored::<Box<RawValue>> {
            program: self.program.clone(),
            answers: self.read(),
        };
        for (key, answer) in new {
            stored.answers.insert(key, to_raw_value(&answer)?);
        }
        files::stream_atomically(path, |file| Ok(serde_json::to_writer(file, &stored)?))
    }
}
