//! When, where and on which files a check or a rehearsal ran.

use std::path::{Path, PathBuf};

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::host::Host;
use crate::support::files;
use crate::support::words::words;

words! {
    /// What a file was given as.
    pub enum FileRole {
        Source = "source",
        Config = "config",
        DatabasesConf = "databases-conf",
        Fix = "fix",
        FixAfter = "fix-after",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tested {
    pub started: Timestamp,
    /// The version of fblab.
    pub fblab: String,
    pub host: Host,
    /// The backups and database files. A generated database has none.
    pub sources: Vec<TestedFile>,
    /// The configuration and the fixes.
    pub inputs: Vec<TestedFile>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TestedFile {
    pub role: FileRole,
    pub name: String,
    pub path: PathBuf,
    pub bytes: u64,
    pub modified: Option<Timestamp>,
    /// The hash of the whole file, as `sha256sum` or `certutil -hashfile` gives it.
    pub sha256: String,
}

impl TestedFile {
    pub fn read(role: FileRole, path: &Path) -> Result<Self> {
        Self::with_hash(role, path, files::sha256(path)?)
    }

    pub fn with_hash(role: FileRole, path: &Path, sha256: String) -> Result<Self> {
        let metadata = fs_err::metadata(path)?;
        let modified = metadata.modified().ok();
        Ok(Self {
            role,
            name: files::name_of(path),
            path: path.to_string_lossy().into_owned().into(),
            bytes: metadata.len(),
            modified: modified.and_then(|time| Timestamp::try_from(time).ok()),
            sha256,
        })
    }
}
