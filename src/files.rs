//! File operations that survive a crash, an interrupt, and a scanner that holds a file for a moment.

use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};

use crate::units::{KB, MB};
use crate::{host, interrupt};

const PATIENCE: Duration = Duration::from_secs(15);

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

/// Removes a file or a whole folder, if it is there. Links are not followed.
pub fn remove(path: &Path) -> Result<()> {
    let removed = patiently(|| {
        if std::fs::symlink_metadata(path)?.is_dir() {
            std::fs::remove_dir_all(path)
        } else {
            std::fs::remove_file(path)
        }
    });
    match removed {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        other => other.with_context(|| format!("cannot remove {}", path.display())),
    }
}

/// Leaves an empty folder at `path`.
pub fn recreate(path: &Path) -> Result<()> {
    remove(path)?;
    Ok(fs_err::create_dir_all(path)?)
}

/// Readers see the old content or the new, never a part.
pub fn write_atomically(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    let draft = path.with_added_extension("fblab-draft");
    let mut file = fs_err::File::create(&draft)?;
    let written = file.write_all(content.as_ref()).and_then(|()| file.sync_all());
    drop(file);
    if written.is_err() {
        remove(&draft)?;
    }
    written?;
    rename(&draft, path)
}

pub fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    write_atomically(path, serde_json::to_vec_pretty(value)?)
}

/// A cache's manifest. One that is missing or unreadable means that the entry is not cached.
pub fn read_manifest<T: DeserializeOwned>(path: &Path) -> Option<T> {
    serde_json::from_slice(&std::fs::read(path).ok()?).ok()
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

pub fn sha256(path: &Path) -> Result<String> {
    struct Hashing<'a>(&'a mut Sha256);
    impl Write for Hashing<'_> {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.0.update(bytes);
            Ok(bytes.len())
        }
        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }
    let mut hash = Sha256::new();
    pump(fs_err::File::open(path)?, Hashing(&mut hash), |_| ())?;
    Ok(hex::encode(hash.finalize()))
}

/// The SHA-256 of a value's JSON form.
pub fn digest(value: &impl Serialize) -> String {
    hex::encode(Sha256::digest(serde_json::to_vec(value).expect("keys are plain data")))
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
