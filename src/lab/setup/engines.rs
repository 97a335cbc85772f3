//! The third stage: each engine gets its kit and its configuration, and must be able to do every
//! workload.

use anyhow::{Context, Result};

use super::sources::InspectedLab;
use super::via::{check_via, choose_via};
use crate::dataset::{ResolvedEngine, release_for_old_source};
use crate::firebird::config::{Config, Setting};
use crate::firebird::installation::Platform;
use crate::firebird::version::{Release, Version};
use crate::kit::{Kit, KitRequest, KitStore, catalogue};
use crate::matrix::{EngineSpec, Plan};
use crate::results::{Note, Via};
use crate::support::error::refuse;
use crate::workload::{self, EngineOffer, Workload};

/// Which kits the set-up downloads.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fetch {
    Missing,
    /// For a dry run. A missing kit is assumed to be what its first channel would give.
    Nothing,
}

/// A lab whose engines can do what it asks.
pub struct ResolvedLab {
    pub inspected: InspectedLab,
    pub store: KitStore,
    /// One for each operation of the plan.
    pub workloads: Vec<Box<dyn Workload>>,
    /// Those of the matrix, and then any that only read an old source.
    pub engines: Vec<ResolvedEngine>,
    pub via: Via,
    pub notes: Vec<Note>,
}

pub fn resolve_engines(inspected: InspectedLab, fetch: Fetch) -> Result<ResolvedLab> {
    let plan = &inspected.located.plan;
    let store = KitStore::at(&inspected.located.kits_folder)?;
    let mut workloads: Vec<_> = plan.operations.iter().map(workload::of).collect();
    for workload in &mut workloads {
        workload.load()?;
    }
    let finder = KitFinder {
        plan,
        store: &store,
        fetch,
    };
    let mut notes = Vec::new();
    if fetch == Fetch::Missing {
        // Only its content says which version a URL holds, so that download cannot wait.
        notes = refresh_urls(plan, &store)?;
        // What is wrong with the matrix should not wait for the other downloads.
        let guesser = KitFinder {
            fetch: Fetch::Nothing,
            ..finder
        };
        guesser.measured_engines(&workloads, &mut Vec::new())?;
    }
    let mut engines = finder.measured_engines(&workloads, &mut notes)?;
    let via = choose_via(plan, &engines);
    for (database, source) in plan.databases.iter().zip(&inspected.sources) {
        if let Some(release) = release_for_old_source(source, &engines) {
            let context = format!(
                "only an older Firebird can read the database `{}`",
                database.name
            );
            engines.push(finder.reader(&release).context(context)?);
        }
    }
    Ok(ResolvedLab {
        inspected,
        store,
        workloads,
        engines,
        via,
        notes: without_repeats(notes),
    })
}

fn refresh_urls(plan: &Plan, store: &KitStore) -> Result<Vec<Note>> {
    let may_fetch = !plan.fetch.is_empty();
    let mut stale = Vec::new();
    for engine in &plan.engines {
        let note = store
            .refresh(&engine.kit, may_fetch)
            .with_context(|| engine.location.clone())?;
        stale.extend(note);
    }
    Ok(stale)
}

pub fn without_repeats(notes: Vec<Note>) -> Vec<Note> {
    let mut distinct = Vec::new();
    for note in notes {
        if !distinct.contains(&note) {
            distinct.push(note);
        }
    }
    distinct
}

#[derive(Clone, Copy)]
struct KitFinder<'a> {
    plan: &'a Plan,
    store: &'a KitStore,
    fetch: Fetch,
}

impl KitFinder<'_> {
    fn measured_engines(
        self,
        workloads: &[Box<dyn Workload>],
        notes: &mut Vec<Note>,
    ) -> Result<Vec<ResolvedEngine>> {
        let mut engines = Vec::new();
        for spec in &self.plan.engines {
            engines.push(self.measured_engine(spec, notes)?);
        }
        let first_platform = &engines[0].kit.installation.platform;
        if engines
            .iter()
            .any(|engine| engine.kit.installation.platform != *first_platform)
        {
            notes.push(Note::MixedBitness);
        }
        let via = choose_via(self.plan, &engines);
        for engine in &engines {
            let offer = offer_of(engine, via);
            for workload in workloads {
                workload.check_engine(&offer)?;
                notes.extend(workload.notes(&offer));
            }
        }
        for engine in &engines {
            check_via(via, engine)?;
        }
        Ok(engines)
    }

    fn measured_engine(self, spec: &EngineSpec, notes: &mut Vec<Note>) -> Result<ResolvedEngine> {
        let needs_tools = self.plan.via == Some(Via::Tools);
        let kit = self
            .find(&spec.kit, needs_tools)
            .with_context(|| spec.location.clone())?;
        let version = kit.installation.build.version;
        let spec = with_workers_settled(spec.clone(), version)?;
        if kit.is_published == Some(false) {
            notes.push(Note::KitNotOfficial {
                kit: kit.name.clone(),
                release: version.release().to_string(),
            });
        }
        let config = Config::resolve(&spec.settings, version, catalogue::contains(version), notes)?;
        ResolvedEngine::new(spec, kit, config)
    }

    /// An engine that is not measured. It gets the first engine's UDF libraries, which the source
    /// may need.
    fn reader(self, release: &Release) -> Result<ResolvedEngine> {
        let request = KitRequest {
            release: Some(release.clone()),
            ..KitRequest::default()
        };
        let kit = self.find(&request, false)?;
        let mut added_files = self.plan.engines[0].added_files.clone();
        added_files.retain(|added| {
            added
                .path_in_kit
                .iter()
                .any(|part| part.eq_ignore_ascii_case("UDF"))
        });
        let spec = EngineSpec {
            name: release.to_string(),
            kit: request,
            added_files,
            ..EngineSpec::default()
        };
        let engine = ResolvedEngine::new(spec, kit, Config::default())?;
        Ok(ResolvedEngine {
            is_measured: false,
            ..engine
        })
    }

    fn find(self, request: &KitRequest, needs_tools: bool) -> Result<Kit> {
        let platform = Platform::of_host();
        let channels = &self.plan.fetch;
        if self.fetch == Fetch::Nothing {
            return self
                .store
                .predict(request, &platform, channels, needs_tools);
        }
        let kit = self
            .store
            .obtain(request, &platform, channels, needs_tools)?;
        self.store.supply_libraries(&kit)?;
        Ok(kit)
    }
}

/// Turns `workers` into settings. One worker is what every version has, so that is no mistake.
fn with_workers_settled(mut spec: EngineSpec, version: Version) -> Result<EngineSpec> {
    match spec.workers {
        None => {}
        Some(workers) if version.has_workers() => spec
            .settings
            .extend(Setting::for_workers(workers, &spec.location)),
        Some(..=1) => spec.workers = None,
        Some(_) => {
            return Err(refuse(
                format!(
                    "{}: Firebird {} has no parallel workers",
                    spec.location,
                    version.release()
                ),
                "Remove `workers` from this engine. They came with 5.0.",
            ));
        }
    }
    Ok(spec)
}

pub fn offer_of(engine: &ResolvedEngine, via: Via) -> EngineOffer<'_> {
    EngineOffer {
        name: &engine.spec.name,
        kit: &engine.kit.installation,
        via,
        workers: engine.spec.workers,
        max_workers: engine.config.max_workers(),
    }
}
