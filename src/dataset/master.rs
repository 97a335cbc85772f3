//! A master copy is an engine's cached copy of a database. Every run starts from it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::cache_stamp;
use super::recipe::Recipe;
use super::source::Source;
use super::work_dir::{MANIFEST, is_usable};
use crate::firebird::garbage::Garbage;
use crate::firebird::header::DatabaseHeader;
use crate::results::Reason;
use crate::support::files::{self, OwnFolder};

/// A file counts as swept if at least this many of every 100 pages are marked so.
const MIN_SWEPT_PERCENT: u64 = 90;

/// This is one engine's copy of one database, ready to be measured.
pub struct MasterCopy {
    pub path: PathBuf,
    pub header: DatabaseHeader,
    pub facts: CopyFacts,
    own: OwnFolder,
}

/// These facts are gathered when a copy is made, and stored as its manifest.
#[derive(Clone, Serialize, Deserialize)]
pub struct CopyFacts {
    /// The rows of each table. `files:` are not counted, because reading their rows would collect
    /// their garbage.
    pub records: Option<BTreeMap<String, u64>>,
    /// `None` if gstat could not read the file.
    pub garbage: Option<Garbage>,
    /// The database triggers that were made inactive, quoted for SQL.
    pub trigger_names: Vec<String>,
    pub restore_warnings: Vec<String>,
}

impl MasterCopy {
    /// Enters a copy that has just been made into the cache.
    pub(super) fn store(path: PathBuf, facts: CopyFacts, own: &OwnFolder) -> Result<Self> {
        files::sync(&path)?;
        let header = DatabaseHeader::read(&path)?;
        let master = Self {
            path,
            header,
            facts,
            own: own.clone(),
        };
        cache_stamp::record(&master.path)?;
        master.trust()?;
        Ok(master)
    }

    /// The copy at `path`, if it is trusted, whole and unchanged.
    pub(super) fn cached(path: &Path, own: &OwnFolder) -> Option<Self> {
        if !is_usable(path) {
            return None;
        }
        let facts: CopyFacts = files::read_manifest(&path.with_file_name(MANIFEST))?;
        let header = DatabaseHeader::read(path).ok()?;
        Some(Self {
            path: path.to_owned(),
            header,
            facts,
            own: own.clone(),
        })
    }

    /// Lets an engine open the copy for a job of fblab's own. Even a job that only reads changes the
    /// header, and this change alone is accepted.
    pub fn with_own_job<T>(&self, job: impl FnOnce() -> Result<T>) -> Result<T> {
        let was_unchanged = cache_stamp::is_unchanged(&self.path);
        let result = job();
        if !was_unchanged {
            return result;
        }
        let recorded = cache_stamp::record(&self.path);
        result.and_then(|value| recorded.map(|()| value))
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
