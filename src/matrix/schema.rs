//! The matrix as it is typed, and its JSON Schema for editors. The doc comments become the
//! descriptions in that schema.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use itertools::Itertools;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::Deserialize;
use serde_json::{Value, json};

use super::names::BuiltIn;
use super::values::{
    Bandwidth, ConfigValue, KitHash, LoginName, OneOrMany, Percent, Rate, RawRounds, Scale,
    ShortOrLong, Typed,
};
use crate::firebird::charset::Charset;
use crate::firebird::versions::{ClientVersion, Release};
use crate::kit::Channel;
use crate::results::{Cache, Via};
use crate::support::units::Bytes;

/// A path as it is typed, which may be relative to the matrix.
pub type RawPath = Typed<String>;
/// Keys of `firebird.conf`, in lower case, with their values.
pub type RawConfig = BTreeMap<String, Typed<ConfigValue>>;
/// An entry of `engines`: a version, or a map.
pub type RawEngineEntry = ShortOrLong<Typed<Release>, RawEngine>;
/// An entry of `databases`: the path of a source, or a map.
pub type RawDatabaseEntry = ShortOrLong<RawPath, RawDatabase>;
/// An entry of `operations`: the name of a built-in one, a command, or a map.
pub type RawOperationEntry = ShortOrLong<RawOperationName, Box<RawOperation>>;
/// The value of `bystanders`: true, false, or a map.
pub type RawBystandersEntry = ShortOrLong<Typed<bool>, RawBystanders>;
/// The value of `generate`: a size, or a map.
pub type RawGenerateEntry = ShortOrLong<Typed<Bytes>, RawGenerate>;
/// An entry of `accept`: the path of a file with such entries, or a map.
pub type RawAcceptedEntry = ShortOrLong<RawPath, RawAccepted>;

/// A version matrix for fblab. Paths are relative to this file.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Matrix")]
pub struct RawMatrix {
    /// Names the lab and its folder. Default: this file's name.
    pub name: Option<Typed<String>>,
    /// The first is the baseline; each other one is compared with it.
    pub engines: OneOrMany<RawEngineEntry>,
    /// The site's firebird.conf. Its paths and network keys are left out.
    pub config_file: Option<RawPath>,
    /// firebird.conf keys for every engine, on top of config_file.
    pub config: Option<RawConfig>,
    /// The site's databases.conf. Each database gets the block of its name or its `alias`.
    pub databases_conf: Option<RawPath>,
    pub databases: OneOrMany<RawDatabaseEntry>,
    /// For `fblab check`: the version of the oldest client library in use. Default: production's.
    pub client_version: Option<Typed<ClientVersion>>,
    /// The UDFs, external routines and libraries that database triggers in a replay, and stored code
    /// in a check, may call. A database trigger's own name lets it fire in a replay.
    pub allow: Option<OneOrMany<Typed<String>>>,
    /// `json_schema` replaces this sentence by the list of the default operations.
    pub operations: Option<OneOrMany<RawOperationEntry>>,
    /// The state of the OS cache at the start of a run. Default: cold.
    pub cache: Option<OneOrMany<Typed<Cache>>>,
    /// How often each case is measured, or `auto` to measure until it is decided. Default: 6.
    pub rounds: Option<Typed<RawRounds>>,
    /// With `rounds: auto`, the time for all runs, such as 8h. Default: at least 1h.
    pub budget: Option<Typed<Duration>>,
    /// Default: tools if every kit has them, else services.
    pub via: Option<Typed<Via>>,
    /// Where missing kits come from, in order. FBLAB_FETCH overrides it.
    pub fetch: Option<OneOrMany<Typed<Channel>>>,
    /// The smallest change in time that matters. Default: 10%.
    pub margin: Option<Typed<Percent>>,
    /// Per run, such as 2h. No default.
    pub timeout: Option<Typed<Duration>>,
    /// The folder that measured backups are written to. Default: the work folder.
    pub backup_to: Option<RawPath>,
    /// Other disks to project the cold runs onto.
    pub storage: Option<OneOrMany<RawStorage>>,
    /// The problems that you have decided to live with, or a file that lists them.
    pub accept: Option<OneOrMany<RawAcceptedEntry>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Accepted", extend("required" = ["id", "reason"]))]
pub struct RawAccepted {
    /// An id from a report. A `*` stands for any text.
    pub id: Option<Typed<String>>,
    /// Why the problem may stay. Every report shows it.
    pub reason: Option<String>,
    /// Limits the entry to the databases with this name or pattern.
    pub database: Option<Typed<String>>,
}

/// A built-in operation in any of its spellings, or a command. `json_schema` writes its definition.
#[derive(Deserialize, JsonSchema)]
#[serde(from = "String")]
#[schemars(rename = "Maintenance")]
pub struct RawOperationName {
    pub typed: String,
}

impl From<String> for RawOperationName {
    fn from(typed: String) -> Self {
        Self { typed }
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "TimedScript")]
pub struct RawOperation {
    pub name: Option<Typed<String>>,
    /// The script for every version that has no variant.
    pub sql: Option<RawPath>,
    /// Scripts by major version, such as { 5: q1-v5.sql }.
    pub variants: Option<BTreeMap<String, RawPath>>,
    /// A Firebird trace to replay, instead of a script. Give a list or a pattern for rotated files.
    pub trace: Option<OneOrMany<RawPath>>,
    /// The one of the trace's databases to replay, by its path, its file's name or its alias.
    pub database: Option<Typed<String>>,
    /// The connection's character set. Default: the script's SET NAMES, or else UTF8.
    pub charset: Option<Typed<Charset>>,
    /// The user that runs the script. It needs no password. Default: SYSDBA.
    pub user: Option<Typed<LoginName>>,
    /// A role that is granted to the user.
    pub role: Option<Typed<LoginName>>,
    /// Whether triggers on connect, disconnect and transactions fire. Default: true for a trace,
    /// and false for a script.
    pub triggers: Option<Typed<bool>>,
    /// A statement that takes longer is cancelled. Default: the matrix's timeout, or else 1h.
    pub statement_timeout: Option<Typed<Duration>>,
    /// The number of connections that run the script at once.
    pub clients: Option<Typed<u64>>,
    /// One built-in operation or command, instead of a script.
    pub run: Option<RawOperationName>,
    /// Several of them, which run in order on one copy.
    pub steps: Option<OneOrMany<RawOperationName>>,
    /// The time that `run` or `steps` may take on all databases together, such as 45m. With
    /// `run: upgrade`, it is the downtime.
    pub window: Option<Typed<Duration>>,
    /// Others connect and query while `run` or `steps` work, and their waits are measured.
    pub bystanders: Option<RawBystandersEntry>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Bystanders")]
pub struct RawBystanders {
    /// The statements that they run on the job's database. Default: a trivial query.
    pub sql: Option<RawPath>,
    /// How often each kind of request is due. Default: 20/s.
    pub rate: Option<Typed<Rate>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Storage")]
pub struct RawStorage {
    pub name: Typed<String>,
    /// The time of one small read, such as 0.15ms.
    pub latency: Typed<Duration>,
    /// Such as 386MB/s.
    pub bandwidth: Typed<Bandwidth>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Engine")]
pub struct RawEngine {
    pub name: Option<Typed<String>>,
    /// A release, such as 5.0.4. 5.0 means the newest known 5.0.x.
    pub version: Option<Typed<Release>>,
    #[schemars(description = "An archive, a wheel or an installed folder; \
        a pattern with * or ?, of which the newest match is used; or a URL.")]
    pub kit: Option<RawPath>,
    /// The hash that the kit must have.
    pub sha256: Option<Typed<KitHash>>,
    /// Files to add to the kit, by their place in it, such as UDF/site.dll.
    pub add_files: Option<OneOrMany<RawAddedFile>>,
    /// The name of the engine to compare with, instead of the first.
    pub baseline: Option<Typed<String>>,
    /// Parallel workers, from Firebird 5.
    pub workers: Option<Typed<u64>>,
    pub page_size: Option<Typed<Bytes>>,
    pub page_buffers: Option<Typed<u64>>,
    pub forced_writes: Option<Typed<bool>>,
    /// Takes the place of the matrix's config_file for this engine.
    pub config_file: Option<RawPath>,
    /// firebird.conf keys for this engine alone.
    pub config: Option<RawConfig>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "AddedFile")]
pub struct RawAddedFile {
    pub file: RawPath,
    /// The kit's folder that gets it: UDF, plugins, plugins/udr, intl, lib or `.`.
    pub to: RawPath,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Database")]
pub struct RawDatabase {
    pub name: Option<Typed<String>>,
    #[schemars(
        description = "A gbak backup or a closed database file. Each engine gets a restore \
        of it. A folder or a pattern gives one database for each file."
    )]
    pub source: Option<RawPath>,
    /// The database's alias in databases_conf, if that is not its name.
    pub alias: Option<Typed<String>>,
    /// A history follows it under this name, although its source changes every night.
    pub series: Option<Typed<String>>,
    /// Closed database files, copied as they are. Each engine gets the newest ODS that it opens.
    pub files: Option<OneOrMany<RawPath>>,
    pub generate: Option<RawGenerateEntry>,
    /// An SQL script to run on each engine's copy, untimed.
    pub prepare: Option<RawPath>,
    /// An SQL script to run on the old engine, before the backup that the new engines restore.
    pub fix: Option<RawPath>,
    /// An SQL script to run on the new engines, after the restore.
    pub fix_after: Option<RawPath>,
    /// Extra gbak -c switches, such as -fix_fss_data WIN1252.
    pub restore_switches: Option<OneOrMany<Typed<String>>>,
    #[schemars(description = "Leaves an old version behind every tenth row. \
        Default: true when sweep or gbak -b is measured.")]
    pub age: Option<Typed<bool>>,
    pub page_size: Option<Typed<Bytes>>,
    pub page_buffers: Option<Typed<u64>>,
    pub forced_writes: Option<Typed<bool>>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Generate")]
pub struct RawGenerate {
    /// Such as 1GB.
    pub size: Option<Typed<Bytes>>,
    /// Default: 1.
    pub seed: Option<Typed<u64>>,
    /// An SQL script that builds the database, instead of size and seed.
    pub sql: Option<RawPath>,
    /// A source, or a file from `fblab shape`, to build a twin of.
    pub like: Option<RawPath>,
    /// The twin's rows as a share of the original's. Default: 100%.
    pub scale: Option<Typed<Scale>>,
}

/// The schema is generated from the types. It describes each value's usual spelling; `parse`
/// accepts more.
pub fn json_schema(built_ins: &[BuiltIn]) -> Result<String> {
    let generator = SchemaSettings::draft07().into_generator();
    let mut schema = generator.into_root_schema_for::<RawMatrix>();
    let definition = format!("/definitions/{}", RawOperationName::schema_name());
    if let Some(names) = schema.pointer_mut(&definition) {
        *names = names_schema(built_ins);
    }
    if let Some(description) = schema.pointer_mut("/properties/operations/description") {
        *description = defaults_sentence(built_ins).into();
    }
    Ok(serde_json::to_string_pretty(&schema)? + "\n")
}

/// The names without a description share the first alternative, as in a derived schema.
fn names_schema(built_ins: &[BuiltIn]) -> Value {
    let mut alternatives = Vec::new();
    let mut undescribed = Vec::new();
    for BuiltIn { name, about, .. } in built_ins {
        match about {
            Some(about) => {
                alternatives.push(json!({ "description": about, "type": "string", "const": name }))
            }
            None => undescribed.push(name),
        }
    }
    if !undescribed.is_empty() {
        alternatives.insert(0, json!({ "type": "string", "enum": undescribed }));
    }
    alternatives.push(json!({
        "description": "Your own command, with its switches and no paths",
        "type": "string",
        "pattern": "^(gbak|gfix|gstat|nbackup)\\b",
    }));
    json!({ "anyOf": alternatives })
}

fn defaults_sentence(built_ins: &[BuiltIn]) -> String {
    let defaults = built_ins.iter().filter(|built_in| built_in.is_default);
    let names = defaults.map(|built_in| built_in.name).join(", ");
    format!("Default: {names}.")
}
