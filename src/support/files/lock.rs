//! A lock file, which keeps two fblabs out of one folder. The OS releases it however the process
//! ends.

use std::fs::{File, OpenOptions, TryLockError};
use std::path::Path;

use anyhow::{Context, Result};
use same_file::Handle;

use super::retry::retry_while_locked;

/// The lock is held until this is dropped.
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
