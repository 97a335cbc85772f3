//! The ZIP. One that is read comes from a stranger: only known entries are taken, each up to a
//! limit, and none by its own path.

use std::io::{BufReader, Cursor, Read, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

use super::manifest::{BUNDLE_FORMAT, BundleManifest, MANIFEST};
use super::pinned::PinnedMatrix;
use crate::matrix;
use crate::results::{LabRecord, MATRIX, RESULTS, RESULTS_FORMAT};
use crate::support::error::refuse;
use crate::support::units::{Bytes, KB, MB};
use crate::support::{files, text};

const MAX_BUNDLE_SIZE: Bytes = Bytes(256 * MB);
const MAX_MANIFEST_SIZE: Bytes = Bytes(MB);
const MAX_RESULTS_SIZE: Bytes = Bytes(64 * MB);
const MAX_MATRIX_SIZE: Bytes = Bytes(256 * KB);
/// A lab may repeat rounds, so it can have more runs than a matrix may plan.
const MAX_STORED_RUNS: usize = 2 * matrix::MAX_RUNS;
const ZIP_SIGNATURE: &[u8] = b"PK";

/// One file that goes into a bundle.
pub struct BundleFile {
    /// Its path inside the ZIP.
    pub name: String,
    pub text: String,
}

impl BundleFile {
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            text: text.into(),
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
        zip.start_file(&file.name, SimpleFileOptions::default())?;
        zip.write_all(file.text.as_bytes())?;
    }
    let bytes = zip.finish()?.into_inner();
    files::write_atomically(path, &bytes)?;
    Ok(Bytes(bytes.len() as u64))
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

    pub fn text(&mut self, name: &str, limit: Bytes) -> Result<String> {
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
        Ok(text::decode(&bytes))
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
