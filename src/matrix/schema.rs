//! The matrix as it is typed. The doc comments become the descriptions of its JSON Schema.

use std::collections::BTreeMap;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

use super::values::{Entry, Many, Percent, Rate, Scalar, Sha256, Text};
use crate::firebird::version::Release;
use crate::kit::Channel;
use crate::results::{Cache, Maintenance, Via};
use crate::units::Bytes;

pub type Path = Text<String>;
pub type Config = BTreeMap<String, Text<ConfigValue>>;

/// A version matrix for fblab. Paths are relative to this file.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Matrix {
    /// Names the lab and its folder. Default: this file's name.
    pub name: Option<Text<String>>,
    /// The first is the baseline; each other one is compared with it.
    pub engines: Many<Entry<Release, Engine>>,
    /// The site's firebird.conf. Its paths and network keys are left out.
    pub config_file: Option<Path>,
    /// firebird.conf keys for every engine, on top of config_file.
    pub config: Option<Config>,
    pub databases: Many<Entry<String, Database>>,
    /// Default: validate, online-validate, backup, sweep.
    pub operations: Option<Many<Entry<Maintenance, TimedScript>>>,
    /// The state of the OS cache at the start of a run. Default: cold.
    pub cache: Option<Many<Text<Cache>>>,
    /// How often each case is measured. Default: 6.
    pub rounds: Option<Text<u64>>,
    /// Default: tools if every kit has them, else services.
    pub via: Option<Text<Via>>,
    /// Where missing kits come from, in order. FBLAB_FETCH overrides it.
    pub fetch: Option<Many<Text<Channel>>>,
    /// The smallest change in time that matters. Default: 10%.
    pub margin: Option<Text<Percent>>,
    /// Per run, such as 2h. No default.
    pub timeout: Option<Text<Duration>>,
    /// The folder that measured backups are written to. Default: the work folder.
    pub backup_to: Option<Path>,
    /// Other disks to project the cold runs onto.
    pub storage: Option<Many<Storage>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TimedScript {
    pub name: Option<Text<String>>,
    /// The script for every version that has no variant.
    pub sql: Option<Path>,
    /// Scripts by major version, such as { 5: q1-v5.sql }.
    pub variants: Option<BTreeMap<String, Path>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Storage {
    pub name: Text<String>,
    /// The time of one small read, such as 0.15ms.
    pub latency: Text<Duration>,
    /// Such as 386MB/s.
    pub bandwidth: Text<Rate>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Engine {
    pub name: Option<Text<String>>,
    /// A release, such as 5.0.4. 5.0 means the newest known 5.0.x.
    pub version: Option<Text<Release>>,
    /// An archive, a wheel or an installed folder; a pattern with * or ?, of which the newest match is used; or a URL.
    pub kit: Option<Path>,
    /// The hash that the kit must have.
    pub sha256: Option<Text<Sha256>>,
    /// Files to add to the kit, by their place in it, such as UDF/site.dll.
    pub add_files: Option<Many<AddedFile>>,
    /// The name of the engine to compare with, instead of the first.
    pub baseline: Option<Text<String>>,
    /// Parallel workers, from Firebird 5.
    pub workers: Option<Text<u64>>,
    pub page_size: Option<Text<Bytes>>,
    pub page_buffers: Option<Text<u64>>,
    pub forced_writes: Option<Text<bool>>,
    /// Takes the place of the matrix's config_file for this engine.
    pub config_file: Option<Path>,
    /// firebird.conf keys for this engine alone.
    pub config: Option<Config>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AddedFile {
    pub file: Path,
    /// The kit's folder that gets it: UDF, plugins, plugins/udr, intl, lib or `.`.
    pub to: Path,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Database {
    pub name: Option<Text<String>>,
    /// A gbak backup or a closed database file. Each engine gets a restore of it.
    pub source: Option<Path>,
    /// Closed database files, copied as they are. Each engine gets the newest ODS that it opens.
    pub files: Option<Many<Path>>,
    pub generate: Option<Entry<Bytes, Generate>>,
    /// An SQL script to run on each engine's copy, untimed.
    pub prepare: Option<Path>,
    /// Extra gbak -c switches, such as -fix_fss_data WIN1252.
    pub restore_switches: Option<Many<Text<String>>>,
    /// Leaves an old version behind every tenth row. Default: true when sweep or gbak -b is measured.
    pub age: Option<Text<bool>>,
    pub page_size: Option<Text<Bytes>>,
    pub page_buffers: Option<Text<u64>>,
    pub forced_writes: Option<Text<bool>>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Generate {
    /// Such as 1GB.
    pub size: Option<Text<Bytes>>,
    /// Default: 1.
    pub seed: Option<Text<u64>>,
    /// An SQL script that builds the database, instead of size and seed.
    pub sql: Option<Path>,
}

pub struct ConfigValue(pub String);

impl Scalar for ConfigValue {
    fn parse(text: &str) -> Result<Self, String> {
        String::parse(text).map(Self)
    }

    fn schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({ "type": ["string", "number", "boolean"] })
    }
}

impl Scalar for Maintenance {
    /// Also takes the command that operators know the job by.
    fn parse(text: &str) -> Result<Self, String> {
        let lower = text.to_lowercase().replace(".exe", "");
        let mut words: Vec<&str> = lower.split_whitespace().collect();
        words.sort_unstable();
        match words[..] {
            ["-full" | "-f", "-v" | "-validate", "gfix"] | ["validation"] => Ok(Self::Validate),
            ["-mend", "gfix"] => Ok(Self::Mend),
            ["-sweep", "gfix"] => Ok(Self::Sweep),
            ["gbak"] | ["-b", "-g", "gbak"] => Ok(Self::Backup),
            ["-b", "gbak"] => Ok(Self::CollectingBackup),
            ["-c", "gbak"] => Ok(Self::Restore),
            ["sql"] => Err("`sql` needs its script. Write it like { name: q1, sql: q1.sql }".to_owned()),
            ["online", "validation"] | ["online-validation" | "online_validation"] => Ok(Self::OnlineValidate),
            ["gfix"] => Err("`gfix` is ambiguous. Write validate, sweep or mend".to_owned()),
            ["-v", "gfix"] => Err("fblab measures `gfix -v -full`, not `gfix -v`. Write that, or validate".to_owned()),
            _ => text.parse(),
        }
    }

    fn schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
        generator.subschema_for::<Self>()
    }
}
