//! Makes the one backup that all copies of a database are restored from.

use std::path::Path;

use anyhow::Result;

use super::engine::ResolvedEngine;
use super::generator;
use super::preparer::Preparer;
use super::recipe::DEFAULT_PAGE_SIZE;
use super::restore::Restore;
use super::source::{Source, TwinSource};
use super::work_dir::BACKUP_FILE;
use crate::changes::restore_failures::with_remedy;
use crate::firebird::backup::BackupHeader;
use crate::firebird::connection::Opening;
use crate::firebird::job::{BackupOptions, Job, RestoreOptions};
use crate::firebird::schema::Catalog;
use crate::support::error::{Refusal, refuse};
use crate::support::files;
use crate::twin::shape::{Shape, survey_pages};
use crate::twin::{Blueprint, closeness};

/// The database that is backed up. It is removed afterwards.
pub const DATABASE_FILE: &str = "source.fdb";
/// The warnings of the first restore, where a source is restored twice.
pub const WARNINGS_FILE: &str = "warnings.json";
/// What a database file has, and its backup does not.
pub const ORIGINAL_FILE: &str = "original.json";
/// How close a twin is to its shape.
pub const CLOSENESS_FILE: &str = "twin.json";

/// Fills the maker's database from the recipe's source. `shape_of` is asked only for a twin whose
/// shape has yet to be taken.
pub fn make_database(maker: Preparer, shape_of: impl FnOnce(&Path) -> Result<Shape>) -> Result<()> {
    let Preparer {
        recipe,
        root,
        database,
        ..
    } = maker;
    let size_so_far = || files::size(database).unwrap_or(0);
    match &recipe.source {
        Source::Generated { size, seed } => {
            let statements = generator::statements(*size, *seed);
            let mut progress = maker.begin_step("Generating", Some(size.0));
            let mut show_growth = |_| progress.reached(size_so_far());
            root.create_database(database, DEFAULT_PAGE_SIZE, statements, &mut show_growth)?;
            Ok(())
        }
        Source::Scripted(script) => {
            let page_size = recipe
                .database
                .header_settings
                .page_size
                .or(script.page_size());
            let new = script.new_database(page_size.unwrap_or(DEFAULT_PAGE_SIZE));
            let mut progress = maker.begin_step("Generating", None);
            let mut show_growth = |_| progress.reached(size_so_far());
            root.run_script(database, Opening::Create(new), script, &mut show_growth)
        }
        Source::Twin(twin) => match &twin.shape {
            Some(shape) => build_twin(maker, twin, shape),
            None => build_twin(maker, twin, &shape_of(twin.path())?),
        },
        Source::Backup(original, _) => {
            let newer_backup = database.with_file_name(BACKUP_FILE);
            original.copy_to(&newer_backup)?;
            restore_newer_backup(maker, &newer_backup)?;
            root.remove(&newer_backup)
        }
        Source::Database(..) | Source::Files(_) => {
            recipe.source.originals()[0].copy_to(database)?;
            maker.make_safe()?;
            let facts = Catalog::of(root, database).original_facts()?;
            files::write_json(&database.with_file_name(ORIGINAL_FILE), &facts)
        }
    }
}

/// Gives the old engine the database that a fix runs on. A database file is taken as it is, since
/// the fix may be what makes its backup restorable.
pub fn make_production(old: Preparer, backup: &Path) -> Result<()> {
    match &old.recipe.source {
        Source::Database(original, header) if old.engine.version().opens(header.ods) => {
            original.copy_to(old.database)?;
        }
        _ => {
            let mut switches = old.recipe.database.restore_switches.clone();
            switches.retain(|switch| !(switch.converts_text() && old.recipe.is_restored_twice()));
            let restore = Restore {
                preparer: old,
                backup,
                options: RestoreOptions {
                    switches,
                    ..RestoreOptions::default()
                },
            };
            restore.whole()?;
        }
    }
    old.make_safe()
}

/// Restores a backup that is too new for some engine, and keeps the warnings for the report.
fn restore_newer_backup(maker: Preparer, backup: &Path) -> Result<()> {
    let options = RestoreOptions {
        switches: maker.recipe.database.restore_switches.clone(),
        ..RestoreOptions::default()
    };
    let restore = Restore {
        preparer: maker,
        backup,
        options,
    };
    let mut warnings = restore.whole()?;
    for warning in &mut warnings {
        warning.earlier_release = Some(maker.engine.version().release().to_string());
    }
    files::write_json(&backup.with_file_name(WARNINGS_FILE), &warnings)
}

fn build_twin(maker: Preparer, twin: &TwinSource, shape: &Shape) -> Result<()> {
    let Preparer { root, database, .. } = maker;
    check_handles_shapes(maker.engine)?;
    let mut columns = shape.tables.iter().flat_map(|table| &table.columns);
    if let Some(column) = columns.find(|one| one.column_type.kind.since() > root.version().major())
    {
        let since = column.column_type.kind.since();
        return Err(refuse(
            format!(
                "the type of the column {} came with Firebird {since}",
                column.name
            ),
            format!("Leave `{}` out of the lab.", maker.engine_name()),
        ));
    }
    if !shape.schemas().is_empty() && !root.system_tables()?.has_schemas {
        return Err(refuse(
            "the shape has schemas, which came with Firebird 6",
            format!("Leave `{}` out of the lab.", maker.engine_name()),
        ));
    }
    let mut page_sizes = root.version().page_sizes().iter().copied();
    let page_size = page_sizes.rfind(|&size| size <= shape.page_size);
    let blueprint = Blueprint::new(shape, twin.scale, twin.seed);
    let session = blueprint.session(database, page_size.unwrap_or(DEFAULT_PAGE_SIZE));
    let mut progress = maker.begin_step("Generating", Some(twin.estimated_bytes()));
    root.converse(session, &mut |_| {
        progress.reached(files::size(database).unwrap_or(0))
    })?;
    let built = survey_pages(root, database, &mut progress)?;
    files::write_json(
        &database.with_file_name(CLOSENESS_FILE),
        &closeness(&blueprint, &built),
    )
}

pub fn check_handles_shapes(engine: &ResolvedEngine) -> Result<()> {
    if engine.kit.installation.is_loadable() {
        return Ok(());
    }
    let name = &engine.spec.name;
    Err(refuse(
        format!(
            "shapes and twins need the client library, and the kit of `{name}` works only through its tools"
        ),
        "Use the 64-bit kit of the same version.",
    ))
}

/// Backs the maker's database up, and removes it. `older` is the engine whose gbak must write the
/// backup, if the maker's format is too new.
pub fn back_up(maker: Preparer, older: Option<&ResolvedEngine>, backup: &Path) -> Result<()> {
    let Preparer { root, database, .. } = maker;
    let job = Job::backup(database, backup, BackupOptions::default());
    let mut progress = maker.begin_step("Backing up", Some(files::size(database)?));
    let mut show = |bytes| progress.reached(bytes);
    match older {
        None => root
            .perform(&job, &mut show)
            .map_err(|error| failed_backup(error, maker.engine))?,
        Some(older) => root
            .back_up_for(&older.kit.installation, &job, &mut show)
            .map_err(|error| failed_older_backup(error, older))?,
    };
    BackupHeader::read(backup)?;
    root.remove(database)
}

fn failed_backup(error: anyhow::Error, maker: &ResolvedEngine) -> anyhow::Error {
    let name = &maker.spec.name;
    with_remedy(
        error.context(format!("the backup of the source on `{name}` failed")),
        Some("Check that `gbak -b -g` backs it up outside the lab."),
    )
}

fn failed_older_backup(error: anyhow::Error, older: &ResolvedEngine) -> anyhow::Error {
    if error.is::<Refusal>() {
        return error;
    }
    let name = &older.spec.name;
    refuse(
        format!("the gbak of `{name}` could not back up the newer source: {error:#}"),
        "The database may use features that the older version lacks. Use `files:`, or leave \
         that engine out.",
    )
}
