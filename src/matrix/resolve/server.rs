//! A server's databases: the files of a folder or a pattern, and their blocks in `databases.conf`.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::firebird::config::databases::Databases;
use crate::matrix::file::MatrixFile;
use crate::matrix::names::name_from_file;
use crate::matrix::plan::{Block, DatabaseSpec, Origin};

/// These lie beside backups, and are none. Any other file counts, so that none is passed over unseen.
const NOT_DATABASES: [&str; 15] = [
    "bat", "cmd", "conf", "ini", "json", "log", "md", "md5", "ps1", "sh", "sha256", "sql", "txt",
    "yaml", "yml",
];

/// `database` is the entry as a whole. It stands for one database for each file, if its source is a
/// folder or a pattern. `typed` is that source.
pub fn expand(
    file: &MatrixFile,
    at: &str,
    typed: &str,
    database: &DatabaseSpec,
) -> Result<Option<Vec<DatabaseSpec>>> {
    let path = file.absolute(typed);
    let mut found = if path.is_dir() {
        let mut all = file.files_matching(&format!("{typed}/*"));
        all.retain(|path| !is_something_else(path));
        all
    } else if !path.exists() && typed.contains(['*', '?']) && !typed.starts_with(r"\\?\") {
        file.files_matching(typed)
    } else {
        return Ok(None);
    };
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
    let mut stems: Vec<String> = paths
        .iter()
        .map(|path| name_from_file(path).to_lowercase())
        .collect();
    stems.sort();
    match stems.array_windows().find(|[one, next]| one == next) {
        Some([stem, _]) => Err(file.fault(
            at,
            format!("two of these files would be the database `{stem}`"),
            "Choose one of each with a pattern, such as backups/*.fbk.",
        )),
        None => Ok(()),
    }
}

/// A database is found by its `alias`, or else by its name.
pub fn block_of(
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
    match listed.find(wanted)[..] {
        [entry] => Ok(Block::Listed {
            found_by: wanted.to_owned(),
            settings: entry.settings().to_vec(),
        }),
        [] if alias.is_none() => Ok(Block::NotListed),
        [] => Err(file.fault(
            at,
            format!("databases.conf has no alias `{wanted}`"),
            "Give one of the aliases in that file.",
        )),
        _ => Err(file.fault(
            at,
            format!("several databases of databases.conf have a file named `{wanted}`"),
            "Pick one with `alias:`.",
        )),
    }
}
