//! fblab's own folder inside the work folder. Everything that it deletes or lets an engine open is in here.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::error::refuse;
use crate::{files, host};

const NAME: &str = "fblab-data";
/// Marks the folder as ours, and is locked while a process uses it.
const LOCK: &str = "fblab.lock";
const HOLDER: &str = "holder.txt";
/// Names the folder that we made under `backup_to`, so that it is cleared after a kill too.
const OUTSIDE: &str = "outside.json";

pub struct Workspace {
    pub folder: PathBuf,
    lock: Option<File>,
}

impl Workspace {
    /// Looks, and changes nothing.
    pub fn at(work: &Path) -> Result<Self> {
        let folder = files::real_path(work)?.join(NAME);
        if folder.is_symlink()
            || !folder.join(LOCK).exists() && (folder.is_file() || !files::within(&folder)?.is_empty())
        {
            return Err(refuse(
                format!("{} exists, and fblab did not make it", folder.display()),
                "Move it, or give --work another folder.",
            ));
        }
        Ok(Self { folder, lock: None })
    }

    /// Takes the folder for this process, and clears what an earlier one left unfinished.
    pub fn claim(&mut self, purpose: &str) -> Result<()> {
        if !self.folder.exists() {
            fs_err::create_dir_all(self.folder.parent().unwrap_or(&self.folder))?;
            host::create_private_folder(&self.folder)
                .with_context(|| format!("cannot create {}", self.folder.display()))?;
        }
        // Windows locks a file only through a handle that can also read it.
        let lock = fs_err::OpenOptions::new()
            .create(true)
            .append(true)
            .read(true)
            .open(self.folder.join(LOCK))?
            .into_parts()
            .0;
        match lock.try_lock() {
            Ok(()) => self.lock = Some(lock),
            Err(TryLockError::Error(error)) => return Err(error).context("cannot lock the work folder"),
            Err(TryLockError::WouldBlock) => {
                let holder =
                    std::fs::read_to_string(self.folder.join(HOLDER)).unwrap_or_else(|_| "another fblab".to_owned());
                let remedy = "Wait for it to end. Two labs on one disk would spoil each other's figures.";
                return Err(refuse(format!("the work folder {} is held by {holder}", self.folder.display()), remedy));
            }
        }
        let since = jiff::Timestamp::now().strftime("%F %T UTC");
        fs_err::write(self.folder.join(HOLDER), format!("{purpose} (process {}, since {since})", std::process::id()))?;
        self.tidy()?;
        for entry in self.cached()? {
            if !entry.join(MANIFEST).exists() {
                files::remove(&entry)?;
            }
        }
        Ok(fs_err::create_dir(self.scratch())?)
    }

    /// Lends an empty scratch folder to `work`, and leaves nothing behind that was not there before.
    pub fn borrow<T>(folder: &Path, purpose: &str, work: impl FnOnce(&Path) -> Result<T>) -> Result<T> {
        let mut workspace = Self::at(folder)?;
        workspace.claim(purpose)?;
        let result = work(&workspace.scratch());
        if workspace.cached()?.is_empty() { workspace.remove() } else { workspace.tidy() }?;
        result
    }

    /// Removes everything but the caches.
    pub fn tidy(&self) -> Result<()> {
        self.clear_output()?;
        files::remove(&self.scratch())?;
        files::remove(&self.folder.join("roots"))
    }

    /// Removes the caches too, and the folder itself.
    pub fn remove(&mut self) -> Result<()> {
        self.tidy()?;
        ["copies", "backups", HOLDER].iter().try_for_each(|name| files::remove(&self.folder.join(name)))?;
        self.lock = None;
        files::remove(&self.folder.join(LOCK))?;
        // Stays if someone put a file of their own there.
        let _ = std::fs::remove_dir(&self.folder);
        Ok(())
    }

    /// The folder of each cached copy and backup.
    pub fn cached(&self) -> Result<Vec<PathBuf>> {
        Ok([files::within(&self.folder.join("copies"))?, files::within(&self.folder.join("backups"))?].concat())
    }

    pub fn copy(&self, key: &str) -> PathBuf {
        self.folder.join("copies").join(&key[..16])
    }

    pub fn has_copy(&self, key: &str) -> bool {
        self.copy(key).join(MANIFEST).exists()
    }

    pub fn backup(&self, key: &str) -> PathBuf {
        self.folder.join("backups").join(&key[..16])
    }

    pub fn root(&self, name: &str) -> PathBuf {
        self.folder.join("roots").join(name)
    }

    pub fn scratch(&self) -> PathBuf {
        self.folder.join("scratch")
    }

    /// An empty private folder for one run's output, under `backup_to` if there is one.
    pub fn fresh_output(&self, backup_to: Option<&Path>) -> Result<PathBuf> {
        self.clear_output()?;
        let folder = match backup_to {
            None => self.scratch().join("output"),
            Some(outside) => {
                let folder = files::real_path(outside)?.join(format!("fblab-{:016x}", fastrand::u64(..)));
                files::write_json(&self.folder.join(OUTSIDE), &folder)?;
                fs_err::create_dir_all(outside)?;
                folder
            }
        };
        host::create_private_folder(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
        Ok(folder)
    }

    pub fn clear_output(&self) -> Result<()> {
        let note = self.folder.join(OUTSIDE);
        if let Some(outside) =
            files::read_manifest::<PathBuf>(&note).filter(|folder| files::name_of(folder).starts_with("fblab-"))
        {
            files::remove(&outside)?;
        }
        files::remove(&note)?;
        files::remove(&self.scratch().join("output"))
    }
}

/// Written last, so a cache entry that has one is whole.
pub const MANIFEST: &str = "manifest.json";
