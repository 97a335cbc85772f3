//! Extracts ZIP and tar.gz archives, which are recognised by their content. Nothing is written
//! outside the target, and no links are made.

use std::io::{BufReader, Read};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::support::files;
use crate::support::units::{Bytes, GB};

/// An official kit with debug symbols unpacks to about a third of this.
pub const MAX_KIT_BYTES: Bytes = Bytes(2 * GB);
/// The limit for a whole tar stream, with the entries that are passed over.
const MAX_TAR_BYTES: u64 = 2 * MAX_KIT_BYTES.0;
const MAX_ENTRIES: usize = 20_000;
const MAX_LINK_BYTES: u64 = 4096;
const ZIP_MAGIC: &[u8] = b"PK";
const GZIP_MAGIC: &[u8] = &[0x1f, 0x8b];
/// Official Linux archives keep their files in this second archive, next to their installer.
const NESTED_ARCHIVE: &str = "buildroot.tar.gz";

pub fn is_archive(file: &Path) -> bool {
    file.is_file()
        && files::first_bytes(file)
            .is_ok_and(|start| start.starts_with(ZIP_MAGIC) || start.starts_with(GZIP_MAGIC))
}

pub fn extract(archive: &Path, target: &Path) -> Result<()> {
    let mut extraction = Extraction {
        target,
        bytes: 0,
        entries: 0,
        links: Vec::new(),
    };
    extraction.extract(archive)?;
    let extracted = files::below(target)?;
    if let Some(nested) = extracted.iter().find(|file| file.ends_with(NESTED_ARCHIVE)) {
        extraction.extract(nested)?;
    }
    extraction.copy_links()
}

/// An extraction counts what it has written, so that the limits also cover a nested archive.
struct Extraction<'a> {
    target: &'a Path,
    bytes: u64,
    entries: usize,
    links: Vec<ArchivedLink>,
}

/// A link in an archive. Both paths are relative to the top of the archive.
struct ArchivedLink {
    path: PathBuf,
    points_to: PathBuf,
}

impl Extraction<'_> {
    fn extract(&mut self, archive: &Path) -> Result<()> {
        let file = BufReader::new(fs_err::File::open(archive)?);
        if files::first_bytes(archive)?.starts_with(ZIP_MAGIC) {
            self.extract_zip(file)
        } else {
            self.extract_tar(file)
        }
    }

    fn extract_zip(&mut self, file: BufReader<fs_err::File>) -> Result<()> {
        let mut zip = zip::ZipArchive::new(file)?;
        for index in 0..zip.len() {
            let mut entry = zip.by_index(index)?;
            let name = String::from_utf8_lossy(entry.name_raw()).replace('\\', "/");
            let path = self.admit_entry(Path::new(&name))?;
            if entry.is_symlink() {
                let mut points_to = String::new();
                entry
                    .by_ref()
                    .take(MAX_LINK_BYTES)
                    .read_to_string(&mut points_to)?;
                self.add_symlink(path, Path::new(&points_to));
            } else if !name.ends_with('/') {
                self.check_room(entry.size())?;
                self.write(&path, entry)?;
            }
        }
        Ok(())
    }

    fn extract_tar(&mut self, file: impl Read) -> Result<()> {
        let unzipped = flate2::read::MultiGzDecoder::new(file).take(MAX_TAR_BYTES);
        let mut tar = tar::Archive::new(unzipped);
        for entry in tar.entries()? {
            self.extract_tar_entry(entry?)?;
        }
        // The checksum is at the very end.
        files::pump(tar.into_inner(), std::io::sink(), |_| ())?;
        Ok(())
    }

    fn extract_tar_entry(&mut self, entry: tar::Entry<impl Read>) -> Result<()> {
        let path = self.admit_entry(&entry.path()?)?;
        let kind = entry.header().entry_type();
        match entry.link_name()?.map(|name| name.into_owned()) {
            Some(points_to) if kind.is_symlink() => self.add_symlink(path, &points_to),
            Some(points_to) if kind.is_hard_link() => self.add_link(path, &points_to),
            _ if kind.is_file() => {
                let size = entry.size();
                self.check_room(size)?;
                let written = self.write(&path, entry)?;
                ensure!(
                    written == size,
                    "it ends in the middle of {}",
                    path.display()
                );
            }
            _ => {}
        }
        Ok(())
    }

    /// Counts an entry, and returns its path below the target.
    fn admit_entry(&mut self, name: &Path) -> Result<PathBuf> {
        self.entries += 1;
        ensure!(
            self.entries <= MAX_ENTRIES,
            "it has more than {MAX_ENTRIES} entries, the limit for a kit"
        );
        confined(name)
            .with_context(|| format!("its entry `{}` points outside the archive", name.display()))
    }

    fn check_room(&self, bytes: u64) -> Result<()> {
        ensure!(
            self.bytes.saturating_add(bytes) <= MAX_KIT_BYTES.0,
            "it unpacks to more than {MAX_KIT_BYTES}, the limit for a kit"
        );
        Ok(())
    }

    fn write(&mut self, relative: &Path, content: impl Read) -> Result<u64> {
        let path = self.target.join(relative);
        fs_err::create_dir_all(path.parent().unwrap_or(self.target))?;
        let file = fs_err::File::create(path)?;
        // An entry may be larger than it claims. One byte too many is enough to tell.
        let room = MAX_KIT_BYTES.0 - self.bytes;
        let written = files::pump(content.take(room + 1), file, |_| ())?;
        self.check_room(written)?;
        self.bytes += written;
        Ok(written)
    }

    /// What a symbolic link points to is relative to the link's own folder.
    fn add_symlink(&mut self, path: PathBuf, points_to: &Path) {
        let from_top = path.parent().unwrap_or(Path::new("")).join(points_to);
        self.add_link(path, &from_top);
    }

    /// Links that leave the archive, such as those under `./usr`, are dropped.
    fn add_link(&mut self, path: PathBuf, points_to: &Path) {
        if let Some(points_to) = confined(points_to) {
            self.links.push(ArchivedLink { path, points_to });
        }
    }

    /// Writes a copy for each link. A link to another link waits until that one is a file.
    fn copy_links(mut self) -> Result<()> {
        while let Some(link) = self.take_link_to_a_file() {
            if !self.target.join(&link.path).exists() {
                let original = fs_err::File::open(self.target.join(&link.points_to))?;
                self.write(&link.path, original)?;
            }
        }
        Ok(())
    }

    fn take_link_to_a_file(&mut self) -> Option<ArchivedLink> {
        let index = self
            .links
            .iter()
            .position(|link| self.target.join(&link.points_to).is_file())?;
        Some(self.links.swap_remove(index))
    }
}

/// The path without `.` and `..`. `None` if it leaves the folder that it is relative to.
fn confined(path: &Path) -> Option<PathBuf> {
    let mut clean = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir => {
                let had_parent = clean.pop();
                if !had_parent {
                    return None;
                }
            }
            // A colon would name a drive or a stream on Windows.
            Component::Normal(name) if !name.to_string_lossy().contains(':') => clean.push(name),
            _ => return None,
        }
    }
    Some(clean)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_path_leaves_the_target() {
        assert_eq!(
            confined(Path::new("./a/../b/c")),
            Some(PathBuf::from("b/c"))
        );
        for path in ["../a", "a/../../b", "/a", "a/b:c"] {
            assert_eq!(confined(Path::new(path)), None, "{path}");
        }
    }
}
