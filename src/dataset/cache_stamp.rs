//! Notices that a cached copy or backup has changed, without reading the whole file.

use std::path::Path;
use std::time::SystemTime;

use anyhow::Result;

use crate::host;
use crate::support::files;

/// It lies beside the file that it describes.
const STAMP_FILE: &str = "stamp.json";

/// Accepts the file as it is now. Only fblab's own jobs may have worked on it.
pub fn record(file: &Path) -> Result<()> {
    files::write_json(&file.with_file_name(STAMP_FILE), &stamp_of(file)?)
}

/// Whether the file is as it was last recorded.
pub fn is_unchanged(file: &Path) -> bool {
    let recorded: Option<String> = files::read_manifest(&file.with_file_name(STAMP_FILE));
    recorded.is_some() && recorded == stamp_of(file).ok()
}

/// Every transaction changes a database's header page, and no program can set the change time back.
fn stamp_of(path: &Path) -> Result<String> {
    let file = fs_err::File::open(path)?;
    let metadata = file.metadata()?;
    let modified = metadata.modified()?.duration_since(SystemTime::UNIX_EPOCH);
    Ok(files::digest(&(
        metadata.len(),
        modified.ok(),
        host::change_time(file.file()),
        hex::encode(files::first_bytes(path)?),
    )))
}
