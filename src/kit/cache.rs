//! Opens a kit by copying its files into fblab's own layout, and caches that form by its hash. One
//! process at a time changes the cache.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::archive;
use super::catalogue::Asset;
use super::layout::{self, Layout};
use crate::firebird::installation::Installation;
use crate::host;
use crate::support::error::refuse;
use crate::support::files::{self, Inventory, Lock, OwnFolder};
use crate::support::{interrupt, ui};

/// A kit is one build of Firebird, unpacked into fblab's own layout.
#[derive(Clone, Debug)]
pub struct Kit {
    pub installation: Installation,
    /// The hash of the archive, or of a folder's files.
    pub sha256: String,
    pub form: KitForm,
    /// The name of the archive or the folder that it came from.
    pub name: String,
    /// The path of that archive or folder.
    pub path: PathBuf,
    /// Whether the kit is the official archive. `None` if no hash of that is published.
    pub is_published: Option<bool>,
}

/// A kit comes in one of these forms.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum KitForm {
    Archive,
    Wheel,
    Folder,
}

/// The file that marks `.unpacked` as ours, and is locked while a process changes it.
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

/// The folder `.unpacked`, with the unpacked form of every kit.
pub struct KitCache {
    pub folder: PathBuf,
}

/// A folder in the cache to work in, which is removed when it is dropped.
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

/// The right to change the cache, with an empty folder to work in.
pub(super) struct WriteAccess {
    /// Fields are dropped in order, so the draft is gone before the next process gets the lock.
    pub draft: DraftFolder,
    _lock: Lock,
}

impl KitCache {
    /// Removes every kit's unpacked form.
    pub fn clear(&self) -> Result<()> {
        let lock = self.lock()?;
        self.own().remove_all(LOCK)?;
        drop(lock);
        self.own().remove_if_empty()
    }

    /// Removes one kit's unpacked form.
    pub fn forget(&self, sha256: &str) -> Result<()> {
        let is_hash = hex::decode(sha256).is_ok_and(|hash| hash.len() == SHA256_BYTES);
        ensure!(is_hash, "`{sha256}` is not the hash of a kit");
        let access = self.write_access()?;
        // It goes in one step, so that another lab finds it whole or not at all.
        files::rename(&self.entry(sha256), &access.draft.path.join("forgotten"))
    }

    /// The folder that contains the unpacked form of the kit with this hash.
    pub(super) fn entry(&self, sha256: &str) -> PathBuf {
        self.folder.join(&sha256[..NAME_DIGITS])
    }

    /// The folder that keeps the libraries which were taken from the distribution's packages.
    pub(super) fn library_cache(&self) -> PathBuf {
        self.folder.join("libraries")
    }

    pub(super) fn own(&self) -> OwnFolder {
        OwnFolder::new(self.folder.clone(), &INVENTORY)
    }

    pub(super) fn write_access(&self) -> Result<WriteAccess> {
        let lock = self.lock()?;
        let draft = DraftFolder {
            path: self.folder.join("draft"),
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
            .tempdir_in(&self.folder)?;
        Ok(DraftFolder {
            path: folder.keep(),
            own: self.own(),
        })
    }

    /// Waits for any other fblab that is changing this cache.
    fn lock(&self) -> Result<Lock> {
        self.own().check(LOCK, "--kits")?;
        loop {
            fs_err::create_dir_all(&self.folder)?;
            if let Some(lock) = Lock::try_take(&self.folder.join(LOCK))? {
                return Ok(lock);
            }
            interrupt::check()?;
            std::thread::sleep(LOCK_POLL_INTERVAL);
        }
    }

    /// Opens an archive, a wheel or an installed folder, which is only read.
    pub fn open(&self, path: &Path) -> Result<Kit> {
        self.open_any_form(path)
            .with_context(|| format!("cannot use the kit {}", path.display()))
    }

    /// Warns of an archive that cannot be used, as that need not stop the use of the others.
    pub(super) fn open_or_warn(&self, archive: &Path) -> Result<Option<Kit>> {
        match self.open(archive) {
            Ok(kit) => Ok(Some(kit)),
            Err(error) => {
                interrupt::check()?;
                ui::warn(format!("{error:#}"));
                Ok(None)
            }
        }
    }

    fn open_any_form(&self, path: &Path) -> Result<Kit> {
        if fs_err::metadata(path)?.is_dir() {
            self.open_folder(path)
        } else {
            self.open_archive(path)
        }
    }

    fn open_folder(&self, path: &Path) -> Result<Kit> {
        // The folder's own engine wins over that of any installation below it.
        let layout =
            layout::recognise(path, 0).or_else(|_| layout::recognise(path, MAX_DEPTH_IN_FOLDER))?;
        let sha256 = files::digest(&hashes(&layout)?);
        let contents = KitContents {
            layout,
            form: KitForm::Folder,
        };
        let manifest = self.ensure_cached(&sha256, |_| Ok(contents))?;
        Ok(self.cached_kit(path, sha256, &manifest))
    }

    fn open_archive(&self, path: &Path) -> Result<Kit> {
        // This comes before the hash, which would read all of a wrong file.
        check_archive(path)?;
        let sha256 = files::sha256(path)?;
        let manifest = self.ensure_cached(&sha256, |draft| unpack(path, &draft.join("raw")))?;
        Ok(self.cached_kit(path, sha256, &manifest))
    }

    fn cached_kit(&self, path: &Path, sha256: String, manifest: &KitManifest) -> Kit {
        Kit {
            installation: manifest
                .installation
                .at(&self.entry(&sha256).join(FILES_FOLDER)),
            is_published: published_sha256(manifest).map(|published| published == sha256),
            sha256,
            form: manifest.form,
            name: files::name_of(path),
            path: path.to_owned(),
        }
    }

    /// If the entry has to be made, `gather` provides its files, and gets a folder to work in.
    fn ensure_cached(
        &self,
        sha256: &str,
        gather: impl FnOnce(&Path) -> Result<KitContents>,
    ) -> Result<KitManifest> {
        let entry = self.entry(sha256);
        if let Some(manifest) = intact_manifest(&entry) {
            return Ok(manifest);
        }
        let access = self.write_access()?;
        // Another fblab may have made it while this one waited.
        if let Some(manifest) = intact_manifest(&entry) {
            return Ok(manifest);
        }
        let contents = gather(&access.draft.path)?;
        let new_entry = access.draft.path.join("entry");
        let manifest = write_entry(contents, &new_entry)?;
        self.own().remove(&entry)?;
        files::rename(&new_entry, &entry)?;
        Ok(manifest)
    }
}

const MANIFEST_FILE: &str = "kit.json";
const FILES_FOLDER: &str = "files";
/// An installation is looked for this many folders down.
const MAX_DEPTH_IN_FOLDER: usize = 3;
const MAX_DEPTH_IN_ARCHIVE: usize = 5;

/// The manifest describes one entry of the cache.
#[derive(Serialize, Deserialize)]
struct KitManifest {
    installation: Installation,
    form: KitForm,
    /// The CRC-32 of each file, by its relative path.
    checksums: BTreeMap<PathBuf, u32>,
}

/// The files that a new entry of the cache is copied from.
struct KitContents {
    layout: Layout,
    form: KitForm,
}

fn published_sha256(manifest: &KitManifest) -> Option<&'static str> {
    if manifest.form != KitForm::Archive {
        return None;
    }
    let installation = &manifest.installation;
    Asset::of(installation.build.version, &installation.platform)?.sha256
}

/// The entry's manifest, if every file is still as it was unpacked.
fn intact_manifest(entry: &Path) -> Option<KitManifest> {
    let manifest: KitManifest = files::read_manifest(&entry.join(MANIFEST_FILE))?;
    for (relative, checksum) in &manifest.checksums {
        let file = entry.join(FILES_FOLDER).join(relative);
        if files::crc32(&file).ok()? != *checksum {
            return None;
        }
    }
    Some(manifest)
}

fn write_entry(contents: KitContents, entry: &Path) -> Result<KitManifest> {
    let KitContents { layout, form } = contents;
    let mut checksums = BTreeMap::new();
    for (relative, file) in &layout.files {
        let copy = entry.join(FILES_FOLDER).join(relative);
        fs_err::create_dir_all(copy.parent().unwrap_or(entry))?;
        files::copy(file, &copy, |_| ())?;
        files::sync(&copy)?;
        host::make_executable(&copy)?;
        checksums.insert(relative.clone(), files::crc32(file)?);
    }
    let manifest = KitManifest {
        checksums,
        installation: layout.installation,
        form,
    };
    files::write_json(&entry.join(MANIFEST_FILE), &manifest)?;
    Ok(manifest)
}

fn hashes(layout: &Layout) -> Result<BTreeMap<PathBuf, String>> {
    let mut hashes = BTreeMap::new();
    for (relative, file) in &layout.files {
        hashes.insert(relative.clone(), files::sha256(file)?);
    }
    Ok(hashes)
}

fn check_archive(path: &Path) -> Result<()> {
    if !archive::is_archive(path) {
        return Err(refuse(
            "it is neither a ZIP nor a tar.gz archive",
            "Use the official ZIP or tar.gz, a firebird-embedded wheel, or an installed folder. \
             An installer cannot be unpacked.",
        ));
    }
    files::check_size(path, archive::MAX_KIT_BYTES)?;
    Ok(())
}

fn unpack(path: &Path, target: &Path) -> Result<KitContents> {
    ui::say(format!("Unpacking {}", files::name_of(path)));
    fs_err::create_dir_all(target)?;
    if let Err(error) = archive::extract(path, target) {
        return Err(refuse(
            format!("{error:#}"),
            "Download it again, or check the free space.",
        ));
    }
    let is_wheel = files::within(target)?.iter().any(|entry| {
        entry
            .extension()
            .is_some_and(|extension| extension == "dist-info")
    });
    Ok(KitContents {
        layout: layout::recognise(target, MAX_DEPTH_IN_ARCHIVE)?,
        form: if is_wheel {
            KitForm::Wheel
        } else {
            KitForm::Archive
        },
    })
}
