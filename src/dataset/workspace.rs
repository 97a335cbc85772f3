//! fblab's own folder inside the work folder. Everything that it deletes or lets an engine open is in here.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::{Context, Result};

use crate::error::refuse;
use crate::files::{self, Inventory, Lock, OwnFolder};
use crate::host;

const NAME: &str = "fblab-data";
/// Marks the folder as ours, and is locked while a process uses it.
const LOCK: &str = "fblab.lock";
const HOLDER: &str = "holder.txt";
/// Names the folder that we made under `backup_to`, so that it is cleared after a kill too.
const OUTSIDE: &str = "outside.json";

/// An engine on Windows puts the names of the files that it creates in upper case.
static INVENTORY: LazyLock<Inventory> = LazyLock::new(|| {
    let files = [
        r"fblab\.lock|holder\.txt|outside\.json(\.fblab-draft)?",
        r"(copies|backups)/[0-9a-f]{16}/(manifest|lineage|warnings)\.json(\.fblab-draft)?",
        r"copies/[0-9a-f]{16}/(?i:copy\.fdb(\.delta)?)",
        r"backups/[0-9a-f]{16}/(?i:source\.(fbk|fdb(\.delta)?))",
        r"scratch/((?i:smoke\.fdb)|spent\.fdb|probe\d+)",
    ];
    let folders = ["", "copies|backups|roots|scratch", "(copies|backups)/[0-9a-f]{16}"];
    Inventory::new(&files, &folders, &[r"roots/([ep]\d+|verify)", "scratch/output"])
});

/// What fblab makes in `backup_to`.
static OUTSIDE_INVENTORY: LazyLock<Inventory> =
    LazyLock::new(|| Inventory::new(&[r"fblab-[0-9a-f]{16}/(?i:backup\.fbk)"], &["fblab-[0-9a-f]{16}"], &[]));

pub struct Workspace {
    pub own: OwnFolder,
    lock: Option<Lock>,
}

impl Workspace {
    /// Looks, and changes nothing.
    pub fn at(work: &Path) -> Result<Self> {
        let own = OwnFolder::new(files::real_path(work)?.join(NAME), &INVENTORY);
        if std::fs::read_dir(&own.top).is_err_and(|error| error.kind() == ErrorKind::PermissionDenied) {
            return Err(refuse(
                format!("{} belongs to another account, and holds copies of its data", own.top.display()),
                "Run fblab as that account or as an administrator, or give --work another folder.",
            ));
        }
        own.check(LOCK, "--work")?;
        Ok(Self { own, lock: None })
    }

    pub fn folder(&self) -> &Path {
        &self.own.top
    }

    /// Takes the folder for this process, and clears what an earlier one left unfinished.
    pub fn claim(&mut self, purpose: &str) -> Result<()> {
        let folder = &self.own.top;
        fs_err::create_dir_all(folder.parent().unwrap_or(folder))?;
        if let Err(error) = host::create_private_folder(folder)
            && !folder.is_dir()
        {
            return Err(error).with_context(|| format!("cannot create {}", folder.display()));
        }
        self.lock = Lock::try_take(&folder.join(LOCK))?;
        if self.lock.is_none() {
            let holder = files::first_bytes(&folder.join(HOLDER)).unwrap_or_else(|_| b"another fblab".to_vec());
            return Err(refuse(
                format!("the work folder {} is held by {}", folder.display(), String::from_utf8_lossy(&holder)),
                "Wait for it to end. Two labs on one disk would spoil each other's figures.",
            ));
        }
        let since = jiff::Timestamp::now().strftime("%F %T UTC");
        fs_err::write(folder.join(HOLDER), format!("{purpose} (process {}, since {since})", std::process::id()))?;
        self.tidy()?;
        for entry in self.cached()? {
            if !entry.join(MANIFEST).exists() {
                self.own.remove(&entry)?;
            }
        }
        Ok(fs_err::create_dir_all(self.scratch())?)
    }

    /// Lends the folder, with its scratch folder empty, to `work`, and leaves nothing behind that was not there before.
    pub fn borrow<T>(folder: &Path, purpose: &str, work: impl FnOnce(&Self) -> Result<T>) -> Result<T> {
        let mut workspace = Self::at(folder)?;
        workspace.claim(purpose)?;
        let result = work(&workspace);
        if workspace.cached()?.is_empty() { workspace.remove() } else { workspace.tidy() }?;
        result
    }

    /// Removes everything but the caches.
    pub fn tidy(&self) -> Result<()> {
        self.clear_output()?;
        self.own.remove(&self.scratch())?;
        self.own.remove(&self.folder().join("roots"))
    }

    /// Removes the caches too, and the folder itself unless it holds someone else's files.
    pub fn remove(&mut self) -> Result<()> {
        self.tidy()?;
        self.own.remove_all(LOCK)?;
        self.lock = None;
        self.own.remove_if_empty()
    }

    /// The folder of each cached copy and backup.
    pub fn cached(&self) -> Result<Vec<PathBuf>> {
        let copies = self.own.entries(&self.folder().join("copies"))?;
        let backups = self.own.entries(&self.folder().join("backups"))?;
        Ok([copies, backups].concat())
    }

    pub fn copy(&self, key: &str) -> PathBuf {
        self.folder().join("copies").join(&key[..16])
    }

    pub fn has_copy(&self, key: &str) -> bool {
        self.copy(key).join(MANIFEST).exists()
    }

    pub fn backup(&self, key: &str) -> PathBuf {
        self.folder().join("backups").join(&key[..16])
    }

    pub fn root(&self, name: &str) -> PathBuf {
        self.folder().join("roots").join(name)
    }

    pub fn scratch(&self) -> PathBuf {
        self.folder().join("scratch")
    }

    /// An empty private folder for one run's output, under `backup_to` if there is one.
    pub fn fresh_output(&self, backup_to: Option<&Path>) -> Result<PathBuf> {
        self.clear_output()?;
        let folder = match backup_to {
            None => self.scratch().join("output"),
            Some(outside) => {
                let folder = files::real_path(outside)?.join(format!("fblab-{:016x}", fastrand::u64(..)));
                files::write_json(&self.folder().join(OUTSIDE), &folder)?;
                fs_err::create_dir_all(outside)?;
                folder
            }
        };
        host::create_private_folder(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
        Ok(folder)
    }

    /// The folder for a run's fresh copy. An engine opens no database in `backup_to`.
    pub fn output_folder(&self) -> Result<PathBuf> {
        let folder = self.scratch().join("output");
        fs_err::create_dir_all(&folder)?;
        Ok(folder)
    }

    pub fn clear_output(&self) -> Result<()> {
        let note = self.folder().join(OUTSIDE);
        if let Some(outside) = files::read_manifest::<PathBuf>(&note)
            && let Some(backup_to) = outside.parent()
        {
            OwnFolder::new(backup_to, &OUTSIDE_INVENTORY).remove(&outside)?;
        }
        self.own.remove(&note)?;
        self.own.remove(&self.scratch().join("output"))
    }
}

/// Written last, so a cache entry that has one is whole.
pub const MANIFEST: &str = "manifest.json";
