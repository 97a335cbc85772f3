//! Writing that leaves no half of a file after a crash.

use std::io::{BufWriter, Write};
use std::path::Path;
use std::sync::LazyLock;

use anyhow::Result;
use serde::Serialize;

use super::removal::{Inventory, OwnFolder};
use super::retry::rename;

/// Readers see the old content or the new, never a part.
pub fn write_atomically(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    stream_atomically(path, |file| Ok(file.write_all(content.as_ref())?))
}

/// The same, for content that `fill` writes piece by piece.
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

pub fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    write_atomically(path, serde_json::to_vec_pretty(value)?)
}
