//! fblab's own folder inside the work folder, with its cache. Everything that fblab deletes, or lets
//! an engine open, is in there.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::SystemTime;

use anyhow::{Context, Result};

use crate::host;
use crate::support::error::refuse;
use crate::support::files::{Inventory, Lock, OwnFolder};
use crate::support::{files, ui};

/// Every key of the cache includes this. Raise it when the same inputs come to give another copy.
pub const CACHE_REVISION: u32 = 1;
/// The file that is written last, so an entry of the cache that has one is whole.
pub const MANIFEST: &str = "manifest.json";
pub const COPY_FILE: &str = "copy.fdb";
/// A scratch copy between two uses, and the record of the state in which it was left.
pub const KEPT_FILE: &str = "kept.fdb";
pub const KEPT_STAMP_FILE: &str = "kept.json";
pub const BACKUP_FILE: &str = "source.fbk";
/// An entry's folder is named after this many digits of its key.
const KEY_DIGITS: usize = 16;

pub const DATA_FOLDER: &str = "fblab-data";
/// The file that marks the folder as ours, and is locked while a process uses it.
const LOCK: &str = "fblab.lock";
/// The file that says who holds the lock.
const HOLDER: &str = "holder.txt";
/// The file that names our folder under `backup_to`, so that the folder is cleared after a kill.
const OUTSIDE: &str = "outside.json";

/// fblab deletes only what matches these patterns. Some ignore case, because an engine on Windows
/// puts the names of the files that it creates in upper case.
static INVENTORY: LazyLock<Inventory> = LazyLock::new(|| {
    let files = [
        r"fblab\.lock|holder\.txt|outside\.json(\.fblab-draft)?",
        r"(copies|backups)/[0-9a-f]{16}/(manifest|stamp|lineage|original|warnings|twin|hashes|fix|kept|schema|tables|calls|findings)\.json(\.fblab-draft)?",
        r"copies/[0-9a-f]{16}/(?i:copy\.fdb(\.delta)?|kept\.fdb)",
        r"backups/[0-9a-f]{16}/(?i:source\.(fbk|fdb(\.delta)?))",
        r"scratch/((?i:smoke\.fdb)|spent\.fdb|probe\d+)",
    ];
    let folders = [
        "",
        "copies|backups|roots|scratch",
        "(copies|backups)/[0-9a-f]{16}",
    ];
    let trees = [
        r"roots/([ep]\d+|verify|remedy|check-[a-z]+)",
        "scratch/(output|check)",
    ];
    Inventory::new(&files, &folders, &trees)
});

/// What fblab makes in `backup_to`.
static OUTSIDE_INVENTORY: LazyLock<Inventory> = LazyLock::new(|| {
    let files = [r"fblab-[0-9a-f]{16}/(?i:backup\.[fn]bk)"];
    let folders = ["fblab-[0-9a-f]{16}"];
    Inventory::new(&files, &folders, &[])
});

/// The folder of the cached copies and backups, the engines' roots, and a run's scratch files.
pub struct WorkDir {
    pub own: OwnFolder,
    lock: Option<Lock>,
}

impl WorkDir {
    /// Checks that the folder can be ours, and changes nothing.
    pub fn at(work: &Path) -> Result<Self> {
        let own = OwnFolder::new(files::real_path(work)?.join(DATA_FOLDER), &INVENTORY);
        let is_denied = std::fs::read_dir(&own.top)
            .is_err_and(|error| error.kind() == ErrorKind::PermissionDenied);
        if is_denied {
            let shown = own.top.display();
            return Err(refuse(
                format!("{shown} belongs to another account, and holds copies of its data"),
                "Run fblab as that account or as an administrator, or give --work another folder.",
            ));
        }
        own.check(LOCK, "--work")?;
        Ok(Self { own, lock: None })
    }

    /// Lends the folder to `work`, with an empty scratch folder. Nothing is left behind that was
    /// not there before.
    pub fn borrow<T>(
        folder: &Path,
        purpose: &str,
        work: impl FnOnce(&Self) -> Result<T>,
    ) -> Result<T> {
        let mut work_dir = Self::at(folder)?;
        work_dir.claim(purpose)?;
        let result = work(&work_dir);
        if work_dir.cached()?.is_empty() {
            work_dir.remove()?;
        } else {
            work_dir.tidy()?;
        }
        result
    }

    /// Takes the folder for this process, and clears what an earlier one left unfinished.
    pub fn claim(&mut self, purpose: &str) -> Result<()> {
        self.create_if_missing()?;
        self.take_lock(purpose)?;
        self.tidy()?;
        for entry in self.cached()? {
            if !entry.join(MANIFEST).exists() {
                self.own.remove(&entry)?;
            }
        }
        fs_err::create_dir_all(self.scratch())?;
        Ok(())
    }

    fn create_if_missing(&self) -> Result<()> {
        let folder = self.folder();
        fs_err::create_dir_all(folder.parent().unwrap_or(folder))?;
        let created = create_private(folder);
        if folder.is_dir() { Ok(()) } else { created }
    }

    fn take_lock(&mut self, purpose: &str) -> Result<()> {
        self.lock = Lock::try_take(&self.folder().join(LOCK))?;
        let holder_file = self.folder().join(HOLDER);
        if self.lock.is_none() {
            let holder = match files::first_bytes(&holder_file) {
                Ok(bytes) => String::from_utf8_lossy(&bytes).into_owned(),
                Err(_) => "another fblab".to_owned(),
            };
            let shown = self.folder().display();
            return Err(refuse(
                format!("the work folder {shown} is held by {holder}"),
                "Wait for it to end. Two labs on one disk would spoil each other's figures.",
            ));
        }
        let process = std::process::id();
        let since = jiff::Timestamp::now().strftime("%F %T UTC");
        fs_err::write(
            holder_file,
            format!("{purpose} (process {process}, since {since})"),
        )?;
        Ok(())
    }

    /// Removes everything but the cache.
    pub fn tidy(&self) -> Result<()> {
        self.clear_output()?;
        self.own.remove(&self.scratch())?;
        self.own.remove(&self.roots())?;
        // They take no more than half of the room that nothing else needs.
        self.make_room(self.kept_bytes()?)
    }

    /// The scratch copies that wait beside their masters.
    pub(super) fn kept_copies(&self) -> Result<Vec<PathBuf>> {
        let entries = self.own.entries(&self.copies())?.into_iter();
        let copies = entries.map(|entry| entry.join(KEPT_FILE));
        Ok(copies.filter(|copy| copy.is_file()).collect())
    }

    pub fn kept_bytes(&self) -> Result<u64> {
        let copies = self.kept_copies()?;
        copies.iter().map(|copy| files::size(copy)).sum()
    }

    /// The size of an entry of the cache, without the scratch copy that may be kept in it.
    pub fn size_of(entry: &Path) -> u64 {
        let kept = files::size(&entry.join(KEPT_FILE)).unwrap_or(0);
        files::total_size(entry).saturating_sub(kept)
    }

    /// Removes scratch copies that are not in use, until `bytes` are free or none is left.
    pub fn make_room(&self, bytes: u64) -> Result<()> {
        let spent = Some(self.spent_copy()).filter(|copy| copy.is_file());
        for copy in spent.into_iter().chain(self.kept_copies()?) {
            if host::free_space(self.folder())? < bytes {
                self.own.remove(&copy)?;
            }
        }
        Ok(())
    }

    /// Removes the cache too, and the folder itself unless it holds someone else's files.
    pub fn remove(&mut self) -> Result<()> {
        self.tidy()?;
        self.own.remove_all(LOCK)?;
        self.lock = None;
        self.own.remove_if_empty()
    }

    /// Removes an entry that could not be made. If that fails too, the next `claim` clears it.
    pub(super) fn discard_unfinished(&self, entry: &Path) {
        let _ = self.own.remove(entry);
    }

    pub fn folder(&self) -> &Path {
        &self.own.top
    }

    /// The folder of each cached copy and backup.
    pub fn cached(&self) -> Result<Vec<PathBuf>> {
        let copies = self.own.entries(&self.copies())?;
        let backups = self.own.entries(&self.backups())?;
        Ok([copies, backups].concat())
    }

    /// The folder of the copy with this key.
    pub fn copy(&self, key: &str) -> PathBuf {
        self.copies().join(&key[..KEY_DIGITS])
    }

    /// A key from a stored lab may be any text.
    pub fn is_a_key(text: &str) -> bool {
        text.len() >= KEY_DIGITS && text.chars().all(|digit| digit.is_ascii_hexdigit())
    }

    pub fn has_copy(&self, key: &str) -> bool {
        is_usable(&self.copy(key).join(COPY_FILE))
    }

    /// The folder of the backup with this key.
    pub fn backup(&self, key: &str) -> PathBuf {
        self.backups().join(&key[..KEY_DIGITS])
    }

    pub fn has_backup(&self, key: &str) -> bool {
        is_usable(&self.backup(key).join(BACKUP_FILE))
    }

    /// Empties the entry of this cached file, and tells the user if that is for a change of the file.
    pub(super) fn begin_entry(&self, file: &Path, description: &str) -> Result<()> {
        if file.with_file_name(MANIFEST).exists() && !is_unchanged(file) {
            ui::warn(format!(
                "the cached {description} is not as fblab's last job left it, so it is made again"
            ));
        }
        self.own
            .recreate(file.parent().context("a cached file has a folder")?)
    }

    /// The folder for an engine's private root. `INVENTORY` says which names are allowed.
    pub fn root(&self, name: &str) -> PathBuf {
        self.roots().join(name)
    }

    pub fn scratch(&self) -> PathBuf {
        self.folder().join("scratch")
    }

    /// The last scratch copy that was not worth keeping.
    pub fn spent_copy(&self) -> PathBuf {
        self.scratch().join("spent.fdb")
    }

    /// Makes an empty private folder for one run's output, under `backup_to` if there is one.
    pub fn fresh_output(&self, backup_to: Option<&Path>) -> Result<PathBuf> {
        self.clear_output()?;
        let folder = match backup_to {
            None => self.output(),
            Some(backup_to) => {
                let name = format!("fblab-{:016x}", fastrand::u64(..));
                let folder = files::real_path(backup_to)?.join(name);
                files::write_json(&self.folder().join(OUTSIDE), &folder)?;
                fs_err::create_dir_all(backup_to)?;
                folder
            }
        };
        create_private(&folder)?;
        Ok(folder)
    }

    /// Makes the folder for a run's fresh copy. An engine opens no database in `backup_to`.
    pub fn output_folder(&self) -> Result<PathBuf> {
        let folder = self.output();
        fs_err::create_dir_all(&folder)?;
        Ok(folder)
    }

    /// Removes a run's output, here and under `backup_to`.
    pub fn clear_output(&self) -> Result<()> {
        let record = self.folder().join(OUTSIDE);
        if let Some((owner, outside)) = self.outside_output() {
            owner.remove(&outside)?;
        }
        self.own.remove(&record)?;
        self.own.remove(&self.output())
    }

    /// Removes one file of a run's output, wherever that is.
    pub fn remove_output(&self, file: &Path) -> Result<()> {
        match self.outside_output() {
            Some((owner, outside)) if file.starts_with(&outside) => owner.remove(file),
            _ => self.own.remove(file),
        }
    }

    /// `backup_to`, and the run's folder in it.
    fn outside_output(&self) -> Option<(OwnFolder, PathBuf)> {
        let outside: PathBuf = files::read_manifest(&self.folder().join(OUTSIDE))?;
        Some((
            OwnFolder::new(outside.parent()?, &OUTSIDE_INVENTORY),
            outside,
        ))
    }

    fn copies(&self) -> PathBuf {
        self.folder().join("copies")
    }

    fn backups(&self) -> PathBuf {
        self.folder().join("backups")
    }

    fn roots(&self) -> PathBuf {
        self.folder().join("roots")
    }

    fn output(&self) -> PathBuf {
        self.scratch().join("output")
    }
}

/// Whether a cached file is whole and unchanged.
pub fn is_usable(file: &Path) -> bool {
    file.with_file_name(MANIFEST).exists() && is_unchanged(file)
}

fn create_private(folder: &Path) -> Result<()> {
    host::create_private_folder(folder)
        .with_context(|| format!("cannot create {}", folder.display()))
}

/// The folders that `--kits` and `--work` name.
#[derive(Clone)]
pub struct Folders {
    pub kits: PathBuf,
    pub work: PathBuf,
}

/// A stamp lies beside the cached file that it describes, and shows a change without a full read.
const STAMP_FILE: &str = "stamp.json";

/// Accepts the file as it is now. Only fblab's own jobs may have worked on it.
pub fn record_stamp(file: &Path) -> Result<()> {
    files::write_json(&file.with_file_name(STAMP_FILE), &stamp_of(file)?)
}

/// Whether the file is as it was last recorded.
pub fn is_unchanged(file: &Path) -> bool {
    let recorded: Option<String> = files::read_manifest(&file.with_file_name(STAMP_FILE));
    recorded.is_some() && recorded == stamp_of(file).ok()
}

/// Every transaction changes a database's header page, and no program can set the change time back.
pub(super) fn stamp_of(path: &Path) -> Result<String> {
    let file = fs_err::File::open(path)?;
    let metadata = file.metadata()?;
    let modified = metadata.modified()?.duration_since(SystemTime::UNIX_EPOCH);
    Ok(files::digest(&(
        metadata.len(),
        modified.ok(),
        host::change_time(file.file()),
        hex::encode(files::first_bytes(path)?),
    )))
}
