//! The kits folder: the user's archives on top, and below `.unpacked` their normalised form, cached by hash.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::catalogue::Asset;
use super::layout::{self, Layout};
use super::{Form, Kit, archive, libraries};
use crate::error::refuse;
use crate::files::{Inventory, Lock, OwnFolder};
use crate::firebird::installation::{Installation, TOOLS};
use crate::{files, host, ui};

/// Marks `.unpacked` as ours, and is locked while a process changes it.
const LOCK: &str = "lock";

static INVENTORY: LazyLock<Inventory> =
    LazyLock::new(|| Inventory::new(&[LOCK], &[""], &["[0-9a-f]{16}", "draft", "download[[:alnum:]]{6}", "libraries"]));

pub struct Store {
    pub folder: PathBuf,
}

#[derive(Serialize, Deserialize)]
struct Manifest {
    installation: Installation,
    form: Form,
    /// The SHA-256 of each file, by its place.
    files: BTreeMap<PathBuf, String>,
}

/// A folder in the store to work in, which is removed when this is dropped.
pub(super) struct Draft {
    pub path: PathBuf,
    own: OwnFolder,
}

impl Drop for Draft {
    fn drop(&mut self) {
        // `fblab clean --unpacked-kits` clears it otherwise.
        let _ = self.own.remove(&self.path);
    }
}

/// The right to change the store, and an empty folder to work in.
struct Turn {
    draft: Draft,
    _lock: Lock,
}

impl Store {
    pub fn at(folder: &Path) -> Result<Self> {
        Ok(Self { folder: std::path::absolute(folder)? })
    }

    pub fn unpacked(&self) -> PathBuf {
        self.folder.join(".unpacked")
    }

    fn own(&self) -> OwnFolder {
        OwnFolder::new(self.unpacked(), &INVENTORY)
    }

    /// Waits for any other fblab that is changing this store.
    fn lock(&self) -> Result<Lock> {
        self.own().check(LOCK, "--kits")?;
        loop {
            fs_err::create_dir_all(self.unpacked())?;
            if let Some(lock) = Lock::try_take(&self.unpacked().join(LOCK))? {
                return Ok(lock);
            }
            crate::interrupt::check()?;
            std::thread::sleep(std::time::Duration::from_millis(100));
        }
    }

    fn take_turn(&self) -> Result<Turn> {
        let lock = self.lock()?;
        let draft = Draft { path: self.unpacked().join("draft"), own: self.own() };
        draft.own.recreate(&draft.path)?;
        Ok(Turn { draft, _lock: lock })
    }

    /// A download takes long, so it has a folder of its own and does not hold the lock.
    pub(super) fn download_draft(&self) -> Result<Draft> {
        let _lock = self.lock()?;
        let folder = tempfile::Builder::new().prefix("download").rand_bytes(6).tempdir_in(self.unpacked())?;
        Ok(Draft { path: folder.keep(), own: self.own() })
    }

    /// Removes every kit's unpacked form. The archives are the user's, and stay.
    pub fn remove_unpacked(&self) -> Result<()> {
        let lock = self.lock()?;
        self.own().remove_all(LOCK)?;
        drop(lock);
        self.own().remove_if_empty()
    }

    pub fn archives(&self) -> Result<Vec<PathBuf>> {
        Ok(files::within(&self.folder)?.into_iter().filter(|file| archive::is_archive(file)).collect())
    }

    /// Opens an archive, a wheel or an installed folder, which is only read.
    pub fn open(&self, path: &Path) -> Result<Kit> {
        self.load(path).with_context(|| format!("cannot use the kit {}", path.display()))
    }

    fn load(&self, path: &Path) -> Result<Kit> {
        let (sha256, manifest) = if fs_err::metadata(path)?.is_dir() {
            let layout = layout::recognise(path, 0).or_else(|_| layout::recognise(path, 3))?;
            let sha256 = files::digest(&hashes(&layout)?);
            let manifest = self.cached(&sha256, |_| Ok((layout, Form::Folder)))?;
            (sha256, manifest)
        } else {
            check_archive(path)?;
            let sha256 = files::sha256(path)?;
            let manifest = self.cached(&sha256, |draft| unpack(path, &draft.join("raw")))?;
            (sha256, manifest)
        };
        let installation = manifest.installation.at(&self.entry(&sha256).join("files"));
        let asset =
            Asset::of(installation.build.version, &installation.platform).filter(|_| manifest.form == Form::Archive);
        let is_published = asset.and_then(|asset| asset.sha256).map(|published| published == sha256);
        Ok(Kit {
            installation,
            sha256,
            form: manifest.form,
            name: files::name_of(path),
            path: path.to_owned(),
            is_published,
        })
    }

    fn entry(&self, sha256: &str) -> PathBuf {
        self.unpacked().join(&sha256[..16])
    }

    /// The entry's manifest, if every file is still as it was unpacked.
    fn intact(&self, sha256: &str) -> Option<Manifest> {
        let entry = self.entry(sha256);
        let manifest: Manifest = files::read_manifest(&entry.join("kit.json"))?;
        let is_intact = |(place, hash): (&PathBuf, &String)| {
            files::sha256(&entry.join("files").join(place)).is_ok_and(|now| now == *hash)
        };
        manifest.files.iter().all(is_intact).then_some(manifest)
    }

    fn cached(&self, sha256: &str, gather: impl FnOnce(&Path) -> Result<(Layout, Form)>) -> Result<Manifest> {
        if let Some(manifest) = self.intact(sha256) {
            return Ok(manifest);
        }
        let turn = self.take_turn()?;
        if let Some(manifest) = self.intact(sha256) {
            return Ok(manifest);
        }
        let (layout, form) = gather(&turn.draft.path)?;
        let draft = turn.draft.path.join("entry");
        for (place, file) in &layout.files {
            let copy = draft.join("files").join(place);
            fs_err::create_dir_all(copy.parent().unwrap_or(&draft))?;
            files::copy(file, &copy, |_| ())?;
            files::sync(&copy)?;
            host::make_executable(&copy)?;
        }
        let manifest = Manifest { files: hashes(&layout)?, installation: layout.installation, form };
        files::write_json(&draft.join("kit.json"), &manifest)?;
        self.own().remove(&self.entry(sha256))?;
        files::rename(&draft, &self.entry(sha256))?;
        Ok(manifest)
    }

    /// Removes a kit's unpacked form. Its archive is the user's, and stays.
    pub fn forget(&self, sha256: &str) -> Result<()> {
        anyhow::ensure!(hex::decode(sha256).is_ok_and(|hash| hash.len() == 32), "`{sha256}` is not the hash of a kit");
        let turn = self.take_turn()?;
        // In one step, so that another lab finds it whole or not at all.
        files::rename(&self.entry(sha256), &turn.draft.path.join("forgotten"))
    }

    /// Adds to the unpacked kit the libraries that this system lacks.
    pub fn supply_libraries(&self, kit: &Kit) -> Result<()> {
        let installation = &kit.installation;
        // What a Windows kit lacks has to be installed, and its smoke test says so.
        if installation.platform.is_windows() {
            return Ok(());
        }
        let mut binaries = vec![installation.client(), installation.folder.join("intl/fbintl"), installation.engine()];
        // isql, with its line-editing libraries, is needed only where the client library cannot be loaded.
        binaries.extend(
            TOOLS.iter().take(if installation.is_loadable() { 3 } else { 4 }).map(|tool| installation.tool(tool)),
        );
        // A store that needs nothing may be read-only.
        let mut turn = None;
        let mut downloads = || {
            if turn.is_none() {
                turn = Some(self.take_turn()?);
            }
            Ok(self.unpacked().join("libraries"))
        };
        libraries::supply(&binaries, &installation.libraries(), &self.own(), &mut downloads)
    }
}

fn hashes(layout: &Layout) -> Result<BTreeMap<PathBuf, String>> {
    layout.files.iter().map(|(place, file)| Ok((place.clone(), files::sha256(file)?))).collect()
}

/// Comes before the hash, which would read all of a wrong file.
fn check_archive(path: &Path) -> Result<()> {
    if !archive::is_archive(path) {
        return Err(refuse(
            "it is neither a ZIP nor a tar.gz archive",
            "Use the official ZIP or tar.gz, a firebird-embedded wheel, or an installed folder. An installer cannot be unpacked.",
        ));
    }
    files::check_size(path, archive::MOST_BYTES).map(drop)
}

fn unpack(path: &Path, target: &Path) -> Result<(Layout, Form)> {
    ui::say(format!("Unpacking {}", files::name_of(path)));
    fs_err::create_dir_all(target)?;
    archive::extract(path, target)
        .map_err(|error| refuse(format!("{error:#}"), "Download it again, or check the free space."))?;
    let is_wheel =
        files::within(target)?.iter().any(|entry| entry.extension().is_some_and(|ending| ending == "dist-info"));
    Ok((layout::recognise(target, 5)?, if is_wheel { Form::Wheel } else { Form::Archive }))
}
