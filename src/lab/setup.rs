//! Everything that can be checked before any long work.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::confirm::check_file_cache;
use crate::dataset::{Engine, Recipe, Source, Space, Superseded, Workspace, reader_for};
use crate::error::refuse;
use crate::firebird::config::{Config, Setting};
use crate::firebird::installation::{Installation, Platform};
use crate::firebird::root::check_engine_folder;
use crate::firebird::version::Release;
use crate::host::{self, Medium, Volume};
use crate::kit::{Kit, Request, Store, catalogue};
use crate::matrix::{self, Operation, Plan, TimedScript};
use crate::results::{Cache, Maintenance, Via};
use crate::units::{Bytes, MB};
use crate::{files, parallel, ui};

pub struct Folders {
    pub kits: PathBuf,
    pub work: PathBuf,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fetch {
    Missing,
    /// For a dry run. A missing kit is assumed to be what its first channel would give.
    Nothing,
}

pub struct Setup {
    pub plan: Plan,
    /// Those of the matrix, and then any that only read an old source.
    pub engines: Vec<Engine>,
    pub recipes: Vec<Recipe>,
    pub via: Via,
    pub store: Store,
    pub workspace: Workspace,
    pub volume: Volume,
    pub notes: Vec<String>,
    /// How many copies are prepared at once.
    pub jobs: usize,
}

impl Setup {
    pub fn check(plan: Plan, folders: &Folders, fetch: Fetch) -> Result<Self> {
        // By its name first, so that an unreachable share gives the same answer, and at once.
        if host::is_network_path(&folders.work) {
            return Err(on_the_network(&folders.work));
        }
        let workspace = Workspace::at(&folders.work)?;
        let volume = check_work_folder(&plan, workspace.folder())?;
        let mut sources = Vec::new();
        for database in &plan.databases {
            let source = Source::inspect(&database.origin)
                .with_context(|| format!("cannot use the database `{}`", database.name))?;
            if let Some(original) = source.originals().iter().find(|original| {
                files::real_path(&original.path).is_ok_and(|path| path.starts_with(workspace.folder()))
            }) {
                return Err(refuse(
                    format!(
                        "the source {} is inside fblab's own folder, where files get deleted",
                        original.path.display()
                    ),
                    "Move it elsewhere.",
                ));
            }
            sources.push(source);
        }

        let mut notes = Vec::new();
        let store = Store::at(&folders.kits)?;
        let mut stale = Vec::new();
        // Only its content says which version a URL holds, so that download cannot wait.
        for engine in plan.engines.iter().filter(|_| fetch == Fetch::Missing) {
            stale.extend(store.refresh(&engine.kit, !plan.fetch.is_empty()).with_context(|| engine.place.clone())?);
        }
        stale.dedup();
        // What is wrong with the matrix should not wait for a download.
        let (mut engines, mut via) = equip(&plan, &store, Fetch::Nothing, &mut notes)?;
        if fetch == Fetch::Missing {
            notes = stale;
            (engines, via) = equip(&plan, &store, fetch, &mut notes)?;
        }
        for (database, source) in plan.databases.iter().zip(&sources) {
            if let Some(release) = reader_for(source, &engines) {
                let name = &database.name;
                let context = format!("only an older Firebird can read the database `{name}`");
                engines.push(reader(&plan, &store, fetch, &release).context(context)?);
            }
        }
        let mut recipes = Vec::new();
        for (database, source) in plan.databases.iter().zip(sources) {
            let recipe = Recipe::new(database.clone(), source, &engines)
                .with_context(|| format!("cannot use the database `{}`", database.name))?;
            for (engine, copy) in engines.iter().zip(&recipe.copies) {
                check_file_cache(
                    engine,
                    &database.name,
                    engine.config.page_buffers(copy.shape.page_buffers.unwrap_or(0)),
                )?;
            }
            let maker = recipe.backup.as_ref().and_then(|backup| backup.maker).map(|index| &engines[index]);
            if let Some(reader) = maker.filter(|maker| !maker.is_measured) {
                let release = reader.version().release();
                notes.push(format!(
                    "No engine of this lab opens the source of {}, so Firebird {release} backs it up.",
                    database.name
                ));
            }
            notes.extend(recipe.notes.iter().cloned());
            recipes.push(recipe);
        }
        if volume.counters().is_none() {
            notes.push(format!(
                "This volume gives no disk counters, so cold runs cannot be confirmed. {}",
                Volume::NO_COUNTERS_REMEDY
            ));
        }
        let jobs = usual_jobs(&recipes, host::describe(&volume).ram_bytes);
        Ok(Self { plan, engines, recipes, via, store, workspace, volume, notes, jobs })
    }

    pub fn measured_engines(&self) -> &[Engine] {
        &self.engines[..self.plan.engines.len()]
    }

    pub fn superseded(&self) -> Result<Superseded> {
        Superseded::find(&self.workspace, &self.recipes, &self.engines)
    }

    /// Each folder that the lab fills, with the space that it needs there and the space that is free.
    pub fn space(&self) -> Result<Vec<(&Path, Space, Bytes)>> {
        let (work, outside) = Space::needed(&self.plan, &self.recipes, &self.workspace, self.jobs);
        let folders = std::iter::once((self.workspace.folder(), work, self.superseded()?.bytes()))
            .chain(self.plan.backup_to.as_deref().map(|folder| (folder, outside, 0)));
        let free = |folder| host::free_space(files::nearest_existing(folder));
        folders.map(|(folder, needed, freed)| Ok((folder, needed, Bytes(free(folder)? + freed)))).collect()
    }

    pub fn check_space(&self) -> Result<()> {
        for (folder, needed, free) in self.space()? {
            let shortage = format!("the lab needs {needed} in {}, and {free} is free", folder.display());
            if free.0 < needed.least {
                return Err(refuse(
                    shortage,
                    "Free some space (`fblab clean` removes cached copies), move --work or `backup_to`, or choose a part with --only.",
                ));
            } else if free.0 < needed.most {
                ui::warn(shortage);
            }
        }
        Ok(())
    }
}

/// A restore keeps one core nearly busy. Production may be running too, so together they get half of the RAM at most.
fn usual_jobs(recipes: &[Recipe], ram_bytes: Option<u64>) -> usize {
    const MOST: usize = 4;
    /// Sort space, and the engine itself.
    const BASE: u64 = 400 * MB;
    let shapes = recipes.iter().flat_map(|recipe| &recipe.copies).map(|copy| copy.shape);
    let buffers = shapes
        .map(|shape| u64::from(shape.page_buffers.unwrap_or(0)) * u64::from(shape.page_size.unwrap_or(8192)))
        .max();
    let fitting = ram_bytes.unwrap_or(0) / 2 / (BASE + buffers.unwrap_or(0));
    (parallel::cores() + 1).min(fitting as usize).clamp(1, MOST)
}

const LOCAL_DISK: &str = "Give --work a folder on the local disk that you want to test.";

fn on_the_network(folder: &Path) -> anyhow::Error {
    let cause = "is on a network share or a mapped drive, where Firebird refuses to open a database";
    refuse(format!("the work folder {} {cause}", folder.display()), LOCAL_DISK)
}

fn check_work_folder(plan: &Plan, folder: &Path) -> Result<Volume> {
    let shown = folder.display();
    let volume = Volume::holding(files::nearest_existing(folder))
        .with_context(|| format!("cannot examine the volume of {shown}"))?;
    match volume.medium() {
        Medium::Network => return Err(on_the_network(folder)),
        Medium::Memory if plan.caches.contains(&Cache::Cold) => {
            return Err(refuse(
                format!("the work folder {shown} is in memory (tmpfs), where nothing can be cold"),
                format!("{LOCAL_DISK} Or measure only `cache: warm`."),
            ));
        }
        Medium::Memory | Medium::Disk => {}
    }
    check_engine_folder(folder, "--work")?;
    if let Some(folder) = &plan.backup_to {
        check_engine_folder(&files::real_path(folder)?, "`backup_to`")?;
    }
    Ok(volume)
}

/// Finds each engine's kit and settles its configuration.
fn equip(plan: &Plan, store: &Store, fetch: Fetch, notes: &mut Vec<String>) -> Result<(Vec<Engine>, Via)> {
    let mut note = |note: String| {
        if !notes.contains(&note) {
            notes.push(note);
        }
    };
    let mut engines = Vec::new();
    for engine in &plan.engines {
        let kit = find_kit(store, &engine.kit, plan, plan.via == Some(Via::Tools), fetch);
        let kit = kit.with_context(|| engine.place.clone())?;
        let version = kit.installation.build.version;
        if engine.workers.is_some_and(|workers| workers > 1) && !version.has_workers() {
            return Err(refuse(
                format!("{}: Firebird {} has no parallel workers", engine.place, version.release()),
                "Remove `workers` from this engine. They came with 5.0.",
            ));
        }
        let mut engine = engine.clone();
        engine.workers.take_if(|_| !version.has_workers());
        engine
            .settings
            .extend(engine.workers.into_iter().flat_map(|workers| Setting::for_workers(workers, &engine.place)));
        for operation in &plan.operations {
            if let Operation::Script(script) = operation {
                check_script(script, &engine.name, &kit.installation)?;
            }
        }
        if kit.is_published == Some(false) {
            note(format!(
                "The kit {} is not the official archive of {}: its SHA-256 differs from the published one.",
                kit.name,
                version.release()
            ));
        }
        let config = Config::resolve(&engine.settings, version, catalogue::contains(version), &mut note)?;
        engines.push(Engine::new(engine, kit, config)?);
    }
    if engines.iter().any(|engine| engine.kit.installation.platform != engines[0].kit.installation.platform) {
        note(
            "32-bit and 64-bit kits are mixed, so a difference may come from the bitness and not from the version."
                .to_owned(),
        );
    }
    let via = choose_via(plan, &engines)?;
    Ok((engines, via))
}

/// An engine that is not measured. It gets the first engine's UDF libraries, which the source may need.
fn reader(plan: &Plan, store: &Store, fetch: Fetch, release: &Release) -> Result<Engine> {
    let request = Request { release: Some(release.clone()), ..Request::default() };
    let kit = find_kit(store, &request, plan, false, fetch)?;
    let mut added_files = plan.engines[0].added_files.clone();
    added_files.retain(|(place, _)| place.iter().any(|part| part.eq_ignore_ascii_case("UDF")));
    let entry = matrix::Engine { name: release.to_string(), kit: request, added_files, ..matrix::Engine::default() };
    Ok(Engine { is_measured: false, ..Engine::new(entry, kit, Config::default())? })
}

fn find_kit(store: &Store, request: &Request, plan: &Plan, needs_tools: bool, fetch: Fetch) -> Result<Kit> {
    let platform = Platform::of_host();
    if fetch == Fetch::Nothing {
        return store.foresee(request, &platform, &plan.fetch, needs_tools);
    }
    let kit = store.obtain(request, &platform, &plan.fetch, needs_tools)?;
    store.supply_libraries(&kit)?;
    Ok(kit)
}

fn check_script(script: &TimedScript, engine: &str, kit: &Installation) -> Result<()> {
    let (name, major) = (&script.name, kit.build.version.major());
    if script.for_major(major).is_none() {
        return Err(refuse(
            format!("the operation `{name}` has no script for `{engine}`"),
            format!("Add `sql:`, or a variant for {major}."),
        ));
    }
    if !kit.is_loadable() {
        let cause = format!(
            "the operation `{name}` needs the client library, and the kit of `{engine}` works only through its tools"
        );
        return Err(refuse(cause, "Time scripts on 64-bit kits, or leave this one out with --only."));
    }
    Ok(())
}

/// Both sides of a comparison must reach their engine in the same way.
fn choose_via(plan: &Plan, engines: &[Engine]) -> Result<Via> {
    let toolless = engines.iter().find(|engine| !engine.kit.installation.has_tools);
    let via = plan.via.unwrap_or(if toolless.is_none() { Via::Tools } else { Via::Services });
    for engine in engines {
        let (name, kit) = (&engine.plan.name, &engine.kit.installation);
        let older_tools = kit.tools_build.as_ref().filter(|tools| !tools.version.has_workers());
        let (cause, remedy) = match via {
            Via::Tools if !kit.has_tools => (
                format!("`via: tools` needs gfix, gbak and fbsvcmgr, and the kit of `{name}` lacks them"),
                "Use an official kit, or `via: services`. Wheels have no tools.",
            ),
            Via::Services if !kit.is_loadable() => (
                format!("the {} kit of `{name}` works only through its tools", kit.platform),
                "Use `via: tools`, with an official kit for every engine.",
            ),
            Via::Tools
                if older_tools.is_some()
                    && engine.plan.workers.is_some_and(|workers| workers > 1)
                    && (plan.measures_a_backup() || plan.measures(Maintenance::Restore)) =>
            {
                (
                    format!("the gbak in the kit of `{name}` is older than its engine and has no -parallel switch"),
                    "Use `via: services`, or an official kit.",
                )
            }
            _ => continue,
        };
        return Err(refuse(cause, remedy));
    }
    Ok(via)
}
