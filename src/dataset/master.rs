//! An engine's cached master copy of a database.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::recipe::Recipe;
use super::source::Source;
use super::work_dir::{
    COPY_FILE, KEPT_FILE, MANIFEST, WorkDir, is_unchanged, is_usable, record_stamp,
};
use crate::firebird::gbak_output::Warning;
use crate::firebird::gstat_output::Garbage;
use crate::firebird::header::DatabaseHeader;
use crate::firebird::page_map::raise_the_change_number;
use crate::results::Reason;
use crate::support::files::{self, OwnFolder};

/// A file counts as swept if at least this many of every 100 pages are marked so.
const MIN_SWEPT_PERCENT: u64 = 90;

/// One engine's copy of one database, ready to be measured.
#[derive(Clone)]
pub struct MasterCopy {
    pub path: PathBuf,
    pub header: DatabaseHeader,
    pub facts: CopyFacts,
    own: OwnFolder,
}

/// Facts that are gathered when a copy is made, and stored as its manifest.
#[derive(Clone, Serialize, Deserialize)]
pub struct CopyFacts {
    /// The rows of each table. `files:` are not counted, because reading their rows would collect
    /// their garbage.
    pub records: Option<BTreeMap<String, u64>>,
    /// `None` if gstat could not read the file.
    pub garbage: Option<Garbage>,
    /// The database triggers that were made inactive, quoted for SQL.
    pub trigger_names: Vec<String>,
    pub restore_warnings: Vec<Warning>,
    pub fix_after_seconds: Option<f64>,
    /// The time that counting the `records` took.
    pub count_seconds: Option<f64>,
    /// The number that the header had before it was raised, and that most pages have.
    pub found_change_number: u32,
}

impl MasterCopy {
    /// Enters a copy that has just been made into the cache.
    pub(super) fn store(path: PathBuf, mut facts: CopyFacts, own: &OwnFolder) -> Result<Self> {
        facts.found_change_number = raise_the_change_number(&path)?;
        files::sync(&path)?;
        let header = DatabaseHeader::read(&path)?;
        let master = Self {
            path,
            header,
            facts,
            own: own.clone(),
        };
        record_stamp(&master.path)?;
        master.trust()?;
        Ok(master)
    }

    /// The copy with this key in the cache, if it is trusted, whole and unchanged.
    pub fn cached(work_dir: &WorkDir, key: &str) -> Option<Self> {
        let path = work_dir.copy(key).join(COPY_FILE);
        if !is_usable(&path) {
            return None;
        }
        Some(Self {
            facts: files::read_manifest(&path.with_file_name(MANIFEST))?,
            header: DatabaseHeader::read(&path).ok()?,
            path,
            own: work_dir.own.clone(),
        })
    }

    /// Lets an engine open the copy for a job of fblab's own. Even a job that only reads changes the
    /// header, and this change alone is accepted.
    pub fn with_own_job<T>(&self, job: impl FnOnce() -> Result<T>) -> Result<T> {
        let was_unchanged = is_unchanged(&self.path);
        let result = job();
        if !was_unchanged {
            return result;
        }
        let recorded = record_stamp(&self.path);
        result.and_then(|value| recorded.map(|()| value))
    }

    pub(super) fn has_a_kept_copy(&self) -> bool {
        self.path.with_file_name(KEPT_FILE).is_file()
    }

    /// Until it is trusted again, the copy is made anew when it is next needed.
    pub fn distrust(&self) -> Result<()> {
        self.own.remove(&self.path.with_file_name(MANIFEST))
    }

    pub fn trust(&self) -> Result<()> {
        files::write_json(&self.path.with_file_name(MANIFEST), &self.facts)
    }

    /// Why a sweep of this copy has nothing to do. `None` if it may have work.
    pub fn nothing_to_sweep(&self, recipe: &Recipe) -> Option<Reason> {
        let garbage = self.facts.garbage?;
        if garbage.old_versions > 0 {
            return None;
        }
        // Pages that are not marked as swept must be read, even if they hold no garbage.
        let is_swept = garbage.swept_pages * 100 >= garbage.primary_pages * MIN_SWEPT_PERCENT;
        match recipe.source {
            Source::Files(_) if is_swept => Some(Reason::AlreadySwept),
            Source::Files(_) => None,
            _ if recipe.database.age => Some(Reason::TooFewRowsToAge),
            _ => Some(Reason::NotAged),
        }
    }
}
