//! Extracts ZIP and tar.gz archives, recognised by content. Nothing is written outside the target, and no link is made.

use std::io::{BufReader, Read};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::files::{self, first_bytes};
use crate::units::{Bytes, GB};

/// An official kit with debug symbols unpacks to about a third of this.
pub const MOST_BYTES: Bytes = Bytes(2 * GB);
const MOST_ENTRIES: usize = 20_000;
const ZIP: &[u8] = b"PK";
const GZIP: &[u8] = &[0x1f, 0x8b];

pub fn is_archive(file: &Path) -> bool {
    file.is_file() && first_bytes(file).is_ok_and(|start| start.starts_with(ZIP) || start.starts_with(GZIP))
}

pub fn extract(archive: &Path, target: &Path) -> Result<()> {
    let mut extraction = Extraction { target, bytes: 0, entries: 0, links: Vec::new() };
    extraction.archive(archive)?;
    // Official Linux archives keep the files in a second archive, next to their installer.
    if let Some(nested) = files::below(target)?.iter().find(|file| file.ends_with("buildroot.tar.gz")) {
        extraction.archive(nested)?;
    }
    extraction.copy_links()
}

struct Extraction<'a> {
    target: &'a Path,
    bytes: u64,
    entries: usize,
    /// Each link's place, and the place that it names.
    links: Vec<(PathBuf, PathBuf)>,
}

impl Extraction<'_> {
    fn archive(&mut self, archive: &Path) -> Result<()> {
        let file = BufReader::new(fs_err::File::open(archive)?);
        if first_bytes(archive)?.starts_with(ZIP) { self.zip(file) } else { self.tar(file) }
    }

    fn zip(&mut self, file: BufReader<fs_err::File>) -> Result<()> {
        let mut zip = zip::ZipArchive::new(file)?;
        for index in 0..zip.len() {
            let mut entry = zip.by_index(index)?;
            let name = String::from_utf8_lossy(entry.name_raw()).replace('\\', "/");
            let place = self.admit(Path::new(&name))?;
            if entry.is_symlink() {
                let mut named = String::new();
                entry.by_ref().take(4096).read_to_string(&mut named)?;
                self.link(place, Path::new(&named));
            } else if !name.ends_with('/') {
                self.reserve(entry.size())?;
                self.write(&place, entry)?;
            }
        }
        Ok(())
    }

    fn tar(&mut self, file: impl Read) -> Result<()> {
        // The cap also bounds the entries that are passed over.
        let mut tar = tar::Archive::new(flate2::read::MultiGzDecoder::new(file).take(MOST_BYTES.0 * 2));
        for entry in tar.entries()? {
            let entry = entry?;
            let place = self.admit(&entry.path()?)?;
            let kind = entry.header().entry_type();
            match entry.link_name()?.map(|named| named.into_owned()) {
                Some(named) if kind.is_symlink() => self.link(place, &named),
                Some(named) if kind.is_hard_link() => self.links.extend(inside(&named).map(|named| (place, named))),
                _ if kind.is_file() => {
                    let size = entry.size();
                    self.reserve(size)?;
                    ensure!(self.write(&place, entry)? == size, "it ends in the middle of {}", place.display());
                }
                _ => {}
            }
        }
        // The checksum is at the very end.
        files::pump(tar.into_inner(), std::io::sink(), |_| ()).map(drop)
    }

    fn admit(&mut self, name: &Path) -> Result<PathBuf> {
        self.entries += 1;
        ensure!(self.entries <= MOST_ENTRIES, "it has more than {MOST_ENTRIES} entries, the limit for a kit");
        inside(name).with_context(|| format!("its entry `{}` points outside the archive", name.display()))
    }

    fn reserve(&self, bytes: u64) -> Result<()> {
        ensure!(
            self.bytes.saturating_add(bytes) <= MOST_BYTES.0,
            "it unpacks to more than {MOST_BYTES}, the limit for a kit"
        );
        Ok(())
    }

    fn write(&mut self, place: &Path, content: impl Read) -> Result<u64> {
        let path = self.target.join(place);
        fs_err::create_dir_all(path.parent().unwrap_or(self.target))?;
        let written = files::pump(content.take(MOST_BYTES.0 - self.bytes + 1), fs_err::File::create(path)?, |_| ())?;
        self.reserve(written)?;
        self.bytes += written;
        Ok(written)
    }

    /// Links that leave the archive, such as those under `./usr`, are dropped.
    fn link(&mut self, place: PathBuf, named: &Path) {
        if let Some(named) = inside(&place.parent().unwrap_or(Path::new("")).join(named)) {
            self.links.push((place, named));
        }
    }

    fn copy_links(mut self) -> Result<()> {
        while let Some(index) = self.links.iter().position(|(_, named)| self.target.join(named).is_file()) {
            let (place, named) = self.links.swap_remove(index);
            if !self.target.join(&place).exists() {
                self.write(&place, fs_err::File::open(self.target.join(named))?)?;
            }
        }
        Ok(())
    }
}

/// The path without `.` and `..`, unless it leaves the folder that it is relative to.
fn inside(path: &Path) -> Option<PathBuf> {
    let mut clean = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if clean.pop() => {}
            // A colon would name a drive or a stream on Windows.
            Component::Normal(name) if !name.to_string_lossy().contains(':') => clean.push(name),
            _ => return None,
        }
    }
    Some(clean)
}
