//! Decides, before any long work, how each engine gets its copy of a database. All copies are restored
//! from one backup, which even the oldest engine of the lab must be able to read.

use std::cmp::Reverse;

use anyhow::Result;

use super::engine::ResolvedEngine;
use super::original::Original;
use super::source::{DatabaseFile, Source};
use super::work_dir::CACHE_REVISION;
use crate::firebird::header::DatabaseHeader;
use crate::firebird::job::{RestoreOptions, RestoreSwitch};
use crate::firebird::script::Script;
use crate::firebird::versions::{Feature, Ods, Release, Version};
use crate::kit::catalogue;
use crate::matrix::{DatabaseSpec, FixScripts, HeaderSettings};
use crate::results::{Note, SourceState};
use crate::support::error::refuse;
use crate::support::files;

/// A recipe holds every decision on the way from one database's source to its copies.
pub struct Recipe {
    pub database: DatabaseSpec,
    pub source: Source,
    /// `None` for `files:`.
    pub backup: Option<BackupRecipe>,
    /// The backup that the old engine makes after `fix`, if there is such a script.
    pub fixed_backup: Option<BackupRecipe>,
    /// The copy of each measured engine, at that engine's index.
    pub copies: Vec<CopyRecipe>,
    /// Where the copies differ from the source, although the matrix did not ask for it.
    pub notes: Vec<Note>,
}

impl Recipe {
    pub fn new(database: DatabaseSpec, source: Source, engines: &[ResolvedEngine]) -> Result<Self> {
        let has_a_baseline = |engine: &ResolvedEngine| engine.spec.baseline.is_some();
        Self::with_fix_for(has_a_baseline, database, source, engines)
    }

    /// The recipe of the same database as it is in production.
    pub fn without_the_fix(&self, engines: &[ResolvedEngine]) -> Result<Self> {
        let database = DatabaseSpec {
            fix: FixScripts::default(),
            ..self.database.clone()
        };
        Self::new(database, self.source.clone(), engines)
    }

    /// The recipe of production after `fix` and before the upgrade. The baseline's copy has that
    /// script too.
    pub fn before_the_upgrade(&self, engines: &[ResolvedEngine]) -> Result<Self> {
        let database = DatabaseSpec {
            fix: self.database.fix.without_after(),
            ..self.database.clone()
        };
        Self::with_fix_for(|_| true, database, self.source.clone(), engines)
    }

    fn with_fix_for(
        gets_the_fix: fn(&ResolvedEngine) -> bool,
        database: DatabaseSpec,
        source: Source,
        engines: &[ResolvedEngine],
    ) -> Result<Self> {
        let backup = BackupRecipe::new(&database, &source, engines)?;
        let fixed_backup = backup.as_ref().filter(|_| database.fix.before.is_some());
        let fixed_backup = fixed_backup.map(|plain| plain.fixed(&database, engines));
        let fixed_backup = fixed_backup.transpose()?;
        let mut notes = Vec::new();
        for state in source.headers().into_iter().flat_map(cleared_states) {
            notes.push(Note::SourceStateCleared {
                database: database.name.clone(),
                state,
            });
        }
        let mut copies = Vec::new();
        for engine in engines.iter().filter(|engine| engine.is_measured) {
            let mut copy =
                CopyRecipe::new(&database, &source, backup.as_ref(), engine, &mut notes)?;
            if gets_the_fix(engine) && !database.fix.is_empty() {
                let input = fixed_backup.as_ref().map(|fixed| &fixed.key);
                for key in [&mut copy.key, &mut copy.other_age_key] {
                    *key = files::digest(&(&key, input, database.fix.digest()));
                }
                copy.fix = database.fix.clone();
            }
            copies.push(copy);
        }
        if !database.fix.is_empty() {
            notes.push(Note::Fixed {
                database: database.name.clone(),
            });
        }
        notes.dedup();
        Ok(Self {
            database,
            source,
            backup,
            fixed_backup,
            copies,
            notes,
        })
    }

    /// Whether the source is a backup that is restored and backed up again for an older engine.
    pub(super) fn is_restored_twice(&self) -> bool {
        let has_maker = self
            .backup
            .as_ref()
            .is_some_and(|backup| backup.maker.is_some());
        matches!(self.source, Source::Backup(..)) && has_maker
    }

    /// How the engine's copy is restored. Switches that convert text must be applied only once.
    pub fn restore_options(&self, engine: usize) -> RestoreOptions {
        let header_settings = self.copies[engine].header_settings;
        let mut switches = self.database.restore_switches.clone();
        if self.is_restored_twice() || self.copies[engine].fix.before.is_some() {
            switches.retain(|switch| !switch.converts_text());
        }
        RestoreOptions {
            page_size: header_settings.page_size,
            page_buffers: header_settings.page_buffers.filter(|&pages| pages > 0),
            switches,
            ..RestoreOptions::default()
        }
    }

    /// The one of `files:` that the engine's copy is made from.
    pub(super) fn original_for(&self, engine: usize) -> &Original {
        self.source.originals()[self.copies[engine].file]
    }

    /// The context for an error that comes while the recipe is followed.
    pub(super) fn failure_context(&self) -> String {
        format!("cannot prepare the database `{}`", self.database.name)
    }
}

/// The states of this header that fblab clears in a copy.
fn cleared_states(header: &DatabaseHeader) -> Vec<SourceState> {
    let mut states = Vec::new();
    if header.shut_down {
        states.push(SourceState::ShutDown);
    }
    if header.read_only {
        states.push(SourceState::ReadOnly);
    }
    if header.replica {
        states.push(SourceState::Replica);
    }
    states
}

/// How a database's one backup is made. Engines go by their index.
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
                files::digest(&(database.header_settings.page_size, script.whole_digest()))
            }
            Source::Backup(..) if maker.is_some() => files::digest(&database.restore_switches),
            Source::Twin(_) => files::digest(&(
                database.header_settings.page_size,
                &database.restore_switches,
            )),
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

    /// The old engine makes it: the oldest of those that have no baseline.
    fn fixed(&self, database: &DatabaseSpec, engines: &[ResolvedEngine]) -> Result<Self> {
        let is_old = |engine: &ResolvedEngine| engine.is_measured && engine.spec.baseline.is_none();
        let maker = oldest(engines, is_old).unwrap_or(0);
        let reader = oldest(engines, |engine| engine.is_measured).unwrap_or(0);
        let older_gbak = older_gbak(&engines[maker], &engines[reader], engines)?;
        let key = files::digest(&(
            &self.key,
            engines[maker].binaries(),
            older_gbak.map(|index| engines[index].binaries()),
            database.fix.without_after().digest(),
            &database.restore_switches,
        ));
        Ok(Self {
            key,
            maker: Some(maker),
            older_gbak,
        })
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
            "If production has a later Firebird, name that release in place of `{name}`. Otherwise \
             give `{name}` an official kit, which has the tools; or give a backup made by \
             {release}'s gbak; or, in a matrix, one database file per ODS with `files:`."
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

/// Firebird gives a new database pages of this size.
pub const DEFAULT_PAGE_SIZE: u32 = 8192;
/// Firebird's own defaults.
const NEW_DATABASE: HeaderSettings = HeaderSettings {
    page_size: Some(DEFAULT_PAGE_SIZE),
    page_buffers: Some(0),
    forced_writes: Some(true),
};

/// How one engine's copy of a database is made.
pub struct CopyRecipe {
    /// The copy's key in the cache. Engines that can share a copy have the same key.
    pub key: String,
    /// The key of the copy that differs only in whether it is aged.
    pub other_age_key: String,
    /// What the matrix asks for, and else the source's own values as far as they are known.
    pub header_settings: HeaderSettings,
    /// The index of the original that it is made from. Only `files:` have more than one.
    pub(super) file: usize,
    /// A baseline's copy has no fix.
    pub fix: FixScripts,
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
        let asked = engine.spec.header_settings.over(database.header_settings);
        let found = settings_of_source(source, file);
        let mut header_settings = asked.over(found);
        let min_page_size = engine.version().page_sizes()[0];
        if asked.page_size.is_none()
            && backup.is_some()
            && let Some(page_size) = found.page_size
            && page_size < min_page_size
        {
            header_settings.page_size = Some(min_page_size);
            notes.push(Note::PagesRoundedUp {
                database: database.name.clone(),
                from: page_size,
                to: min_page_size,
            });
        }
        check_page_size(source, engine, header_settings, found)?;
        check_restore_switches(database, engine)?;
        let input = match backup {
            Some(backup) => backup.key.clone(),
            None => source.originals()[file].version(),
        };
        let key_with = |age| cache_key(&input, engine, header_settings, database, age);
        Ok(Self {
            key: key_with(database.age),
            other_age_key: key_with(!database.age),
            header_settings,
            file,
            fix: FixScripts::default(),
        })
    }
}

fn check_restore_switches(database: &DatabaseSpec, engine: &ResolvedEngine) -> Result<()> {
    let mut switches = database.restore_switches.iter();
    let names_schemas = switches.any(|one| matches!(one, RestoreSwitch::SkipSchemaData(_)));
    if names_schemas && !engine.version().has(Feature::Schemas) {
        return Err(refuse(
            format!(
                "the engine `{}` has no schemas for -skip_schema_data",
                engine.spec.name
            ),
            "Name the tables with -skip_data.",
        ));
    }
    Ok(())
}

/// `input` stands for the backup or the file that the copy is made from.
fn cache_key(
    input: &str,
    engine: &ResolvedEngine,
    header_settings: HeaderSettings,
    database: &DatabaseSpec,
    age: bool,
) -> String {
    files::digest(&(
        CACHE_REVISION,
        input,
        engine.binaries(),
        header_settings,
        age,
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

fn settings_of_source(source: &Source, file: usize) -> HeaderSettings {
    match source {
        Source::Backup(_, header) => HeaderSettings {
            page_size: header.page_size,
            page_buffers: header.page_buffers,
            forced_writes: None,
        },
        Source::Database(_, header) => settings_of_header(header),
        Source::Files(files) => settings_of_header(&files[file].header),
        Source::Generated { .. } => NEW_DATABASE,
        Source::Twin(twin) => HeaderSettings {
            page_size: twin.page_size.or(NEW_DATABASE.page_size),
            ..NEW_DATABASE
        },
        Source::Scripted(script) => HeaderSettings {
            page_size: script.page_size().or(NEW_DATABASE.page_size),
            ..NEW_DATABASE
        },
    }
}

fn settings_of_header(header: &DatabaseHeader) -> HeaderSettings {
    HeaderSettings {
        page_size: Some(header.page_size),
        page_buffers: Some(header.page_buffers),
        forced_writes: Some(header.forced_writes),
    }
}

/// Refuses a page size that the copy would not get: a restore would silently take another.
fn check_page_size(
    source: &Source,
    engine: &ResolvedEngine,
    header_settings: HeaderSettings,
    found: HeaderSettings,
) -> Result<()> {
    let Some(size) = header_settings.page_size else {
        return Ok(());
    };
    let name = &engine.spec.name;
    if matches!(source, Source::Files(_)) && header_settings.page_size != found.page_size {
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
