//! Paths, sizes, the contents of folders, and reading within a limit, so that a wrong file cannot
//! fill the memory.

use std::io::{BufReader, Read};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;

use crate::support::error::refuse;
use crate::support::units::{Bytes, KB, MB};

/// The files below `folder`, sorted. Links are listed and not followed.
pub fn below(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for entry in walkdir::WalkDir::new(folder).sort_by_file_name() {
        let entry = entry?;
        if !entry.file_type().is_dir() {
            found.push(entry.into_path());
        }
    }
    Ok(found)
}

/// The entries of `folder`, sorted. A folder that does not exist has none.
pub fn within(folder: &Path) -> Result<Vec<PathBuf>> {
    if !folder.exists() {
        return Ok(Vec::new());
    }
    let mut found = Vec::new();
    for entry in fs_err::read_dir(folder)? {
        found.push(entry?.path());
    }
    found.sort();
    Ok(found)
}

pub fn size(path: &Path) -> Result<u64> {
    Ok(fs_err::metadata(path)?.len())
}

/// The size of everything below `folder`, as far as it can be read.
pub fn total_size(folder: &Path) -> u64 {
    let files = below(folder).unwrap_or_default();
    files
        .iter()
        .filter_map(|file| file.symlink_metadata().ok())
        .map(|metadata| metadata.len())
        .sum()
}

pub fn name_of(path: &Path) -> String {
    path.file_name()
        .unwrap_or(path.as_os_str())
        .to_string_lossy()
        .into_owned()
}

/// `path` itself or, while it does not exist yet, the folder that it would be made in.
pub fn nearest_existing(path: &Path) -> &Path {
    path.ancestors()
        .find(|ancestor| ancestor.exists())
        .unwrap_or(Path::new("."))
}

/// The path made absolute and with links resolved, as far as the path exists. An engine compares
/// paths in this form.
pub fn real_path(path: &Path) -> Result<PathBuf> {
    let path = std::path::absolute(path)?;
    let existing = nearest_existing(&path);
    let mut real = dunce::canonicalize(existing)
        .with_context(|| format!("cannot resolve {}", existing.display()))?;
    // Windows resolves a share to a form that few programs know.
    if let Some(share) = real
        .to_str()
        .and_then(|real| real.strip_prefix(r"\\?\UNC\"))
    {
        real = format!(r"\\{share}").into();
    }
    for part in path.strip_prefix(existing)?.components() {
        if part == Component::ParentDir {
            real.pop();
        } else {
            real.push(part);
        }
    }
    Ok(real)
}

/// The row counts of the 32,000 tables that a database can have take a quarter of this.
const MAX_MANIFEST_BYTES: u64 = 32 * MB;
/// The largest page of a database, and so enough for any header.
const MAX_PAGE_BYTES: u64 = 32 * KB;

/// A cache's manifest. One that is missing or unreadable means that the entry is not cached.
pub fn read_manifest<T: DeserializeOwned>(path: &Path) -> Option<T> {
    let file = std::fs::File::open(path).ok()?;
    serde_json::from_reader(BufReader::new(file.take(MAX_MANIFEST_BYTES))).ok()
}

/// The whole file, unless it is larger than `limit`.
pub fn read(path: &Path, limit: Bytes) -> Result<Vec<u8>> {
    let Bytes(max_bytes) = limit;
    let size = check_size(path, limit)?;
    let mut bytes = Vec::with_capacity(size as usize);
    // A pipe has no size beforehand.
    fs_err::File::open(path)?
        .take(max_bytes + 1)
        .read_to_end(&mut bytes)?;
    if bytes.len() as u64 > max_bytes {
        return Err(too_large(path, limit));
    }
    Ok(bytes)
}

/// The file's size, unless that is over `limit`.
pub fn check_size(path: &Path, limit: Bytes) -> Result<u64> {
    let size = size(path)?;
    if Bytes(size) > limit {
        return Err(too_large(path, limit));
    }
    Ok(size)
}

fn too_large(path: &Path, limit: Bytes) -> anyhow::Error {
    refuse(
        format!(
            "{} is larger than {limit}, the limit for this kind of file",
            path.display()
        ),
        "Check that this is the file you meant.",
    )
}

/// Reads to the end, and keeps at most about `limit` bytes: what is cut comes out of the middle.
pub fn read_both_ends(mut input: impl Read, limit: usize) -> Vec<u8> {
    const CUT: &[u8] = b"\n[output cut here]\n";
    const PIECES_IN_LIMIT: u64 = 16;
    let piece_bytes = limit as u64 / PIECES_IN_LIMIT;
    let mut kept = Vec::new();
    loop {
        let read = input.by_ref().take(piece_bytes).read_to_end(&mut kept);
        if matches!(read, Ok(0) | Err(_)) {
            return kept;
        }
        if kept.len() > limit {
            let third_quarter = limit / 2..limit * 3 / 4;
            kept.splice(third_quarter, CUT.iter().copied());
        }
    }
}

/// The start of a file, with all of its header.
pub fn first_bytes(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    fs_err::File::open(path)?
        .take(MAX_PAGE_BYTES)
        .read_to_end(&mut bytes)?;
    Ok(bytes)
}
