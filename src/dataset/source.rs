//! The user's originals. They are opened for reading only, here, and no engine is ever told their paths.

use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;
use serde::Serialize;
use sha2::{Digest, Sha256};

use super::generator;
use crate::error::refuse;
use crate::firebird::backup::BackupHeader;
use crate::firebird::header::Header;
use crate::firebird::script::Script;
use crate::matrix::Origin;
use crate::results::{self, Generated};
use crate::ui::{self, Step};
use crate::units::{Bytes, KB, MB};
use crate::{files, host};

pub const USE_A_BACKUP: &str = "Make a backup with `gbak -b -g` and give that as `source:`.";

pub enum Source {
    Backup(Original, BackupHeader),
    Database(Original, Header),
    Files(Vec<(Original, Header)>),
    Generated { size: Bytes, seed: u64 },
    Scripted(Script),
}

pub struct Original {
    pub path: PathBuf,
    pub stamp: Stamp,
}

/// Tells a changed file without reading all of it: size, time, and a hash of the start, the end and places between.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Stamp {
    pub bytes: u64,
    modified: Option<(u64, u32)>,
    sample: String,
    /// Only where the samples do not cover the file. It is no part of the fingerprint, which a copy of the file shares.
    #[serde(skip)]
    change_time: Option<i128>,
}

impl Source {
    /// Refuses, from headers alone, whatever could not be copied safely or truly.
    pub fn inspect(origin: &Origin) -> Result<Self> {
        Ok(match origin {
            Origin::Generated { size, seed } => Self::Generated { size: *size, seed: *seed },
            Origin::Scripted(script) => Self::Scripted(script.clone()),
            Origin::Source(path) => recognise(path)?,
            Origin::Files(paths) => {
                let files = paths.iter().map(|path| match recognise(path)? {
                    Self::Database(original, header) => Ok((original, header)),
                    _ => Err(refuse(
                        format!("{} is a backup, and `files:` takes database files", path.display()),
                        "Give it as `source:`.",
                    )),
                });
                Self::Files(files.collect::<Result<_>>()?)
            }
        })
    }

    pub fn originals(&self) -> Vec<&Original> {
        match self {
            Self::Backup(original, _) | Self::Database(original, _) => vec![original],
            Self::Files(files) => files.iter().map(|(original, _)| original).collect(),
            Self::Generated { .. } | Self::Scripted(_) => Vec::new(),
        }
    }

    pub fn fingerprint(&self) -> String {
        match self {
            Self::Generated { size, seed } => files::digest(&(generator::REVISION, size.0, seed)),
            Self::Scripted(script) => script.digest.clone(),
            _ => files::digest(&self.originals().iter().map(|original| &original.stamp).collect::<Vec<_>>()),
        }
    }

    /// A hash of the originals' change times, where the fingerprint alone could miss a change.
    pub fn change_stamp(&self) -> Option<String> {
        let times: Vec<String> =
            self.originals().iter().filter_map(|original| Some(original.stamp.change_time?.to_string())).collect();
        (!times.is_empty()).then(|| files::digest(&times))
    }

    /// Changes whenever the content may have.
    pub fn version(&self) -> String {
        self.fingerprint() + &self.change_stamp().unwrap_or_default()
    }

    pub fn headers(&self) -> Vec<&Header> {
        match self {
            Self::Database(_, header) => vec![header],
            Self::Files(files) => files.iter().map(|(_, header)| header).collect(),
            Self::Backup(..) | Self::Generated { .. } | Self::Scripted(_) => Vec::new(),
        }
    }

    pub fn generated(&self) -> Option<Generated> {
        let Self::Generated { size, seed } = *self else { return None };
        Some(Generated { bytes: size.0, seed, revision: generator::REVISION })
    }

    /// The same from night to night, while a file's content changes.
    pub fn identity(&self) -> String {
        let paths: Vec<_> = self.originals().iter().map(|original| original.path.to_string_lossy()).collect();
        if paths.is_empty() { self.fingerprint() } else { files::digest(&paths) }
    }

    pub fn describe(&self) -> String {
        let named =
            |original: &Original| format!("{} ({})", files::name_of(&original.path), Bytes(original.stamp.bytes));
        match self {
            Self::Backup(original, _) => format!("restored from the backup {}", named(original)),
            Self::Database(original, _) => format!("restored from a backup of {}", named(original)),
            Self::Files(_) => format!(
                "copied as found from {}",
                self.originals().into_iter().map(named).collect::<Vec<_>>().join(", ")
            ),
            Self::Generated { size, seed } => format!("generated at {size} with seed {seed}"),
            Self::Scripted(script) => format!("generated by {}", script.name),
        }
    }
}

/// How a stored lab's database was generated. Older labs say so only in words, which their fingerprint confirms.
pub fn generated(database: &results::Database) -> Option<Generated> {
    database.generated.or_else(|| {
        let (size, seed) = database.origin.strip_prefix("generated at ")?.split_once(" with seed ")?;
        let source = Source::Generated { size: size.parse().ok()?, seed: seed.parse().ok()? };
        source.generated().filter(|_| source.fingerprint() == database.fingerprint)
    })
}

fn recognise(path: &Path) -> Result<Source> {
    let shown = path.display();
    if !path.is_file() {
        let cause =
            std::fs::metadata(path).map_or_else(|error| error.to_string(), |_| "it is not a plain file".to_owned());
        refuse_if_open(path)?;
        return Err(refuse(
            format!("cannot read the source {shown}: {cause}"),
            "Check the path. In a matrix it is relative to the matrix file.",
        ));
    }
    let start = files::first_bytes(path).or_else(|error| refuse_if_open(path).and(Err(error)))?;
    let original = Original { path: path.to_owned(), stamp: Stamp::of(path)? };
    if let Some(header) = Header::parse(&start) {
        check_database(&original, &header)?;
        return Ok(Source::Database(original, header));
    }
    match BackupHeader::parse(&start) {
        Some(header) if header.encrypted => Err(refuse(
            format!("{shown} is an encrypted backup"),
            "fblab holds no keys. Make an unencrypted backup, or use `generate:`.",
        )),
        Some(header) => Ok(Source::Backup(original, header)),
        None => Err(refuse(
            format!("{shown} is neither a Firebird database nor a gbak backup"),
            format!("Unpack it first if it is compressed. {USE_A_BACKUP}"),
        )),
    }
}

fn check_database(original: &Original, header: &Header) -> Result<()> {
    let refused = |cause: &str, remedy: &str| Err(refuse(format!("{} {cause}", original.path.display()), remedy));
    if header.nbackup_locked {
        return refused(
            "is locked by nbackup, so work on a copy would write to the original's delta file",
            &format!("{USE_A_BACKUP} For a copy of a locked file, `nbackup -F` on that copy also serves."),
        );
    }
    if let Some(secondary) = &header.secondary_file {
        return refused(
            &format!("is a multi-file database, so work on a copy would write to the original's {secondary}"),
            USE_A_BACKUP,
        );
    }
    if header.encrypted {
        return refused(
            "is encrypted, and fblab holds no keys",
            "Make an unencrypted backup with gbak and give that as `source:`, or use `generate:`.",
        );
    }
    if header.is_shadow {
        return refused("is a shadow file, not a database", USE_A_BACKUP);
    }
    if !original.stamp.bytes.is_multiple_of(u64::from(header.page_size)) {
        return refused(
            "ends in the middle of a page, so it is not a whole database",
            "Copy it again while no engine has it open.",
        );
    }
    refuse_if_open(&original.path)
}

fn refuse_if_open(path: &Path) -> Result<()> {
    let shown = path.display();
    match host::holder_of(path) {
        Ok(Some(holder)) => {
            return Err(refuse(
                format!("{shown} is open in {holder}, so a copy of it would not be consistent"),
                USE_A_BACKUP,
            ));
        }
        Err(error) if path.exists() => {
            ui::warn(format!("cannot tell whether an engine has {shown} open ({error}). It must be closed."))
        }
        Ok(None) | Err(_) => {}
    }
    Ok(())
}

impl Original {
    /// Changes whenever the content may have.
    pub fn version(&self) -> String {
        files::digest(&self.stamp) + &self.stamp.change_time.map(|time| time.to_string()).unwrap_or_default()
    }

    pub fn copy_to(&self, target: &Path) -> Result<()> {
        let is_database = Header::read(&self.path).is_ok();
        let unchanged = || -> Result<()> {
            if is_database {
                refuse_if_open(&self.path)?;
            }
            if Stamp::of(&self.path)? != self.stamp {
                let remedy = if is_database {
                    USE_A_BACKUP
                } else {
                    "Wait until the backup is complete, then run the lab again."
                };
                return Err(refuse(format!("{} changed while the lab was using it", self.path.display()), remedy));
            }
            Ok(())
        };
        unchanged()?;
        let mut step = Step::begin(format!("Copying {}", files::name_of(&self.path)), Some(self.stamp.bytes));
        files::copy(&self.path, target, |bytes| step.reached(bytes))?;
        unchanged()
    }
}

impl Stamp {
    fn of(path: &Path) -> Result<Self> {
        const PLACES: u64 = 64;
        let mut file = fs_err::File::open(path)?;
        let metadata = file.metadata()?;
        let bytes = metadata.len();
        // Up to 64 MB, the samples cover the whole file.
        let is_covered = bytes <= PLACES * MB;
        let length = if is_covered { MB } else { 64 * KB };
        let (mut hash, mut buffer) = (Sha256::new(), Vec::new());
        for start in
            (0..PLACES).map(|place| place * bytes.div_ceil(PLACES).max(length)).chain([bytes.saturating_sub(length)])
        {
            buffer.clear();
            file.seek(SeekFrom::Start(start))?;
            file.by_ref().take(length).read_to_end(&mut buffer)?;
            hash.update(&buffer);
        }
        let modified = metadata.modified().ok().and_then(|time| time.duration_since(SystemTime::UNIX_EPOCH).ok());
        Ok(Self {
            bytes,
            modified: modified.map(|time| (time.as_secs(), time.subsec_nanos())),
            sample: hex::encode(hash.finalize()),
            change_time: if is_covered { None } else { host::change_time(file.file()) },
        })
    }
}
