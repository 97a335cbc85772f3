//! Reads `/sys`, where the kernel has a folder for each device and a file for each attribute.

use std::fs;
use std::path::{Path, PathBuf};

use rustix::fs::{major, minor};

pub fn entries(folder: &Path) -> Option<Vec<PathBuf>> {
    fs::read_dir(folder)
        .ok()?
        .map(|entry| Some(entry.ok()?.path()))
        .collect()
}

pub fn attribute(folder: &Path, name: &str) -> Option<String> {
    let text = fs::read_to_string(folder.join(name)).ok()?;
    Some(text.trim().to_owned())
}

/// The folder of the block device that has this number.
pub fn block_device(number: u64) -> Option<PathBuf> {
    fs::canonicalize(format!(
        "/sys/dev/block/{}:{}",
        major(number),
        minor(number)
    ))
    .ok()
}
