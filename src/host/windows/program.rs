//! fblab's own process: its file, its output and its end.

use std::io;
use std::path::PathBuf;

use windows_sys::Win32::System::ProcessStatus::{K32GetProcessMemoryInfo, PROCESS_MEMORY_COUNTERS};
use windows_sys::Win32::System::Threading::{
    GetCurrentProcess, GetProcessIoCounters, IO_COUNTERS, TerminateProcess,
};

use crate::host::usage::Footprint;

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

pub fn own_footprint() -> Option<Footprint> {
    let mut memory = PROCESS_MEMORY_COUNTERS::default();
    let mut calls = IO_COUNTERS::default();
    // SAFETY: the handle stands for this process, and both structures outlive the calls.
    let has_memory = unsafe {
        let process = GetCurrentProcess();
        GetProcessIoCounters(process, &mut calls);
        K32GetProcessMemoryInfo(process, &mut memory, size_of_val(&memory) as u32) != 0
    };
    has_memory.then_some(Footprint {
        written_bytes: calls.WriteTransferCount,
        resident_bytes: memory.WorkingSetSize as u64,
        reserved_bytes: memory.PagefileUsage as u64,
    })
}
