//! Gives each engine its kit, its configuration and the way in which fblab reaches it.

use anyhow::{Context, Result};

use crate::dataset::{ResolvedEngine, Source, release_for_old_source};
use crate::firebird::config::{Config, Setting, is_per_database};
use crate::firebird::installation::AddedFile;
use crate::firebird::installation::Platform;
use crate::firebird::versions::{Feature, Release, Version};
use crate::kit::{Kit, KitRequest, KitStore, catalogue};
use crate::matrix::{Block, DatabaseSpec, EngineSpec, Plan};
use crate::results::{Note, Via};
use crate::support::error::refuse;

/// Which kits the set-up downloads.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fetch {
    Missing,
    /// For a dry run. A missing kit is assumed to be what its first channel would give.
    Nothing,
}

/// Refuses an engine that cannot do what the caller needs, or gives notes on how it does that.
pub type EngineCheck<'a> = &'a dyn Fn(&ResolvedEngine, Via) -> Result<Vec<Note>>;

/// Finds the kits of a plan's engines.
#[derive(Clone, Copy)]
pub struct KitFinder<'a> {
    pub plan: &'a Plan,
    pub store: &'a KitStore,
    pub fetch: Fetch,
}

impl KitFinder<'_> {
    /// The plan's engines, then any that only read an old source, and the way to the plan's engines.
    /// `sources` has one for each database of the plan.
    pub fn resolve(
        self,
        sources: &[Source],
        check: EngineCheck,
        notes: &mut Vec<Note>,
    ) -> Result<(Vec<ResolvedEngine>, Via)> {
        if self.fetch == Fetch::Missing {
            // Only its content says which version a URL holds, so that download cannot wait.
            self.refresh_urls(notes)?;
            // What is wrong with the matrix should not wait for the other downloads.
            let guesser = Self {
                fetch: Fetch::Nothing,
                ..self
            };
            guesser.engines_of_the_plan(check, &mut Vec::new())?;
        }
        let (mut engines, via) = self.engines_of_the_plan(check, notes)?;
        for (database, source) in self.plan.databases.iter().zip(sources) {
            if let Some(release) = release_for_old_source(source, &engines) {
                let context = format!(
                    "only an older Firebird can read the database `{}`",
                    database.name
                );
                engines.push(self.reader(&release).context(context)?);
            }
        }
        Ok((engines, via))
    }

    fn refresh_urls(self, notes: &mut Vec<Note>) -> Result<()> {
        let may_fetch = !self.plan.fetch.is_empty();
        for engine in &self.plan.engines {
            let stale = self.store.refresh(&engine.kit, may_fetch);
            notes.extend(stale.with_context(|| engine.location.clone())?);
        }
        Ok(())
    }

    fn engines_of_the_plan(
        self,
        check: EngineCheck,
        notes: &mut Vec<Note>,
    ) -> Result<(Vec<ResolvedEngine>, Via)> {
        let mut engines = Vec::new();
        for spec in &self.plan.engines {
            engines.push(self.engine(spec, notes)?);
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
            notes.extend(check(engine, via)?);
        }
        for engine in &engines {
            check_via(via, engine)?;
        }
        Ok((engines, via))
    }

    fn engine(self, spec: &EngineSpec, notes: &mut Vec<Note>) -> Result<ResolvedEngine> {
        let needs_tools = self.plan.via == Some(Via::Tools);
        let kit = self
            .find(&spec.kit, needs_tools)
            .with_context(|| spec.location.clone())?;
        let version = kit.installation.build.version;
        let mut spec = with_workers_settled(spec.clone(), version)?;
        let has_a_fix = self.plan.databases.iter().any(|one| !one.fix.is_empty());
        let allows_udfs = spec.allows_udfs().unwrap_or(!version.has(Feature::NoUdfs));
        if has_a_fix && spec.baseline.is_some() && !allows_udfs {
            // With the library, a fix that leaves a UDF in use would pass.
            spec.added_files.retain(|added| !added.is_a_udf_library());
        }
        if kit.is_published == Some(false) {
            notes.push(Note::KitNotOfficial {
                kit: kit.name.clone(),
                release: version.release().to_string(),
            });
        }
        if version > Version::NEWEST_KNOWN {
            notes.push(Note::NewerThanKnown {
                version: version.to_string(),
                newest_known: Version::NEWEST_KNOWN.to_string(),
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
        added_files.retain(AddedFile::is_a_udf_library);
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
        Some(workers) if version.has(Feature::ParallelWorkers) => spec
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

/// What the matrix asks for, or else the tools if every kit has them. Both sides of a comparison
/// must reach their engines in the same way.
fn choose_via(plan: &Plan, engines: &[ResolvedEngine]) -> Via {
    let all_have_tools = engines
        .iter()
        .all(|engine| engine.kit.installation.has_tools);
    let usual = if all_have_tools {
        Via::Tools
    } else {
        Via::Services
    };
    plan.via.unwrap_or(usual)
}

fn check_via(via: Via, engine: &ResolvedEngine) -> Result<()> {
    let name = &engine.spec.name;
    let kit = &engine.kit.installation;
    match via {
        Via::Tools if !kit.has_tools => Err(refuse(
            format!(
                "`via: tools` needs gfix, gbak and fbsvcmgr, and the kit of `{name}` lacks them"
            ),
            "Use an official kit, or `via: services`. Wheels have no tools.",
        )),
        Via::Services if !kit.is_loadable() => Err(refuse(
            format!(
                "the {} kit of `{name}` works only through its tools",
                kit.platform
            ),
            "Use `via: tools`, with an official kit for every engine.",
        )),
        Via::Tools | Via::Services => Ok(()),
    }
}

/// The keys of the database's block in `databases.conf` that this engine heeds. `notes` gets the
/// others.
pub fn block_for(
    database: &DatabaseSpec,
    engine: &ResolvedEngine,
    notes: &mut Vec<Note>,
) -> Result<Config> {
    if matches!(database.block, Block::NotListed) {
        notes.push(Note::NotInDatabasesConf {
            database: database.name.clone(),
        });
    }
    let version = engine.version();
    let is_known = catalogue::contains(version);
    let mut block = Config::resolve(database.block.settings(), version, is_known, notes)?;
    let is_ignored = |key: &str| !is_per_database(key, version.major());
    for ignored in block
        .settings
        .extract_if(.., |setting| is_ignored(&setting.key))
    {
        notes.push(Note::KeyNotPerDatabase {
            key: ignored.key,
            release: version.release().to_string(),
        });
    }
    Ok(block)
}
