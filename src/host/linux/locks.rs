//! Who has a database open. Probing with a lock of our own could make a real attach fail, so this
//! only reads.

use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use super::mount::Mount;

/// The process that holds a lock on the file, as every Firebird engine does on its databases.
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
