//! Checks all that can be checked before any long work. The cheap checks come first, so that no
//! mistake waits for a download. Nothing here depends on whether the work will be timed.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};

use super::engines::{Fetch, KitFinder, block_for};
use crate::dataset::{
    DEFAULT_PAGE_SIZE, Folders, Recipe, ResolvedEngine, Source, Superseded, WorkDir,
};
use crate::firebird::config::Config;
use crate::firebird::root::check_engine_folder;
use crate::firebird::script::{PassedOver, Script, ScriptRemark};
use crate::host::{self, Medium, Volume};
use crate::kit::KitStore;
use crate::matrix::{DatabaseSpec, HeaderSettings, Plan};
use crate::results::{Note, Unprepared, Via};
use crate::support::error::{describe, refuse};
use crate::support::units::MB;
use crate::support::{files, interrupt, parallel, ui};
use crate::workload::{self, DEFAULT_STATEMENT_TIMEOUT, EngineOffer, Workload};

pub const LOCAL_DISK: &str = "Give --work a folder on the local disk that you want to test.";
const MAX_JOBS: usize = 4;
/// What a restore takes for its sorts and for the engine itself.
const RESTORE_BASE_BYTES: u64 = 400 * MB;

/// A lab that has passed every check which needs no copy.
pub struct PreparedLab {
    pub plan: Plan,
    /// The workload of each operation of the plan.
    pub workloads: Vec<Box<dyn Workload>>,
    /// The engines of the matrix, and then any that only read an old source.
    pub engines: Vec<ResolvedEngine>,
    /// The recipe of each database of the plan.
    pub recipes: Vec<Recipe>,
    /// Each database's block in `databases.conf`, for each measured engine.
    pub blocks: Vec<Vec<Config>>,
    /// The digest of the plan before it lost any database.
    pub matrix_digest: String,
    /// The databases of the matrix that the plan has lost.
    pub unprepared: Vec<Unprepared>,
    pub via: Via,
    pub store: KitStore,
    pub work_dir: WorkDir,
    pub volume: Volume,
    pub notes: Vec<Note>,
    /// How many copies are made at once.
    pub jobs: usize,
}

impl PreparedLab {
    pub fn measured_engines(&self) -> &[ResolvedEngine] {
        &self.engines[..self.plan.engines.len()]
    }

    pub fn offer(&self, engine: usize) -> EngineOffer<'_> {
        offer_of(&self.engines[engine], self.via)
    }

    /// The engine that an upgrade to this one starts from. It is the last in its chain of
    /// baselines, which may be the engine itself.
    pub fn old_engine(&self, mut engine: usize) -> usize {
        let specs = &self.plan.engines;
        for _ in specs {
            let baseline = specs[engine].baseline.as_ref();
            match specs.iter().position(|spec| Some(&spec.name) == baseline) {
                Some(index) => engine = index,
                None => break,
            }
        }
        engine
    }

    /// The timeout of a statement that has none of its own.
    pub fn statement_timeout(&self) -> Duration {
        self.plan.timeout.unwrap_or(DEFAULT_STATEMENT_TIMEOUT)
    }

    pub fn superseded(&self) -> Result<Superseded> {
        Superseded::find(&self.work_dir, &self.recipes, &self.engines)
    }

    pub fn remove_superseded(&self) -> Result<()> {
        let superseded = self.superseded()?;
        for change in &superseded.changes {
            ui::say(change);
        }
        superseded.remove(&self.work_dir)?;
        for kit in &superseded.kits {
            // It may be gone already, or in use by a lab on another disk.
            let _ = self.store.forget(kit);
        }
        Ok(())
    }
}

/// What becomes of a lab if one of its databases cannot be used.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OnBadDatabase {
    Refuse,
    /// The lab is still refused if no database is left.
    GoOn,
}

/// Counts the databases that are left, and keeps the causes of the others.
pub struct SkippedDatabases {
    left: usize,
    policy: OnBadDatabase,
    pub unprepared: Vec<Unprepared>,
}

impl SkippedDatabases {
    pub fn among(databases: usize, policy: OnBadDatabase) -> Self {
        Self {
            left: databases,
            policy,
            unprepared: Vec::new(),
        }
    }

    /// Gives `None` for a database that is skipped.
    pub fn take<T>(&mut self, database: &str, step: Result<T>) -> Result<Option<T>> {
        let error = match step {
            Ok(value) => return Ok(Some(value)),
            Err(error) => error,
        };
        self.left = self.left.saturating_sub(1);
        if self.policy == OnBadDatabase::Refuse || self.left == 0 || interrupt::requested() {
            return Err(error);
        }
        let cause = describe(&error);
        ui::warn(format!("the lab goes on without {database}: {cause}"));
        self.unprepared.push(Unprepared {
            database: database.to_owned(),
            cause,
        });
        Ok(None)
    }
}

/// Refuses an engine's copy of a database. It gets the database's block in `databases.conf`, its
/// name and its page buffers.
pub type CopyCheck = fn(&ResolvedEngine, &Config, &str, u32) -> Result<()>;

/// A plan with a work folder that an engine can work in.
pub struct LocatedLab<'a> {
    plan: Plan,
    folders: &'a Folders,
    pub work_dir: WorkDir,
    pub volume: Volume,
}

/// The set-up for work that times nothing. It writes nothing but the kits that it fetches.
pub fn set_up_untimed(plan: Plan, folders: &Folders) -> Result<PreparedLab> {
    LocatedLab::new(plan, folders)?.set_up(Fetch::Missing, OnBadDatabase::Refuse, None)
}

impl<'a> LocatedLab<'a> {
    pub fn new(plan: Plan, folders: &'a Folders) -> Result<Self> {
        // By its name first, so that an unreachable share gives the same answer, and at once.
        if host::is_network_path(&folders.work) {
            return Err(on_the_network(&folders.work));
        }
        let work_dir = WorkDir::at(&folders.work)?;
        let folder = work_dir.folder();
        let volume = Volume::holding(files::nearest_existing(folder))
            .with_context(|| format!("cannot examine the volume of {}", folder.display()))?;
        if matches!(volume.medium(), Medium::Network) {
            return Err(on_the_network(folder));
        }
        check_engine_folder(folder, "--work")?;
        if let Some(backup_to) = &plan.backup_to {
            check_engine_folder(&files::real_path(backup_to)?, "`backup_to`")?;
        }
        Ok(Self {
            plan,
            folders,
            work_dir,
            volume,
        })
    }

    /// Reads the sources' headers, finds the kits, and decides how each copy is made. The plan loses
    /// the databases that are skipped.
    pub fn set_up(
        self,
        fetch: Fetch,
        policy: OnBadDatabase,
        check_copy: Option<CopyCheck>,
    ) -> Result<PreparedLab> {
        let Self {
            mut plan,
            folders,
            work_dir,
            volume,
        } = self;
        let matrix_digest = plan.digest();
        let mut skipped = SkippedDatabases::among(plan.databases.len(), policy);
        let sources = inspect_sources(&mut plan, &work_dir, &mut skipped)?;

        let store = KitStore::at(&folders.kits)?;
        let mut workloads: Vec<_> = plan.operations.iter().map(workload::of).collect();
        for workload in &mut workloads {
            workload.load()?;
        }
        let mut notes = Vec::new();
        let finder = KitFinder {
            plan: &plan,
            store: &store,
            fetch,
        };
        let check =
            |engine: &ResolvedEngine, via| check_workloads(&workloads, &offer_of(engine, via));
        let (engines, via) = finder.resolve(&sources, &check, &mut notes)?;

        let mut recipes = Vec::new();
        let mut blocks = Vec::new();
        for (database, source) in std::mem::take(&mut plan.databases).into_iter().zip(sources) {
            let planned = plan_database(&database, source, &engines, check_copy, &mut notes);
            if let Some((recipe, own_blocks)) = skipped.take(&database.name, planned)? {
                recipes.push(recipe);
                blocks.push(own_blocks);
                plan.databases.push(database);
            }
        }
        notes.extend(plan.scripts().into_iter().flat_map(notes_on_script));
        notes.extend(
            plan.has_replaced_paths
                .then_some(Note::CommandPathsReplaced),
        );
        Ok(PreparedLab {
            jobs: usual_jobs(&recipes, host::describe(&volume).ram_bytes),
            plan,
            workloads,
            engines,
            recipes,
            blocks,
            matrix_digest,
            unprepared: skipped.unprepared,
            via,
            store,
            work_dir,
            volume,
            notes: without_repeats(notes),
        })
    }
}

fn on_the_network(folder: &Path) -> anyhow::Error {
    let cause =
        "is on a network share or a mapped drive, where Firebird refuses to open a database";
    refuse(
        format!("the work folder {} {cause}", folder.display()),
        LOCAL_DISK,
    )
}

fn inspect_sources(
    plan: &mut Plan,
    work_dir: &WorkDir,
    skipped: &mut SkippedDatabases,
) -> Result<Vec<Source>> {
    let mut sources = Vec::new();
    for database in std::mem::take(&mut plan.databases) {
        let inspected = Source::inspect(&database.origin).with_context(|| cannot_use(&database));
        if let Some(source) = skipped.take(&database.name, inspected)? {
            check_outside(&source, work_dir)?;
            sources.push(source);
            plan.databases.push(database);
        }
    }
    Ok(sources)
}

fn cannot_use(database: &DatabaseSpec) -> String {
    format!("cannot use the database `{}`", database.name)
}

fn check_outside(source: &Source, work_dir: &WorkDir) -> Result<()> {
    for original in source.originals() {
        let real_path = files::real_path(&original.path);
        if real_path.is_ok_and(|path| path.starts_with(work_dir.folder())) {
            return Err(refuse(
                format!(
                    "the source {} is inside fblab's own folder, where files get deleted",
                    original.path.display()
                ),
                "Move it elsewhere.",
            ));
        }
    }
    Ok(())
}

fn check_workloads(workloads: &[Box<dyn Workload>], engine: &EngineOffer) -> Result<Vec<Note>> {
    let mut notes = Vec::new();
    for workload in workloads {
        workload.check_engine(engine)?;
        notes.extend(workload.notes(engine));
    }
    Ok(notes)
}

fn offer_of(engine: &ResolvedEngine, via: Via) -> EngineOffer<'_> {
    EngineOffer {
        name: &engine.spec.name,
        kit: &engine.kit.installation,
        via,
        workers: engine.spec.workers,
        max_workers: engine.config.max_workers(),
    }
}

/// The database's recipe, and its block for each measured engine.
fn plan_database(
    database: &DatabaseSpec,
    source: Source,
    engines: &[ResolvedEngine],
    check_copy: Option<CopyCheck>,
    notes: &mut Vec<Note>,
) -> Result<(Recipe, Vec<Config>)> {
    let recipe =
        Recipe::new(database.clone(), source, engines).with_context(|| cannot_use(database))?;
    let mut blocks = Vec::new();
    for (engine, copy) in engines.iter().zip(&recipe.copies) {
        let block = block_for(database, engine, notes)?;
        let in_header = copy.header_settings.page_buffers.unwrap_or(0);
        let page_buffers = engine.config.with(&block).page_buffers(in_header);
        if let Some(check) = check_copy {
            check(engine, &block, &database.name, page_buffers)?;
        }
        blocks.push(block);
    }
    notes.extend(note_on_an_older_reader(&recipe, engines));
    notes.extend_from_slice(&recipe.notes);
    Ok((recipe, blocks))
}

fn note_on_an_older_reader(recipe: &Recipe, engines: &[ResolvedEngine]) -> Option<Note> {
    let maker = &engines[recipe.backup.as_ref()?.maker?];
    if maker.is_measured {
        return None;
    }
    Some(Note::BackedUpByOlderRelease {
        database: recipe.database.name.clone(),
        release: maker.version().release().to_string(),
    })
}

/// A restore keeps one core nearly busy. Production may be running too, so together they get half
/// of the RAM at most.
fn usual_jobs(recipes: &[Recipe], ram_bytes: Option<u64>) -> usize {
    let copies = recipes.iter().flat_map(|recipe| &recipe.copies);
    let largest_buffers = copies
        .map(|copy| buffer_bytes(copy.header_settings))
        .max()
        .unwrap_or(0);
    let fitting = ram_bytes.unwrap_or(0) / 2 / (RESTORE_BASE_BYTES + largest_buffers);
    (parallel::cores() + 1)
        .min(fitting as usize)
        .clamp(1, MAX_JOBS)
}

fn buffer_bytes(header_settings: HeaderSettings) -> u64 {
    let pages = header_settings.page_buffers.unwrap_or(0);
    u64::from(pages) * u64::from(header_settings.page_size.unwrap_or(DEFAULT_PAGE_SIZE))
}

/// Says where a script is not followed as it is written.
fn notes_on_script(script: &Script) -> Vec<Note> {
    let remarks = script.remarks().iter();
    let mut notes: Vec<Note> = remarks.map(|&remark| note_of(script, remark)).collect();
    let used = script.connection().charset;
    if let Some(own) = script.own_charset()
        && *own != used
    {
        notes.push(Note::OtherCharsetUsed {
            script: script.name.clone(),
            own: own.to_string(),
            used: used.to_string(),
        });
    }
    if script.runs_in_none_for_want_of_a_name() {
        notes.push(Note::ScriptRunsInNone {
            script: script.name.clone(),
        });
    }
    if script.is_utf8_in_disguise() {
        notes.push(Note::ScriptLooksLikeUtf8 {
            script: script.name.clone(),
            charset: used.to_string(),
        });
    }
    notes
}

fn note_of(script: &Script, ScriptRemark { line, what }: ScriptRemark) -> Note {
    let script = script.name.clone();
    match what {
        PassedOver::Connect => Note::ConnectPassedOver { script, line },
        PassedOver::CreateDatabase => Note::CreateDatabasePassedOver { script, line },
        PassedOver::LateNames => Note::LateNamesPassedOver { script, line },
    }
}

fn without_repeats(notes: Vec<Note>) -> Vec<Note> {
    let mut distinct = Vec::new();
    for note in notes {
        if !distinct.contains(&note) {
            distinct.push(note);
        }
    }
    distinct
}
