//! A bundle's matrix: what was measured, with exact builds.
//!
//! It is read from strangers, so it has no key that could name a file on this machine.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::firebird::config::Config;
use crate::firebird::version::Version;
use crate::kit::Channel;
use crate::matrix::RoundsSpec;
use crate::support::units::{Bytes, MB};
use crate::workload;

/// The `matrix.yaml` of a bundle, which is also a matrix that `fblab run` takes.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PinnedMatrix {
    pub name: String,
    pub engines: Vec<PinnedEngine>,
    pub databases: Vec<PinnedDatabase>,
    pub operations: Vec<PinnedOperation>,
    pub cache: Vec<String>,
    pub rounds: RoundsSpec,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub budget: Option<String>,
    pub via: Option<String>,
    pub fetch: Vec<Channel>,
    pub margin: String,
    pub timeout: Option<String>,
}

/// An engine of a bundle, by its build and the hash of its kit.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PinnedEngine {
    pub name: String,
    pub version: Option<String>,
    pub sha256: Option<String>,
    /// It comes only from the command line, never from the bundle.
    #[serde(skip_deserializing)]
    pub kit: Option<String>,
    pub baseline: Option<String>,
    pub workers: Option<u32>,
    pub page_size: Option<u32>,
    pub page_buffers: Option<u32>,
    pub forced_writes: Option<bool>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub config: BTreeMap<String, String>,
}

/// A database of a bundle. Its data is generated, unless the user supplies a source.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PinnedDatabase {
    pub name: String,
    pub generate: Option<PinnedGenerate>,
    /// It comes only from the command line, never from the bundle.
    #[serde(skip_deserializing)]
    pub source: Option<String>,
    pub prepare: Option<String>,
    pub age: bool,
    pub page_size: Option<u32>,
    pub page_buffers: Option<u32>,
    pub forced_writes: Option<bool>,
}

/// How a bundle's data is made: by fblab's generator from a size and a seed, as a twin, or by a
/// script.
#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PinnedGenerate {
    pub size: Option<String>,
    pub seed: Option<u64>,
    /// The bundle's file with a shape.
    pub like: Option<String>,
    /// It comes only from the command line, never from the bundle.
    #[serde(skip_deserializing)]
    pub scale: Option<String>,
    pub sql: Option<String>,
}

/// An operation of a bundle.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
pub enum PinnedOperation {
    BuiltIn(PinnedBuiltIn),
    Script(PinnedScript),
}

/// The exact name of a built-in operation. No other text of a stranger's reaches the matrix.
#[derive(Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct PinnedBuiltIn(String);

/// A timed script of the sender's, by the names of its files in the bundle.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PinnedScript {
    pub name: String,
    pub sql: Option<String>,
    /// The files that take the place of `sql`, by the major version.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub variants: BTreeMap<String, String>,
    pub charset: Option<String>,
    pub user: Option<String>,
    pub role: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub triggers: bool,
    pub statement_timeout: Option<String>,
}

impl PinnedMatrix {
    pub fn to_yaml(&self) -> Result<String> {
        let yaml = serde_yaml::to_string(self)?;
        let lines = yaml.lines().filter(|line| !line.ends_with(": null"));
        Ok(lines.map(|line| format!("{line}\n")).collect())
    }

    /// Every field that names an SQL file.
    pub fn script_files(&mut self) -> Vec<&mut String> {
        let mut files = Vec::new();
        for database in &mut self.databases {
            files.extend(&mut database.prepare);
            if let Some(generate) = &mut database.generate {
                files.extend(&mut generate.sql);
            }
        }
        for operation in &mut self.operations {
            if let PinnedOperation::Script(script) = operation {
                files.extend(&mut script.sql);
                files.extend(script.variants.values_mut());
            }
        }
        files
    }
}

impl PinnedDatabase {
    /// `None` unless fblab's own generator makes its data.
    pub fn generated_size(&self) -> Option<&str> {
        self.generate.as_ref()?.size.as_deref()
    }
}

impl PinnedOperation {
    /// `None` if no built-in operation has this name.
    pub fn built_in(name: &str) -> Option<Self> {
        let spec = workload::public_job(name)?;
        Some(Self::BuiltIn(PinnedBuiltIn(spec.name().to_owned())))
    }

    pub fn name(&self) -> &str {
        match self {
            Self::BuiltIn(PinnedBuiltIn(name)) => name,
            Self::Script(script) => &script.name,
        }
    }

    /// The bundle's file with the SQL that an engine of this version runs, if it runs any.
    pub fn script_file(&self, version: Version) -> Option<String> {
        let Self::Script(script) = self else {
            return None;
        };
        let variant = script.variants.get(&version.major().to_string());
        variant.or(script.sql.as_ref()).cloned()
    }
}

impl TryFrom<String> for PinnedBuiltIn {
    type Error = &'static str;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        match workload::public_job(&name) {
            Some(spec) if spec.name() == name => Ok(Self(name)),
            _ => Err("no built-in operation has this name"),
        }
    }
}

/// A size as a matrix reads it back, to the byte.
pub fn exact_size(Bytes(bytes): Bytes) -> String {
    if bytes.is_multiple_of(MB) {
        format!("{}MB", bytes / MB)
    } else {
        bytes.to_string()
    }
}

pub fn config_of(settings: &BTreeMap<String, String>) -> Config {
    Config::of(
        settings
            .iter()
            .map(|(key, value)| (key.as_str(), value.as_str())),
    )
}

/// Whether an engine's `workers` sets this key of `firebird.conf`.
pub fn is_set_by_workers(key: &str) -> bool {
    key.ends_with("ParallelWorkers")
}
