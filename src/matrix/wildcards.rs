//! The files that a path with `*` and `?` stands for.

use std::path::{Path, PathBuf};

use glob::{MatchOptions, Pattern};

const IN_ANY_CASE: MatchOptions = MatchOptions {
    case_sensitive: false,
    require_literal_separator: false,
    require_literal_leading_dot: false,
};

/// They come in the order of their names, with no hidden ones. A link whose target is gone is among
/// them, and so is a name that is not Unicode, so that neither is passed over unseen.
pub fn files_matching(path: &Path) -> Vec<PathBuf> {
    let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else {
        return Vec::new();
    };
    let Ok(wanted) = Pattern::new(&pattern_of(name.as_ref())) else {
        return Vec::new();
    };
    let without_hidden = MatchOptions {
        require_literal_leading_dot: true,
        ..IN_ANY_CASE
    };
    let mut found = Vec::new();
    for folder in folders_matching(folder) {
        for entry in folder.read_dir().into_iter().flatten().flatten() {
            let name = entry.file_name();
            if wanted.matches_with(&name.to_string_lossy(), without_hidden) {
                found.push(entry.path());
            }
        }
    }
    found.retain(|path| !path.is_dir());
    found.sort();
    found
}

fn folders_matching(folder: &Path) -> Vec<PathBuf> {
    if folder.is_dir() {
        return vec![folder.to_owned()];
    }
    let found = glob::glob_with(&pattern_of(folder), IN_ANY_CASE);
    found.into_iter().flatten().flatten().collect()
}

/// Only `*` and `?` keep their meaning.
fn pattern_of(path: &Path) -> String {
    let escaped = Pattern::escape(&path.to_string_lossy());
    escaped.replace("[*]", "*").replace("[?]", "?")
}
