//! An engine's cached master copy of a database, and the scratch copies of it that work may change.

use std::collections::BTreeMap;
use std::ops::Deref;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::recipe::Recipe;
use super::source::Source;
use super::work_dir::{COPY_FILE, MANIFEST, WorkDir, is_unchanged, is_usable, record_stamp};
use crate::firebird::gbak_output::Warning;
use crate::firebird::gstat_output::Garbage;
use crate::firebird::header::DatabaseHeader;
use crate::results::{Cache, Reason};
use crate::support::files::{self, OwnFolder};
use crate::support::progress::Progress;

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

/// A copy that starts equal to its master, byte for byte, and that its holder may change. The file
/// goes when the copy is dropped, so no later work finds those changes.
pub struct ScratchCopy {
    path: PathBuf,
    own: OwnFolder,
    /// Where the file waits to be written over by the next copy. Without this, it is removed.
    spent: Option<PathBuf>,
}

impl ScratchCopy {
    /// A copy at `path`, for untimed work.
    pub(super) fn at(path: PathBuf, master: &MasterCopy, progress: &mut Progress) -> Result<Self> {
        let copy = Self {
            path,
            own: master.own.clone(),
            spent: None,
        };
        copy.filled_from(master, Cache::Warm, progress)
    }

    /// The copy for one run, which will be read in the state `cache`. It takes the place on the disk
    /// that the last run's copy had, as that is faster than taking a new one.
    pub fn for_a_run(
        work_dir: &WorkDir,
        master: &MasterCopy,
        cache: Cache,
        progress: &mut Progress,
    ) -> Result<Self> {
        let path = work_dir.output_folder()?.join(COPY_FILE);
        let spent = work_dir.spent_copy();
        if spent.exists() {
            files::rename(&spent, &path)?;
        }
        let copy = Self {
            path,
            own: master.own.clone(),
            spent: Some(spent),
        };
        copy.filled_from(master, cache, progress)
    }

    /// The place of the copy for one run, with no file yet.
    pub(super) fn to_be_made(work_dir: &WorkDir) -> Result<Self> {
        work_dir.own.remove(&work_dir.spent_copy())?;
        Ok(Self {
            path: work_dir.output_folder()?.join(COPY_FILE),
            own: work_dir.own.clone(),
            spent: Some(work_dir.spent_copy()),
        })
    }

    /// Writes every byte anew.
    fn filled_from(
        self,
        master: &MasterCopy,
        cache: Cache,
        progress: &mut Progress,
    ) -> Result<Self> {
        let show = |bytes| progress.reached(bytes);
        match cache {
            Cache::Cold => files::copy_uncached(&master.path, &self.path, show)?,
            Cache::Warm => files::copy(&master.path, &self.path, show)?,
        };
        Ok(self)
    }

    fn release(&self) -> Result<()> {
        match &self.spent {
            Some(spent) if self.path.is_file() => files::rename(&self.path, spent),
            _ => self.own.remove(&self.path),
        }
    }
}

impl Deref for ScratchCopy {
    type Target = Path;

    fn deref(&self) -> &Path {
        &self.path
    }
}

impl Drop for ScratchCopy {
    fn drop(&mut self) {
        // A file that stays is removed with its folder, which reports the error.
        let _ = self.release();
    }
}
