//! The conventions of Win32: its errors, its text and its ticks of CPU time.

use std::ffi::OsStr;
use std::io;
use std::os::windows::ffi::OsStrExt;
use std::ptr::{null, null_mut};

use windows_sys::Win32::Foundation::{ERROR_SUCCESS, FILETIME};
use windows_sys::Win32::Globalization::{CP_ACP, MultiByteToWideChar, WideCharToMultiByte};
use windows_sys::Win32::System::Threading::GetSystemTimes;

use crate::host::counters::CpuTicks;

/// Turns a `BOOL` into a result. Call it straight after the function, before the last error
/// changes.
pub fn checked(succeeded: i32) -> io::Result<()> {
    if succeeded == 0 {
        Err(io::Error::last_os_error())
    } else {
        Ok(())
    }
}

/// For a function that returns its error code instead of setting the last error.
pub fn checked_code(code: u32) -> io::Result<()> {
    if code == ERROR_SUCCESS {
        Ok(())
    } else {
        Err(io::Error::from_raw_os_error(code as i32))
    }
}

/// The text as Win32 takes it, with a zero at the end.
pub fn wide(text: impl AsRef<OsStr>) -> Vec<u16> {
    text.as_ref().encode_wide().chain([0]).collect()
}

/// The text in a buffer that Win32 filled, up to the first zero.
pub fn from_wide(buffer: &[u16]) -> String {
    let units = buffer.split(|&unit| unit == 0).next().unwrap_or_default();
    String::from_utf16_lossy(units)
}

/// What the code page lacks becomes another character.
pub fn to_ansi(text: &str) -> Vec<u8> {
    const MAX_BYTES_PER_UNIT: usize = 4;
    let units: Vec<u16> = text.encode_utf16().collect();
    let mut bytes = vec![0; units.len() * MAX_BYTES_PER_UNIT];
    // SAFETY: each buffer is passed with its length. Empty ones make the call fail with 0, which is
    // their length too.
    let length = unsafe {
        WideCharToMultiByte(
            CP_ACP,
            0,
            units.as_ptr(),
            units.len() as i32,
            bytes.as_mut_ptr(),
            bytes.len() as i32,
            null(),
            null_mut(),
        )
    };
    bytes.truncate(length as usize);
    bytes
}

pub fn from_ansi(bytes: &[u8]) -> String {
    let mut units = vec![0; bytes.len()];
    // SAFETY: as in `to_ansi`. No byte gives more than one unit.
    let length = unsafe {
        MultiByteToWideChar(
            CP_ACP,
            0,
            bytes.as_ptr(),
            bytes.len() as i32,
            units.as_mut_ptr(),
            units.len() as i32,
        )
    };
    String::from_utf16_lossy(&units[..length as usize])
}

pub fn is_in_code_page(character: char) -> bool {
    let text = character.to_string();
    from_ansi(&to_ansi(&text)) == text
}

pub const TICKS_PER_SECOND: f64 = 1e7;

/// sysinfo would ask PDH for these, which may need a group membership.
pub fn cpu_ticks() -> Option<CpuTicks> {
    let mut idle = FILETIME::default();
    let mut kernel = FILETIME::default();
    let mut user = FILETIME::default();
    // SAFETY: it fills three structures.
    checked(unsafe { GetSystemTimes(&mut idle, &mut kernel, &mut user) }).ok()?;
    // The kernel's time includes the idle time.
    Some(CpuTicks {
        idle: ticks_of(idle),
        all: ticks_of(kernel) + ticks_of(user),
    })
}

pub fn ticks_of(time: FILETIME) -> u64 {
    u64::from(time.dwHighDateTime) << 32 | u64::from(time.dwLowDateTime)
}
