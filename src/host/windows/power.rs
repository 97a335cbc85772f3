//! The power plan, and the power mode that Windows 11 puts on top of it.

use std::ptr::{null, null_mut};

use libloading::os::windows::{LOAD_LIBRARY_SEARCH_SYSTEM32, Library};
use windows_sys::Win32::Foundation::LocalFree;
use windows_sys::Win32::System::Power::{
    GetSystemPowerStatus, PowerGetActiveScheme, PowerReadFriendlyName, SYSTEM_POWER_STATUS,
};
use windows_sys::core::GUID;

use super::errors::{checked, checked_code};
use super::text::from_wide;
use crate::host::power_plan;

/// The power plan and mode, in words.
pub fn power() -> Option<String> {
    let plan = active_plan()?;
    Some(power_plan::describe(
        number(plan),
        friendly_name(&plan),
        mode().map(number),
    ))
}

fn active_plan() -> Option<GUID> {
    let mut allocated = null_mut();
    // SAFETY: the key must be null. On success the function allocates a GUID, which is read and
    // then freed as it asks.
    unsafe {
        checked_code(PowerGetActiveScheme(null_mut(), &mut allocated)).ok()?;
        if allocated.is_null() {
            return None;
        }
        let plan = allocated.read();
        LocalFree(allocated.cast());
        Some(plan)
    }
}

fn number(guid: GUID) -> u128 {
    u128::from(guid.data1) << 96
        | u128::from(guid.data2) << 80
        | u128::from(guid.data3) << 64
        | u128::from(u64::from_be_bytes(guid.data4))
}

fn friendly_name(plan: &GUID) -> Option<String> {
    const MAX_NAME_UNITS: usize = 256;
    let mut name = [0_u16; MAX_NAME_UNITS];
    let mut bytes = size_of_val(&name) as u32;
    // SAFETY: with no subgroup and no setting this names the plan. The buffer is passed with its
    // size in bytes.
    let status = unsafe {
        PowerReadFriendlyName(
            null_mut(),
            plan,
            null(),
            null(),
            name.as_mut_ptr().cast(),
            &mut bytes,
        )
    };
    checked_code(status).ok()?;
    Some(from_wide(&name))
}

/// Older systems lack the function, so it is looked up by name.
fn mode() -> Option<GUID> {
    type GetMode = unsafe extern "system" fn(*mut GUID) -> u32;
    let mut mode = GUID::default();
    // SAFETY: the library is the system's own and outlives the call, and the function writes one
    // GUID.
    let status = unsafe {
        let library =
            Library::load_with_flags("powrprof.dll", LOAD_LIBRARY_SEARCH_SYSTEM32).ok()?;
        let get_mode = library
            .get::<GetMode>(b"PowerGetEffectiveOverlayScheme")
            .ok()?;
        get_mode(&mut mode)
    };
    checked_code(status).ok()?;
    Some(mode)
}

pub fn is_on_battery() -> Option<bool> {
    const AC_LINE_OFFLINE: u8 = 0;
    const AC_LINE_ONLINE: u8 = 1;
    let mut status = SYSTEM_POWER_STATUS::default();
    // SAFETY: it fills one structure.
    checked(unsafe { GetSystemPowerStatus(&mut status) }).ok()?;
    match status.ACLineStatus {
        AC_LINE_OFFLINE => Some(true),
        AC_LINE_ONLINE => Some(false),
        // 255 is "unknown".
        _ => None,
    }
}
