//! The matrix resolved: defaults filled in, paths absolute, scripts and site files read.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use serde::Serialize;

use super::built_in::BuiltIn;
use super::rounds::RoundsSpec;
use crate::firebird::config::Setting;
use crate::firebird::installation::AddedFile;
use crate::firebird::job::RestoreSwitch;
use crate::firebird::script::Script;
use crate::kit::{Channel, KitRequest};
use crate::results::{Cache, FIRST_LOOK, Storage, Via};
use crate::support::files;
use crate::support::units::Bytes;

pub const MAX_RUNS: usize = 10_000;

/// Everything that a lab is asked to measure. Each engine runs each operation on each database, in
/// each cache state, once a round.
#[derive(Clone, Debug)]
pub struct Plan {
    pub name: String,
    /// The matrix as it was read, less any login in a URL.
    pub text: String,
    /// The folder that its relative paths start from.
    pub folder: PathBuf,
    pub engines: Vec<EngineSpec>,
    pub databases: Vec<DatabaseSpec>,
    pub operations: Vec<OperationSpec>,
    /// Whether the matrix names none, so that `--only` may choose any that is built in.
    pub(super) has_default_operations: bool,
    pub(super) built_ins: Vec<BuiltIn>,
    pub caches: Vec<Cache>,
    pub rounds: RoundsSpec,
    /// The time for all runs. It counts only with `RoundsSpec::Auto`.
    pub budget: Option<Duration>,
    pub via: Option<Via>,
    pub fetch: Vec<Channel>,
    /// The smallest change in time that matters, as a fraction.
    pub margin: f64,
    pub timeout: Option<Duration>,
    pub backup_to: Option<PathBuf>,
    pub storage: Vec<Storage>,
}

impl Plan {
    /// With `auto`, it counts the runs up to the first look.
    pub fn run_count(&self) -> usize {
        let rounds = match self.rounds {
            RoundsSpec::Auto => FIRST_LOOK,
            RoundsSpec::Fixed(rounds) => rounds,
        };
        let cases = self.databases.len() * self.operations.len() * self.caches.len();
        cases * self.engines.len() * rounds as usize
    }

    /// A hash of the matrix and of every script and site file that it names.
    pub fn digest(&self) -> String {
        let settings: Vec<_> = self
            .engines
            .iter()
            .flat_map(|engine| &engine.settings)
            .map(|setting| [&setting.key, &setting.value])
            .collect();
        let scripts: Vec<_> = self
            .databases
            .iter()
            .map(|database| &database.prepare)
            .collect();
        files::digest(&(&self.text, settings, scripts, &self.operations))
    }
}

/// An engine as the matrix asks for it: a kit, which is yet to be found, and its settings.
#[derive(Clone, Debug, Default)]
pub struct EngineSpec {
    pub name: String,
    pub kit: KitRequest,
    pub added_files: Vec<AddedFile>,
    /// The name of the engine to compare with. By default the first engine has none.
    pub baseline: Option<String>,
    pub workers: Option<u32>,
    pub shape: CopyShape,
    pub has_config_file: bool,
    /// Later ones win.
    pub settings: Vec<Setting>,
    /// The file and the line, as in `m.yaml:3`.
    pub location: String,
}

/// What a copy's header says. `None` keeps the source's value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct CopyShape {
    pub page_size: Option<u32>,
    pub page_buffers: Option<u32>,
    pub forced_writes: Option<bool>,
}

impl CopyShape {
    /// Takes from `base` what this shape leaves open.
    pub fn over(self, base: Self) -> Self {
        Self {
            page_size: self.page_size.or(base.page_size),
            page_buffers: self.page_buffers.or(base.page_buffers),
            forced_writes: self.forced_writes.or(base.forced_writes),
        }
    }
}

/// A database as the matrix asks for it: where its data comes from, and how its copies are made.
#[derive(Clone, Debug)]
pub struct DatabaseSpec {
    pub name: String,
    pub origin: Origin,
    pub shape: CopyShape,
    /// Whether its copies are given garbage.
    pub age: bool,
    pub prepare: Option<Script>,
    pub restore_switches: Vec<RestoreSwitch>,
}

/// Where a database's data comes from.
#[derive(Clone, Debug)]
pub enum Origin {
    /// A backup or a database file, of which each engine gets a restore.
    Source(PathBuf),
    /// Database files that are copied as they are.
    Files(Vec<PathBuf>),
    Generated {
        size: Bytes,
        seed: u64,
    },
    /// A script that builds the database.
    Scripted(Script),
}

/// One piece of work to time. Its JSON form is part of `Plan::digest`, so it must not change.
#[derive(Clone, Debug, Serialize)]
pub enum OperationSpec {
    /// A built-in operation, by its name.
    Maintenance(&'static str),
    Script(TimedScript),
}

impl OperationSpec {
    pub fn name(&self) -> &str {
        match self {
            Self::Maintenance(name) => name,
            Self::Script(script) => &script.name,
        }
    }
}

/// A user's SQL that is timed. It may differ from one version of Firebird to another.
#[derive(Clone, Debug, Serialize)]
pub struct TimedScript {
    pub name: String,
    /// The script for every version that has no variant.
    pub default: Option<Script>,
    /// The scripts by major version.
    pub variants: BTreeMap<u32, Script>,
}

impl TimedScript {
    pub fn for_major(&self, major: u32) -> Option<&Script> {
        self.variants.get(&major).or(self.default.as_ref())
    }
}
