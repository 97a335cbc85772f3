//! One file's presence in the system's file cache.

use std::fs::OpenOptions;
use std::io;
use std::os::windows::fs::OpenOptionsExt;
use std::path::Path;

use windows_sys::Win32::Storage::FileSystem::{FILE_FLAG_NO_BUFFERING, FILE_SHARE_NONE};

/// Drops the file from the cache. Use it only on our own copies: while it is open, no one else can
/// open the file.
pub fn evict(path: &Path) -> io::Result<()> {
    OpenOptions::new().write(true).open(path)?.sync_all()?;
    // An unbuffered open makes the cache manager drop the file's pages, but only if no cached
    // handle or mapping is open. Sharing nothing turns most of those cases into an error.
    OpenOptions::new()
        .read(true)
        .write(true)
        .share_mode(FILE_SHARE_NONE)
        .custom_flags(FILE_FLAG_NO_BUFFERING)
        .open(path)?;
    Ok(())
}

/// A file that is opened so is read and written past the cache, in aligned pieces.
pub fn uncached() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.custom_flags(FILE_FLAG_NO_BUFFERING);
    options
}

/// Windows does not tell which pages of a file are cached.
pub fn resident_share(_: &Path) -> Option<f64> {
    None
}
