//! The ZIP. One that is read comes from a stranger: only known entries are taken, each up to a limit, and none by its own path.

use std::io::{BufReader, Cursor, Read, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use zip::{ZipArchive, ZipWriter};

use super::pinned::Pinned;
use super::{FORMAT, MANIFEST, Manifest};
use crate::error::refuse;
use crate::results::folder::{MATRIX, RESULTS};
use crate::results::{self, Lab};
use crate::units::{Bytes, KB, MB};
use crate::{files, matrix, text};

const MAX_BUNDLE: Bytes = Bytes(256 * MB);

/// Never over an existing file.
pub fn write(path: &Path, entries: &[(String, String)]) -> Result<Bytes> {
    if path.symlink_metadata().is_ok() {
        return Err(refuse(
            format!("{} already exists", path.display()),
            "Remove it, or name another file with --out.",
        ));
    }
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in entries {
        zip.start_file(name, zip::write::SimpleFileOptions::default())?;
        zip.write_all(content.as_bytes())?;
    }
    let bytes = zip.finish()?.into_inner();
    files::write_atomically(path, &bytes)?;
    Ok(Bytes(bytes.len() as u64))
}

/// A ZIP's index is at its end, and a search for it would read all of a wrong file.
fn check_is_zip(path: &Path) -> Result<()> {
    ensure!(files::first_bytes(path)?.starts_with(b"PK"), "it is not a ZIP");
    ensure!(files::size(path)? <= MAX_BUNDLE.0, "it is larger than {MAX_BUNDLE}, the limit for a bundle");
    Ok(())
}

pub struct Bundle {
    pub manifest: Manifest,
    /// As it was measured.
    pub lab: Lab,
    pub(super) matrix: Pinned,
    pub(super) entries: Entries,
}

pub(super) struct Entries {
    zip: ZipArchive<BufReader<fs_err::File>>,
    /// Zipping an unpacked bundle again usually puts it into a folder.
    prefix: String,
}

impl Entries {
    pub fn text(&mut self, name: &str, limit: Bytes) -> Result<String> {
        let entry = self.zip.by_name(&format!("{}{name}", self.prefix)).with_context(|| format!("it has no {name}"))?;
        let mut bytes = Vec::new();
        entry.take(limit.0 + 1).read_to_end(&mut bytes).with_context(|| format!("its {name} is damaged"))?;
        ensure!(bytes.len() as u64 <= limit.0, "its {name} is larger than {limit}");
        Ok(text::decode(&bytes))
    }
}

impl Bundle {
    pub fn open(path: &Path) -> Result<Self> {
        let file = BufReader::new(fs_err::File::open(path)?);
        check_is_zip(path).and_then(|()| Self::read(file)).map_err(|error| {
            // A stranger's text must not steer the terminal.
            let cause = format!("{error:#}").replace(char::is_control, " ");
            refuse(
                format!("cannot replay {}: {cause}", path.display()),
                "Give a ZIP that `fblab bundle` wrote. It may name only known releases and generated data; \
                 give your own with --kit and --database.",
            )
        })
    }

    fn read(file: BufReader<fs_err::File>) -> Result<Self> {
        let mut zip = ZipArchive::new(file)?;
        let mut names = (0..zip.len())
            .filter_map(|index| Some(String::from_utf8_lossy(zip.by_index_raw(index).ok()?.name_raw()).into_owned()));
        let prefix = names.find_map(|name| {
            Some(name.strip_suffix(MANIFEST)?.to_owned())
                .filter(|prefix| prefix.is_empty() || prefix.ends_with(['/', '\\']))
        });
        let mut entries = Entries { zip, prefix: prefix.unwrap_or_default() };
        let manifest: Manifest = serde_json::from_str(&entries.text(MANIFEST, Bytes(MB))?).context(MANIFEST)?;
        ensure!(manifest.format <= FORMAT, "it has format {}, which needs a newer fblab", manifest.format);
        let lab: Lab = serde_json::from_str(&entries.text(RESULTS, Bytes(64 * MB))?).context(RESULTS)?;
        ensure!(lab.format <= results::FORMAT, "its lab has format {}, which needs a newer fblab", lab.format);
        ensure!(lab.runs.len() <= 2 * matrix::MOST_RUNS, "its lab has more runs than fblab ever makes");
        let matrix = entries.text(MATRIX, Bytes(256 * KB))?;
        matrix::check_limits(&matrix).context(MATRIX)?;
        Ok(Self { manifest, lab, matrix: serde_yaml::from_str(&matrix).context(MATRIX)?, entries })
    }
}
