//! This module settles one engine's copy: which file it comes from, and what its header says.

use anyhow::Result;

use super::backup_recipe::BackupRecipe;
use super::engine::ResolvedEngine;
use super::source::{DatabaseFile, Source};
use super::work_dir::CACHE_REVISION;
use crate::firebird::header::DatabaseHeader;
use crate::firebird::script::Script;
use crate::firebird::version::Ods;
use crate::matrix::{CopyShape, DatabaseSpec};
use crate::results::Note;
use crate::support::error::refuse;
use crate::support::files;

/// Firebird gives a new database pages of this size.
pub const DEFAULT_PAGE_SIZE: u32 = 8192;
/// These are Firebird's own defaults.
const NEW_DATABASE: CopyShape = CopyShape {
    page_size: Some(DEFAULT_PAGE_SIZE),
    page_buffers: Some(0),
    forced_writes: Some(true),
};

/// This says how one engine's copy of a database is made.
pub struct CopyRecipe {
    /// The copy's key in the cache. Engines that can share a copy have the same key.
    pub key: String,
    /// What the matrix asks for, and else the source's own values as far as they are known.
    pub shape: CopyShape,
    /// The index of the original that it is made from. Only `files:` have more than one.
    pub(super) file: usize,
}

impl CopyRecipe {
    /// Adds to `notes` if the copy cannot have the source's page size.
    pub(super) fn new(
        database: &DatabaseSpec,
        source: &Source,
        backup: Option<&BackupRecipe>,
        engine: &ResolvedEngine,
        notes: &mut Vec<Note>,
    ) -> Result<Self> {
        let file = match source {
            Source::Files(files) => choose_file(files, engine)?,
            _ => 0,
        };
        let asked = engine.spec.shape.over(database.shape);
        let found = source_shape(source, file);
        let mut shape = asked.over(found);
        let min_page_size = engine.version().page_sizes()[0];
        if asked.page_size.is_none()
            && backup.is_some()
            && let Some(page_size) = found.page_size
            && page_size < min_page_size
        {
            shape.page_size = Some(min_page_size);
            notes.push(Note::PagesRoundedUp {
                database: database.name.clone(),
                from: page_size,
                to: min_page_size,
            });
        }
        check_page_size(source, engine, shape, found)?;
        let input = match backup {
            Some(backup) => backup.key.clone(),
            None => source.originals()[file].version(),
        };
        Ok(Self {
            key: cache_key(&input, engine, shape, database),
            shape,
            file,
        })
    }
}

/// `input` stands for the backup or the file that the copy is made from.
fn cache_key(
    input: &str,
    engine: &ResolvedEngine,
    shape: CopyShape,
    database: &DatabaseSpec,
) -> String {
    files::digest(&(
        CACHE_REVISION,
        input,
        engine.binaries(),
        shape,
        database.age,
        database.prepare.as_ref().map(Script::whole_digest),
        &database.restore_switches,
    ))
}

/// The index of the file with the newest ODS that this engine opens.
fn choose_file(files: &[DatabaseFile], engine: &ResolvedEngine) -> Result<usize> {
    let all: Vec<Ods> = files.iter().map(|file| file.header.ods).collect();
    let openable = (0..all.len()).filter(|&index| engine.version().opens(all[index]));
    let Some(chosen) = openable.max_by_key(|&index| all[index]) else {
        return Err(opens_no_file(engine, &all));
    };
    let newest = all[chosen];
    if all.iter().filter(|&&ods| ods == newest).count() > 1 {
        return Err(refuse(
            format!("more than one of `files:` has ODS {newest}"),
            "Give one file per ODS. List different databases as entries of their own.",
        ));
    }
    Ok(chosen)
}

fn opens_no_file(engine: &ResolvedEngine, all: &[Ods]) -> anyhow::Error {
    let name = &engine.spec.name;
    let listed = all
        .iter()
        .map(Ods::to_string)
        .collect::<Vec<_>>()
        .join(", ");
    refuse(
        format!("the engine `{name}` opens none of `files:`, which have ODS {listed}"),
        format!(
            "Add a file of ODS {}, or use `source:`, which makes a matching copy for every engine.",
            engine.version().newest_ods()
        ),
    )
}

fn source_shape(source: &Source, file: usize) -> CopyShape {
    match source {
        Source::Backup(_, header) => CopyShape {
            page_size: header.page_size,
            page_buffers: header.page_buffers,
            forced_writes: None,
        },
        Source::Database(_, header) => header_shape(header),
        Source::Files(files) => header_shape(&files[file].header),
        Source::Generated { .. } => NEW_DATABASE,
        Source::Twin(twin) => CopyShape {
            page_size: twin.page_size.or(NEW_DATABASE.page_size),
            ..NEW_DATABASE
        },
        Source::Scripted(script) => CopyShape {
            page_size: script.page_size().or(NEW_DATABASE.page_size),
            ..NEW_DATABASE
        },
    }
}

fn header_shape(header: &DatabaseHeader) -> CopyShape {
    CopyShape {
        page_size: Some(header.page_size),
        page_buffers: Some(header.page_buffers),
        forced_writes: Some(header.forced_writes),
    }
}

/// Refuses a page size that the copy would not get: a restore would silently take another.
fn check_page_size(
    source: &Source,
    engine: &ResolvedEngine,
    shape: CopyShape,
    found: CopyShape,
) -> Result<()> {
    let Some(size) = shape.page_size else {
        return Ok(());
    };
    let name = &engine.spec.name;
    if matches!(source, Source::Files(_)) && shape.page_size != found.page_size {
        return Err(refuse(
            format!(
                "`page_size: {size}` cannot apply to `{name}`: `files:` are copied as they are, \
                 and only a restore changes the page size"
            ),
            "Use `source:` instead of `files:`.",
        ));
    }
    let sizes = engine.version().page_sizes();
    if !sizes.contains(&size) {
        return Err(refuse(
            format!("the engine `{name}` cannot use pages of {size} bytes"),
            format!("Set `page_size:` to one of {sizes:?}, on the database or on this engine."),
        ));
    }
    Ok(())
}
