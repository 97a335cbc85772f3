//! Makes sure that a lab measures what was asked: refuses a set-up whose times would mean nothing,
//! and asks each engine, on its own copy, which settings are really in effect.

use anyhow::{Result, ensure};

use super::engines::Fetch;
use super::setup::{LOCAL_DISK, LocatedLab, OnBadDatabase, PreparedLab};
use crate::dataset::{Folders, MasterCopy, ResolvedEngine};
use crate::firebird::config::Config;
use crate::firebird::gbak_output;
use crate::firebird::root::Root;
use crate::firebird::schema::Catalog;
use crate::host::{Medium, Volume};
use crate::matrix::{HeaderSettings, Plan};
use crate::results::{Cache, CopyRecord, Note, Via};
use crate::support::error::refuse;
use crate::support::files;
use crate::support::units::grouped;

/// Firebird raises a lower number to this.
const MIN_PAGE_BUFFERS: u32 = 50;
const DEFAULT_SWEEP_INTERVAL: u32 = 20_000;

/// The set-up for work that is timed. It writes nothing but the kits that it fetches.
pub fn set_up_timed(
    plan: Plan,
    folders: &Folders,
    fetch: Fetch,
    policy: OnBadDatabase,
) -> Result<PreparedLab> {
    let has_cold_runs = plan.caches.contains(&Cache::Cold);
    let located = LocatedLab::new(plan, folders)?;
    if has_cold_runs && matches!(located.volume.medium(), Medium::Memory) {
        let shown = located.work_dir.folder().display();
        return Err(refuse(
            format!("the work folder {shown} is in memory (tmpfs), where nothing can be cold"),
            format!("{LOCAL_DISK} Or measure only `cache: warm`."),
        ));
    }
    let mut lab = located.set_up(fetch, policy, Some(check_file_cache))?;
    if lab.volume.counters().is_none() {
        let remedy = Volume::NO_COUNTERS_REMEDY.to_owned();
        lab.notes.push(Note::NoDiskCounters { remedy });
    }
    Ok(lab)
}

/// With many buffers, every engine bypasses the OS cache by default, and they all look alike.
fn check_file_cache(
    engine: &ResolvedEngine,
    block: &Config,
    database: &str,
    page_buffers: u32,
) -> Result<()> {
    let is_from_the_site = engine.spec.config_file.is_some() || !block.settings.is_empty();
    let is_chosen = is_from_the_site || engine.config.chooses_file_cache();
    if is_chosen
        || engine
            .config
            .uses_file_cache(engine.version(), page_buffers)
    {
        return Ok(());
    }
    Err(refuse(
        format!(
            "`{database}` has {} page buffers. With 65,536 or more and no cache setting, `{}` \
             bypasses the OS file cache, which would hide any difference in read-ahead",
            grouped(page_buffers.into()),
            engine.spec.name
        ),
        "Say what production does, best by giving its firebird.conf as `config_file:` (--config). \
         Or choose:\n  \
         use the OS cache:  config: { FileSystemCacheThreshold: 100M }\n  \
         bypass it:         config: { FileSystemCacheThreshold: 0 }",
    ))
}

/// Checks the build and the configuration.
pub fn confirm_engine(
    engine: &ResolvedEngine,
    root: &Root,
    via: Via,
    master: &MasterCopy,
    notes: &mut Vec<Note>,
) -> Result<()> {
    let answered = root.answering_build(via)?;
    let wanted = &engine.kit.installation.build;
    ensure!(
        answered == *wanted,
        "{} answered instead of {}",
        answered.name,
        wanted.name
    );
    let keys: Vec<&str> = engine
        .config
        .settings
        .iter()
        .map(|setting| setting.key.as_str())
        .collect();
    if keys.is_empty() {
        return Ok(());
    }
    match root.settings(&master.path, &keys)? {
        Some(reported) => engine.config.confirm(&reported, notes)?,
        None => notes.push(Note::ConfigUnconfirmed {
            engine: engine.spec.name.clone(),
        }),
    }
    Ok(())
}

/// Checks that a connection to the copy of `database` gets `shape`.
pub fn confirm_copy(
    engine: &ResolvedEngine,
    root: &Root,
    block: &Config,
    database: &str,
    header_settings: HeaderSettings,
    master: &MasterCopy,
) -> Result<CopyRecord> {
    let header = &master.header;
    let actual = Catalog::of(root, &master.path).in_effect()?;
    // 0 leaves the number to the configuration.
    let page_buffers = header_settings.page_buffers.filter(|&pages| pages > 0);
    let sweep_interval = header.sweep_interval.unwrap_or(DEFAULT_SWEEP_INTERVAL);
    check_value("page_size", header_settings.page_size, actual.page_size)?;
    check_value("page_buffers", page_buffers, actual.page_buffers)?;
    check_value(
        "forced_writes",
        header_settings.forced_writes.map(u32::from),
        actual.forced_writes.into(),
    )?;
    check_value("workers", engine.spec.workers, actual.workers)?;
    check_value("the sweep interval", Some(0), sweep_interval)?;
    ensure!(
        engine.version().may_create(header.ods),
        "its copy has ODS {}",
        header.ods
    );
    check_file_cache(engine, block, database, actual.page_buffers)?;
    let config = engine.config.with(block);
    let of_block = block
        .number("DefaultDbCachePages")
        .map(|_| config.page_buffers(header.page_buffers));
    let of_block = of_block.map(|pages| pages.max(MIN_PAGE_BUFFERS));
    check_value("DefaultDbCachePages", of_block, actual.page_buffers)?;
    let settings = block.settings.iter();
    Ok(CopyRecord {
        database: database.to_owned(),
        engine: engine.spec.name.clone(),
        cache_key: None,
        ods: header.ods.to_string(),
        bytes: files::size(&master.path)?,
        page_size: actual.page_size,
        page_buffers: actual.page_buffers,
        forced_writes: actual.forced_writes,
        config: settings
            .map(|setting| (setting.key.clone(), setting.value.clone()))
            .collect(),
        file_cache: config.uses_file_cache(engine.version(), actual.page_buffers),
        records: master
            .facts
            .records
            .as_ref()
            .map(|tables| tables.values().sum()),
        restore_warnings: Some(gbak_output::texts_of(&master.facts.restore_warnings)),
        old_versions: master.facts.garbage.map(|garbage| garbage.old_versions),
    })
}

fn check_value(key: &str, wanted: Option<u32>, actual: u32) -> Result<()> {
    match wanted {
        Some(wanted) if wanted != actual => Err(refuse(
            format!("{key} should be {wanted}, and the engine uses {actual}"),
            "Give a value that this engine and this machine's memory allow.",
        )),
        _ => Ok(()),
    }
}
