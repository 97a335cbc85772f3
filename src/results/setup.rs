//! The engines, the databases and their copies, as a lab records them.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::support::text::listed;
use crate::support::units::{counted, grouped};
use crate::support::words::words;

words! {
    /// How a job reaches the engine.
    pub enum Via {
        /// The kit's own gfix, gbak and fbsvcmgr.
        Tools = "tools",
        /// The engine's built-in copies of those tools, through the Services API.
        Services = "services",
    }
}

/// One engine of a lab, with its exact build and settings.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct EngineRecord {
    pub name: String,
    /// The version string that the running engine gave.
    pub build: String,
    pub via: String,
    pub kit_sha256: String,
    /// The archive's or the folder's name.
    pub kit: String,
    pub platform: String,
    /// The build of the kit's tools, which is recorded only with `via: tools`.
    pub tools_build: Option<String>,
    /// The SHA-256 of each file that was added to the kit, by its path in the kit.
    pub added_files: BTreeMap<String, String>,
    pub baseline: Option<String>,
    pub workers: Option<u32>,
    pub config: BTreeMap<String, String>,
    /// Where the engine's `firebird.conf` differs from what the matrix and the site's file ask for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub config_changes: Vec<ConfigChange>,
}

impl EngineRecord {
    /// The numbers in its build.
    pub fn version(&self) -> Option<Vec<u32>> {
        let numbers = self.build.trim_start_matches(|c: char| !c.is_ascii_digit());
        numbers.split('.').map(|part| part.parse().ok()).collect()
    }
}

words! {
    /// What fblab did to a key of `firebird.conf`.
    pub enum ChangeKind {
        Added = "added",
        Changed = "changed",
        Dropped = "dropped",
    }
}

words! {
    /// Why fblab added, changed or dropped a key of `firebird.conf`.
    pub enum ChangeReason {
        Confined = "the engine must stay inside the work folder",
        NotEmbedded = "an embedded engine does not use that",
        NoSuchKey = "this version has no such key",
        /// Only labs of earlier releases have it.
        NoValue = "the site's file gives it no value",
        OtherSpelling = "this version ignores that spelling of its value",
        Workers = "`workers` asks for that",
    }
}

/// What fblab did to one key of an engine's configuration.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ConfigChange {
    pub key: String,
    pub change: ChangeKind,
    /// The value in effect. A dropped key has none.
    pub value: Option<String>,
    pub reason: ChangeReason,
}

/// One database of a lab, and where its data came from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct DatabaseRecord {
    pub name: String,
    /// Where its data comes from, in words.
    pub origin: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub copy_method: Option<CopyMethod>,
    /// The fingerprint changes when the source does.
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
    /// A hash of the scripts of `fix` and `fix_after`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fixed: Option<String>,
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

/// How close a twin is to its shape. The figures are taken from the twin as it was built, before
/// any engine got its copy.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct TwinCloseness {
    /// The pages of all tables, blobs and index leaves.
    pub pages: u64,
    /// The same in the shape, times the scale.
    pub pages_wanted: u64,
    pub tables: usize,
    pub close_tables: usize,
    pub indices: usize,
    pub close_indices: usize,
    /// The first few that are not close.
    pub far: Vec<String>,
    /// The releases that the shape was taken on, and that the twin was built on.
    pub wanted_on: String,
    pub built_on: String,
    /// Whole sentences.
    pub gaps: Vec<String>,
}

impl fmt::Display for TwinCloseness {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "Its tables and indices take {}, where its shape gives {}. Tables within 10% or eight \
             pages of the shape: {} of {}. Indices within 10% of its selectivity: {} of {}.",
            counted(self.pages as usize, "page"),
            grouped(self.pages_wanted),
            self.close_tables,
            self.tables,
            self.close_indices,
            self.indices
        )?;
        if !self.far.is_empty() {
            write!(
                f,
                " Further off, or of another depth, are {}.",
                listed(&self.far)
            )?;
        }
        if self.wanted_on != self.built_on {
            write!(
                f,
                " The shape is of {}, and the twin was built on {}.",
                self.wanted_on, self.built_on
            )?;
        }
        self.gaps.iter().try_for_each(|gap| write!(f, " {gap}"))
    }
}
