//! What an engine's process needs: its environment, paths, text and library.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::host::terms::LoadFault;

/// gbak keeps a file's path in 255 bytes, of which fblab's own names below the folder take 36.
const MAX_FOLDER_BYTES: usize = 219;

/// What an engine's process needs besides Firebird's own variables.
pub fn engine_environment(
    libraries: &[PathBuf],
    _temporary: &Path,
) -> Result<Vec<(OsString, OsString)>> {
    let mut environment = vec![
        ("LD_LIBRARY_PATH".into(), std::env::join_paths(libraries)?),
        ("LC_ALL".into(), "C.UTF-8".into()),
    ];
    if let Some(zone) = std::env::var_os("TZ") {
        environment.push(("TZ".into(), zone));
    }
    Ok(environment)
}

/// Why an engine cannot use files below `folder`, if it cannot.
pub fn check_engine_path(folder: &str) -> Result<(), String> {
    let length = folder.len();
    if length > MAX_FOLDER_BYTES {
        return Err(format!(
            "the path is too long. It has {length} bytes, and Firebird leaves {MAX_FOLDER_BYTES} \
             for this folder"
        ));
    }
    match folder.chars().find(|c| [':', '\\'].contains(c)) {
        Some(c) => Err(format!(
            "Firebird takes a path with `{c}` in it for a network address"
        )),
        None => Ok(()),
    }
}

/// Text as an engine expects it in `firebird.conf`.
pub fn engine_bytes(text: &str) -> Vec<u8> {
    text.as_bytes().to_vec()
}

/// Text that an engine or a tool wrote.
pub fn engine_text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

/// A folder as `DatabaseAccess` needs it.
pub fn restricted_path(folder: &str) -> String {
    folder.to_owned()
}

/// Loads a kit's client library. Call it while no other thread is at work.
pub fn load_library(path: &Path) -> Result<libloading::Library> {
    // SAFETY: no other thread reads the locale yet. Firebird converts paths through it, and Rust
    // leaves it at "C".
    unsafe { libc::setlocale(libc::LC_CTYPE, c"C.UTF-8".as_ptr()) };
    // SAFETY: running the kit's code is the purpose of this process.
    Ok(unsafe { libloading::Library::new(path) }?)
}

/// No code needs explaining, because the loader's own message names what is missing.
pub fn load_fault(_code: i32) -> Option<LoadFault> {
    None
}
