//! The matrix resolved: defaults filled in, paths absolute, scripts and site files read.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use serde::Serialize;

use super::built_in::BuiltIn;
use super::rounds::RoundsSpec;
use crate::firebird::charset::Charset;
use crate::firebird::command::OwnCommand;
use crate::firebird::config::Setting;
use crate::firebird::installation::AddedFile;
use crate::firebird::job::RestoreSwitch;
use crate::firebird::script::Script;
use crate::kit::{Channel, KitRequest};
use crate::results::{Cache, FIRST_LOOK, Storage, Via};
use crate::support::files;
use crate::support::units::Bytes;

pub const MAX_RUNS: usize = 10_000;
/// The runs of long scripts may store so many times of single statements.
pub const MAX_STATEMENT_TIMES: usize = 8_000_000;

/// Everything that a lab is asked to measure. Each engine runs each operation on each database, in
/// each cache state, once a round.
#[derive(Clone, Debug)]
pub struct Plan {
    pub name: String,
    /// The matrix as it was read, less its passwords and the secrets of its URLs.
    pub text: String,
    /// Whether a command in it names a path, in whose place fblab puts its own.
    pub has_replaced_paths: bool,
    /// The folder that its relative paths start from.
    pub folder: PathBuf,
    pub engines: Vec<EngineSpec>,
    pub databases: Vec<DatabaseSpec>,
    /// The names of those that `--only` took away.
    pub databases_left_out: Vec<String>,
    pub databases_conf: Option<PathBuf>,
    pub operations: Vec<OperationSpec>,
    /// Whether the matrix names none, so that `--only` may choose any that is built in.
    pub(super) has_default_operations: bool,
    pub(super) built_ins: Vec<BuiltIn>,
    /// It is empty where nothing is timed.
    pub caches: Vec<Cache>,
    /// The major version that the application's clients were built for.
    pub client_major: Option<u32>,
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
        self.runs_per_round() * rounds as usize
    }

    pub fn runs_per_round(&self) -> usize {
        let cases = self.databases.len() * self.operations.len() * self.caches.len();
        cases * self.engines.len()
    }

    /// A hash of the matrix and of every script and site file that it names.
    pub fn digest(&self) -> String {
        let settings: Vec<_> = self
            .engines
            .iter()
            .flat_map(|engine| &engine.settings)
            .chain(
                self.databases
                    .iter()
                    .flat_map(|database| database.block.settings()),
            )
            .map(|setting| [&setting.key, &setting.value])
            .collect();
        let scripts: Vec<_> = self
            .databases
            .iter()
            .map(|database| &database.prepare)
            .collect();
        let digest = files::digest(&(&self.text, settings, scripts, &self.operations));
        let script_settings: Vec<String> = self
            .scripts()
            .into_iter()
            .filter_map(Script::settings_digest)
            .collect();
        // Stored labs know a plan without such settings by the plain hash.
        if script_settings.is_empty() {
            return digest;
        }
        files::digest(&(digest, script_settings))
    }

    /// Whether any operation runs with the database triggers on.
    pub fn fires_triggers(&self) -> bool {
        self.operations.iter().any(|operation| match operation {
            OperationSpec::Script(timed) | OperationSpec::Clients { timed, .. } => {
                timed.options.fires_triggers
            }
            OperationSpec::Trace(trace) => trace.fires_triggers,
            _ => false,
        })
    }

    /// Whether a lab stores the user's SQL, or values of the rows that it reads.
    pub fn stores_values(&self) -> bool {
        self.operations.iter().any(|operation| {
            matches!(
                operation,
                OperationSpec::Script(_) | OperationSpec::Clients { .. } | OperationSpec::Trace(_)
            )
        })
    }

    /// Those of `generate` and `prepare`, and the timed ones.
    pub fn scripts(&self) -> Vec<&Script> {
        let mut scripts = Vec::new();
        for database in &self.databases {
            if let Origin::Scripted(script) = &database.origin {
                scripts.push(script);
            }
            scripts.extend(&database.prepare);
        }
        for operation in &self.operations {
            match operation {
                OperationSpec::Script(timed) | OperationSpec::Clients { timed, .. } => {
                    scripts.extend(timed.scripts());
                }
                OperationSpec::Night(night) => {
                    scripts.extend(night.bystanders.iter().flat_map(|those| &those.script));
                }
                _ => {}
            }
        }
        scripts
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
    pub series: Option<String>,
    pub block: Block,
}

/// What the site's `databases.conf` says of a database.
#[derive(Clone, Debug, Default)]
pub enum Block {
    /// The matrix names no such file.
    #[default]
    NoFile,
    NotListed,
    Listed {
        /// The alias or the name that it was found by.
        found_by: String,
        settings: Vec<Setting>,
    },
}

impl Block {
    pub fn settings(&self) -> &[Setting] {
        match self {
            Self::Listed { settings, .. } => settings,
            Self::NoFile | Self::NotListed => &[],
        }
    }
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
    /// `like` is a source, or a file that `fblab shape` wrote.
    Twin {
        like: PathBuf,
        scale: f64,
        seed: u64,
    },
}

/// One piece of work to time. Its JSON form is part of `Plan::digest`, so it must not change.
#[derive(Clone, Debug, Serialize)]
pub enum OperationSpec {
    /// A built-in operation, by its name.
    Maintenance(&'static str),
    /// The name is the command's own text.
    Command {
        name: String,
        command: OwnCommand,
    },
    Night(NightSpec),
    Script(TimedScript),
    Clients {
        timed: TimedScript,
        count: u32,
    },
    Trace(TraceSpec),
}

impl OperationSpec {
    pub fn name(&self) -> &str {
        match self {
            Self::Maintenance(name) => name,
            Self::Command { name, .. } => name,
            Self::Night(night) => &night.name,
            Self::Script(timed) | Self::Clients { timed, .. } => &timed.name,
            Self::Trace(trace) => &trace.name,
        }
    }

    /// Its built-in operations and commands.
    pub fn jobs(&self) -> Vec<JobSpec> {
        match self {
            Self::Maintenance(name) => vec![JobSpec::BuiltIn(name)],
            Self::Command { command, .. } => vec![JobSpec::Command(command.clone())],
            Self::Night(night) => night.steps.clone(),
            Self::Script(_) | Self::Clients { .. } | Self::Trace(_) => Vec::new(),
        }
    }
}

/// What one line of a matrix asks for.
#[derive(Clone, Debug, Serialize)]
pub enum JobSpec {
    BuiltIn(&'static str),
    Command(OwnCommand),
}

impl JobSpec {
    pub fn name(&self) -> String {
        match self {
            Self::BuiltIn(name) => (*name).to_owned(),
            Self::Command(command) => command.to_string(),
        }
    }
}

impl From<JobSpec> for OperationSpec {
    fn from(job: JobSpec) -> Self {
        let name = job.name();
        match job {
            JobSpec::BuiltIn(name) => Self::Maintenance(name),
            JobSpec::Command(command) => Self::Command { name, command },
        }
    }
}

/// Jobs that run in order on one copy.
#[derive(Clone, Debug, Serialize)]
pub struct NightSpec {
    pub name: String,
    /// There is at least one.
    pub steps: Vec<JobSpec>,
    /// It has no part in what is run.
    #[serde(skip)]
    pub window: Option<Duration>,
    pub bystanders: Option<BystandersSpec>,
}

/// Those who try to work while a job runs.
#[derive(Clone, Debug, Serialize)]
pub struct BystandersSpec {
    pub script: Option<Script>,
    /// The requests of each kind that are due in a second.
    pub rate: f64,
}

/// A trace that is replayed. Its files are read when the lab is set up.
#[derive(Clone, Debug, Serialize)]
pub struct TraceSpec {
    pub name: String,
    /// There is at least one. `Plan::digest` does not depend on where they lie.
    #[serde(skip)]
    pub files: Vec<PathBuf>,
    /// The one of its databases that is replayed.
    pub database: Option<String>,
    pub fires_triggers: bool,
    pub statement_timeout: Option<Duration>,
}

/// A user's SQL that is timed. It may differ from one version of Firebird to another.
#[derive(Clone, Debug, Serialize)]
pub struct TimedScript {
    pub name: String,
    /// The script for every version that has no variant.
    pub default: Option<Script>,
    /// The scripts by major version.
    pub variants: BTreeMap<u32, Script>,
    /// `Plan::digest` has them through the matrix's text.
    #[serde(skip)]
    pub options: SqlOptions,
}

/// How the matrix wants a user's SQL to be run.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct SqlOptions {
    pub charset: Option<Charset>,
    pub user: Option<String>,
    pub role: Option<String>,
    pub fires_triggers: bool,
    pub statement_timeout: Option<Duration>,
}

impl TimedScript {
    pub fn scripts(&self) -> impl Iterator<Item = &Script> {
        self.default.iter().chain(self.variants.values())
    }

    pub fn for_major(&self, major: u32) -> Option<&Script> {
        self.variants.get(&major).or(self.default.as_ref())
    }
}
