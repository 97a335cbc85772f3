//! File operations that survive a crash, an interrupt, and a scanner that holds a file for a moment.

mod lock;
mod removal;

use std::io::{self, BufReader, BufWriter, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};

pub use lock::Lock;
pub use removal::{Inventory, OwnFolder};

use crate::error::refuse;
use crate::units::{Bytes, KB, MB};
use crate::{host, interrupt};

const PATIENCE: Duration = Duration::from_secs(15);
/// The row counts of the 32,000 tables that a database can have take a quarter of this.
const MAX_MANIFEST_BYTES: u64 = 32 * MB;

/// Repeats `attempt` while it fails because another process holds the file.
pub fn patiently<T>(mut attempt: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    let start = Instant::now();
    let mut pause = Duration::from_millis(10);
    loop {
        match attempt() {
            Err(error) if host::is_held(&error) && start.elapsed() < PATIENCE => std::thread::sleep(pause),
            result => return result,
        }
        pause = (pause * 2).min(Duration::from_millis(500));
    }
}

pub fn rename(from: &Path, to: &Path) -> Result<()> {
    patiently(|| std::fs::rename(from, to))
        .with_context(|| format!("cannot rename {} to {}", from.display(), to.display()))
}

/// Readers see the old content or the new, never a part.
pub fn write_atomically(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    static DRAFTS: LazyLock<Inventory> = LazyLock::new(|| Inventory::new(&[r"[^/]+\.fblab-draft"], &[], &[]));
    let draft = path.with_added_extension("fblab-draft");
    let folder = OwnFolder::new(draft.parent().unwrap_or(Path::new("")), &DRAFTS);
    folder.remove(&draft)?;
    let mut file = fs_err::File::create_new(&draft)?;
    let written = file.write_all(content.as_ref()).and_then(|()| file.sync_all());
    drop(file);
    if written.is_err() {
        folder.remove(&draft)?;
    }
    written?;
    rename(&draft, path)
}

pub fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    write_atomically(path, serde_json::to_vec_pretty(value)?)
}

/// A cache's manifest. One that is missing or unreadable means that the entry is not cached.
pub fn read_manifest<T: DeserializeOwned>(path: &Path) -> Option<T> {
    let file = std::fs::File::open(path).ok()?;
    serde_json::from_reader(BufReader::new(file.take(MAX_MANIFEST_BYTES))).ok()
}

/// The whole file, unless it is larger than `limit`.
pub fn read(path: &Path, limit: Bytes) -> Result<Vec<u8>> {
    let size = check_size(path, limit)?;
    let mut bytes = Vec::with_capacity(size as usize);
    // A pipe has no size beforehand.
    fs_err::File::open(path)?.take(limit.0 + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > limit.0 {
        return Err(too_large(path, limit));
    }
    Ok(bytes)
}

/// The file's size, unless that is over `limit`.
pub fn check_size(path: &Path, limit: Bytes) -> Result<u64> {
    match size(path)? {
        size if size > limit.0 => Err(too_large(path, limit)),
        size => Ok(size),
    }
}

fn too_large(path: &Path, limit: Bytes) -> anyhow::Error {
    refuse(
        format!("{} is larger than {limit}, the limit for this kind of file", path.display()),
        "Check that this is the file you meant.",
    )
}

/// Reads to the end, and keeps at most about `limit` bytes: what is cut comes out of the middle.
pub fn read_both_ends(mut input: impl Read, limit: usize) -> Vec<u8> {
    const CUT: &[u8] = b"\n[output cut here]\n";
    let mut kept = Vec::new();
    while input.by_ref().take(limit as u64 / 16).read_to_end(&mut kept).is_ok_and(|length| length > 0) {
        if kept.len() > limit {
            kept.splice(limit / 2..limit * 3 / 4, CUT.iter().copied());
        }
    }
    kept
}

/// Passes everything from `from` to `to`, telling `progress` the total so far.
pub fn pump(mut from: impl Read, mut to: impl Write, mut progress: impl FnMut(u64)) -> Result<u64> {
    let mut buffer = vec![0; MB as usize];
    let mut total = 0;
    loop {
        interrupt::check()?;
        match from.read(&mut buffer) {
            Ok(0) => return Ok(total),
            Ok(length) => {
                to.write_all(&buffer[..length])?;
                total += length as u64;
                progress(total);
            }
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => return Err(error.into()),
        }
    }
}

/// Copies by plain reads and writes. `std::fs::copy` would share extents with the origin on XFS, Btrfs and ReFS.
/// The origin is opened for reading only and shared with everyone. A file at `to` is written over, which is about
/// twice as fast as freeing its space and taking it again.
pub fn copy(from: &Path, to: &Path, mut progress: impl FnMut(u64)) -> Result<u64> {
    const FLUSH_EVERY: u64 = 64 * MB;
    let (from, mut target) =
        (fs_err::File::open(from)?, fs_err::OpenOptions::new().write(true).create(true).truncate(false).open(to)?);
    // The disk then writes while the copy goes on, and not only after it.
    let (wake, woken) = std::sync::mpsc::sync_channel(1);
    std::thread::scope(|scope| {
        let flushing = scope.spawn(|| woken.into_iter().try_for_each(|()| sync(to)));
        let mut flushed = 0;
        let copied = pump(from, &mut target, move |bytes| {
            if bytes >= flushed + FLUSH_EVERY && wake.try_send(()).is_ok() {
                flushed = bytes;
            }
            progress(bytes);
        });
        let copied = flushing.join().expect("flushing does not panic").and(copied)?;
        target.set_len(copied)?;
        Ok(copied)
    })
}

pub fn sync(path: &Path) -> Result<()> {
    patiently(|| std::fs::OpenOptions::new().write(true).open(path)?.sync_all())
        .with_context(|| format!("cannot flush {}", path.display()))
}

/// Reads the whole file, which brings it into the OS cache.
pub fn warm(path: &Path) -> Result<()> {
    pump(fs_err::File::open(path)?, io::sink(), |_| ()).map(drop)
}

/// Hashes what is written to it.
#[derive(Default)]
struct Hashing(Sha256);

impl Write for Hashing {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.update(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub fn sha256(path: &Path) -> Result<String> {
    let mut hash = Hashing::default();
    pump(fs_err::File::open(path)?, &mut hash, |_| ())?;
    Ok(hex::encode(hash.0.finalize()))
}

/// The SHA-256 of a value's JSON form, which is never in memory whole.
pub fn digest(value: &impl Serialize) -> String {
    let mut hash = Hashing::default();
    // The buffer empties itself into the hash as it is dropped.
    serde_json::to_writer(BufWriter::new(&mut hash), value).expect("keys are plain data");
    hex::encode(hash.0.finalize())
}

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
    let mut found = fs_err::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    found.sort();
    Ok(found)
}

/// Enough for the largest page of a database, and so for any header.
pub fn first_bytes(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    fs_err::File::open(path)?.take(32 * KB).read_to_end(&mut bytes)?;
    Ok(bytes)
}

pub fn size(path: &Path) -> Result<u64> {
    Ok(fs_err::metadata(path)?.len())
}

/// The size of everything below `folder`, as far as it can be read.
pub fn total_size(folder: &Path) -> u64 {
    below(folder).unwrap_or_default().iter().filter_map(|file| file.symlink_metadata().ok()).map(|m| m.len()).sum()
}

pub fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into_owned()
}

/// `path` itself or, while it does not exist yet, the folder that it would be made in.
pub fn nearest_existing(path: &Path) -> &Path {
    path.ancestors().find(|ancestor| ancestor.exists()).unwrap_or(Path::new("."))
}

/// Absolute and with links resolved, as far as the path exists. An engine compares paths in this form.
pub fn real_path(path: &Path) -> Result<PathBuf> {
    let path = std::path::absolute(path)?;
    let existing = nearest_existing(&path);
    let real = dunce::canonicalize(existing).with_context(|| format!("cannot resolve {}", existing.display()))?;
    // Windows resolves a share to a form that few programs know.
    let real = real
        .to_str()
        .and_then(|real| real.strip_prefix(r"\\?\UNC\"))
        .map_or(real.clone(), |share| format!(r"\\{share}").into());
    Ok(path.strip_prefix(existing)?.components().fold(real, |mut real, part| {
        match part {
            std::path::Component::ParentDir => drop(real.pop()),
            _ => real.push(part),
        }
        real
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_of_a_longer_or_shorter_file_survives_a_copy_over_it() {
        let folder = tempfile::tempdir().unwrap();
        let (from, to) = (folder.path().join("from"), folder.path().join("to"));
        for content in [vec![1; 70 * MB as usize], vec![2; 10], vec![3; 5000]] {
            std::fs::write(&from, &content).unwrap();
            copy(&from, &to, |_| ()).unwrap();
            assert!(std::fs::read(&to).unwrap() == content);
        }
    }
}
