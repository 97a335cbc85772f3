//! The last stage: how each engine gets its copy of each database.

use std::time::Duration;

use anyhow::{Context, Result};

use super::blocks::block_for;
use super::casualties::Casualties;
use super::engines::{ResolvedLab, offer_of, without_repeats};
use super::folders::LocatedLab;
use super::script_notes::notes_on_scripts;
use super::sources::{InspectedLab, cannot_use};
use crate::dataset::{Recipe, ResolvedEngine, Source, Superseded, WorkDir};
use crate::firebird::config::Config;
use crate::host::{self, Volume};
use crate::kit::KitStore;
use crate::lab::confirm::check_file_cache;
use crate::matrix::{CopyShape, DatabaseSpec, Plan};
use crate::results::{Note, Unprepared, Via};
use crate::support::parallel;
use crate::support::units::MB;
use crate::workload::{DEFAULT_STATEMENT_TIMEOUT, EngineOffer, Workload};

/// The files of a run in the work folder's `output`.
pub const RESTORED_COPY: &str = "restored.fdb";

const MAX_JOBS: usize = 4;
/// What a restore takes for its sorts and for the engine itself.
const RESTORE_BASE_BYTES: u64 = 400 * MB;
const DEFAULT_PAGE_SIZE: u32 = 8192;

/// A lab that has passed every check which needs no copy.
pub struct PreparedLab {
    pub plan: Plan,
    /// One for each operation of the plan.
    pub workloads: Vec<Box<dyn Workload>>,
    /// Those of the matrix, and then any that only read an old source.
    pub engines: Vec<ResolvedEngine>,
    /// One for each database of the plan.
    pub recipes: Vec<Recipe>,
    /// Each database's block in `databases.conf`, for each measured engine.
    pub blocks: Vec<Vec<Config>>,
    /// That of the plan before it lost any database.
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

    /// It holds for a statement that has no timeout of its own.
    pub fn statement_timeout(&self) -> Duration {
        self.plan.timeout.unwrap_or(DEFAULT_STATEMENT_TIMEOUT)
    }

    pub fn superseded(&self) -> Result<Superseded> {
        Superseded::find(&self.work_dir, &self.recipes, &self.engines)
    }
}

pub fn plan_copies(
    resolved: ResolvedLab,
    mut casualties: Casualties,
    matrix_digest: String,
) -> Result<PreparedLab> {
    let ResolvedLab {
        inspected,
        store,
        workloads,
        engines,
        via,
        mut notes,
    } = resolved;
    let InspectedLab { located, sources } = inspected;
    let LocatedLab {
        mut plan,
        work_dir,
        volume,
        ..
    } = located;
    let mut recipes = Vec::new();
    let mut blocks = Vec::new();
    for (database, source) in std::mem::take(&mut plan.databases).into_iter().zip(sources) {
        let planned = plan_database(
            &database,
            source,
            &engines,
            !plan.caches.is_empty(),
            &mut notes,
        );
        if let Some((recipe, own_blocks)) = casualties.take(&database.name, planned)? {
            recipes.push(recipe);
            blocks.push(own_blocks);
            plan.databases.push(database);
        }
    }
    notes.extend(notes_on_scripts(&plan));
    notes.extend(
        plan.has_replaced_paths
            .then_some(Note::CommandPathsReplaced),
    );
    if volume.counters().is_none() {
        notes.push(Note::NoDiskCounters {
            remedy: Volume::NO_COUNTERS_REMEDY.to_owned(),
        });
    }
    let jobs = usual_jobs(&recipes, host::describe(&volume).ram_bytes);
    Ok(PreparedLab {
        plan,
        workloads,
        engines,
        recipes,
        blocks,
        matrix_digest,
        unprepared: casualties.unprepared,
        via,
        store,
        work_dir,
        volume,
        notes: without_repeats(notes),
        jobs,
    })
}

/// Gives its recipe, and its block for each measured engine.
fn plan_database(
    database: &DatabaseSpec,
    source: Source,
    engines: &[ResolvedEngine],
    is_timed: bool,
    notes: &mut Vec<Note>,
) -> Result<(Recipe, Vec<Config>)> {
    let recipe =
        Recipe::new(database.clone(), source, engines).with_context(|| cannot_use(database))?;
    let mut blocks = Vec::new();
    for (engine, copy) in engines.iter().zip(&recipe.copies) {
        let block = block_for(database, engine, notes)?;
        let in_header = copy.shape.page_buffers.unwrap_or(0);
        let page_buffers = engine.config.with(&block).page_buffers(in_header);
        if is_timed {
            check_file_cache(engine, &block, &database.name, page_buffers)?;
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
        .map(|copy| buffer_bytes(copy.shape))
        .max()
        .unwrap_or(0);
    let fitting = ram_bytes.unwrap_or(0) / 2 / (RESTORE_BASE_BYTES + largest_buffers);
    (parallel::cores() + 1)
        .min(fitting as usize)
        .clamp(1, MAX_JOBS)
}

fn buffer_bytes(shape: CopyShape) -> u64 {
    let pages = shape.page_buffers.unwrap_or(0);
    u64::from(pages) * u64::from(shape.page_size.unwrap_or(DEFAULT_PAGE_SIZE))
}
