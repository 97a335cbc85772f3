//! Reading within a limit, so that a wrong file cannot fill the memory.

use std::io::{BufReader, Read};
use std::path::Path;

use anyhow::Result;
use serde::de::DeserializeOwned;

use super::paths::size;
use crate::support::error::refuse;
use crate::support::units::{Bytes, KB, MB};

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
