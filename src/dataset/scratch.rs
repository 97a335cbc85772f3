//! The copies of a master that work may change.
//!
//! After its work a copy is kept beside its master. The next work gets it back with the changed pages
//! written anew. A copy that is in doubt only lends its place on the disk to the next.

use std::ops::{Deref, Range};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use anyhow::Result;

use super::master::MasterCopy;
use super::work_dir::{COPY_FILE, KEPT_FILE, KEPT_STAMP_FILE, MANIFEST, WorkDir, stamp_of};
use crate::firebird::page_map::{changed_ranges, lower_the_change_number};
use crate::host;
use crate::results::Cache;
use crate::support::files::{self, OwnFolder};
use crate::support::process::abnormal_endings;
use crate::support::progress::Progress;

/// The two sides of a check must not take the same file.
static TAKING_A_FILE: Mutex<()> = Mutex::new(());

/// A copy that starts equal to its master, byte for byte, and that its holder may change. The file
/// leaves its path when the copy is dropped, so no later work finds those changes.
pub struct ScratchCopy {
    path: PathBuf,
    own: OwnFolder,
    /// Where the file waits to be written over, if it is not kept.
    spent: PathBuf,
    /// `None` if the file cannot be reset.
    origin: Option<Origin>,
}

/// The master of a copy, as it was when they were equal.
struct Origin {
    master: PathBuf,
    identity: String,
    abnormal_endings: usize,
}

impl ScratchCopy {
    /// The copy for one run, which will be read in the state `cache`.
    pub fn for_a_run(
        work_dir: &WorkDir,
        master: &MasterCopy,
        cache: Cache,
        progress: &mut Progress,
    ) -> Result<Self> {
        let path = work_dir.output_folder()?.join(COPY_FILE);
        Self::at(work_dir, path, master, cache, progress)
    }

    /// The same for a run that may change many pages. The copy is written whole, and has the change
    /// number from before the master's was raised, so the engine adds nothing to the map.
    pub fn untracked(
        work_dir: &WorkDir,
        master: &MasterCopy,
        cache: Cache,
        progress: &mut Progress,
    ) -> Result<Self> {
        let copy = Self::with_no_file(work_dir, work_dir.output_folder()?.join(COPY_FILE));
        copy.take_any_file(work_dir, &master.path)?;
        copy.write(&master.path, None, cache, progress)?;
        lower_the_change_number(&copy, master.facts.found_change_number)?;
        Ok(copy)
    }

    pub(super) fn at(
        work_dir: &WorkDir,
        path: PathBuf,
        master: &MasterCopy,
        cache: Cache,
        progress: &mut Progress,
    ) -> Result<Self> {
        let mut copy = Self::with_no_file(work_dir, path);
        let mut changed = None;
        if copy.take_the_kept_file(&master.path)? {
            changed = changed_ranges(&copy, &master.path)?;
        }
        copy.take_any_file(work_dir, &master.path)?;
        copy.write(&master.path, changed, cache, progress)?;
        copy.origin = Some(Origin {
            master: master.path.clone(),
            identity: identity_of(&master.path),
            abnormal_endings: abnormal_endings(),
        });
        Ok(copy)
    }

    /// With no `ranges`, every byte is written anew.
    fn write(
        &self,
        master: &Path,
        ranges: Option<Vec<Range<u64>>>,
        cache: Cache,
        progress: &mut Progress,
    ) -> Result<()> {
        let whole = 0..files::size(master)?;
        let ranges = ranges.unwrap_or_else(|| vec![whole]);
        let show = |bytes| progress.reached(bytes);
        match cache {
            Cache::Cold => files::copy_uncached(master, self, &ranges, show),
            Cache::Warm => files::copy_ranges(master, self, &ranges, show),
        }
    }

    /// The master that it can be reset to.
    pub fn master(&self) -> Option<&Path> {
        Some(&self.origin.as_ref()?.master)
    }

    /// The place of the copy for one run, with no file yet. The new file has `bytes`.
    pub(super) fn to_be_made(work_dir: &WorkDir, bytes: u64) -> Result<Self> {
        work_dir.own.remove(&work_dir.spent_copy())?;
        work_dir.make_room(bytes)?;
        let path = work_dir.output_folder()?.join(COPY_FILE);
        Ok(Self::with_no_file(work_dir, path))
    }

    fn with_no_file(work_dir: &WorkDir, path: PathBuf) -> Self {
        Self {
            path,
            own: work_dir.own.clone(),
            spent: work_dir.spent_copy(),
            origin: None,
        }
    }

    /// Returns whether there is one, and it is as it was left.
    fn take_the_kept_file(&self, master: &Path) -> Result<bool> {
        let _turn = TAKING_A_FILE.lock().unwrap_or_else(PoisonError::into_inner);
        let kept = master.with_file_name(KEPT_FILE);
        let Ok(stamp) = stamp_of(&kept) else {
            return Ok(false);
        };
        files::rename(&kept, self)?;
        let recorded = files::read_manifest(&master.with_file_name(KEPT_STAMP_FILE));
        Ok(recorded == Some([identity_of(master), stamp]))
    }

    /// Writing over a file is faster than taking new space. A kept copy is taken only if room is short.
    fn take_any_file(&self, work_dir: &WorkDir, master: &Path) -> Result<()> {
        if self.is_file() {
            return Ok(());
        }
        let _turn = TAKING_A_FILE.lock().unwrap_or_else(PoisonError::into_inner);
        let mut files = vec![self.spent.clone()];
        if host::free_space(work_dir.folder())? < 2 * files::size(master)? {
            files.extend(work_dir.kept_copies()?);
        }
        let file = files.iter().find(|file| file.is_file());
        file.map_or(Ok(()), |file| files::rename(file, self))
    }

    fn release(&self) -> Result<()> {
        if self.keep().unwrap_or(false) || !self.path.is_file() {
            return self.own.remove(&self.path);
        }
        files::rename(&self.path, &self.spent)
    }

    /// Returns whether the copy is worth keeping, and is now beside its master.
    fn keep(&self) -> Result<bool> {
        let Some(origin) = &self.origin else {
            return Ok(false);
        };
        if origin.abnormal_endings != abnormal_endings()
            || changed_ranges(self, &origin.master)?.is_none()
        {
            return Ok(false);
        }
        // After a power cut, the map must not lack a page that has reached the disk.
        files::sync(self)?;
        let _turn = TAKING_A_FILE.lock().unwrap_or_else(PoisonError::into_inner);
        let kept = origin.master.with_file_name(KEPT_FILE);
        files::rename(self, &kept)?;
        let stamp = [origin.identity.clone(), stamp_of(&kept)?];
        files::write_json(&kept.with_file_name(KEPT_STAMP_FILE), &stamp)?;
        Ok(true)
    }
}

/// A text that changes when the master is made anew, or is trusted anew.
fn identity_of(master: &Path) -> String {
    stamp_of(&master.with_file_name(MANIFEST)).unwrap_or_default()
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
