//! What a lab stores. Field names and values are a public contract; readers accept ones that they do not know.

pub mod collection;
mod completeness;
pub mod folder;
#[cfg(test)]
pub mod incident;
pub mod journal;
pub mod passes;
pub mod probes;
mod run;

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub use crate::host::{Disk, Host};
pub use run::{Flag, MachineLoad, OthersLoad, Run, Sample, StatementResult, Status};

use crate::words;

pub const FORMAT: u32 = 1;

words! {
    /// How a job reaches the engine.
    pub enum Via {
        /// The kit's own gfix, gbak and fbsvcmgr.
        Tools = "tools",
        /// The engine's built-in copies of those tools, through the Services API.
        Services = "services",
    }
}

words! {
    pub enum Cache {
        Cold = "cold",
        Warm = "warm",
    }
}

words! {
    pub enum Maintenance {
        /// gfix -v -full
        Validate = "validate",
        OnlineValidate = "online-validate",
        /// gbak -b -g
        Backup = "backup",
        /// A backup that also collects garbage
        CollectingBackup = "gbak -b",
        /// gfix -sweep
        Sweep = "sweep",
        /// gfix -mend
        Mend = "mend",
        /// gbak -c, with the time of each index
        Restore = "restore",
    }
}

/// A stored value, which a later release may have written.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Open<T> {
    Known(T),
    Other(String),
}

impl<T> From<T> for Open<T> {
    fn from(value: T) -> Self {
        Self::Known(value)
    }
}

impl<T: PartialEq> PartialEq<T> for Open<T> {
    fn eq(&self, value: &T) -> bool {
        matches!(self, Self::Known(known) if known == value)
    }
}

impl<T: fmt::Display> fmt::Display for Open<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Known(value) => value.fmt(f),
            Self::Other(word) => f.write_str(word),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Lab {
    pub format: u32,
    pub name: String,
    pub started: Timestamp,
    /// `None` while runs are missing.
    pub finished: Option<Timestamp>,
    /// The version of fblab.
    #[serde(default)]
    pub fblab: String,
    #[serde(default)]
    pub host: Host,
    #[serde(default)]
    pub method: Method,
    pub engines: Vec<Engine>,
    #[serde(default)]
    pub databases: Vec<Database>,
    #[serde(default)]
    pub copies: Vec<Copy>,
    /// What a reader should know before trusting the figures.
    #[serde(default)]
    pub notes: Vec<String>,
    #[serde(default)]
    pub runs: Vec<Run>,
}

/// How the lab was asked for, which is also what resuming it needs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Method {
    pub matrix: PathBuf,
    /// Where the matrix's relative paths start from, if that is not its own folder.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub matrix_folder: Option<PathBuf>,
    /// Covers the matrix and the scripts and site files that it names.
    pub matrix_digest: String,
    pub only: Vec<String>,
    pub kits: PathBuf,
    pub work: PathBuf,
    pub backup_to: Option<PathBuf>,
    pub operations: Vec<String>,
    pub caches: Vec<String>,
    pub rounds: u32,
    /// A fraction.
    pub margin: f64,
    pub timeout_seconds: Option<f64>,
    pub storage: Vec<Storage>,
    /// A hash of each timed script and its variants, by the operation's name.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub scripts: BTreeMap<String, String>,
    /// The switches that fblab adds to a command, by the command.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub added_switches: BTreeMap<String, String>,
    /// `--host-name`, which then stands for the machine's own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host_name: Option<String>,
}

pub const DEFAULT_MARGIN: f64 = 0.1;

impl Default for Method {
    fn default() -> Self {
        Self {
            matrix: PathBuf::new(),
            matrix_folder: None,
            matrix_digest: String::new(),
            only: Vec::new(),
            kits: PathBuf::new(),
            work: PathBuf::new(),
            backup_to: None,
            operations: Vec::new(),
            caches: Vec::new(),
            rounds: 0,
            margin: DEFAULT_MARGIN,
            timeout_seconds: None,
            storage: Vec::new(),
            scripts: BTreeMap::new(),
            added_switches: BTreeMap::new(),
            host_name: None,
        }
    }
}

/// A disk to project the results onto.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Storage {
    pub name: String,
    pub latency_seconds: f64,
    pub bytes_per_second: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Engine {
    pub name: String,
    /// As the running engine gave it.
    pub build: String,
    pub via: String,
    pub kit_sha256: String,
    /// The archive's or the folder's name.
    pub kit: String,
    pub platform: String,
    /// Only with `via: tools`.
    pub tools_build: Option<String>,
    /// The SHA-256 of each file that was added to the kit, by its place.
    pub added_files: BTreeMap<String, String>,
    pub baseline: Option<String>,
    pub workers: Option<u32>,
    pub config: BTreeMap<String, String>,
    /// Where the engine's `firebird.conf` differs from what the matrix and the site's file ask for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub config_changes: Vec<ConfigChange>,
}

words! {
    pub enum ChangeKind {
        Added = "added",
        Changed = "changed",
        Dropped = "dropped",
    }
}

/// What fblab did to one key of an engine's configuration.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ConfigChange {
    pub key: String,
    pub change: Open<ChangeKind>,
    /// The value in effect. A dropped key has none.
    pub value: Option<String>,
    pub reason: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Database {
    pub name: String,
    /// In words.
    pub origin: String,
    /// Changes when the source does.
    pub fingerprint: String,
    /// Of a source too large to be hashed whole. It changes with the file's content, and also with its attributes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub change_stamp: Option<String>,
    pub aged: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub generated: Option<Generated>,
    /// A hash of the `prepare` script.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prepared: Option<String>,
    /// A hash of them, as they may name tables.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub restore_switches: Option<String>,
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
pub struct Copy {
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
}

impl Engine {
    /// The numbers in its build.
    pub fn version(&self) -> Option<Vec<u32>> {
        self.build.trim_start_matches(|c: char| !c.is_ascii_digit()).split('.').map(|part| part.parse().ok()).collect()
    }
}

impl Lab {
    pub fn engine(&self, name: &str) -> Option<&Engine> {
        self.engines.iter().find(|engine| engine.name == name)
    }

    pub fn database(&self, name: &str) -> Option<&Database> {
        self.databases.iter().find(|database| database.name == name)
    }

    pub fn copy(&self, database: &str, engine: &str) -> Option<&Copy> {
        self.copies.iter().find(|copy| copy.database == database && copy.engine == engine)
    }

    /// Of the restore that made the copy and of the measured ones, each once. `None` if they were not recorded.
    pub fn restore_warnings(&self, database: &str, engine: &str) -> Option<Vec<&str>> {
        let mut all: Vec<&str> =
            self.copy(database, engine)?.restore_warnings.as_ref()?.iter().map(String::as_str).collect();
        let runs = self.runs.iter().filter(|run| run.database == database && run.engine == engine);
        for warning in runs.flat_map(|run| &run.restore_warnings) {
            if !all.contains(&warning.as_str()) {
                all.push(warning);
            }
        }
        Some(all)
    }

    /// The engine that the matrix compares it with. In results that name no baseline at all, that is the first.
    pub fn baseline_of(&self, engine: &str) -> Option<&str> {
        if self.engines.iter().any(|engine| engine.baseline.is_some()) || !self.method.only.is_empty() {
            return self.engine(engine)?.baseline.as_deref();
        }
        Some(self.engines.first()?.name.as_str()).filter(|first| *first != engine)
    }

    /// The databases that have runs, in their order.
    pub fn measured_databases(&self) -> Vec<&str> {
        let mut names: Vec<&str> = Vec::new();
        for run in &self.runs {
            if !names.contains(&run.database.as_str()) {
                names.push(&run.database);
            }
        }
        names
    }

    /// The number for the next run's id. Lines may have been removed from a damaged journal, so it is not their count.
    pub fn next_run_number(&self) -> usize {
        self.runs.iter().filter_map(Run::number).max().unwrap_or(0) + 1
    }
}
