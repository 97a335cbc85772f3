//! A database and its copies as a lab records them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::support::words::words;

/// One database of a lab, and where its data came from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct DatabaseRecord {
    pub name: String,
    /// Where its data comes from, in words.
    pub origin: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub copy_method: Option<CopyMethod>,
    /// It changes when the source does.
    pub fingerprint: String,
    /// Only a source too large to be hashed whole has one. It changes with the file's content, and
    /// also with its attributes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub change_stamp: Option<String>,
    pub aged: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub generated: Option<Generated>,
    /// A hash of the `prepare` script.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prepared: Option<String>,
    /// A hash of the further restore switches, as they may name tables.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub restore_switches: Option<String>,
    /// The name under which a history follows it, although its source changes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub series: Option<String>,
}

/// A database that the lab went on without.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Unprepared {
    pub database: String,
    /// The whole error, with its remedy. It may quote the user's data.
    pub cause: String,
}

/// All that the generator needs to make the same rows again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Generated {
    pub bytes: u64,
    pub seed: u64,
    pub revision: u32,
}

/// One engine's copy of one database, with the settings that the engine reported on it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CopyRecord {
    pub database: String,
    pub engine: String,
    pub ods: String,
    pub bytes: u64,
    pub page_size: u32,
    pub page_buffers: u32,
    pub forced_writes: bool,
    /// Whether the engine's settings let it use the OS file cache.
    pub file_cache: bool,
    pub records: Option<u64>,
    /// The garbage that a sweep meets.
    pub old_versions: Option<u64>,
    /// What gbak warned of when it restored the copy. `None` in a lab that did not record that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub restore_warnings: Option<Vec<String>>,
    /// The name of its folder among the work folder's copies.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cache_key: Option<String>,
    /// The keys of its block in `databases.conf` that the engine was given.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub config: BTreeMap<String, String>,
}

words! {
    /// How a database's copies were made.
    pub enum CopyMethod {
        Restored = "restored",
        CopiedAsFound = "copied-as-found",
    }
}

impl DatabaseRecord {
    pub fn is_copied_as_found(&self) -> bool {
        match &self.copy_method {
            Some(method) => *method == CopyMethod::CopiedAsFound,
            // Labs without that field say it only in these words.
            None => self.origin.starts_with("copied"),
        }
    }
}
