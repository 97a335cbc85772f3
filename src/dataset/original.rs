//! Reads one of the user's own files, which may be compressed or in volumes. The file is opened for
//! reading only, and no engine is ever told its path.

use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};
use flate2::read::MultiGzDecoder;
use fs_err::File;
use serde::Serialize;
use sha2::{Digest, Sha256};
use zip::ZipArchive;

use crate::firebird::backup::{BackupHeader, VolumeHeader};
use crate::firebird::header::DatabaseHeader;
use crate::host;
use crate::support::error::refuse;
use crate::support::progress::Progress;
use crate::support::units::{Bytes, KB, MB};
use crate::support::{files, ui};

pub const USE_A_BACKUP: &str = "Make a backup with `gbak -b -g` and give that as `source:`.";

const SAMPLES: u64 = 64;
/// Samples of this size cover the whole of a file of up to 64 MB.
const COVERING_SAMPLE_BYTES: u64 = MB;
const SPARSE_SAMPLE_BYTES: u64 = 64 * KB;

/// An original is a database or a backup, as it was when the lab first looked at it.
#[derive(Clone)]
pub struct Original {
    pub path: PathBuf,
    pub stamp: Stamp,
    pub(super) packing: Packing,
    /// The size of its content.
    pub bytes: u64,
}

impl Original {
    pub(super) fn at(path: &Path) -> Result<Self> {
        let packing = Packing::of(path)?;
        Ok(Self {
            path: path.to_owned(),
            stamp: Stamp::with_volumes(path, &packing)?,
            bytes: packing.unpacked_bytes(path)?,
            packing,
        })
    }

    /// A text that changes whenever the content may have.
    pub(super) fn version(&self) -> String {
        let change_time = self.stamp.change_time.map(|time| time.to_string());
        files::digest(&self.stamp) + &change_time.unwrap_or_default()
    }

    pub(super) fn name_and_size(&self) -> String {
        format!(
            "{} ({})",
            files::name_of(&self.path),
            Bytes(self.stamp.bytes)
        )
    }

    /// Refuses an original that is open in an engine or has changed, before the copy or during it.
    pub(super) fn copy_to(&self, target: &Path) -> Result<()> {
        let is_database = DatabaseHeader::read(&self.path).is_ok();
        self.check_unchanged(is_database)?;
        let label = format!("Copying {}", files::name_of(&self.path));
        let mut progress = Progress::begin(label, Some(self.bytes));
        let report = |bytes| progress.reached(bytes);
        if self.packing == Packing::Plain {
            files::copy(&self.path, target, report)?;
        } else {
            let unpack = |content: &mut dyn Read| {
                files::pump(content, fs_err::File::create(target)?, report)
            };
            let unpacked = self.packing.read(&self.path, unpack);
            unpacked.with_context(|| format!("cannot unpack {}", self.path.display()))?;
        }
        self.check_unchanged(is_database)
    }

    /// The file, and any later volumes.
    pub(super) fn files(&self) -> Vec<&Path> {
        let mut paths = vec![self.path.as_path()];
        if let Packing::Volumes(later) = &self.packing {
            paths.extend(later.iter().map(PathBuf::as_path));
        }
        paths
    }

    /// The SHA-256 of each of `files`. It refuses an original that has changed since it was inspected.
    pub(super) fn hashes(&self) -> Result<Vec<String>> {
        let _progress = Progress::begin(format!("Hashing {}", files::name_of(&self.path)), None);
        let is_database = DatabaseHeader::read(&self.path).is_ok();
        self.check_unchanged(is_database)?;
        let hashes = self.files().into_iter().map(files::sha256).collect();
        self.check_unchanged(is_database)?;
        hashes
    }

    fn check_unchanged(&self, is_database: bool) -> Result<()> {
        if is_database {
            refuse_if_open(&self.path)?;
        }
        if Stamp::with_volumes(&self.path, &self.packing)? == self.stamp {
            return Ok(());
        }
        let remedy = if is_database {
            USE_A_BACKUP
        } else {
            "Wait until the backup is complete, then run the lab again."
        };
        Err(refuse(
            format!("{} changed while the lab was using it", self.path.display()),
            remedy,
        ))
    }
}

pub fn refuse_if_open(path: &Path) -> Result<()> {
    let shown = path.display();
    match host::holder_of(path) {
        Ok(Some(holder)) => Err(refuse(
            format!("{shown} is open in {holder}, so a copy of it would not be consistent"),
            USE_A_BACKUP,
        )),
        Err(error) if path.exists() => {
            ui::warn(format!(
                "cannot tell whether an engine has {shown} open ({error}). It must be closed."
            ));
            Ok(())
        }
        Ok(None) | Err(_) => Ok(()),
    }
}

/// A stamp tells that a file has changed, without reading all of it. Its JSON form is part of the
/// source's fingerprint.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Stamp {
    pub bytes: u64,
    modified: Option<(u64, u32)>,
    /// A hash of the file's start, its end and evenly spaced samples between them.
    sample: String,
    /// The change time, known only where the samples do not cover the file. It is no part of the
    /// fingerprint, which a copy of the file shares.
    #[serde(skip)]
    pub(super) change_time: Option<i128>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    later_volumes: Vec<Stamp>,
}

impl Stamp {
    fn with_volumes(path: &Path, packing: &Packing) -> Result<Self> {
        let mut stamp = Self::of(path)?;
        if let Packing::Volumes(later) = packing {
            for volume in later {
                let volume = Self::of(volume)?;
                stamp.change_time = stamp.change_time.max(volume.change_time);
                stamp.later_volumes.push(volume);
            }
        }
        Ok(stamp)
    }
    fn of(path: &Path) -> Result<Self> {
        let mut file = fs_err::File::open(path)?;
        let metadata = file.metadata()?;
        let bytes = metadata.len();
        let is_covered = bytes <= SAMPLES * COVERING_SAMPLE_BYTES;
        let sample_bytes = if is_covered {
            COVERING_SAMPLE_BYTES
        } else {
            SPARSE_SAMPLE_BYTES
        };
        let sample = hash_samples(&mut file, bytes, sample_bytes)?;
        Ok(Self {
            bytes,
            modified: seconds_and_nanoseconds(&metadata),
            sample,
            later_volumes: Vec::new(),
            change_time: if is_covered {
                None
            } else {
                host::change_time(file.file())
            },
        })
    }
}

/// The time of the last modification, in the form that stored fingerprints hashed it in.
fn seconds_and_nanoseconds(metadata: &std::fs::Metadata) -> Option<(u64, u32)> {
    let since_epoch = metadata
        .modified()
        .ok()?
        .duration_since(SystemTime::UNIX_EPOCH)
        .ok()?;
    Some((since_epoch.as_secs(), since_epoch.subsec_nanos()))
}

fn hash_samples(file: &mut fs_err::File, file_bytes: u64, sample_bytes: u64) -> Result<String> {
    let stride = file_bytes.div_ceil(SAMPLES).max(sample_bytes);
    let last_start = file_bytes.saturating_sub(sample_bytes);
    let starts = (0..SAMPLES).map(|index| index * stride).chain([last_start]);
    let mut hash = Sha256::new();
    let mut buffer = Vec::new();
    for start in starts {
        buffer.clear();
        file.seek(SeekFrom::Start(start))?;
        file.by_ref().take(sample_bytes).read_to_end(&mut buffer)?;
        hash.update(&buffer);
    }
    Ok(hex::encode(hash.finalize()))
}

const START_BYTES: u64 = 64 * KB;
const VOLUME_HEADER_BYTES: u64 = 100;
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

/// Finds the volumes by their headers, in the folder of the first.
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
