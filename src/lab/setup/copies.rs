//! The last stage: how each engine gets its copy of each database.

use anyhow::{Context, Result};

use super::engines::ResolvedLab;
use super::folders::LocatedLab;
use super::sources::{InspectedLab, cannot_use};
use crate::dataset::{Recipe, ResolvedEngine, Superseded, WorkDir};
use crate::host::{self, Volume};
use crate::kit::KitStore;
use crate::lab::confirm::check_file_cache;
use crate::matrix::{CopyShape, Plan};
use crate::results::{Note, Via};
use crate::support::parallel;
use crate::support::units::MB;
use crate::workload::Workload;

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

    pub fn superseded(&self) -> Result<Superseded> {
        Superseded::find(&self.work_dir, &self.recipes, &self.engines)
    }
}

pub fn plan_copies(resolved: ResolvedLab) -> Result<PreparedLab> {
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
        plan,
        work_dir,
        volume,
        ..
    } = located;
    let mut recipes = Vec::new();
    for (database, source) in plan.databases.iter().zip(sources) {
        let recipe = Recipe::new(database.clone(), source, &engines)
            .with_context(|| cannot_use(database))?;
        for (engine, copy) in engines.iter().zip(&recipe.copies) {
            let page_buffers = engine
                .config
                .page_buffers(copy.shape.page_buffers.unwrap_or(0));
            check_file_cache(engine, &database.name, page_buffers)?;
        }
        notes.extend(note_on_an_older_reader(&recipe, &engines));
        notes.extend_from_slice(&recipe.notes);
        recipes.push(recipe);
    }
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
        via,
        store,
        work_dir,
        volume,
        notes,
        jobs,
    })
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
