//! An original is one of the user's own files. It is opened for reading only, and no engine is
//! ever told its path.

use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};
use serde::Serialize;
use sha2::{Digest, Sha256};

use super::packing::Packing;
use super::remedy::USE_A_BACKUP;
use crate::firebird::header::DatabaseHeader;
use crate::host;
use crate::support::error::refuse;
use crate::support::progress::Progress;
use crate::support::units::{Bytes, KB, MB};
use crate::support::{files, ui};

const SAMPLES: u64 = 64;
/// Samples of this size cover the whole of a file of up to 64 MB.
const COVERING_SAMPLE_BYTES: u64 = MB;
const SPARSE_SAMPLE_BYTES: u64 = 64 * KB;

/// An original is a database or a backup, as it was when the lab first looked at it.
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

    /// This text changes whenever the content may have.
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
    /// This is known only where the samples do not cover the file. It is no part of the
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
