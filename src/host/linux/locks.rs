//! Who has a database open. Probing with a lock of our own could make a real attach fail, so this only reads.

use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use super::volume::Mount;

/// The process that holds a lock on the file, as every Firebird engine does on its databases.
pub fn holder_of(path: &Path) -> io::Result<Option<String>> {
    // On Btrfs, `stat` gives another device number than the lock table does.
    let (major, minor) = Mount::holding(path).ok_or_else(|| io::Error::other("its mount is not listed"))?.number;
    let file = format!("{major:02x}:{minor:02x}:{}", std::fs::metadata(path)?.ino());
    let locks = std::fs::read_to_string("/proc/locks")?;
    let pid = locks.lines().find_map(|line| {
        let fields: Vec<&str> = line.split_whitespace().collect();
        fields.windows(2).find(|pair| pair[1] == file).map(|pair| pair[0])
    });
    Ok(pid.map(|pid| {
        let name = std::fs::read_to_string(format!("/proc/{pid}/comm")).unwrap_or_else(|_| "a program".to_owned());
        format!("{} (process {pid})", name.trim())
    }))
}
