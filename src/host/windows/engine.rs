//! What an engine's process needs: its environment, paths, text and library. Paths are in the
//! system's ANSI code page. The loader's error codes are the same in every language.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::ptr::null_mut;

use anyhow::Result;
use windows_sys::Win32::Foundation::{
    ERROR_ACCESS_DISABLED_BY_POLICY, ERROR_BAD_EXE_FORMAT, ERROR_INVALID_IMAGE_HASH,
    ERROR_MOD_NOT_FOUND, ERROR_PROC_NOT_FOUND, ERROR_SYSTEM_INTEGRITY_POLICY_VIOLATION,
    STATUS_ACCESS_DISABLED_BY_POLICY_DEFAULT, STATUS_ACCESS_DISABLED_BY_POLICY_OTHER,
    STATUS_DLL_NOT_FOUND, STATUS_ENTRYPOINT_NOT_FOUND, STATUS_INVALID_IMAGE_FORMAT,
    STATUS_INVALID_IMAGE_HASH, STATUS_SYSTEM_INTEGRITY_POLICY_VIOLATION,
};
use windows_sys::Win32::Globalization::GetACP;
use windows_sys::Win32::System::LibraryLoader::{LOAD_WITH_ALTERED_SEARCH_PATH, LoadLibraryExW};

use super::win32::{from_ansi, is_in_code_page, to_ansi, wide};
use crate::host::terms::LoadFault;

/// An engine's paths end at 259 characters, and its lock files need up to 100 of them.
const MAX_FOLDER_BYTES: usize = 159;

/// What an engine's process needs besides Firebird's own variables.
pub fn engine_environment(
    libraries: &[PathBuf],
    temporary: &Path,
) -> Result<Vec<(OsString, OsString)>> {
    let system = std::env::var_os("SystemRoot").map(|root| Path::new(&root).join("System32"));
    let path = std::env::join_paths(libraries.iter().chain(&system))?;
    let mut environment = vec![
        ("PATH".into(), path),
        ("TEMP".into(), temporary.into()),
        ("TMP".into(), temporary.into()),
    ];
    for name in ["SystemRoot", "SystemDrive", "windir", "ProgramData"] {
        if let Some(value) = std::env::var_os(name) {
            environment.push((name.into(), value));
        }
    }
    Ok(environment)
}

/// Why an engine cannot use files below `folder`, if it cannot.
pub fn check_engine_path(folder: &str) -> Result<(), String> {
    if let Some(c) = folder.chars().find(|&c| !is_in_code_page(c)) {
        // SAFETY: it takes no argument.
        let page = unsafe { GetACP() };
        return Err(format!(
            "Firebird opens files through this system's code page ({page}), which has no `{c}`"
        ));
    }
    if engine_bytes(folder).len() > MAX_FOLDER_BYTES {
        return Err(format!(
            "Firebird knows no long paths, which leaves {MAX_FOLDER_BYTES} characters for this \
             folder"
        ));
    }
    if folder.starts_with(r"\\?\") {
        return Err(
            "Firebird needs a path that starts with a drive letter and has no reserved name in it"
                .to_owned(),
        );
    }
    Ok(())
}

/// Text as an engine expects it in `firebird.conf`.
pub fn engine_bytes(text: &str) -> Vec<u8> {
    to_ansi(text)
}

/// Text that an engine or a tool wrote. Names of tables are in UTF-8 and paths in the code page, so
/// each line decides.
pub fn engine_text(bytes: &[u8]) -> String {
    let lines = bytes.split_inclusive(|&byte| byte == b'\n');
    lines.map(decode_line).collect()
}

fn decode_line(line: &[u8]) -> String {
    match std::str::from_utf8(line) {
        Ok(text) => text.to_owned(),
        Err(_) => from_ansi(line),
    }
}

/// A folder as `DatabaseAccess` needs it. The engine puts a database's path in upper case, and then
/// compares it with this ignoring only the case of ASCII.
pub fn restricted_path(folder: &str) -> String {
    folder.chars().map(upper_case_in_code_page).collect()
}

fn upper_case_in_code_page(character: char) -> char {
    let upper: Vec<char> = character.to_uppercase().collect();
    match upper[..] {
        [upper] if is_in_code_page(upper) => upper,
        _ => character,
    }
}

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
