//! CPU time, which Windows counts in ticks of 100 nanoseconds.

use windows_sys::Win32::Foundation::FILETIME;
use windows_sys::Win32::System::Threading::GetSystemTimes;

use super::errors::checked;
use crate::host::usage::CpuTicks;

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
