//! fblab's own process: its file, its output and its end.

use std::io;
use std::path::PathBuf;

use windows_sys::Win32::System::Threading::{GetCurrentProcess, TerminateProcess};

/// PowerShell decodes a redirected program's output in the console's old code page, which garbles
/// `·` and `×`.
pub const PIPES_CARRY_UNICODE: bool = false;

/// This program, to start as a child.
pub fn own_program() -> io::Result<PathBuf> {
    std::env::current_exe()
}

/// Runs no library's clean-up, and flushes nothing.
pub fn exit_at_once(code: u8) -> ! {
    // SAFETY: the handle stands for this process and is always valid.
    unsafe { TerminateProcess(GetCurrentProcess(), code.into()) };
    std::process::exit(code.into())
}
