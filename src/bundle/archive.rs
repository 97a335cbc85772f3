//! The ZIP, its manifest and the names of its files. A ZIP that is read comes from a stranger: only
//! known entries are taken, each up to a limit, and none by its own path.

use std::io::{BufReader, Cursor, Read, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

use crate::firebird::script::MAX_SCRIPT_BYTES;
use crate::results::{MATRIX, RESULTS};
use crate::support::error::refuse;
use crate::support::units::{Bytes, KB, MB};
use crate::support::{files, text};
use crate::twin::shape::MAX_SHAPE_BYTES;

/// The format of every bundle that is written. Formats 1 and 2 are subsets of it, and still open.
pub const BUNDLE_FORMAT: u32 = 3;
pub const MANIFEST: &str = "bundle.json";
const SQL_PREFIX: &str = "sql/own-";
const SQL_SUFFIX: &str = ".sql";
const SHAPE_PREFIX: &str = "shapes/shape-";
const SHAPE_SUFFIX: &str = ".json";

/// What a bundle says of itself.
#[derive(Serialize, Deserialize)]
pub struct BundleManifest {
    pub format: u32,
    /// Where its matrix is not the lab that was measured, in sentences.
    #[serde(default)]
    pub gaps: Vec<String>,
}

pub fn own_sql_file(number: usize) -> String {
    format!("{SQL_PREFIX}{number}{SQL_SUFFIX}")
}

/// Whether a name is that of one of the files that a user is told to read before allowing a
/// bundle's SQL.
pub fn is_own_sql_file(name: &str) -> bool {
    has_a_number_between(name, SQL_PREFIX, SQL_SUFFIX)
}

pub fn shape_file(number: usize) -> String {
    format!("{SHAPE_PREFIX}{number}{SHAPE_SUFFIX}")
}

pub fn is_shape_file(name: &str) -> bool {
    has_a_number_between(name, SHAPE_PREFIX, SHAPE_SUFFIX)
}

fn has_a_number_between(name: &str, prefix: &str, suffix: &str) -> bool {
    let number = name
        .strip_prefix(prefix)
        .and_then(|rest| rest.strip_suffix(suffix));
    number.is_some_and(|number| number.parse::<u32>().is_ok())
}

const MAX_BUNDLE_SIZE: Bytes = Bytes(256 * MB);
pub const MAX_MANIFEST_SIZE: Bytes = Bytes(MB);
pub const MAX_RESULTS_SIZE: Bytes = Bytes(256 * MB);
pub const MAX_MATRIX_SIZE: Bytes = Bytes(256 * KB);
const ZIP_SIGNATURE: &[u8] = b"PK";

/// One file that goes into a bundle.
pub struct BundleFile {
    /// The file's path inside the ZIP.
    pub name: String,
    pub bytes: Vec<u8>,
}

impl BundleFile {
    pub fn new(name: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Self {
        Self {
            name: name.into(),
            bytes: bytes.into(),
        }
    }

    pub fn size(&self) -> Bytes {
        Bytes(self.bytes.len() as u64)
    }

    /// `None` if a replay does not read this file.
    fn max_size(&self) -> Option<Bytes> {
        match self.name.as_str() {
            MANIFEST => Some(MAX_MANIFEST_SIZE),
            MATRIX => Some(MAX_MATRIX_SIZE),
            RESULTS => Some(MAX_RESULTS_SIZE),
            name if is_shape_file(name) => Some(MAX_SHAPE_BYTES),
            name => is_own_sql_file(name).then_some(MAX_SCRIPT_BYTES),
        }
    }
}

/// Writes the ZIP, never over an existing file, and gives its size.
pub fn write(path: &Path, contents: &[BundleFile]) -> Result<Bytes> {
    if path.symlink_metadata().is_ok() {
        return Err(refuse(
            format!("{} already exists", path.display()),
            "Remove it, or name another file with --out.",
        ));
    }
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for file in contents {
        if let Some(limit) = file.max_size() {
            check_is_replayable(&file.name, file.size(), limit)?;
        }
        zip.start_file(&file.name, SimpleFileOptions::default())?;
        zip.write_all(&file.bytes)?;
    }
    let bytes = zip.finish()?.into_inner();
    let size = Bytes(bytes.len() as u64);
    check_is_replayable("ZIP", size, MAX_BUNDLE_SIZE)?;
    files::write_atomically(path, &bytes)?;
    Ok(size)
}

fn check_is_replayable(name: &str, size: Bytes, limit: Bytes) -> Result<()> {
    if size.0 > limit.0 {
        return Err(refuse(
            format!("the bundle's {name} would take {size}, and a replay reads at most {limit}"),
            "Bundle a smaller lab: choose a part with --only, lower --rounds, or shorten its \
             scripts.",
        ));
    }
    Ok(())
}

/// A ZIP's index is at its end, and a search for it would read all of a wrong file.
fn check_is_zip(path: &Path) -> Result<()> {
    ensure!(
        files::first_bytes(path)?.starts_with(ZIP_SIGNATURE),
        "it is not a ZIP"
    );
    ensure!(
        files::size(path)? <= MAX_BUNDLE_SIZE.0,
        "it is larger than {MAX_BUNDLE_SIZE}, the limit for a bundle"
    );
    Ok(())
}

type Zip = ZipArchive<BufReader<fs_err::File>>;

/// The files of an open bundle, each of which is read by its name.
pub struct ZipEntries {
    zip: Zip,
    /// Zipping an unpacked bundle again usually puts it into a folder. This ends in its separator.
    folder: String,
}

impl ZipEntries {
    pub fn new(path: &Path, file: fs_err::File) -> Result<Self> {
        check_is_zip(path)?;
        let mut zip = ZipArchive::new(BufReader::new(file))?;
        let folder = folder_of_manifest(&mut zip).unwrap_or_default();
        Ok(Self { zip, folder })
    }

    pub fn text(&mut self, name: &str, limit: Bytes) -> Result<String> {
        Ok(text::decode(&self.bytes(name, limit)?))
    }

    pub fn bytes(&mut self, name: &str, limit: Bytes) -> Result<Vec<u8>> {
        let path = format!("{}{name}", self.folder);
        let entry = self
            .zip
            .by_name(&path)
            .with_context(|| format!("it has no {name}"))?;
        let mut bytes = Vec::new();
        entry
            .take(limit.0 + 1)
            .read_to_end(&mut bytes)
            .with_context(|| format!("its {name} is damaged"))?;
        ensure!(
            bytes.len() as u64 <= limit.0,
            "its {name} is larger than {limit}"
        );
        Ok(bytes)
    }
}

fn folder_of_manifest(zip: &mut Zip) -> Option<String> {
    for index in 0..zip.len() {
        let Ok(entry) = zip.by_index_raw(index) else {
            continue;
        };
        let path = String::from_utf8_lossy(entry.name_raw());
        if let Some(folder) = path.strip_suffix(MANIFEST)
            && (folder.is_empty() || folder.ends_with(['/', '\\']))
        {
            return Some(folder.to_owned());
        }
    }
    None
}
