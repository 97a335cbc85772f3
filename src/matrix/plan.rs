//! The matrix resolved, with defaults filled in and files read, and the command line's changes to
//! it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use serde::Serialize;

use super::names::{self, BuiltIn, same_name};
use super::values::{BUDGET_NEEDS_AUTO, RoundsSpec};
use crate::firebird::charset::Charset;
use crate::firebird::command::OwnCommand;
use crate::firebird::config::Setting;
use crate::firebird::config::databases::Databases;
use crate::firebird::installation::AddedFile;
use crate::firebird::job::RestoreSwitch;
use crate::firebird::script::Script;
use crate::kit::{Channel, KitRequest};
use crate::results::{
    Acceptance, Cache, FIRST_LOOK, MAX_PROFILED_STATEMENTS, OperationKind, Storage, Via,
};
use crate::support::error::{choices, refuse};
use crate::support::files;
use crate::support::units::{Bytes, grouped};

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
    /// The cache states to measure. Empty where nothing is timed.
    pub caches: Vec<Cache>,
    /// The major version that the application's clients were built for.
    pub client_major: Option<u32>,
    /// The names of `allow`.
    pub allowed: Vec<String>,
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
    /// The entries of `accept` and of `--accept`.
    pub accepted: Acceptance,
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

    /// The old engine and the new one, if there are just these two.
    pub fn old_and_new_engine(&self) -> Option<[&EngineSpec; 2]> {
        match &self.engines[..] {
            [old, new] if old.baseline.is_none() => Some([old, new]),
            _ => None,
        }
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
        let fixes = self.databases.iter().filter_map(|one| one.fix.digest());
        let script_settings: Vec<String> = self
            .scripts()
            .into_iter()
            .filter_map(Script::settings_digest)
            .chain(fixes)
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

    /// The scripts of `generate`, `prepare` and the fixes, and the timed ones.
    pub fn scripts(&self) -> Vec<&Script> {
        let mut scripts = Vec::new();
        for database in &self.databases {
            if let Origin::Scripted(script) = &database.origin {
                scripts.push(script);
            }
            scripts.extend(&database.prepare);
            scripts.extend(database.fix.all());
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

    /// Each filter names engines, databases, operations or cache states, separated by commas. If
    /// no filter names a database, all databases stay, and likewise for the other lists. An engine
    /// keeps its baseline.
    pub fn narrow(mut self, rounds: Option<RoundsSpec>, filters: &[String]) -> Result<Self> {
        self.rounds = rounds.unwrap_or(self.rounds);

        let mut chosen = Vec::new();
        for filter in filters {
            chosen.extend(self.names_in(filter)?);
        }
        for name in self.optional_operations() {
            if is_among(&chosen, name) {
                self.operations.push(OperationSpec::Maintenance(name));
            }
        }
        let mut left_out: Vec<String> = self.databases.iter().map(|one| one.name.clone()).collect();
        keep(&mut self.databases, &chosen, |database| &database.name);
        left_out.retain(|name| self.databases.iter().all(|kept| kept.name != *name));
        self.databases_left_out.extend(left_out);
        keep(&mut self.operations, &chosen, OperationSpec::name);
        keep(&mut self.caches, &chosen, |cache| cache.word());
        let wanted = self.with_their_baselines(&chosen);
        keep_engines(&mut self.engines, &wanted);

        let runs = self.run_count();
        if runs > MAX_RUNS {
            return Err(refuse(
                format!("this lab has {runs} runs, and the limit is {MAX_RUNS}"),
                "Lower `rounds`, or choose a part with --only.",
            ));
        }
        self.check_long_scripts()?;
        Ok(self)
    }

    /// An upgrade starts from the last engine in a chain of baselines, so it keeps the whole chain.
    fn with_their_baselines(&self, chosen: &[String]) -> Vec<String> {
        let has_upgrade = self.operations.iter().any(OperationSpec::is_the_upgrade);
        let links = if has_upgrade { self.engines.len() } else { 1 };
        let mut wanted = chosen.to_vec();
        for _ in 0..links {
            let engines = self.engines.iter().filter(|one| wanted.contains(&one.name));
            let baselines: Vec<String> = engines.filter_map(|one| one.baseline.clone()).collect();
            wanted.extend(baselines);
        }
        wanted
    }

    /// Beyond these limits, the lab's journal would be too large to be read again.
    fn check_long_scripts(&self) -> Result<()> {
        let mut statements = 0;
        for operation in &self.operations {
            if let OperationSpec::Script(timed) = operation {
                let counts = timed.scripts().map(|script| script.statement_count);
                let long = counts.filter(|&count| count > MAX_PROFILED_STATEMENTS);
                statements += long.max().unwrap_or(0);
            }
        }
        let compared = statements * self.engines.len() * self.databases.len();
        let times = statements * self.run_count() / self.operations.len().max(1);
        let cause = if compared > MAX_COMPARED_STATEMENTS {
            let limit = grouped(MAX_COMPARED_STATEMENTS as u64);
            format!("its long scripts have over {limit} statements on all engines and databases")
        } else if times > MAX_STATEMENT_TIMES {
            let limit = grouped(MAX_STATEMENT_TIMES as u64);
            format!("its long scripts have over {limit} statements in all runs")
        } else {
            return Ok(());
        };
        Err(refuse(
            format!("this lab is too large: {cause}"),
            "Shorten the scripts, lower `rounds`, or choose a part with --only.",
        ))
    }

    /// `budget` takes the place of the matrix's.
    pub fn with_budget(mut self, budget: Option<Duration>) -> Result<Self> {
        if budget.is_some() && self.rounds != RoundsSpec::Auto {
            let cause = format!("--budget: {BUDGET_NEEDS_AUTO}");
            return Err(refuse(cause, "Add --rounds auto, or leave --budget out."));
        }
        self.budget = budget.or(self.budget);
        Ok(self)
    }

    pub(super) fn check_has_no_databases_conf(&self) -> Result<()> {
        if self.databases_conf.is_some() {
            return Err(refuse(
                "--databases-conf: the matrix has a `databases_conf` of its own",
                "Leave one of them out.",
            ));
        }
        Ok(())
    }

    /// Each database gets the block that has its name.
    pub fn with_databases_conf(mut self, path: &Path) -> Result<Self> {
        self.check_has_no_databases_conf()?;
        let listed = Databases::read(path)?;
        for database in &mut self.databases {
            let remedy = "Name the source's file after its alias, or give `alias:` in a matrix.";
            let block = Block::find(&listed, &database.name);
            database.block = block.map_err(|cause| refuse(cause, remedy))?;
        }
        self.databases_conf = Some(path.to_owned());
        Ok(self)
    }

    /// The built-in operations that the plan lacks and that a filter may add.
    fn optional_operations(&self) -> Vec<&'static str> {
        if !self.has_default_operations {
            return Vec::new();
        }
        self.built_ins
            .iter()
            .map(|built_in| built_in.name)
            .filter(|name| {
                !self
                    .operations
                    .iter()
                    .any(|operation| operation.name() == *name)
            })
            .collect()
    }

    /// Every name that a filter may use.
    fn known_names(&self) -> Vec<&str> {
        let mut names = Vec::new();
        names.extend(self.engines.iter().map(|engine| engine.name.as_str()));
        names.extend(self.databases.iter().map(|database| database.name.as_str()));
        names.extend(self.operations.iter().map(OperationSpec::name));
        names.extend(self.optional_operations());
        names.extend(self.caches.iter().map(|cache| cache.word()));
        names
    }

    /// A name may itself contain commas, so the longest one that fits is taken first.
    fn names_in(&self, filter: &str) -> Result<Vec<String>> {
        let parts: Vec<&str> = filter.split(',').collect();
        let mut names = Vec::new();
        let mut start = 0;
        let mut end = parts.len();
        while start < end {
            if let Some(name) = self.find_name(&parts[start..end].join(",")) {
                names.push(name.to_owned());
                start = end;
                end = parts.len();
            } else {
                end -= 1;
            }
        }
        match parts.get(start).map(|part| part.trim()) {
            Some(unknown) => Err(refuse(
                format!("--only: nothing in this matrix is named `{unknown}`"),
                choices(unknown, &self.known_names()),
            )),
            None => Ok(names),
        }
    }

    fn find_name(&self, typed: &str) -> Option<&str> {
        let operation = names::find_built_in(&self.built_ins, typed)
            .ok()
            .map(|built_in| built_in.name);
        self.known_names()
            .into_iter()
            .find(|name| same_name(name, typed) || operation == Some(name))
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
    pub header_settings: HeaderSettings,
    /// The site's `firebird.conf`.
    pub config_file: Option<PathBuf>,
    /// Later ones win.
    pub settings: Vec<Setting>,
    /// The file and the line, as in `m.yaml:3`.
    pub location: String,
}

impl EngineSpec {
    /// Whether its own configuration lets it load UDFs. Gives `None` if that does not say.
    pub fn allows_udfs(&self) -> Option<bool> {
        let setting = self.settings.iter().rfind(|one| one.has_key("UdfAccess"))?;
        Some(!setting.value.eq_ignore_ascii_case("None"))
    }
}

/// What a copy's header says. `None` keeps the source's value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct HeaderSettings {
    pub page_size: Option<u32>,
    pub page_buffers: Option<u32>,
    pub forced_writes: Option<bool>,
}

impl HeaderSettings {
    /// Takes from `base` what these settings leave open.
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
    pub header_settings: HeaderSettings,
    /// Whether its copies are given garbage.
    pub age: bool,
    pub prepare: Option<Script>,
    pub fix: FixScripts,
    pub restore_switches: Vec<RestoreSwitch>,
    pub series: Option<String>,
    pub block: Block,
}

/// The scripts that mend a database for each engine that has a baseline.
#[derive(Clone, Debug, Default)]
pub struct FixScripts {
    /// Runs on the old engine, before the backup that the new engines restore.
    pub before: Option<Script>,
    /// Runs on the new engines, after the restore.
    pub after: Option<Script>,
}

impl FixScripts {
    pub fn all(&self) -> impl Iterator<Item = &Script> {
        self.before.iter().chain(&self.after)
    }

    pub fn is_empty(&self) -> bool {
        self.all().next().is_none()
    }

    pub fn without_after(&self) -> Self {
        Self {
            before: self.before.clone(),
            after: None,
        }
    }

    /// `None` if there is no script.
    pub fn digest(&self) -> Option<String> {
        let each = [&self.before, &self.after].map(|one| one.as_ref().map(Script::whole_digest));
        (!self.is_empty()).then(|| files::digest(&each))
    }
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
    /// The block of the database with this alias or file name. The error says that several fit.
    pub fn find(listed: &Databases, name: &str) -> Result<Self, String> {
        match listed.find(name)[..] {
            [] => Ok(Self::NotListed),
            [entry] => Ok(Self::Listed {
                found_by: name.to_owned(),
                settings: entry.settings().to_vec(),
            }),
            _ => Err(format!(
                "several databases of databases.conf have a file named `{name}`"
            )),
        }
    }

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
    /// `run: upgrade`. Its window is the downtime that the migration may take.
    Upgrade {
        name: String,
        window: Option<Duration>,
    },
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
            Self::Command { name, .. } | Self::Upgrade { name, .. } => name,
            Self::Night(night) => &night.name,
            Self::Script(timed) | Self::Clients { timed, .. } => &timed.name,
            Self::Trace(trace) => &trace.name,
        }
    }

    /// The built-in operations and commands.
    pub fn jobs(&self) -> Vec<JobSpec> {
        match self {
            Self::Maintenance(name) => vec![JobSpec::BuiltIn(name)],
            Self::Command { command, .. } => vec![JobSpec::Command(command.clone())],
            Self::Night(night) => night.steps.clone(),
            Self::Upgrade { .. } => vec![JobSpec::BuiltIn(OperationKind::Upgrade.word())],
            Self::Script(_) | Self::Clients { .. } | Self::Trace(_) => Vec::new(),
        }
    }

    pub fn is_the_upgrade(&self) -> bool {
        let jobs = self.jobs();
        jobs.iter()
            .any(|job| job.name() == OperationKind::Upgrade.word())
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
    /// The time that the night may take. `Plan::digest` has it through the matrix's text.
    #[serde(skip)]
    pub window: Option<Duration>,
    pub bystanders: Option<BystandersSpec>,
}

/// The users who try to work while a job runs.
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

const MAX_COMPARED_STATEMENTS: usize = 600_000;

/// An engine may lose its baseline.
fn keep_engines(engines: &mut Vec<EngineSpec>, wanted: &[String]) {
    keep(engines, wanted, |engine| &engine.name);

    let kept: Vec<String> = engines.iter().map(|engine| engine.name.clone()).collect();
    for engine in engines {
        engine.baseline.take_if(|baseline| !kept.contains(baseline));
    }
}

/// Keeps the chosen items, or all if none of them is chosen.
fn keep<T>(items: &mut Vec<T>, chosen: &[String], name_of: impl Fn(&T) -> &str) {
    if items.iter().any(|item| is_among(chosen, name_of(item))) {
        items.retain(|item| is_among(chosen, name_of(item)));
    }
}

fn is_among(names: &[String], name: &str) -> bool {
    names.iter().any(|listed| listed == name)
}
