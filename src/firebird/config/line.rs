//! What the lines of `firebird.conf` and `databases.conf` have in common.

use std::path::{Path, PathBuf};

/// In an `include`, each of these is taken for the folder of the file that it is in.
const FOLDER_MACROS: [&str; 3] = ["$(this)", "$(root)", "$(dir_conf)"];

/// The file that a line names, if the line is an `include`.
pub fn included_file(line: &str, folder: &Path) -> Option<PathBuf> {
    Some(folder.join(include_target(line)?))
}

/// What an `include` names, as a path that is absolute or starts at the including file's folder.
pub fn include_target(line: &str) -> Option<String> {
    let (word, target) = line.split_once([' ', '\t'])?;
    if !word.eq_ignore_ascii_case("include") {
        return None;
    }
    let mut target = unquoted(target);
    for name in FOLDER_MACROS {
        while let Some(start) = target.to_ascii_lowercase().find(name) {
            target.replace_range(start..start + name.len(), ".");
        }
    }
    Some(target.replace('\\', "/"))
}

pub fn without_comment(line: &str) -> &str {
    let mut is_quoted = false;
    for (index, character) in line.char_indices() {
        match character {
            '"' => is_quoted = !is_quoted,
            '#' if !is_quoted => return line[..index].trim(),
            _ => {}
        }
    }
    line.trim()
}

pub fn unquoted(text: &str) -> String {
    text.trim().trim_matches('"').to_owned()
}
