//! An engine as a lab records it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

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
