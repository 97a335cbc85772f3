//! The entries of `databases`, also a whole server's with their blocks in `databases.conf`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use itertools::Itertools;

use super::common::{self, NamedList, RawHeader, check_names, refuse_keys};
use crate::firebird::backup::without_later_volumes;
use crate::firebird::command::parse_restore_switches;
use crate::firebird::config::databases::Databases;
use crate::firebird::job::RestoreSwitch;
use crate::matrix::file::MatrixFile;
use crate::matrix::names::name_from_file;
use crate::matrix::plan::{Block, DatabaseSpec, FixScripts, Origin};
use crate::matrix::schema::{RawDatabase, RawDatabaseEntry, RawGenerate, RawGenerateEntry};
use crate::matrix::values::{ShortOrLong, value, values};
use crate::support::units::{Bytes, GB, MB};

pub const MIN_GENERATED: Bytes = Bytes(16 * MB);
const MAX_GENERATED: Bytes = Bytes(4096 * GB);
const DEFAULT_SEED: u64 = 1;

/// `needs_garbage` says whether some operation does, which makes `age` the default.
pub fn resolve_all(
    file: &MatrixFile,
    entries: Vec<RawDatabaseEntry>,
    needs_garbage: bool,
    listed: Option<&Databases>,
) -> Result<Vec<DatabaseSpec>> {
    let mut databases = Vec::new();
    for (index, entry) in entries.into_iter().enumerate() {
        let database = match entry {
            ShortOrLong::Short(source) => RawDatabase {
                source: Some(source),
                ..RawDatabase::default()
            },
            ShortOrLong::Long(database) => database,
        };
        let at = format!("databases.{index}");
        databases.extend(resolve_entry(file, &at, database, needs_garbage, listed)?);
    }
    let names = databases.iter().map(|database| database.name.as_str());
    check_names(file, NamedList::Databases, names)?;
    let series = databases.iter().filter_map(|one| one.series.as_ref());
    if let Some(name) = series.duplicates().min() {
        let cause = format!("two databases have the series `{name}`");
        return Err(file.fault("databases", cause, "Give each a series of its own."));
    }
    Ok(databases)
}

fn resolve_entry(
    file: &MatrixFile,
    at: &str,
    mut raw: RawDatabase,
    needs_garbage: bool,
    listed: Option<&Databases>,
) -> Result<Vec<DatabaseSpec>> {
    let alias = value(raw.alias.take());
    let source = raw.source.as_ref().map(|typed| typed.value.clone());
    let has_name = raw.name.is_some();
    let whole = resolve(file, at, raw, needs_garbage)?;
    let expanded = source.map(|typed| server_files(file, at, &typed, &whole));
    let mut databases = expanded
        .transpose()?
        .flatten()
        .unwrap_or(vec![whole.clone()]);
    if databases.len() > 1 {
        let keys = [("name", has_name), ("alias", alias.is_some())];
        let remedy = "Remove it, or list that database by itself.";
        refuse_keys(file, at, &keys, "a source of several files", remedy)?;
    }
    for database in &mut databases {
        if has_name {
            database.name.clone_from(&whole.name);
        }
        database.block = block_of(file, at, &database.name, alias.as_deref(), listed)?;
    }
    Ok(databases)
}

fn resolve(
    file: &MatrixFile,
    at: &str,
    database: RawDatabase,
    needs_garbage: bool,
) -> Result<DatabaseSpec> {
    let source = value(database.source);
    let origin = origin(file, at, source, values(database.files), database.generate)?;
    let restore_switches = restore_switches(file, at, values(database.restore_switches))?;
    let age = value(database.age);
    let is_restored = !matches!(origin, Origin::Files(_));
    if !is_restored && (age == Some(true) || !restore_switches.is_empty()) {
        return Err(file.fault(
            at,
            "`files:` are copied as they are, never restored or aged",
            "Remove `age` and `restore_switches`, or use `source:`.",
        ));
    }
    let header = RawHeader {
        page_size: value(database.page_size),
        page_buffers: value(database.page_buffers),
        forced_writes: value(database.forced_writes),
    };
    let header_settings = common::resolve_header(file, at, &header)?;
    let script = |key: &str, typed: Option<String>| {
        let read = typed.map(|typed| file.script(&format!("{at}.{key}"), &typed));
        read.transpose()
    };
    let prepare = script("prepare", value(database.prepare))?;
    let fix = FixScripts {
        before: script("fix", value(database.fix))?,
        after: script("fix_after", value(database.fix_after))?,
    };
    if let Some(script) = fix.all().find(|one| one.has_letters_of_no_charset()) {
        return Err(file.fault(
            at,
            format!(
                "{} is not UTF-8, and does not name its character set",
                script.name
            ),
            "Add a first line such as `SET NAMES WIN1251;`, or save the script as UTF-8.",
        ));
    }
    if !is_restored && fix.before.is_some() {
        return Err(file.fault(
            at,
            "`fix` runs before a backup, and `files:` are copied as they are",
            "Use `source:`, or give the script as `fix_after`.",
        ));
    }
    Ok(DatabaseSpec {
        name: value(database.name).unwrap_or_else(|| default_name(&origin)),
        origin,
        header_settings,
        age: age.unwrap_or(needs_garbage && is_restored),
        prepare,
        fix,
        restore_switches,
        series: value(database.series),
        block: Block::default(),
    })
}

fn origin(
    file: &MatrixFile,
    at: &str,
    source: Option<String>,
    files: Option<Vec<String>>,
    generate: Option<RawGenerateEntry>,
) -> Result<Origin> {
    match (source, files, generate) {
        (Some(source), None, None) => Ok(Origin::Source(file.absolute(&source))),
        (None, Some(files), None) if !files.is_empty() => {
            let paths = files.iter().map(|typed| file.absolute(typed));
            Ok(Origin::Files(paths.collect()))
        }
        (None, None, Some(generate)) => generated(file, &format!("{at}.generate"), generate),
        _ => Err(file.fault(
            at,
            "a database needs exactly one origin",
            "Give one of `source:`, `files:` and `generate:`.",
        )),
    }
}

fn generated(file: &MatrixFile, at: &str, entry: RawGenerateEntry) -> Result<Origin> {
    let generate = match entry {
        ShortOrLong::Short(size) => RawGenerate {
            size: Some(size),
            ..RawGenerate::default()
        },
        ShortOrLong::Long(generate) => generate,
    };
    if generate.like.is_some() || generate.scale.is_some() {
        return twin(file, at, generate);
    }
    match (
        value(generate.size),
        value(generate.seed),
        value(generate.sql),
    ) {
        (Some(size), seed, None) if (MIN_GENERATED..=MAX_GENERATED).contains(&size) => {
            let seed = seed.unwrap_or(DEFAULT_SEED);
            Ok(Origin::Generated { size, seed })
        }
        (Some(size), _, None) => Err(file.fault(
            at,
            format!("cannot generate a database of {size}"),
            format!("Give a size with its unit, from {MIN_GENERATED} to {MAX_GENERATED}."),
        )),
        (None, None, Some(sql)) => {
            let script = file.script(&format!("{at}.sql"), &sql)?;
            Ok(Origin::Scripted(script))
        }
        _ => Err(file.fault(
            at,
            "`generate` needs either a size or a script",
            "Write `{ size: 1GB, seed: 1 }` or `{ sql: build.sql }`.",
        )),
    }
}

fn twin(file: &MatrixFile, at: &str, generate: RawGenerate) -> Result<Origin> {
    const EXAMPLE: &str = "Write it like `{ like: orders.fbk, scale: 10% }`.";
    let others = [
        ("size", generate.size.is_some()),
        ("sql", generate.sql.is_some()),
    ];
    refuse_keys(file, at, &others, "`like` or `scale`", EXAMPLE)?;
    let Some(like) = value(generate.like) else {
        return Err(file.fault(at, "`scale` needs `like`", EXAMPLE));
    };
    Ok(Origin::Twin {
        like: file.absolute(&like),
        scale: value(generate.scale).map_or(1.0, |scale| scale.factor),
        seed: value(generate.seed).unwrap_or(DEFAULT_SEED),
    })
}

/// `database_at` leads to the database.
fn restore_switches(
    file: &MatrixFile,
    database_at: &str,
    typed: Option<Vec<String>>,
) -> Result<Vec<RestoreSwitch>> {
    let at = format!("{database_at}.restore_switches");
    let switches = typed.unwrap_or_default().join(" ");
    parse_restore_switches(&switches)
        .map_err(|cause| file.fault(&at, cause, "See docs/reference/matrix.md."))
}

fn default_name(origin: &Origin) -> String {
    match origin {
        Origin::Source(path) => name_from_file(path),
        Origin::Twin { .. } => "twin".to_owned(),
        Origin::Files(paths) => name_from_file(&paths[0]),
        Origin::Generated { .. } | Origin::Scripted(_) => "generated".to_owned(),
    }
}

/// The endings of files that lie beside backups, and are no databases. Any other file counts, so
/// that none is passed over unseen.
const NOT_DATABASES: [&str; 15] = [
    "bat", "cmd", "conf", "ini", "json", "log", "md", "md5", "ps1", "sh", "sha256", "sql", "txt",
    "yaml", "yml",
];

/// `database` is the entry as a whole. It stands for one database for each file, if its source is a
/// folder or a pattern. `typed` is that source.
fn server_files(
    file: &MatrixFile,
    at: &str,
    typed: &str,
    database: &DatabaseSpec,
) -> Result<Option<Vec<DatabaseSpec>>> {
    let path = file.absolute(typed);
    let found = if path.is_dir() {
        let mut all = file.files_matching(&format!("{typed}/*"));
        all.retain(|path| !is_something_else(path));
        all
    } else if !path.exists() && typed.contains(['*', '?']) && !typed.starts_with(r"\\?\") {
        file.files_matching(typed)
    } else {
        return Ok(None);
    };
    let mut found = without_later_volumes(found);
    found.sort();
    if found.is_empty() {
        let cause = format!("there is no database or backup in {}", path.display());
        return Err(file.fault(at, cause, "Check its path. Subfolders are not searched."));
    }
    check_stems(file, at, &found)?;
    // A pattern may stand for one file whose name has the date in it.
    let is_alone = found.len() == 1 && !path.is_dir();
    let one_for = |path: PathBuf| {
        let name = name_from_file(&path);
        let series = database.series.as_ref();
        DatabaseSpec {
            series: series.map(|series| {
                if is_alone {
                    series.clone()
                } else {
                    format!("{series}/{name}")
                }
            }),
            name,
            origin: Origin::Source(path),
            ..database.clone()
        }
    };
    Ok(Some(found.into_iter().map(one_for).collect()))
}

fn is_something_else(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    NOT_DATABASES
        .iter()
        .any(|other| extension.eq_ignore_ascii_case(other))
}

fn check_stems(file: &MatrixFile, at: &str, paths: &[PathBuf]) -> Result<()> {
    let stems = paths.iter().map(|path| name_from_file(path).to_lowercase());
    match stems.duplicates().min() {
        Some(stem) => Err(file.fault(
            at,
            format!("two of these files would be the database `{stem}`"),
            "Choose one of each with a pattern, such as backups/*.fbk.",
        )),
        None => Ok(()),
    }
}

/// A database is found by its `alias`, or else by its name.
fn block_of(
    file: &MatrixFile,
    at: &str,
    name: &str,
    alias: Option<&str>,
    listed: Option<&Databases>,
) -> Result<Block> {
    let Some(listed) = listed else {
        if alias.is_some() {
            let cause =
                "`alias` picks a block of databases.conf, and the matrix names no such file";
            return Err(file.fault(at, cause, "Add `databases_conf:`, or remove `alias`."));
        }
        return Ok(Block::NoFile);
    };
    let wanted = alias.unwrap_or(name);
    match Block::find(listed, wanted) {
        Ok(Block::NotListed) if alias.is_some() => Err(file.fault(
            at,
            format!("databases.conf has no alias `{wanted}`"),
            "Give one of the aliases in that file.",
        )),
        found => found.map_err(|cause| file.fault(at, cause, "Pick one with `alias:`.")),
    }
}
