//! The power plan, and the power mode that Windows 11 puts on top of it.

use std::ptr::{null, null_mut};

use libloading::os::windows::{LOAD_LIBRARY_SEARCH_SYSTEM32, Library};
use windows_sys::Win32::Foundation::LocalFree;
use windows_sys::Win32::System::Power::{
    GetSystemPowerStatus, PowerGetActiveScheme, PowerReadFriendlyName, SYSTEM_POWER_STATUS,
};
use windows_sys::core::GUID;

use super::text::from_wide;
use crate::host::power_plan;

pub fn power() -> Option<String> {
    let mut allocated = null_mut();
    // SAFETY: the key must be null. On success the function allocates a GUID, which is read and then freed as it asks.
    let plan = unsafe {
        if PowerGetActiveScheme(null_mut(), &mut allocated) != 0 || allocated.is_null() {
            return None;
        }
        let plan = allocated.read();
        LocalFree(allocated.cast());
        plan
    };
    Some(power_plan::describe(number(plan), friendly_name(&plan), mode().map(number)))
}

fn number(guid: GUID) -> u128 {
    u128::from(guid.data1) << 96
        | u128::from(guid.data2) << 80
        | u128::from(guid.data3) << 64
        | u128::from(u64::from_be_bytes(guid.data4))
}

fn friendly_name(plan: &GUID) -> Option<String> {
    let mut name = [0_u16; 256];
    let mut bytes = size_of_val(&name) as u32;
    // SAFETY: with no subgroup and no setting this names the plan. The buffer is passed with its size in bytes.
    let status =
        unsafe { PowerReadFriendlyName(null_mut(), plan, null(), null(), name.as_mut_ptr().cast(), &mut bytes) };
    (status == 0).then(|| from_wide(&name).to_string_lossy().into_owned())
}

/// Older systems lack the function, so it is looked up by name.
fn mode() -> Option<GUID> {
    let mut mode = GUID::default();
    // SAFETY: the library is the system's own and outlives the call, and the function writes one GUID.
    let status = unsafe {
        let library = Library::load_with_flags("powrprof.dll", LOAD_LIBRARY_SEARCH_SYSTEM32).ok()?;
        library.get::<unsafe extern "system" fn(*mut GUID) -> u32>(b"PowerGetEffectiveOverlayScheme").ok()?(&mut mode)
    };
    (status == 0).then_some(mode)
}

pub fn is_on_battery() -> Option<bool> {
    let mut status = SYSTEM_POWER_STATUS::default();
    // SAFETY: it fills one structure.
    super::checked(unsafe { GetSystemPowerStatus(&mut status) }).ok()?;
    // 255 is "unknown".
    (status.ACLineStatus <= 1).then_some(status.ACLineStatus == 0)
}
