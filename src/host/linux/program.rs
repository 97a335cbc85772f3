//! fblab's own process: its file, its output and its end.

use std::io;
use std::path::PathBuf;

use procfs::process::Process;

use crate::host::usage::Footprint;

pub const PIPES_CARRY_UNICODE: bool = true;

/// This program, to start as a child.
pub fn own_program() -> io::Result<PathBuf> {
    let path = std::env::current_exe()?;
    if path.exists() {
        return Ok(path);
    }
    // If the binary was replaced during a long lab, only this link still leads to the same code.
    Ok(PathBuf::from("/proc/self/exe"))
}

/// Runs no library's clean-up, and flushes nothing.
pub fn exit_at_once(code: u8) -> ! {
    // SAFETY: it takes no pointer and does not return.
    unsafe { libc::_exit(code.into()) }
}

pub fn own_footprint() -> Option<Footprint> {
    let process = Process::myself().ok()?;
    let pages = process.statm().ok()?;
    Some(Footprint {
        written_bytes: process.io().map_or(0, |calls| calls.wchar),
        resident_bytes: pages.resident * procfs::page_size(),
        reserved_bytes: pages.size * procfs::page_size(),
    })
}
