//! The file operations and errors that differ between systems.

use std::fs::{File, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

pub const CAN_REMOVE_LOADED_FILES: bool = true;
pub const DISK_FULL_ERRORS: [i32; 2] = [libc::ENOSPC, libc::EDQUOT];

/// Makes a symbolic link at `location`.
pub fn link(target: &Path, location: &Path) -> io::Result<()> {
    fs_err::os::unix::fs::symlink(target, location)
}

/// When the file's content or attributes last changed, in nanoseconds. No program can set this time
/// back.
pub fn change_time(file: &File) -> Option<i128> {
    const NANOSECONDS_PER_SECOND: i128 = 1_000_000_000;
    let metadata = file.metadata().ok()?;
    Some(i128::from(metadata.ctime()) * NANOSECONDS_PER_SECOND + i128::from(metadata.ctime_nsec()))
}

pub fn make_executable(path: &Path) -> io::Result<()> {
    const EVERYONE_MAY_RUN: u32 = 0o755;
    std::fs::set_permissions(path, Permissions::from_mode(EVERYONE_MAY_RUN))
}

/// Whether an error only means that another process has the file open. That stops nothing on Linux.
pub fn is_held(_: &io::Error) -> bool {
    false
}

/// A path from a matrix, which may have been written on Windows.
pub fn typed_path(text: &str) -> PathBuf {
    PathBuf::from(text.replace('\\', "/"))
}
