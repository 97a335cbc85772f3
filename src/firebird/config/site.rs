//! Reads a site's own `firebird.conf`, and the syntax of lines that `databases.conf` shares with
//! it.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::setting::{Scope, Setting};
use crate::support::error::refuse;
use crate::support::text;
use crate::support::units::{Bytes, MB};

const MAX_FILE_BYTES: Bytes = Bytes(MB);
const MAX_INCLUDES: usize = 64;
const WRONG_FILE_REMEDY: &str = "Give firebird.conf here, not databases.conf.";

/// The settings of a file and of the files that it includes, in the order written.
pub fn read(path: &Path) -> Result<Vec<Setting>> {
    let mut reader = SiteReader::default();
    reader.read_file(path)?;
    // Firebird ignores a line with no `=`, but a file with only such lines is another file.
    if reader.settings.is_empty() && reader.ignored_lines > 1 {
        let cause = format!("{} has no `Key = value` line", path.display());
        return Err(refuse(cause, WRONG_FILE_REMEDY));
    }
    Ok(reader.settings)
}

#[derive(Default)]
struct SiteReader {
    settings: Vec<Setting>,
    includes_followed: usize,
    ignored_lines: usize,
}

impl SiteReader {
    fn read_file(&mut self, path: &Path) -> Result<()> {
        let folder = path.parent().unwrap_or(Path::new("."));
        let text = text::read(path, MAX_FILE_BYTES, "a firebird.conf")?;
        for (index, line) in text.lines().enumerate() {
            let location = format!("{}:{}", path.display(), index + 1);
            let line = without_comment(line);
            if let Some(target) = include_target(line) {
                for included in included_files(folder, &target, &location)? {
                    self.follow(&included, line, &location)?;
                }
            } else if let Some((key, value)) = line.split_once('=') {
                self.settings.push(Setting {
                    key: key.trim().to_owned(),
                    value: unquoted(value),
                    scope: Scope::Site,
                    location,
                });
            } else if line.starts_with('{') {
                return Err(refuse(
                    format!("{location}: `{line}` is not a `Key = value` line"),
                    WRONG_FILE_REMEDY,
                ));
            } else if !line.is_empty() {
                self.ignored_lines += 1;
            }
        }
        Ok(())
    }

    fn follow(&mut self, included: &Path, line: &str, location: &str) -> Result<()> {
        if self.includes_followed == MAX_INCLUDES {
            return Err(refuse(
                format!("{location}: cannot follow `{line}`"),
                format!(
                    "fblab follows up to {MAX_INCLUDES} includes. \
                     Use a copy of the file with those settings written out."
                ),
            ));
        }
        self.includes_followed += 1;
        self.read_file(included)
    }
}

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
