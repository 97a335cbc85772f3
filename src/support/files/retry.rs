//! Waits for a file that a virus scanner or a backup program holds for a moment.

use std::io;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use crate::host;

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
