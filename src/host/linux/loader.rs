//! Loading a kit's library.

use std::path::Path;

use anyhow::Result;

use crate::host::loading::LoadFault;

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
