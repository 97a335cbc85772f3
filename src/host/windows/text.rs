//! Text for Win32, and for an engine, which uses the system's ANSI code page for paths.

use std::ffi::{OsStr, OsString};
use std::os::windows::ffi::{OsStrExt, OsStringExt};
use std::ptr::{null, null_mut};

use windows_sys::Win32::Globalization::{CP_ACP, GetACP, MultiByteToWideChar, WideCharToMultiByte};

/// An engine's paths end at 259 characters, and its lock files need up to 100 of them.
const LONGEST_FOLDER: usize = 159;

/// With a zero at the end.
pub fn wide(text: impl AsRef<OsStr>) -> Vec<u16> {
    text.as_ref().encode_wide().chain([0]).collect()
}

/// Up to the first zero.
pub fn from_wide(buffer: &[u16]) -> OsString {
    OsString::from_wide(buffer.split(|&unit| unit == 0).next().unwrap_or_default())
}

/// Text as an engine expects it in `firebird.conf`. What the code page lacks becomes another character.
pub fn engine_bytes(text: &str) -> Vec<u8> {
    let units: Vec<u16> = text.encode_utf16().collect();
    let mut bytes = vec![0; units.len() * 4];
    // SAFETY: each buffer is passed with its length. Empty ones make the call fail with 0, which is their length too.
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

fn from_ansi(bytes: &[u8]) -> String {
    let mut units = vec![0; bytes.len()];
    // SAFETY: as in `engine_bytes`. No byte gives more than one unit.
    let length = unsafe {
        MultiByteToWideChar(CP_ACP, 0, bytes.as_ptr(), bytes.len() as i32, units.as_mut_ptr(), units.len() as i32)
    };
    String::from_utf16_lossy(&units[..length as usize])
}

/// Text that an engine or a tool wrote. Names of tables are in UTF-8 and paths in the code page, so each line decides.
pub fn engine_text(bytes: &[u8]) -> String {
    let line = |line: &[u8]| std::str::from_utf8(line).map_or_else(|_| from_ansi(line), str::to_owned);
    bytes.split_inclusive(|&byte| byte == b'\n').map(line).collect()
}

/// The engine puts a database's path in upper case, and then compares it with this ignoring only the case of ASCII.
pub fn restricted_path(folder: &str) -> String {
    let upper = |c: char| match c.to_uppercase().collect::<Vec<_>>()[..] {
        [upper] if is_in_code_page(upper) => upper,
        _ => c,
    };
    folder.chars().map(upper).collect()
}

fn is_in_code_page(c: char) -> bool {
    from_ansi(&engine_bytes(&c.to_string())) == c.to_string()
}

/// Why an engine cannot use files below `folder`, if it cannot.
pub fn check_engine_path(folder: &str) -> Result<(), String> {
    if let Some(c) = folder.chars().find(|&c| !is_in_code_page(c)) {
        // SAFETY: it takes no argument.
        let page = unsafe { GetACP() };
        return Err(format!("Firebird opens files through this system's code page ({page}), which has no `{c}`"));
    }
    if engine_bytes(folder).len() > LONGEST_FOLDER {
        return Err(format!("Firebird knows no long paths, which leaves {LONGEST_FOLDER} characters for this folder"));
    }
    if folder.starts_with(r"\\?\") {
        return Err("Firebird needs a path that starts with a drive letter and has no reserved name in it".to_owned());
    }
    Ok(())
}
