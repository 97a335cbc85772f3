//! Loading a kit's library, and what the loader's codes mean. They are the same in every language.

use std::io;
use std::path::Path;
use std::ptr::null_mut;

use anyhow::Result;
use windows_sys::Win32::Foundation::{
    ERROR_ACCESS_DISABLED_BY_POLICY, ERROR_BAD_EXE_FORMAT, ERROR_INVALID_IMAGE_HASH,
    ERROR_MOD_NOT_FOUND, ERROR_PROC_NOT_FOUND, ERROR_SYSTEM_INTEGRITY_POLICY_VIOLATION,
    STATUS_ACCESS_DISABLED_BY_POLICY_DEFAULT, STATUS_ACCESS_DISABLED_BY_POLICY_OTHER,
    STATUS_DLL_NOT_FOUND, STATUS_ENTRYPOINT_NOT_FOUND, STATUS_INVALID_IMAGE_FORMAT,
    STATUS_INVALID_IMAGE_HASH, STATUS_SYSTEM_INTEGRITY_POLICY_VIOLATION,
};
use windows_sys::Win32::System::LibraryLoader::{LOAD_WITH_ALTERED_SEARCH_PATH, LoadLibraryExW};

use super::text::wide;
use crate::host::loading::LoadFault;

/// Loads a kit's library, which finds the libraries beside it first. An error is an `io::Error`
/// with the loader's code.
pub fn load_library(path: &Path) -> Result<libloading::Library> {
    let path = wide(path);
    // SAFETY: the path ends with a zero, and running the kit's code is the purpose of this process.
    let module =
        unsafe { LoadLibraryExW(path.as_ptr(), null_mut(), LOAD_WITH_ALTERED_SEARCH_PATH) };
    if module.is_null() {
        return Err(io::Error::last_os_error().into());
    }
    // SAFETY: the module has just been loaded, and nothing else frees it.
    Ok(unsafe { libloading::os::windows::Library::from_raw(module as _) }.into())
}

/// `code` is an error of a call, or the status with which a program ended before it ran.
pub fn load_fault(code: i32) -> Option<LoadFault> {
    fault_of_status(code).or(fault_of_error(code as u32))
}

fn fault_of_status(status: i32) -> Option<LoadFault> {
    match status {
        STATUS_SYSTEM_INTEGRITY_POLICY_VIOLATION
        | STATUS_INVALID_IMAGE_HASH
        | STATUS_ACCESS_DISABLED_BY_POLICY_DEFAULT..=STATUS_ACCESS_DISABLED_BY_POLICY_OTHER => {
            Some(LoadFault::Blocked)
        }
        STATUS_DLL_NOT_FOUND | STATUS_ENTRYPOINT_NOT_FOUND | STATUS_INVALID_IMAGE_FORMAT => {
            Some(LoadFault::MissingLibrary)
        }
        _ => None,
    }
}

fn fault_of_error(error: u32) -> Option<LoadFault> {
    match error {
        ERROR_SYSTEM_INTEGRITY_POLICY_VIOLATION
        | ERROR_INVALID_IMAGE_HASH
        | ERROR_ACCESS_DISABLED_BY_POLICY => Some(LoadFault::Blocked),
        ERROR_MOD_NOT_FOUND | ERROR_PROC_NOT_FOUND | ERROR_BAD_EXE_FORMAT => {
            Some(LoadFault::MissingLibrary)
        }
        _ => None,
    }
}
