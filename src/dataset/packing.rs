//! Reads a source that is compressed, or that gbak has split into volumes.

use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use anyhow::Result;
use flate2::read::MultiGzDecoder;
use fs_err::File;
use jiff::civil::DateTime;
use zip::ZipArchive;

use crate::firebird::backup::BackupHeader;
use crate::firebird::header::DatabaseHeader;
use crate::host::KB;
use crate::support::error::refuse;
use crate::support::files;

const START_BYTES: u64 = 64 * KB;
const VOLUME_HEADER_BYTES: u64 = 100;
/// gbak writes the headers of all volumes when it starts.
const MAX_SECONDS_BETWEEN_HEADERS: i64 = 2;
/// A ZIP with more files is a kit, or something else that is not one source.
const MAX_FILES_IN_A_ZIP: usize = 8;

const COPY_IT_AGAIN: &str = "Copy it again, or make a new backup.";

/// How a source is stored.
#[derive(Clone, Debug, PartialEq)]
pub enum Packing {
    Plain,
    Gzip,
    /// The index of the source among the archive's files.
    Zip(usize),
    /// The volumes after the first, in their order.
    Volumes(Vec<PathBuf>),
}

impl Packing {
    pub fn of(path: &Path) -> Result<Self> {
        let start = files::first_bytes(path)?;
        if start.starts_with(b"\x1f\x8b") {
            return Ok(Self::Gzip);
        }
        if start.starts_with(b"PK\x03\x04") {
            return source_in_zip(path).map(Self::Zip);
        }
        match VolumeHeader::parse(&start) {
            Some(header) => later_volumes(path, header).map(Self::Volumes),
            None => Ok(Self::Plain),
        }
    }

    /// Gives `work` the unpacked content.
    pub fn read<T>(&self, path: &Path, work: impl FnOnce(&mut dyn Read) -> Result<T>) -> Result<T> {
        let mut file = File::open(path)?;
        match self {
            Self::Plain => work(&mut file),
            Self::Gzip => work(&mut MultiGzDecoder::new(file)).map_err(with_remedy_for_damage),
            Self::Zip(index) => {
                work(&mut ZipArchive::new(file)?.by_index(*index)?).map_err(with_remedy_for_damage)
            }
            Self::Volumes(later) => {
                file.seek(SeekFrom::Start(VOLUME_HEADER_BYTES))?;
                let mut joined: Box<dyn Read> = Box::new(file);
                for volume in later {
                    let mut file = File::open(volume)?;
                    file.seek(SeekFrom::Start(VOLUME_HEADER_BYTES))?;
                    joined = Box::new(joined.chain(file));
                }
                work(&mut joined)
            }
        }
    }

    pub fn first_bytes(&self, path: &Path) -> Result<Vec<u8>> {
        self.read(path, start_of)
    }

    /// For gzip above 4 GB this may be too low, as that format stores only 32 bits of the size.
    pub fn unpacked_bytes(&self, path: &Path) -> Result<u64> {
        let stored = files::size(path)?;
        match self {
            Self::Plain => Ok(stored),
            Self::Gzip => {
                let mut file = File::open(path)?;
                let mut low_bits = [0; 4];
                file.seek(SeekFrom::End(-4))?;
                file.read_exact(&mut low_bits)?;
                let mut bytes = u64::from(u32::from_le_bytes(low_bits));
                while bytes < stored / 2 {
                    bytes += 1 << u32::BITS;
                }
                Ok(bytes)
            }
            Self::Zip(index) => Ok(ZipArchive::new(File::open(path)?)?.by_index(*index)?.size()),
            Self::Volumes(later) => {
                let sizes = later.iter().map(|volume| files::size(volume));
                Ok(stored + sizes.sum::<Result<u64>>()?)
            }
        }
    }
}

/// Whether these bytes begin a database or a backup.
pub fn has_a_header(start: &[u8]) -> bool {
    DatabaseHeader::parse(start).is_some() || BackupHeader::parse(start).is_some()
}

/// Whether the file is a volume of a backup, and not its first.
pub fn is_later_volume(path: &Path) -> bool {
    VolumeHeader::read(path).is_some_and(|header| header.number > 1)
}

fn with_remedy_for_damage(error: anyhow::Error) -> anyhow::Error {
    match error.downcast_ref().map(io::Error::kind) {
        Some(ErrorKind::UnexpectedEof | ErrorKind::InvalidData | ErrorKind::InvalidInput) => {
            refuse(
                format!("it is cut short or damaged ({error})"),
                COPY_IT_AGAIN,
            )
        }
        _ => error,
    }
}

fn start_of(content: &mut dyn Read) -> Result<Vec<u8>> {
    let mut start = Vec::new();
    content.take(START_BYTES).read_to_end(&mut start)?;
    Ok(start)
}

fn source_in_zip(path: &Path) -> Result<usize> {
    let cannot_open = |error| {
        refuse(
            format!("it is cut short or damaged ({error})"),
            COPY_IT_AGAIN,
        )
    };
    let mut archive = ZipArchive::new(File::open(path)?).map_err(cannot_open)?;
    let mut sources = Vec::new();
    if archive.len() <= MAX_FILES_IN_A_ZIP {
        for index in 0..archive.len() {
            if has_a_header(&start_of(&mut archive.by_index(index)?)?) {
                sources.push(index);
            }
        }
    }
    match sources[..] {
        [index] => Ok(index),
        _ => Err(refuse(
            format!("{} is not a ZIP of one backup or database", path.display()),
            "Unpack it, and give the file that you mean.",
        )),
    }
}

/// Such as `InterBase/gbak,   Fri Jan  1 10:00:00 2027      , file No.    1 of    3, a.fbk`.
#[derive(Clone, Copy)]
struct VolumeHeader {
    written: DateTime,
    number: u32,
    total: u32,
}

impl VolumeHeader {
    fn read(path: &Path) -> Option<Self> {
        Self::parse(&files::first_bytes(path).ok()?)
    }

    fn parse(start: &[u8]) -> Option<Self> {
        let text = str::from_utf8(start.strip_prefix(b"InterBase/g")?.get(..60)?).ok()?;
        let (_tool, text) = text.split_once(',')?;
        let (time, numbers) = text.split_once(", file No.")?;
        let (number, total) = numbers.split_once("of")?;
        Some(Self {
            written: DateTime::strptime("%a %b %e %T %Y", time.trim()).ok()?,
            number: number.trim().parse().ok()?,
            total: total.trim().parse().ok()?,
        })
    }

    fn is_of_the_same_backup(self, first: Self) -> bool {
        let apart = self.written.duration_since(first.written).as_secs().abs();
        self.total == first.total && apart <= MAX_SECONDS_BETWEEN_HEADERS
    }
}

/// They are found by their headers, in the folder of the first.
fn later_volumes(path: &Path, first: VolumeHeader) -> Result<Vec<PathBuf>> {
    let shown = path.display();
    if first.number != 1 {
        return Err(refuse(
            format!("{shown} is volume {} of a backup", first.number),
            "Give its first volume. fblab finds the others in the same folder.",
        ));
    }
    let mut volumes = Vec::new();
    for entry in fs_err::read_dir(std::path::absolute(path)?.with_file_name(""))? {
        let file = entry?.path();
        let header = file.is_file().then(|| VolumeHeader::read(&file)).flatten();
        if let Some(header) = header.filter(|header| header.is_of_the_same_backup(first)) {
            volumes.push((header.number, file));
        }
    }
    let mut later = Vec::new();
    for number in 2..=first.total {
        let mut found = volumes.iter().filter(|(own, _)| *own == number);
        let cause = match (found.next(), found.next()) {
            (Some((_, file)), None) => {
                later.push(file.clone());
                continue;
            }
            (None, _) => "is missing",
            (Some(_), Some(_)) => "is there twice",
        };
        return Err(refuse(
            format!("volume {number} of the backup {shown} {cause}"),
            format!(
                "Put its {} volumes, and no others, into one folder.",
                first.total
            ),
        ));
    }
    Ok(later)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The start of a backup of format 10.
    const BACKUP: &[u8] = b"\x00\x02\x04\x0a\x00\x00\x00\x00 and so on";

    fn volume(number: u32, second: u32, content: &[u8]) -> Vec<u8> {
        let time = format!("Fri Jan  1 10:00:{second:02} 2027");
        let header = format!("InterBase/gbak,   {time}      , file No. {number:4} of    2, ");
        [format!("{header:100}").as_bytes(), content].concat()
    }

    fn unpacked(files: &[(&str, Vec<u8>)]) -> Result<Vec<u8>> {
        let folder = tempfile::tempdir()?;
        for (name, content) in files {
            std::fs::write(folder.path().join(name), content)?;
        }
        let path = folder.path().join(files[0].0);
        Packing::of(&path)?.first_bytes(&path)
    }

    #[test]
    fn volumes_are_joined_with_none_of_another_backup() {
        let (start, end) = BACKUP.split_at(5);
        let first = ("a", volume(1, 0, start));
        let stranger = ("b", volume(2, 30, b"other"));
        let second = ("c", volume(2, 1, end));
        let all = [first, stranger, second];
        assert_eq!(unpacked(&all).unwrap(), BACKUP);
        let error = |files| unpacked(files).unwrap_err().to_string();
        assert!(error(&all[..2]).contains("is missing"));
        assert!(error(&all[2..]).contains("is volume 2 of a backup"));
    }

    #[test]
    fn an_archive_that_is_cut_short_is_named_as_such() {
        for start in [&b"\x1f\x8b\x08\x00"[..], b"PK\x03\x04"] {
            let error = unpacked(&[("a", start.to_vec())]).unwrap_err();
            assert!(
                error.to_string().contains("cut short or damaged"),
                "{error}"
            );
        }
    }
}
