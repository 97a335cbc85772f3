//! Writing that leaves no half of a file after a crash.

use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::{Context, Result};
use serde::Serialize;

use super::locks::rename;
use super::reading::nearest_existing;
use super::removal::{Inventory, OwnFolder};
use crate::host;
use crate::support::error::refuse;

/// Readers see the old content or the new, never a part.
pub fn write_atomically(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    stream_atomically(path, |file| Ok(file.write_all(content.as_ref())?))
}

/// Writes a file atomically, with content that `fill` writes piece by piece.
pub fn stream_atomically(
    path: &Path,
    fill: impl FnOnce(&mut dyn Write) -> Result<()>,
) -> Result<()> {
    static DRAFTS: LazyLock<Inventory> =
        LazyLock::new(|| Inventory::new(&[r"[^/]+\.fblab-draft"], &[], &[]));
    let draft = path.with_added_extension("fblab-draft");
    let folder = OwnFolder::new(draft.parent().unwrap_or(Path::new("")), &DRAFTS);
    folder.remove(&draft)?;
    let file = fs_err::File::create_new(&draft)?;
    if let Err(error) = fill_and_close(file, fill) {
        folder.remove(&draft)?;
        return Err(error);
    }
    rename(&draft, path)
}

fn fill_and_close(
    file: fs_err::File,
    fill: impl FnOnce(&mut dyn Write) -> Result<()>,
) -> Result<()> {
    let mut buffered = BufWriter::new(&file);
    fill(&mut buffered)?;
    buffered.flush()?;
    Ok(file.sync_all()?)
}

/// Who may read a folder that fblab makes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Readers {
    /// The users whom the system's defaults allow.
    Usual,
    /// Only this user, because it gets values from the user's data.
    Owner,
}

/// Makes the folders above it too. Returns `false` if it is there already, and leaves its rights.
pub fn create_folder(path: &Path, readers: Readers) -> Result<bool> {
    fs_err::create_dir_all(path.parent().unwrap_or(Path::new("")))?;
    let created = match readers {
        Readers::Usual => std::fs::create_dir(path),
        Readers::Owner => host::create_private_folder(path),
    };
    match created {
        Ok(()) => Ok(true),
        Err(_) if path.is_dir() => Ok(false),
        Err(error) => Err(error).with_context(|| format!("cannot create {}", path.display())),
    }
}

/// Refuses a folder for `--out` that is a file, or that has any of these names.
pub fn refuse_to_overwrite(folder: &Path, mut names: impl Iterator<Item = PathBuf>) -> Result<()> {
    let shown = folder.display();
    if !nearest_existing(&std::path::absolute(folder)?).is_dir() {
        return Err(refuse(
            format!("{shown} is a file, or is in one"),
            "Give --out a folder.",
        ));
    }
    match names.find(|name| folder.join(name).symlink_metadata().is_ok()) {
        None => Ok(()),
        Some(taken) => Err(refuse(
            format!(
                "{shown} already holds `{}`, which fblab would overwrite",
                taken.display()
            ),
            "Give --out another folder.",
        )),
    }
}

pub fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    write_atomically(path, serde_json::to_vec_pretty(value)?)
}
