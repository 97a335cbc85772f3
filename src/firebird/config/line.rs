//! What the lines of `firebird.conf` and `databases.conf` have in common.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::support::error::refuse;
use crate::support::text;

/// In an `include`, each of these is taken for the folder of the file that it is in.
const FOLDER_MACROS: [&str; 3] = ["$(this)", "$(root)", "$(dir_conf)"];

/// A pattern may match nothing, but a plain name must exist.
pub fn included_files(folder: &Path, target: &str, location: &str) -> Result<Vec<PathBuf>> {
    text::refuse_undecoded(target, location)?;
    let cannot_follow = || {
        refuse(
            format!("{location}: cannot follow `include {target}`"),
            "Copy the included file here too and correct its path, or write its lines out.",
        )
    };
    let path = folder.join(target);
    if path.is_file() {
        return Ok(vec![path]);
    }
    if !target.contains(['*', '?']) || target.contains("$(") {
        return Err(cannot_follow());
    }
    let escaped_folder = glob::Pattern::escape(&folder.to_string_lossy());
    let pattern = Path::new(&escaped_folder).join(target);
    let matches = glob::glob(&pattern.to_string_lossy()).map_err(|_| cannot_follow())?;
    Ok(matches.flatten().filter(|file| file.is_file()).collect())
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
