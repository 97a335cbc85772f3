//! A bundle's matrix: what was measured, with exact builds. It has no key that could name a stranger's file.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::firebird::config::{self, Config};
use crate::firebird::version::Version;
use crate::kit::Channel;
use crate::matrix::SMALLEST_GENERATED;
use crate::report::percent;
use crate::results::{self, Copy, Lab, Maintenance};
use crate::units::{Bytes, MB};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pinned {
    pub name: String,
    pub engines: Vec<Engine>,
    pub databases: Vec<Database>,
    pub operations: Vec<Operation>,
    pub cache: Vec<String>,
    pub rounds: u32,
    pub via: Option<String>,
    pub fetch: Vec<Channel>,
    pub margin: String,
    pub timeout: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Engine {
    pub name: String,
    pub version: Option<String>,
    pub sha256: Option<String>,
    /// Only ever from the command line.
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

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Database {
    pub name: String,
    pub generate: Option<Generate>,
    /// Only ever from the command line.
    #[serde(skip_deserializing)]
    pub source: Option<String>,
    pub prepare: Option<String>,
    pub age: bool,
    pub page_size: Option<u32>,
    pub page_buffers: Option<u32>,
    pub forced_writes: Option<bool>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Generate {
    pub size: Option<String>,
    pub seed: Option<u64>,
    pub sql: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(untagged, deny_unknown_fields)]
pub enum Operation {
    Maintenance(Maintenance),
    Script {
        name: String,
        sql: Option<String>,
        #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
        variants: BTreeMap<String, String>,
    },
}

pub fn version(engine: &results::Engine) -> Option<Version> {
    Some(Version(engine.version()?.try_into().ok()?))
}

pub fn config_of(settings: &BTreeMap<String, String>) -> Config {
    Config::of(settings.iter().map(|(key, value)| (key.as_str(), value.as_str())))
}

impl Pinned {
    /// With no script, and with generated data in place of private data.
    pub fn of(lab: &Lab) -> Self {
        let method = &lab.method;
        let databases: Vec<Database> = lab.databases.iter().filter_map(|one| database(one, lab)).collect();
        let is_wheel = |engine: &results::Engine| engine.kit.ends_with(".whl");
        let mut fetch = Channel::ALL.to_vec();
        fetch.sort_by_key(|&channel| (channel == Channel::Wheel) != lab.engines.iter().any(is_wheel));
        Self {
            name: "replay".to_owned(),
            engines: lab.engines.iter().map(|one| engine(one, lab, &databases)).collect(),
            databases,
            operations: method
                .operations
                .iter()
                .filter_map(|name| name.parse().ok())
                .map(Operation::Maintenance)
                .collect(),
            cache: method.caches.clone(),
            rounds: method.rounds,
            via: lab.engines.first().map(|engine| engine.via.clone()),
            fetch,
            margin: percent(method.margin),
            timeout: method.timeout_seconds.map(|seconds| format!("{seconds}s")),
        }
    }

    pub fn to_yaml(&self) -> anyhow::Result<String> {
        let text = serde_yaml::to_string(self)?;
        Ok(text.lines().filter(|line| !line.ends_with(": null")).map(|line| format!("{line}\n")).collect())
    }

    /// Every place that names an SQL file.
    pub fn scripts(&mut self) -> Vec<&mut String> {
        let mut all: Vec<&mut String> = Vec::new();
        for database in &mut self.databases {
            all.extend(
                database.prepare.iter_mut().chain(database.generate.iter_mut().flat_map(|generate| &mut generate.sql)),
            );
        }
        for operation in &mut self.operations {
            if let Operation::Script { sql, variants, .. } = operation {
                all.extend(sql.iter_mut().chain(variants.values_mut()));
            }
        }
        all
    }
}

/// The header's value, as far as the buffers in effect tell it.
fn header_buffers(copy: &Copy, lab: &Lab) -> u32 {
    let by_default = lab.engine(&copy.engine).map(|engine| config_of(&engine.config).page_buffers(0));
    if by_default == Some(copy.page_buffers) { 0 } else { copy.page_buffers }
}

/// `None` if the lab stopped before it had a copy of it.
fn database(database: &results::Database, lab: &Lab) -> Option<Database> {
    let copy = lab.copies.iter().find(|copy| copy.database == database.name)?;
    let stand_in = (copy.bytes.max(SMALLEST_GENERATED.0).div_ceil(MB) * MB, 1);
    let (bytes, seed) = database.generated.map_or(stand_in, |generated| (generated.bytes, generated.seed));
    Some(Database {
        name: database.name.clone(),
        generate: Some(Generate { size: Some(exactly(Bytes(bytes))), seed: Some(seed), sql: None }),
        source: None,
        prepare: None,
        // A file that was copied as found had garbage of its own.
        age: database.aged || copy.old_versions > Some(0),
        page_size: Some(copy.page_size),
        page_buffers: Some(header_buffers(copy, lab)),
        forced_writes: Some(copy.forced_writes),
    })
}

pub fn exactly(size: Bytes) -> String {
    if size.0.is_multiple_of(MB) { format!("{}MB", size.0 / MB) } else { size.0.to_string() }
}

fn engine(engine: &results::Engine, lab: &Lab, databases: &[Database]) -> Engine {
    let copies = || databases.iter().filter_map(|database| Some((database, lab.copy(&database.name, &engine.name)?)));
    let mut config = engine.config.clone();
    // A site's file may hold what a matrix would refuse, and `workers` sets its own keys.
    for setting in config_of(&engine.config).settings {
        let is_of_workers = engine.workers.is_some() && setting.key.ends_with("ParallelWorkers");
        if is_of_workers || setting.check().is_err() || !config::is_impersonal(&setting.key, &setting.value) {
            config.remove(&setting.key);
        }
    }
    // A matrix must say so, where a site's file need not.
    if copies().any(|(_, copy)| !copy.file_cache) && !config_of(&config).chooses_file_cache() {
        config.insert(config::THRESHOLD.to_owned(), config::DEFAULT_THRESHOLD.to_string());
    }
    fn own<T: PartialEq>(mut values: impl Iterator<Item = (Option<T>, T)>) -> Option<T> {
        values.find(|(of_database, of_copy)| of_database.as_ref() != Some(of_copy)).map(|(_, of_copy)| of_copy)
    }
    Engine {
        name: engine.name.clone(),
        version: version(engine).map(|version| version.to_string()),
        sha256: Some(engine.kit_sha256.clone()),
        kit: None,
        baseline: engine.baseline.clone(),
        workers: engine.workers,
        page_size: own(copies().map(|(database, copy)| (database.page_size, copy.page_size))),
        page_buffers: own(copies().map(|(database, copy)| (database.page_buffers, header_buffers(copy, lab)))),
        forced_writes: own(copies().map(|(database, copy)| (database.forced_writes, copy.forced_writes))),
        config,
    }
}
