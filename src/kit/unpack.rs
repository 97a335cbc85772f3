//! Opening a kit copies its files into fblab's own layout. The store caches that form by its hash.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::archive;
use super::catalogue::Asset;
use super::layout::{self, Layout};
use super::opened::{Kit, KitForm};
use super::store::KitStore;
use crate::firebird::installation::Installation;
use crate::host;
use crate::support::error::refuse;
use crate::support::{files, interrupt, ui};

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
    /// The SHA-256 of each file, by its relative path.
    files: BTreeMap<PathBuf, String>,
    /// The same files' CRC-32, which is quicker to check. An entry of an older fblab has none.
    #[serde(default)]
    checksums: BTreeMap<PathBuf, u32>,
}

/// These are the files that a new entry of the cache is copied from.
struct KitContents {
    layout: Layout,
    form: KitForm,
}

impl KitStore {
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
    for (relative, sha256) in &manifest.files {
        let file = entry.join(FILES_FOLDER).join(relative);
        let is_intact = match manifest.checksums.get(relative) {
            Some(checksum) => files::crc32(&file).ok()? == *checksum,
            None => files::sha256(&file).ok()? == *sha256,
        };
        if !is_intact {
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
        files: hashes(&layout)?,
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
