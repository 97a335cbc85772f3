//! Files that another process has locked: another fblab's lock file, and a file that a virus
//! scanner has open for a moment.

use std::fs::{File, OpenOptions, TryLockError};
use std::io;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use same_file::Handle;

use crate::host;

/// A lock file, which is released when this is dropped, and by the OS however the process ends.
#[derive(Debug)]
pub struct Lock {
    _file: Handle,
}

impl Lock {
    /// Returns `None` while another process holds it. The file is made if it is missing, and never
    /// written.
    pub fn try_take(path: &Path) -> Result<Option<Self>> {
        loop {
            let file = open_or_create(path)?;
            match file.try_lock() {
                Ok(()) => {}
                Err(TryLockError::WouldBlock) => return Ok(None),
                Err(TryLockError::Error(error)) => {
                    return Err(error).with_context(|| format!("cannot lock {}", path.display()));
                }
            }
            // The last holder may have removed the file in the meantime, and a lock on that one
            // keeps no one out.
            let file = Handle::from_file(file)?;
            if Handle::from_path(path).is_ok_and(|current| current == file) {
                return Ok(Some(Self { _file: file }));
            }
        }
    }
}

fn open_or_create(path: &Path) -> Result<File> {
    let mut options = OpenOptions::new();
    // Windows locks a file only through a handle that can also read it.
    options.create(true).append(true).read(true);
    retry_while_locked(|| options.open(path))
        .with_context(|| format!("cannot open {}", path.display()))
}

const MAX_WAIT: Duration = Duration::from_secs(15);
const FIRST_PAUSE: Duration = Duration::from_millis(10);
const MAX_PAUSE: Duration = Duration::from_millis(500);

/// Repeats `attempt` while it fails because another process holds the file.
pub fn retry_while_locked<T>(mut attempt: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    let start = Instant::now();
    let mut pause = FIRST_PAUSE;
    loop {
        match attempt() {
            Err(error) if host::is_held(&error) && start.elapsed() < MAX_WAIT => {
                std::thread::sleep(pause)
            }
            result => return result,
        }
        pause = (pause * 2).min(MAX_PAUSE);
    }
}

pub fn rename(from: &Path, to: &Path) -> Result<()> {
    retry_while_locked(|| std::fs::rename(from, to))
        .with_context(|| format!("cannot rename {} to {}", from.display(), to.display()))
}

/// Flushes a file to the disk.
pub fn sync(path: &Path) -> Result<()> {
    retry_while_locked(|| {
        std::fs::OpenOptions::new()
            .write(true)
            .open(path)?
            .sync_all()
    })
    .with_context(|| format!("cannot flush {}", path.display()))
}
