//! Asks each engine, on its own copy and with its own configuration, what is really in effect.

use anyhow::{Result, ensure};

use crate::dataset::{Engine, Master, Recipe};
use crate::error::refuse;
use crate::firebird::root::Root;
use crate::firebird::sql::Database;
use crate::results::{Copy, Via};
use crate::units::grouped;

/// With many buffers, every engine bypasses the OS cache by default, and they all look alike.
pub fn check_file_cache(engine: &Engine, database: &str, page_buffers: u32) -> Result<()> {
    let config = &engine.config;
    if engine.plan.has_config_file
        || config.chooses_file_cache()
        || config.uses_file_cache(engine.version(), page_buffers)
    {
        return Ok(());
    }
    Err(refuse(
        format!(
            "`{database}` has {} page buffers. With 65,536 or more and no cache setting, `{}` bypasses the OS file cache, \
             which would hide any difference in read-ahead",
            grouped(page_buffers.into()),
            engine.plan.name
        ),
        "Say what production does, best by giving its firebird.conf as `config_file:` (--config). Or choose:\n  \
         use the OS cache:  config: { FileSystemCacheThreshold: 100M }\n  \
         bypass it:         config: { FileSystemCacheThreshold: 0 }",
    ))
}

pub fn confirm_engine(
    engine: &Engine,
    root: &Root,
    via: Via,
    master: &Master,
    note: &mut dyn FnMut(String),
) -> Result<()> {
    let (answered, wanted) = (root.answering_build(via)?, &engine.kit.installation.build);
    ensure!(answered == *wanted, "{} answered instead of {}", answered.name, wanted.name);
    let keys: Vec<&str> = engine.config.settings.iter().map(|setting| setting.key.as_str()).collect();
    if keys.is_empty() {
        return Ok(());
    }
    match root.settings(&master.path, &keys)? {
        Some(reported) => engine.config.confirm(&reported, note),
        None => {
            note(format!(
                "The config of {} was checked, but a Firebird 3 that runs only through its tools cannot confirm it.",
                engine.plan.name
            ));
            Ok(())
        }
    }
}

pub fn confirm_copy(engine: &Engine, root: &Root, recipe: &Recipe, index: usize, master: &Master) -> Result<Copy> {
    let (shape, header) = (recipe.copies[index].shape, &master.header);
    let actual = Database::open(root, &master.path)?.in_effect()?;
    let checks = [
        ("page_size", shape.page_size, actual.page_size),
        ("page_buffers", shape.page_buffers.filter(|&pages| pages > 0), actual.page_buffers),
        ("forced_writes", shape.forced_writes.map(u32::from), actual.forced_writes.into()),
        ("workers", engine.plan.workers, actual.workers),
        ("the sweep interval", Some(0), header.sweep_interval.unwrap_or(20_000)),
    ];
    if let Some((key, Some(wanted), got)) =
        checks.into_iter().find(|(_, wanted, got)| wanted.is_some_and(|wanted| wanted != *got))
    {
        return Err(refuse(
            format!("{key} should be {wanted}, and the engine uses {got}"),
            "Give a value that this engine and this machine's memory allow.",
        ));
    }
    ensure!(engine.version().opens(header.ods), "its copy has ODS {}", header.ods);
    check_file_cache(engine, &recipe.database.name, actual.page_buffers)?;
    Ok(Copy {
        database: recipe.database.name.clone(),
        engine: engine.plan.name.clone(),
        ods: header.ods.to_string(),
        bytes: crate::files::size(&master.path)?,
        page_size: actual.page_size,
        page_buffers: actual.page_buffers,
        forced_writes: actual.forced_writes,
        file_cache: engine.config.uses_file_cache(engine.version(), actual.page_buffers),
        records: master.facts.records.as_ref().map(|tables| tables.values().sum()),
        restore_warnings: Some(master.facts.restore_warnings.clone()),
        old_versions: master.facts.garbage.map(|garbage| garbage.old_versions),
    })
}
