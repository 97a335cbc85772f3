//! The kits folder has the user's archives on top, and fblab's own files below `.unpacked`. This
//! module names its parts, and lets one process at a time change them.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;

use anyhow::{Result, ensure};

use super::archive;
use crate::support::files::{self, Inventory, Lock, OwnFolder};
use crate::support::interrupt;

/// This file marks `.unpacked` as ours, and is locked while a process changes it.
const LOCK: &str = "lock";
const LOCK_POLL_INTERVAL: Duration = Duration::from_millis(100);
/// A folder that is named after a hash has this many of its digits.
pub const NAME_DIGITS: usize = 16;
const SHA256_BYTES: usize = 32;

static INVENTORY: LazyLock<Inventory> = LazyLock::new(|| {
    let trees = [
        "[0-9a-f]{16}",
        "draft",
        "download[[:alnum:]]{6}",
        "libraries",
    ];
    Inventory::new(&[LOCK], &[""], &trees)
});

/// The store is the kits folder. It opens, finds and fetches kits.
pub struct KitStore {
    pub folder: PathBuf,
}

/// A draft is a folder in the store to work in. It is removed when it is dropped.
pub(super) struct DraftFolder {
    pub path: PathBuf,
    own: OwnFolder,
}

impl Drop for DraftFolder {
    fn drop(&mut self) {
        // If this fails, `fblab clean --unpacked-kits` clears it.
        let _ = self.own.remove(&self.path);
    }
}

/// Whoever holds this may change the store, and has an empty folder to work in.
pub(super) struct WriteAccess {
    /// Fields are dropped in order, so the draft is gone before the next process gets the lock.
    pub draft: DraftFolder,
    _lock: Lock,
}

impl KitStore {
    pub fn at(folder: &Path) -> Result<Self> {
        Ok(Self {
            folder: std::path::absolute(folder)?,
        })
    }

    /// The archives and wheels at the top of the folder.
    pub fn archives(&self) -> Result<Vec<PathBuf>> {
        let mut entries = files::within(&self.folder)?;
        entries.retain(|file| archive::is_archive(file));
        Ok(entries)
    }

    /// The folder that holds the unpacked form of every kit.
    pub fn unpacked(&self) -> PathBuf {
        self.folder.join(".unpacked")
    }

    /// Removes every kit's unpacked form. The archives are the user's, and stay.
    pub fn remove_unpacked(&self) -> Result<()> {
        let lock = self.lock()?;
        self.own().remove_all(LOCK)?;
        drop(lock);
        self.own().remove_if_empty()
    }

    /// Removes one kit's unpacked form. Its archive is the user's, and stays.
    pub fn forget(&self, sha256: &str) -> Result<()> {
        let is_hash = hex::decode(sha256).is_ok_and(|hash| hash.len() == SHA256_BYTES);
        ensure!(is_hash, "`{sha256}` is not the hash of a kit");
        let access = self.write_access()?;
        // It goes in one step, so that another lab finds it whole or not at all.
        files::rename(&self.entry(sha256), &access.draft.path.join("forgotten"))
    }

    /// The folder that holds the unpacked form of the kit with this hash.
    pub(super) fn entry(&self, sha256: &str) -> PathBuf {
        self.unpacked().join(&sha256[..NAME_DIGITS])
    }

    /// The folder that keeps the libraries which were taken from the distribution's packages.
    pub(super) fn library_cache(&self) -> PathBuf {
        self.unpacked().join("libraries")
    }

    pub(super) fn own(&self) -> OwnFolder {
        OwnFolder::new(self.unpacked(), &INVENTORY)
    }

    pub(super) fn write_access(&self) -> Result<WriteAccess> {
        let lock = self.lock()?;
        let draft = DraftFolder {
            path: self.unpacked().join("draft"),
            own: self.own(),
        };
        draft.own.recreate(&draft.path)?;
        Ok(WriteAccess { draft, _lock: lock })
    }

    /// A download takes long, so it has a folder of its own and does not hold the lock.
    pub(super) fn download_draft(&self) -> Result<DraftFolder> {
        let _lock = self.lock()?;
        // The name must match `INVENTORY`.
        let folder = tempfile::Builder::new()
            .prefix("download")
            .rand_bytes(6)
            .tempdir_in(self.unpacked())?;
        Ok(DraftFolder {
            path: folder.keep(),
            own: self.own(),
        })
    }

    /// Waits for any other fblab that is changing this store.
    fn lock(&self) -> Result<Lock> {
        self.own().check(LOCK, "--kits")?;
        loop {
            fs_err::create_dir_all(self.unpacked())?;
            if let Some(lock) = Lock::try_take(&self.unpacked().join(LOCK))? {
                return Ok(lock);
            }
            interrupt::check()?;
            std::thread::sleep(LOCK_POLL_INTERVAL);
        }
    }
}
