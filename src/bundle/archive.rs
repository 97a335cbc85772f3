//! The ZIP. One that is read comes from a stranger: only known entries are taken, each up to a
//! limit, and none by its own path.

use std::io::{BufReader, Cursor, Read, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

use super::manifest::{BUNDLE_FORMAT, BundleManifest, MANIFEST, is_own_sql_file, is_shape_file};
use super::pinned::PinnedMatrix;
use crate::dataset::shape::MAX_SHAPE_BYTES;
use crate::firebird::script::MAX_SCRIPT_BYTES;
use crate::matrix;
use crate::results::{LabRecord, MATRIX, RESULTS, RESULTS_FORMAT};
use crate::support::error::refuse;
use crate::support::units::{Bytes, KB, MB};
use crate::support::{files, text};

const MAX_BUNDLE_SIZE: Bytes = Bytes(256 * MB);
const MAX_MANIFEST_SIZE: Bytes = Bytes(MB);
const MAX_RESULTS_SIZE: Bytes = Bytes(256 * MB);
const MAX_MATRIX_SIZE: Bytes = Bytes(256 * KB);
/// A lab may repeat rounds, so it can have more runs than a matrix may plan.
const MAX_STORED_RUNS: usize = 2 * matrix::MAX_RUNS;
const ZIP_SIGNATURE: &[u8] = b"PK";

/// One file that goes into a bundle.
pub struct BundleFile {
    /// Its path inside the ZIP.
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

/// A bundle that has been opened to be replayed.
pub struct Bundle {
    pub manifest: BundleManifest,
    /// The lab as its sender measured it.
    pub lab: LabRecord,
    pub(super) matrix: PinnedMatrix,
    pub(super) entries: ZipEntries,
}

impl Bundle {
    pub fn open(path: &Path) -> Result<Self> {
        let file = fs_err::File::open(path)?;
        Self::read(path, file).map_err(|error| {
            // A stranger's text must not steer the terminal.
            let cause = format!("{error:#}").replace(char::is_control, " ");
            refuse(
                format!("cannot replay {}: {cause}", path.display()),
                "Give a ZIP that `fblab bundle` wrote. It may name only known releases and \
                 generated data; give your own with --kit and --database.",
            )
        })
    }

    fn read(path: &Path, file: fs_err::File) -> Result<Self> {
        check_is_zip(path)?;
        let mut entries = ZipEntries::new(file)?;
        let manifest = read_manifest(&mut entries)?;
        let lab = read_lab(&mut entries)?;
        let matrix = read_matrix(&mut entries)?;
        Ok(Self {
            manifest,
            lab,
            matrix,
            entries,
        })
    }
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

fn read_manifest(entries: &mut ZipEntries) -> Result<BundleManifest> {
    let json = entries.text(MANIFEST, MAX_MANIFEST_SIZE)?;
    let manifest: BundleManifest = serde_json::from_str(&json).context(MANIFEST)?;
    ensure!(
        manifest.format <= BUNDLE_FORMAT,
        "it has format {}, which needs a newer fblab",
        manifest.format
    );
    Ok(manifest)
}

fn read_lab(entries: &mut ZipEntries) -> Result<LabRecord> {
    let json = entries.text(RESULTS, MAX_RESULTS_SIZE)?;
    let lab: LabRecord = serde_json::from_str(&json).context(RESULTS)?;
    ensure!(
        lab.format <= RESULTS_FORMAT,
        "its lab has format {}, which needs a newer fblab",
        lab.format
    );
    ensure!(
        lab.runs.len() <= MAX_STORED_RUNS,
        "its lab has more runs than fblab ever makes"
    );
    Ok(lab)
}

fn read_matrix(entries: &mut ZipEntries) -> Result<PinnedMatrix> {
    let yaml = entries.text(MATRIX, MAX_MATRIX_SIZE)?;
    matrix::check_limits(&yaml).context(MATRIX)?;
    serde_yaml::from_str(&yaml).context(MATRIX)
}

type Zip = ZipArchive<BufReader<fs_err::File>>;

/// The files of an open bundle, each of which is read by its name.
pub(super) struct ZipEntries {
    zip: Zip,
    /// Zipping an unpacked bundle again usually puts it into a folder. This ends in its separator.
    folder: String,
}

impl ZipEntries {
    fn new(file: fs_err::File) -> Result<Self> {
        let mut zip = ZipArchive::new(BufReader::new(file))?;
        let folder = folder_of_manifest(&mut zip).unwrap_or_default();
        Ok(Self { zip, folder })
    }

    fn text(&mut self, name: &str, limit: Bytes) -> Result<String> {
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
