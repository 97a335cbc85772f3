//! Files and folders: their operations, their rights, and who has them open.

use std::fs::{DirBuilder, File, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use super::volume::Mount;
use crate::host::terms::FolderRights;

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

const OWNER_RIGHTS: u32 = 0o700;
const OTHERS_RIGHTS: u32 = 0o007;

/// Creates a folder that only its owner can enter.
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().mode(OWNER_RIGHTS).create(path)
}

pub fn folder_rights(folder: &Path) -> io::Result<FolderRights> {
    let mode = folder.metadata()?.mode();
    Ok(FolderRights {
        administrators: true,
        everyone: mode & OTHERS_RIGHTS != 0,
    })
}

/// Folders outside the work folder in which this user may be able to make one.
pub fn shared_folders() -> Vec<PathBuf> {
    vec![std::env::temp_dir()]
}

/// The process that holds a lock on the file, as every Firebird engine does on its databases. The
/// locks are only read: a lock of our own could make a real attach fail.
pub fn holder_of(path: &Path) -> io::Result<Option<String>> {
    // On Btrfs, `stat` gives another device number than the lock table does.
    let mount = Mount::holding(path).ok_or_else(|| io::Error::other("its mount is not listed"))?;
    let inode = std::fs::metadata(path)?.ino();
    let file = format!("{:02x}:{:02x}:{inode}", mount.major, mount.minor);
    let locks = std::fs::read_to_string("/proc/locks")?;
    let pid = locks.lines().find_map(|line| locking_process(line, &file));
    Ok(pid.map(describe_process))
}

/// In a line of the lock table, the id of the process stands before the file.
fn locking_process<'a>(line: &'a str, file: &str) -> Option<&'a str> {
    let fields: Vec<&str> = line.split_whitespace().collect();
    let index = fields.iter().position(|field| *field == file)?;
    fields[..index].last().copied()
}

fn describe_process(pid: &str) -> String {
    let name = std::fs::read_to_string(format!("/proc/{pid}/comm"));
    let name = name.as_deref().unwrap_or("a program");
    format!("{} (process {pid})", name.trim())
}
