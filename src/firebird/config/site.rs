//! Reads a site's own `firebird.conf`.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::setting::{Scope, Setting};
use crate::support::error::refuse;
use crate::support::text;
use crate::support::units::{Bytes, MB};

const MAX_FILE_BYTES: Bytes = Bytes(MB);
const MAX_INCLUDES: usize = 8;
/// Each of these is taken for the folder of the file that it is in.
const FOLDER_MACROS: [&str; 3] = ["$(this)", "$(root)", "$(dir_conf)"];

/// The settings of a file and of the files that it includes, in the order written.
pub fn read(path: &Path) -> Result<Vec<Setting>> {
    let mut reader = SiteReader::default();
    reader.read_file(path)?;
    Ok(reader.settings)
}

#[derive(Default)]
struct SiteReader {
    settings: Vec<Setting>,
    includes_followed: usize,
}

impl SiteReader {
    fn read_file(&mut self, path: &Path) -> Result<()> {
        let folder = path.parent().unwrap_or(Path::new("."));
        let text = text::read(path, MAX_FILE_BYTES, "a firebird.conf")?;
        for (index, line) in text.lines().enumerate() {
            let location = format!("{}:{}", path.display(), index + 1);
            let line = without_comment(line);
            if let Some(included) = included_file(line, folder) {
                self.follow(&included, line, &location)?;
            } else if let Some((key, value)) = line.split_once('=') {
                self.settings.push(Setting {
                    key: key.trim().to_owned(),
                    value: unquoted(value),
                    scope: Scope::Site,
                    location,
                });
            } else if !line.is_empty() {
                return Err(refuse(
                    format!("{location}: `{line}` is not a `Key = value` line"),
                    "Give firebird.conf here, not databases.conf.",
                ));
            }
        }
        Ok(())
    }

    fn follow(&mut self, included: &Path, line: &str, location: &str) -> Result<()> {
        if !included.is_file() || self.includes_followed == MAX_INCLUDES {
            return Err(refuse(
                format!("{location}: cannot follow `{line}`"),
                format!(
                    "fblab follows up to {MAX_INCLUDES} includes of plain files. \
                     Use a copy of the file with those settings written out."
                ),
            ));
        }
        self.includes_followed += 1;
        self.read_file(included)
    }
}

/// The file that a line names, if the line is an `include`.
fn included_file(line: &str, folder: &Path) -> Option<PathBuf> {
    let (word, target) = line.split_once([' ', '\t'])?;
    if !word.eq_ignore_ascii_case("include") {
        return None;
    }
    let mut target = unquoted(target);
    for name in FOLDER_MACROS {
        target = target.replace(name, ".");
    }
    Some(folder.join(target.replace('\\', "/")))
}

fn without_comment(line: &str) -> &str {
    line.split('#').next().unwrap_or_default().trim()
}

fn unquoted(text: &str) -> String {
    text.trim().trim_matches('"').to_owned()
}
