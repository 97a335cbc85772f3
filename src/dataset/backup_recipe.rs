//! Every engine's copy is restored from one backup. This module chooses the engines that make it,
//! so that even the oldest engine of the lab can read it.

use std::cmp::Reverse;

use anyhow::Result;

use super::engine::ResolvedEngine;
use super::original::Original;
use super::source::Source;
use super::work_dir::CACHE_REVISION;
use crate::firebird::version::{Ods, Release, Version};
use crate::kit::catalogue;
use crate::matrix::DatabaseSpec;
use crate::support::error::refuse;
use crate::support::files;

/// This says how a database's one backup is made. It gives engines by their index.
pub struct BackupRecipe {
    /// The backup's key in the cache.
    pub key: String,
    /// The engine that makes it. `None` if the source is such a backup already.
    pub maker: Option<usize>,
    /// The engine whose older gbak must write it, because the maker's format is too new.
    pub older_gbak: Option<usize>,
}

impl BackupRecipe {
    /// `None` for `files:`, which are copied as they are.
    pub(super) fn new(
        database: &DatabaseSpec,
        source: &Source,
        engines: &[ResolvedEngine],
    ) -> Result<Option<Self>> {
        let oldest_measured = oldest(engines, |engine| engine.is_measured);
        let reader = &engines[oldest_measured.unwrap_or(0)];
        let maker = match source {
            Source::Files(_) => return Ok(None),
            Source::Generated { .. } | Source::Scripted(_) | Source::Twin(_) => oldest_measured,
            Source::Backup(_, header) if header.format <= reader.version().backup_format() => None,
            Source::Backup(original, header) => {
                Some(oldest_that_restores(original, header.format, engines)?)
            }
            Source::Database(original, header) => {
                Some(oldest_that_opens(original, header.ods, engines)?)
            }
        };
        let older_gbak = match maker {
            Some(maker) => older_gbak(&engines[maker], reader, engines)?,
            None => None,
        };
        let settings = match source {
            Source::Scripted(script) => {
                files::digest(&(database.shape.page_size, script.whole_digest()))
            }
            Source::Backup(..) if maker.is_some() => files::digest(&database.restore_switches),
            Source::Twin(_) => {
                files::digest(&(database.shape.page_size, &database.restore_switches))
            }
            _ => String::new(),
        };
        let key = files::digest(&(
            CACHE_REVISION,
            source.version(),
            maker.map(|index| engines[index].binaries()),
            older_gbak.map(|index| engines[index].binaries()),
            settings,
        ));
        Ok(Some(Self {
            key,
            maker,
            older_gbak,
        }))
    }
}

/// The release that can back up `source`, if that is a database file which is too old for every
/// one of `engines`.
pub fn release_for_old_source(source: &Source, engines: &[ResolvedEngine]) -> Option<Release> {
    let Source::Database(_, header) = source else {
        return None;
    };
    let is_too_old = engines
        .iter()
        .all(|engine| engine.version().newest_ods().major > header.ods.major);
    if !is_too_old {
        return None;
    }
    let newest = catalogue::versions()
        .filter(|version| version.opens(header.ods))
        .max()?;
    Some(newest.release())
}

fn oldest(engines: &[ResolvedEngine], is_able: impl Fn(&ResolvedEngine) -> bool) -> Option<usize> {
    (0..engines.len())
        .filter(|&index| is_able(&engines[index]))
        .min_by_key(|&index| engines[index].version())
}

fn oldest_that_restores(
    backup: &Original,
    format: u32,
    engines: &[ResolvedEngine],
) -> Result<usize> {
    oldest(engines, |engine| engine.version().backup_format() >= format).ok_or_else(|| {
        let shown = backup.path.display();
        refuse(
            format!("no engine in this lab reads {shown}, a backup of format {format}"),
            "Add the Firebird version that made it to `engines:`, or give a backup that an older \
             gbak made.",
        )
    })
}

fn oldest_that_opens(database: &Original, ods: Ods, engines: &[ResolvedEngine]) -> Result<usize> {
    if let Some(index) = oldest(engines, |engine| engine.version().opens(ods)) {
        return Ok(index);
    }
    let cause = format!(
        "no engine in this lab opens {}, which has ODS {ods} from {}",
        database.path.display(),
        ods.made_by()
    );
    let remedy = if catalogue::versions().any(|version| version.opens(ods)) {
        "Add that version to `engines:`. Or back it up with an older version's gbak, and give the \
         backup as `source:`."
    } else {
        "Back it up with that version's gbak, and give the backup as `source:`."
    };
    Err(refuse(cause, remedy))
}

/// The engine whose gbak writes a backup of `maker`'s database that `reader` can restore. `None`
/// if the maker's own format will do.
fn older_gbak(
    maker: &ResolvedEngine,
    reader: &ResolvedEngine,
    engines: &[ResolvedEngine],
) -> Result<Option<usize>> {
    let max_format = reader.version().backup_format();
    if maker.version().backup_format() <= max_format {
        return Ok(None);
    }
    match oldest(engines, |engine| has_gbak_for(engine, maker, max_format)) {
        Some(index) => Ok(Some(index)),
        None => Err(no_older_gbak(maker, reader)),
    }
}

/// The gbak will load the maker's client library, so both must be for the same platform.
fn has_gbak_for(engine: &ResolvedEngine, maker: &ResolvedEngine, max_format: u32) -> bool {
    let kit = &engine.kit.installation;
    let gbak = kit.tools_build.as_ref().unwrap_or(&kit.build);
    kit.has_tools
        && gbak.version.backup_format() <= max_format
        && kit.platform == maker.kit.installation.platform
}

fn no_older_gbak(maker: &ResolvedEngine, reader: &ResolvedEngine) -> anyhow::Error {
    let name = &reader.spec.name;
    let release = reader.version().release();
    let platform = &maker.kit.installation.platform;
    refuse(
        format!(
            "the source is newer than the engine `{name}`. The way down is {release}'s own gbak, \
             and this lab has none for {platform}"
        ),
        format!(
            "Either give `{name}` an official kit, which has the tools; or give as `source:` a \
             backup made by {release}'s gbak; or give one database file per ODS with `files:`; \
             or leave `{name}` out."
        ),
    )
}

/// The newest release among those with the oldest format that reads `source`. A backup does not
/// tell 4.0 from 5.0, and only 5.0 is sure to restore both.
pub fn own_release(source: &Source) -> Option<Release> {
    let mut able: Vec<Version> = catalogue::versions().collect();
    let best = match source {
        Source::Backup(_, header) => {
            able.retain(|version| version.backup_format() >= header.format);
            able.into_iter()
                .max_by_key(|version| (Reverse(version.backup_format()), *version))
        }
        Source::Database(_, header) => {
            able.retain(|version| version.opens(header.ods));
            able.into_iter()
                .max_by_key(|version| (Reverse(version.major()), *version))
        }
        _ => None,
    };
    best.map(Version::release)
}
