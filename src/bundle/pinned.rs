//! A bundle's matrix: what a lab measured, with exact builds, and the gaps where it differs from
//! that lab.
//!
//! The matrix is read from strangers, so it has no key that could name a file on this machine.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::firebird::config::{self, Config};
use crate::firebird::versions::Version;
use crate::kit::Channel;
use crate::kit::catalogue::{self, Asset};
use crate::matrix::{MIN_GENERATED, RoundsSpec};
use crate::results::{CopyRecord, DatabaseRecord, EngineRecord, LabRecord};
use crate::support::units::{Bytes, MB, percent};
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
    /// A kit's location comes only from the command line, never from the bundle.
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
    /// A source comes only from the command line, never from the bundle.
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
    /// A scale comes only from the command line, never from the bundle.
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
fn is_set_by_workers(key: &str) -> bool {
    key.ends_with("ParallelWorkers")
}

/// The seed of the generated data that replaces a private database.
const SUBSTITUTE_SEED: u64 = 1;

/// The matrix has no script, and has generated data in place of private data.
pub fn pin_matrix(lab: &LabRecord) -> PinnedMatrix {
    let method = &lab.method;
    let databases: Vec<PinnedDatabase> = lab
        .databases
        .iter()
        .filter_map(|database| pin_database(database, lab))
        .collect();
    let engines = lab
        .engines
        .iter()
        .map(|engine| pin_engine(engine, lab, &databases))
        .collect();
    let operations = method
        .operations
        .iter()
        .filter_map(|name| PinnedOperation::built_in(name));
    let budget_seconds = method.auto.as_ref().and_then(|auto| auto.budget_seconds);
    PinnedMatrix {
        name: "replay".to_owned(),
        engines,
        databases,
        operations: operations.collect(),
        cache: method.caches.clone(),
        rounds: match method.auto {
            Some(_) => RoundsSpec::Auto,
            None => RoundsSpec::Fixed(method.rounds),
        },
        budget: budget_seconds.map(|seconds| format!("{seconds}s")),
        via: lab.engines.first().map(|engine| engine.via.clone()),
        fetch: channels(lab),
        margin: percent(method.margin),
        timeout: method.timeout_seconds.map(|seconds| format!("{seconds}s")),
    }
}

/// Wheels come first if the lab had one, and otherwise last.
fn channels(lab: &LabRecord) -> Vec<Channel> {
    let mut channels = Channel::ALL.to_vec();
    channels.retain(|&channel| channel != Channel::Wheel);
    if lab
        .engines
        .iter()
        .any(|engine| engine.kit.ends_with(".whl"))
    {
        channels.insert(0, Channel::Wheel);
    } else {
        channels.push(Channel::Wheel);
    }
    channels
}

/// `None` if the lab stopped before it had a copy of it.
fn pin_database(database: &DatabaseRecord, lab: &LabRecord) -> Option<PinnedDatabase> {
    let copy = lab
        .copies
        .iter()
        .find(|copy| copy.database == database.name)?;
    let generate = match database.generated {
        Some(generated) => from_generator(generated.bytes, generated.seed),
        None => {
            let whole_megabytes = copy.bytes.max(MIN_GENERATED.0).div_ceil(MB);
            from_generator(whole_megabytes * MB, SUBSTITUTE_SEED)
        }
    };
    Some(PinnedDatabase {
        name: database.name.clone(),
        generate: Some(generate),
        source: None,
        prepare: None,
        // A file that was copied as found had garbage of its own.
        age: database.aged || copy.old_versions.is_some_and(|versions| versions > 0),
        page_size: Some(copy.page_size),
        page_buffers: Some(header_buffers(copy, lab)),
        forced_writes: Some(copy.forced_writes),
    })
}

fn from_generator(bytes: u64, seed: u64) -> PinnedGenerate {
    PinnedGenerate {
        size: Some(exact_size(Bytes(bytes))),
        seed: Some(seed),
        ..PinnedGenerate::default()
    }
}

/// The page buffers in the copy's header, as far as those in effect tell. 0 leaves them to the
/// engine's configuration.
fn header_buffers(copy: &CopyRecord, lab: &LabRecord) -> u32 {
    let engine = lab.engine(&copy.engine);
    let by_default = engine.map(|engine| config_of(&engine.config).page_buffers(0));
    if by_default == Some(copy.page_buffers) {
        0
    } else {
        copy.page_buffers
    }
}

fn pin_engine(
    engine: &EngineRecord,
    lab: &LabRecord,
    databases: &[PinnedDatabase],
) -> PinnedEngine {
    let mut pinned = PinnedEngine {
        name: engine.name.clone(),
        version: version_of(engine).map(|version| version.to_string()),
        sha256: Some(engine.kit_sha256.clone()),
        kit: None,
        baseline: engine.baseline.clone(),
        workers: engine.workers,
        page_size: None,
        page_buffers: None,
        forced_writes: None,
        config: settings_for_a_matrix(engine),
    };
    for database in databases {
        let Some(copy) = lab.copy(&database.name, &engine.name) else {
            continue;
        };
        pin_if_different(&mut pinned.page_size, database.page_size, copy.page_size);
        pin_if_different(
            &mut pinned.page_buffers,
            database.page_buffers,
            header_buffers(copy, lab),
        );
        pin_if_different(
            &mut pinned.forced_writes,
            database.forced_writes,
            copy.forced_writes,
        );
        // A matrix must say that it bypasses the file cache, where a site's file need not.
        if !copy.file_cache && !config_of(&pinned.config).chooses_file_cache() {
            let threshold = config::DEFAULT_THRESHOLD.to_string();
            pinned
                .config
                .insert(config::THRESHOLD.to_owned(), threshold);
        }
    }
    pinned
}

/// An engine gets its own value from the first of its copies that differs from its database.
fn pin_if_different<T: PartialEq>(of_engine: &mut Option<T>, of_database: Option<T>, of_copy: T) {
    if of_engine.is_none() && of_database.as_ref() != Some(&of_copy) {
        *of_engine = Some(of_copy);
    }
}

/// A site's file may contain what a matrix would refuse, and `workers` sets its own keys.
fn settings_for_a_matrix(engine: &EngineRecord) -> BTreeMap<String, String> {
    let mut settings = engine.config.clone();
    for setting in config_of(&engine.config).settings {
        let is_of_workers = engine.workers.is_some() && is_set_by_workers(&setting.key);
        let is_impersonal = config::is_impersonal(&setting.key, &setting.value);
        if is_of_workers || !is_impersonal || setting.check().is_err() {
            settings.remove(&setting.key);
        }
    }
    settings
}

pub fn version_of(engine: &EngineRecord) -> Option<Version> {
    Some(Version(engine.version()?.try_into().ok()?))
}

pub fn is_known_release(engine: &EngineRecord) -> bool {
    version_of(engine).is_some_and(catalogue::contains)
}

/// The archive that Firebird would publish for the engine's version and platform.
pub fn official_archive(engine: &EngineRecord) -> Option<Asset> {
    Asset::of(version_of(engine)?, &engine.platform.parse().ok()?)
}

/// Whether the kit is official, by the published hash where there is one, and otherwise by its
/// name.
fn has_published_kit(engine: &EngineRecord) -> bool {
    const WHEEL_PREFIX: &str = "firebird_embedded-";
    if engine.kit.starts_with(WHEEL_PREFIX) {
        return true;
    }
    official_archive(engine).is_some_and(|archive| match archive.sha256 {
        Some(published) => published == engine.kit_sha256,
        None => archive.name == engine.kit,
    })
}

pub fn find_gaps(lab: &LabRecord, matrix: &PinnedMatrix) -> Vec<String> {
    let mut gaps = Vec::new();
    for pinned in &matrix.databases {
        if let Some(measured) = lab.database(&pinned.name) {
            gaps.extend(database_gaps(measured, pinned));
        }
        let mut copies = lab.copies.iter();
        if copies.any(|copy| copy.database == pinned.name && !copy.config.is_empty()) {
            gaps.push(format!(
                "{} had a block in databases.conf. The matrix has only the page buffers from it.",
                pinned.name
            ));
        }
    }
    for name in &lab.method.operations {
        if !matrix.operations.iter().any(|pinned| pinned.name() == name) {
            gaps.push(operation_gap(lab, name));
        }
    }
    for (measured, pinned) in lab.engines.iter().zip(&matrix.engines) {
        gaps.extend(engine_gaps(measured, pinned));
    }
    gaps
}

fn operation_gap(lab: &LabRecord, name: &str) -> String {
    let mut cases = lab.runs.iter().map(|run| &run.case);
    if cases.any(|case| case.operation == name && !case.is_script()) {
        return format!(
            "{name} is not in the matrix. A bundle replays single jobs, and scripts on one \
             connection."
        );
    }
    format!("The SQL of {name} is not included.")
}

fn database_gaps(measured: &DatabaseRecord, pinned: &PinnedDatabase) -> Vec<String> {
    let name = &pinned.name;
    let mut gaps = Vec::new();
    if measured.generated.is_none()
        && let Some(size) = pinned.generated_size()
    {
        gaps.push(format!(
            "{name} is private. The matrix has a generated database of {size} with the same \
             page size in its place, which was not measured."
        ));
    }
    let is_twin = pinned
        .generate
        .as_ref()
        .is_some_and(|generate| generate.like.is_some());
    if measured.prepared.is_some() && pinned.prepare.is_none() && !is_twin {
        gaps.push(format!("A script prepared {name}, and it is not included."));
    }
    if measured.fixed.is_some() {
        gaps.push(format!(
            "The new engines had {name} with a fix, which is not included."
        ));
    }
    if measured.restore_switches.is_some() {
        gaps.push(format!(
            "{name} was restored with further gbak switches, which are not included."
        ));
    }
    gaps
}

fn engine_gaps(measured: &EngineRecord, pinned: &PinnedEngine) -> Vec<String> {
    let name = &measured.name;
    let mut gaps = Vec::new();
    if !is_known_release(measured) {
        gaps.push(format!(
            "{name} is {}, which is no release that fblab knows. A replay needs its kit.",
            measured.build
        ));
    } else if !has_published_kit(measured) {
        gaps.push(format!(
            "The kit of {name} is not known to be the official one. A replay, and commands.txt, \
             take the release of the same number."
        ));
    }
    if !measured.added_files.is_empty() {
        gaps.push(format!(
            "Files were added to the kit of {name}, and they are not included."
        ));
    }
    for key in measured.config.keys() {
        if !pinned.config.contains_key(key) && !is_set_by_workers(key) {
            gaps.push(format!("The value of {key} on {name} is not included."));
        }
    }
    gaps
}
