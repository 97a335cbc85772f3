//! Decides, before any long work, how each engine gets its copy of a database.

use anyhow::Result;

use super::Engine;
use super::source::Source;
use crate::error::refuse;
use crate::files;
use crate::firebird::version::{Ods, Release};
use crate::kit::catalogue;
use crate::matrix::{Database, Shape};

/// Raise it when the same inputs come to give a different copy.
const REVISION: u32 = 1;

pub struct Recipe {
    pub database: Database,
    pub source: Source,
    /// `None` for `files:`.
    pub backup: Option<BackupRecipe>,
    /// One per measured engine. Engines that can share a copy have the same key.
    pub copies: Vec<CopyRecipe>,
    /// Where the copies differ from the source without the matrix asking for it.
    pub notes: Vec<String>,
}

/// The one backup that every engine's copy is restored from. Engines are given by index.
pub struct BackupRecipe {
    pub key: String,
    /// The engine that makes it. `None` if the source is such a backup already.
    pub maker: Option<usize>,
    /// The engine whose older gbak must write it.
    pub older_gbak: Option<usize>,
}

pub struct CopyRecipe {
    pub key: String,
    /// What the matrix asks for, then the source's own values as far as they are known.
    pub shape: Shape,
    /// Which of `files:` it is made from.
    pub file: usize,
}

impl Recipe {
    pub fn new(database: Database, source: Source, engines: &[Engine]) -> Result<Self> {
        let backup = backup_recipe(&database, &source, engines)?;
        let mut copies = Vec::new();
        let mut notes = header_notes(&database.name, &source);
        for engine in engines.iter().filter(|engine| engine.is_measured) {
            let asked = engine.plan.shape.over(database.shape);
            let (file, found) = found_shape(&source, engine)?;
            let mut shape = asked.over(found);
            let smallest = engine.version().page_sizes()[0];
            if asked.page_size.is_none()
                && backup.is_some()
                && let Some(size) = found.page_size.filter(|&size| size < smallest)
            {
                shape.page_size = Some(smallest);
                let name = &database.name;
                notes.push(format!(
                    "The source of {name} has pages of {size} bytes. They were rounded up to {smallest}, as gbak does."
                ));
            }
            check_page_size(&source, engine, shape, found)?;
            let input = backup.as_ref().map_or_else(|| source.originals()[file].version(), |backup| backup.key.clone());
            let key = files::digest(&(
                REVISION,
                input,
                engine.binaries(),
                shape,
                database.age,
                database.prepare.as_ref().map(|script| &script.digest),
                &database.restore_switches,
            ));
            copies.push(CopyRecipe { key, shape, file });
        }
        notes.dedup();
        Ok(Self { database, source, backup, copies, notes })
    }

    /// Whether the source is a backup that had to be restored and backed up again for an older engine.
    pub fn is_restored_twice(&self) -> bool {
        matches!(self.source, Source::Backup(..)) && self.backup.as_ref().is_some_and(|backup| backup.maker.is_some())
    }
}

/// The states that fblab clears in a copy's header.
fn header_notes(name: &str, source: &Source) -> Vec<String> {
    let mut notes = Vec::new();
    for header in source.headers() {
        let states = [(header.shut_down, "shut down"), (header.read_only, "read-only"), (header.replica, "a replica")];
        for (_, state) in states.into_iter().filter(|(is_set, _)| *is_set) {
            notes.push(format!("The source of {name} is {state}, and its copies are not."));
        }
    }
    notes
}

/// The release that can back up `source`, if that is a database file too old for every one of `engines`.
pub fn reader_for(source: &Source, engines: &[Engine]) -> Option<Release> {
    let Source::Database(_, header) = source else { return None };
    let is_too_old = engines.iter().all(|engine| engine.version().newest_ods().major > header.ods.major);
    let newest_that_opens = catalogue::versions().filter(|version| version.opens(header.ods)).max();
    newest_that_opens.filter(|_| is_too_old).map(|version| version.release())
}

fn backup_recipe(database: &Database, source: &Source, engines: &[Engine]) -> Result<Option<BackupRecipe>> {
    let oldest = |able: &dyn Fn(&Engine) -> bool| {
        (0..engines.len()).filter(|&index| able(&engines[index])).min_by_key(|&index| engines[index].version())
    };
    let reader = &engines[oldest(&|engine| engine.is_measured).unwrap_or(0)];
    let readable = reader.version().backup_format();
    let maker = match source {
        Source::Files(_) => return Ok(None),
        Source::Generated { .. } | Source::Scripted(_) => oldest(&|engine| engine.is_measured),
        Source::Backup(_, header) if header.format <= readable => None,
        Source::Backup(original, header) => Some(oldest(&|engine| engine.version().backup_format() >= header.format).ok_or_else(|| {
            let cause = format!("no engine in this lab reads {}, a backup of format {}", original.path.display(), header.format);
            refuse(cause, "Add the Firebird version that made it to `engines:`, or give a backup that an older gbak made.")
        })?),
        Source::Database(original, header) => Some(oldest(&|engine| engine.version().opens(header.ods)).ok_or_else(|| {
            let cause = format!("no engine in this lab opens {}, which has ODS {} from {}", original.path.display(), header.ods, header.ods.made_by());
            let can_run = catalogue::versions().any(|version| version.opens(header.ods));
            refuse(cause, if can_run {
                "Add that version to `engines:`. Or back it up with an older version's gbak, and give the backup as `source:`."
            } else {
                "Back it up with that version's gbak, and give the backup as `source:`."
            })
        })?),
    };
    let older_gbak = match maker.map(|index| &engines[index]).filter(|maker| maker.version().backup_format() > readable)
    {
        None => None,
        Some(maker) => {
            let can_go_down = |engine: &Engine| {
                let kit = &engine.kit.installation;
                let format = kit.tools_build.as_ref().unwrap_or(&kit.build).version.backup_format();
                kit.has_tools && format <= readable && kit.platform == maker.kit.installation.platform
            };
            Some(oldest(&can_go_down).ok_or_else(|| no_way_down(reader, maker))?)
        }
    };
    let binaries = |index: Option<usize>| index.map(|index| engines[index].binaries());
    let shaping = match source {
        Source::Scripted(_) => files::digest(&database.shape.page_size),
        Source::Backup(..) if maker.is_some() => files::digest(&database.restore_switches),
        _ => String::new(),
    };
    let key = files::digest(&(REVISION, source.version(), binaries(maker), binaries(older_gbak), &shaping));
    Ok(Some(BackupRecipe { key, maker, older_gbak }))
}

fn no_way_down(reader: &Engine, maker: &Engine) -> anyhow::Error {
    let (name, release) = (&reader.plan.name, reader.version().release());
    refuse(
        format!(
            "the source is newer than the engine `{name}`. The way down is {release}'s own gbak, and this lab has none for {}",
            maker.kit.installation.platform
        ),
        format!(
            "Either give `{name}` an official kit, which has the tools; or give as `source:` a backup made by {release}'s gbak; \
             or give one database file per ODS with `files:`; or leave `{name}` out."
        ),
    )
}

/// The source's own settings, and for `files:` the index of the one that this engine gets.
fn found_shape(source: &Source, engine: &Engine) -> Result<(usize, Shape)> {
    let of = |header: &crate::firebird::header::Header| Shape {
        page_size: Some(header.page_size),
        page_buffers: Some(header.page_buffers),
        forced_writes: Some(header.forced_writes),
    };
    Ok(match source {
        Source::Backup(_, header) => {
            (0, Shape { page_size: header.page_size, page_buffers: header.page_buffers, forced_writes: None })
        }
        Source::Database(_, header) => (0, of(header)),
        // Firebird's own defaults for a new database.
        Source::Generated { .. } | Source::Scripted(_) => {
            (0, Shape { page_size: Some(8192), page_buffers: Some(0), forced_writes: Some(true) })
        }
        Source::Files(files) => {
            let all: Vec<Ods> = files.iter().map(|(_, header)| header.ods).collect();
            let Some(&newest) = all.iter().filter(|&&ods| engine.version().opens(ods)).max() else {
                let listed = all.iter().map(Ods::to_string).collect::<Vec<_>>().join(", ");
                return Err(refuse(
                    format!("the engine `{}` opens none of `files:`, which have ODS {listed}", engine.plan.name),
                    format!(
                        "Add a file of ODS {}, or use `source:`, which makes a matching copy for every engine.",
                        engine.version().newest_ods()
                    ),
                ));
            };
            if all.iter().filter(|&&ods| ods == newest).count() > 1 {
                return Err(refuse(
                    format!("more than one of `files:` has ODS {newest}"),
                    "Give one file per ODS. List different databases as entries of their own.",
                ));
            }
            let index = all.iter().position(|&ods| ods == newest).unwrap_or(0);
            (index, of(&files[index].1))
        }
    })
}

/// A restore would silently take another size.
fn check_page_size(source: &Source, engine: &Engine, shape: Shape, found: Shape) -> Result<()> {
    let (name, sizes) = (&engine.plan.name, engine.version().page_sizes());
    match shape.page_size {
        Some(size) if matches!(source, Source::Files(_)) && shape.page_size != found.page_size => Err(refuse(
            format!(
                "`page_size: {size}` cannot apply to `{name}`: `files:` are copied as they are, and only a restore changes the page size"
            ),
            "Use `source:` instead of `files:`.",
        )),
        Some(size) if !sizes.contains(&size) => Err(refuse(
            format!("the engine `{name}` cannot use pages of {size} bytes"),
            format!("Set `page_size:` to one of {sizes:?}, on the database or on this engine."),
        )),
        _ => Ok(()),
    }
}
