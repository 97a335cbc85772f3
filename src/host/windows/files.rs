//! The file operations and errors that differ between systems.

use std::fs::File;
use std::io;
use std::os::windows::io::AsRawHandle;
use std::path::{Path, PathBuf};

use windows_sys::Win32::Foundation::{
    ERROR_ACCESS_DENIED, ERROR_DIR_NOT_EMPTY, ERROR_DISK_FULL, ERROR_DISK_QUOTA_EXCEEDED,
    ERROR_HANDLE_DISK_FULL, ERROR_LOCK_VIOLATION, ERROR_SHARING_VIOLATION, ERROR_USER_MAPPED_FILE,
};
use windows_sys::Win32::Storage::FileSystem::{
    FILE_BASIC_INFO, FileBasicInfo, GetFileInformationByHandleEx,
};

use super::errors::checked;

/// A library that any process has loaded cannot be removed, under any of its hard links.
pub const CAN_REMOVE_LOADED_FILES: bool = false;
pub const DISK_FULL_ERRORS: [i32; 3] = [
    ERROR_DISK_FULL as i32,
    ERROR_HANDLE_DISK_FULL as i32,
    ERROR_DISK_QUOTA_EXCEEDED as i32,
];

/// Makes a symbolic link at `location`. That needs a privilege here, but only Linux kits have
/// links.
pub fn link(target: &Path, location: &Path) -> io::Result<()> {
    fs_err::os::windows::fs::symlink_file(target, location)
}

/// When the file's content or attributes last changed. Copying tools that keep a file's times do
/// not keep this one.
pub fn change_time(file: &File) -> Option<i128> {
    let mut times = FILE_BASIC_INFO::default();
    let size = size_of_val(&times) as u32;
    // SAFETY: the file is open, and the structure is the one for this class and is passed with its
    // size.
    checked(unsafe {
        GetFileInformationByHandleEx(
            file.as_raw_handle(),
            FileBasicInfo,
            (&raw mut times).cast(),
            size,
        )
    })
    .ok()?;
    Some(times.ChangeTime.into())
}

pub fn make_executable(_: &Path) -> io::Result<()> {
    Ok(())
}

/// Whether an error may only mean that another process, such as a scanner, has the file open.
pub fn is_held(error: &io::Error) -> bool {
    // Renaming a folder with an open file in it, and reusing a name whose deletion is pending, are
    // "denied".
    let held = [
        ERROR_SHARING_VIOLATION,
        ERROR_LOCK_VIOLATION,
        ERROR_ACCESS_DENIED,
        ERROR_DIR_NOT_EMPTY,
        ERROR_USER_MAPPED_FILE,
    ];
    error
        .raw_os_error()
        .is_some_and(|code| held.contains(&(code as u32)))
}

/// A path from a matrix, which may have been written on Linux.
pub fn typed_path(text: &str) -> PathBuf {
    PathBuf::from(text.replace('/', "\\"))
}
