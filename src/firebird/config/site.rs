//! Reads a site's own `firebird.conf`.

use std::path::Path;

use anyhow::Result;

use super::{Scope, Setting};
use crate::error::refuse;
use crate::text;
use crate::units::{Bytes, MB};

const DEEPEST_INCLUDE: usize = 8;

pub fn read(path: &Path) -> Result<Vec<Setting>> {
    let mut settings = Vec::new();
    read_into(&mut settings, path, &mut DEEPEST_INCLUDE.clone())?;
    Ok(settings)
}

fn read_into(settings: &mut Vec<Setting>, path: &Path, includes_left: &mut usize) -> Result<()> {
    let folder = path.parent().unwrap_or(Path::new("."));
    for (index, line) in text::read(path, Bytes(MB), "a firebird.conf")?.lines().enumerate() {
        let place = format!("{}:{}", path.display(), index + 1);
        let line = line.split('#').next().unwrap_or_default().trim();
        let unquoted = |text: &str| text.trim().trim_matches('"').to_owned();
        if let Some((word, target)) = line.split_once([' ', '\t'])
            && word.eq_ignore_ascii_case("include")
        {
            let target = ["$(this)", "$(root)", "$(dir_conf)"]
                .iter()
                .fold(unquoted(target), |text, name| text.replace(name, "."));
            let target = folder.join(target.replace('\\', "/"));
            if !target.is_file() || *includes_left == 0 {
                return Err(refuse(
                    format!("{place}: cannot follow `{line}`"),
                    format!(
                        "fblab follows up to {DEEPEST_INCLUDE} includes of plain files. Use a copy of the file with those settings written out."
                    ),
                ));
            }
            *includes_left -= 1;
            read_into(settings, &target, includes_left)?;
        } else if let Some((key, value)) = line.split_once('=') {
            settings.push(Setting { key: key.trim().to_owned(), value: unquoted(value), scope: Scope::Site, place });
        } else if !line.is_empty() {
            return Err(refuse(
                format!("{place}: `{line}` is not a `Key = value` line"),
                "Give firebird.conf here, not databases.conf.",
            ));
        }
    }
    Ok(())
}
