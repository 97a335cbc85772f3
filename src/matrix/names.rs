//! The names of a matrix's entries: where a default one comes from, and when two are the same.

use std::path::Path;

use crate::firebird::version::Release;

/// Names ignore case, and a version may be spelt in any of its ways.
pub fn same_name(name: &str, typed: &str) -> bool {
    name.to_lowercase() == typed.trim().to_lowercase()
        || typed
            .parse::<Release>()
            .is_ok_and(|release| release.to_string() == name)
}

/// An entry without a `name:` is called after its file, less the extension.
pub fn name_from_file(path: &Path) -> String {
    path.file_stem()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}
