//! The matrix resolved: defaults filled in, paths absolute, scripts and site files read.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use serde::Serialize;

use crate::firebird::config::Setting;
use crate::firebird::job::RestoreSwitch;
use crate::firebird::script::Script;
use crate::kit::{Channel, Request};
use crate::results::{Cache, Maintenance, Storage, Via};
use crate::units::Bytes;

pub const MOST_RUNS: usize = 10_000;

#[derive(Clone, Debug)]
pub struct Plan {
    pub name: String,
    /// The matrix as it was read, less any login in a URL.
    pub text: String,
    /// The folder that its relative paths start from.
    pub folder: PathBuf,
    pub engines: Vec<Engine>,
    pub databases: Vec<Database>,
    pub operations: Vec<Operation>,
    /// Whether the matrix names none, so that `--only` may choose any that is built in.
    pub has_default_operations: bool,
    pub caches: Vec<Cache>,
    pub rounds: u32,
    pub via: Option<Via>,
    pub fetch: Vec<Channel>,
    /// A fraction.
    pub margin: f64,
    pub timeout: Option<Duration>,
    pub backup_to: Option<PathBuf>,
    pub storage: Vec<Storage>,
}

#[derive(Clone, Debug, Default)]
pub struct Engine {
    pub name: String,
    pub kit: Request,
    /// Each file's place in the kit, and where it is now.
    pub added_files: Vec<(PathBuf, PathBuf)>,
    /// `None` for the first engine.
    pub baseline: Option<String>,
    pub workers: Option<u32>,
    pub shape: Shape,
    pub has_config_file: bool,
    /// Later ones win.
    pub settings: Vec<Setting>,
    /// File and line.
    pub place: String,
}

/// What a copy's header says. `None` keeps the source's value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Shape {
    pub page_size: Option<u32>,
    pub page_buffers: Option<u32>,
    pub forced_writes: Option<bool>,
}

impl Shape {
    pub fn over(self, base: Self) -> Self {
        Self {
            page_size: self.page_size.or(base.page_size),
            page_buffers: self.page_buffers.or(base.page_buffers),
            forced_writes: self.forced_writes.or(base.forced_writes),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Database {
    pub name: String,
    pub origin: Origin,
    pub shape: Shape,
    pub age: bool,
    pub prepare: Option<Script>,
    pub restore_switches: Vec<RestoreSwitch>,
}

#[derive(Clone, Debug)]
pub enum Origin {
    Source(PathBuf),
    Files(Vec<PathBuf>),
    Generated { size: Bytes, seed: u64 },
    Scripted(Script),
}

#[derive(Clone, Debug, Serialize)]
pub enum Operation {
    Maintenance(Maintenance),
    Script(TimedScript),
}

#[derive(Clone, Debug, Serialize)]
pub struct TimedScript {
    pub name: String,
    pub default: Option<Script>,
    /// By major version.
    pub variants: BTreeMap<u32, Script>,
}

impl TimedScript {
    pub fn for_major(&self, major: u32) -> Option<&Script> {
        self.variants.get(&major).or(self.default.as_ref())
    }
}

impl Operation {
    pub fn name(&self) -> &str {
        match self {
            Self::Maintenance(job) => job.word(),
            Self::Script(script) => &script.name,
        }
    }

    pub fn is(&self, job: Maintenance) -> bool {
        matches!(self, Self::Maintenance(own) if *own == job)
    }

    /// Whether each run needs a fresh copy. Even a script that only reads collects garbage.
    pub fn changes_data(&self) -> bool {
        self.collects_garbage() || matches!(self, Self::Maintenance(Maintenance::Mend) | Self::Script(_))
    }

    /// Whether garbage is what it works on, so that the copies are aged for it.
    pub fn collects_garbage(&self) -> bool {
        self.is(Maintenance::Sweep) || self.is(Maintenance::CollectingBackup)
    }

    pub fn is_backup(&self) -> bool {
        self.is(Maintenance::Backup) || self.is(Maintenance::CollectingBackup)
    }
}

impl Plan {
    pub fn run_count(&self) -> usize {
        self.engines.len() * self.databases.len() * self.operations.len() * self.caches.len() * self.rounds as usize
    }

    /// Covers the matrix and every script and site file that it names.
    pub fn digest(&self) -> String {
        let settings: Vec<_> = self
            .engines
            .iter()
            .flat_map(|engine| &engine.settings)
            .map(|setting| (&setting.key, &setting.value))
            .collect();
        let scripts: Vec<_> = self.databases.iter().map(|database| &database.prepare).collect();
        crate::files::digest(&(&self.text, settings, scripts, &self.operations))
    }

    pub fn measures_a_backup(&self) -> bool {
        self.operations.iter().any(Operation::is_backup)
    }

    pub fn measures(&self, job: Maintenance) -> bool {
        self.operations.iter().any(|operation| operation.is(job))
    }
}
