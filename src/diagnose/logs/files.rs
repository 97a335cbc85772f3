//! This module reads the files that the user named, and refuses one that is not a log.

use std::collections::BTreeSet;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use encoding_rs::Encoding;

use super::pairing::Pairing;
use super::reader::read_events;
use crate::support::error::refuse;
use crate::support::files;
use crate::support::progress::Progress;

/// Adds the events of each file to `pairing`. A file that is named twice counts once.
pub fn read_logs(
    paths: &[PathBuf],
    code_page: &'static Encoding,
    pairing: &mut Pairing,
) -> Result<()> {
    let mut real_paths = BTreeSet::new();
    for path in paths {
        let file = fs_err::File::open(path)?;
        let real_path = files::real_path(path).unwrap_or_else(|_| path.clone());
        let is_new = real_paths.insert(real_path);
        if is_new {
            read_log(file, path, code_page, pairing)?;
        }
    }
    Ok(())
}

fn read_log(
    file: impl Read,
    path: &Path,
    code_page: &'static Encoding,
    pairing: &mut Pairing,
) -> Result<()> {
    let name = path.display();
    let mut progress = Progress::begin(format!("Reading {name}"), files::size(path).ok());
    let counts = read_events(
        file,
        code_page,
        |event| pairing.add(event),
        |bytes| progress.reached(bytes),
    )
    .with_context(|| format!("cannot read {name}"))?;
    if counts.entries == 0 && counts.stray_lines > 0 {
        return Err(refuse(
            format!(
                "{name} is not a firebird.log: it has no entry that starts with a host and a date"
            ),
            "Unpack it first if it is compressed.",
        ));
    }
    pairing.end_file(counts);
    Ok(())
}
