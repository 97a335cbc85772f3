//! This module recognises the user's files by their headers, and refuses those that could not be
//! copied safely or truly.

use std::path::Path;

use anyhow::{Context, Result};

use super::original::{Original, refuse_if_open};
use super::packing::{Packing, has_a_header, is_later_volume};
use super::remedy::USE_A_BACKUP;
use super::shape::Shape;
use super::source::{DatabaseFile, Source};
use super::twin_source::TwinSource;
use crate::firebird::backup::BackupHeader;
use crate::firebird::header::DatabaseHeader;
use crate::matrix::Origin;
use crate::support::error::refuse;
use crate::support::files;

impl Source {
    pub fn inspect(origin: &Origin) -> Result<Self> {
        match origin {
            Origin::Generated { size, seed } => Ok(Self::Generated {
                size: *size,
                seed: *seed,
            }),
            Origin::Scripted(script) => Ok(Self::Scripted(script.clone())),
            Origin::Twin { like, scale, seed } => inspect_twin(like, *scale, *seed),
            Origin::Source(path) => inspect_file(path),
            Origin::Files(paths) => {
                let mut files = Vec::new();
                for path in paths {
                    files.push(inspect_database_file(path)?);
                }
                Ok(Self::Files(files))
            }
        }
    }
}

/// Whether the file begins as a database or a backup does, or is named like one.
pub fn is_source(path: &Path) -> bool {
    const EXTENSIONS: [&str; 4] = ["fbk", "fdb", "gbk", "gdb"];
    let extension = path.extension().unwrap_or_default();
    if EXTENSIONS
        .iter()
        .any(|usual| extension.eq_ignore_ascii_case(usual))
    {
        return true;
    }
    let start = || Packing::of(path)?.first_bytes(path);
    path.is_file() && (is_later_volume(path) || start().is_ok_and(|start| has_a_header(&start)))
}

fn inspect_twin(like: &Path, scale: f64, seed: u64) -> Result<Source> {
    let mut shape = None;
    let page_size = if is_source(like) || !like.is_file() {
        match inspect_file(like)? {
            Source::Backup(_, header) => header.page_size,
            source => source.headers().first().map(|header| header.page_size),
        }
    } else {
        Some(shape.insert(Shape::read(like)?).page_size)
    };
    let twin = TwinSource {
        original: Original::at(like)?,
        shape,
        page_size,
        scale,
        seed,
    };
    twin.check_size()?;
    Ok(Source::Twin(Box::new(twin)))
}

fn inspect_database_file(path: &Path) -> Result<DatabaseFile> {
    match inspect_file(path)? {
        Source::Database(original, header) => Ok(DatabaseFile { original, header }),
        _ => Err(refuse(
            format!(
                "{} is a backup, and `files:` takes database files",
                path.display()
            ),
            "Give it as `source:`.",
        )),
    }
}

fn inspect_file(path: &Path) -> Result<Source> {
    check_readable(path)?;
    let cannot_unpack = || format!("cannot read the source {}", path.display());
    let original = Original::at(path).with_context(cannot_unpack)?;
    let start = original
        .packing
        .first_bytes(path)
        .with_context(cannot_unpack)?;
    if let Some(header) = DatabaseHeader::parse(&start) {
        check_safe_to_copy(path, &header)?;
        check_whole_and_readable(&original, &header)?;
        refuse_if_open(path)?;
        return Ok(Source::Database(original, header));
    }
    let shown = path.display();
    match BackupHeader::parse(&start) {
        Some(header) if header.encrypted => Err(refuse(
            format!("{shown} is an encrypted backup"),
            "fblab holds no keys. Make an unencrypted backup, or use `generate:`.",
        )),
        Some(header) => Ok(Source::Backup(original, header)),
        None => Err(refuse(
            format!("{shown} is neither a Firebird database nor a gbak backup"),
            format!(
                "Unpack it first if it is compressed other than by gzip or ZIP. {USE_A_BACKUP}"
            ),
        )),
    }
}

/// A file may be unreadable because an engine has it open. Then that is the cause to report.
fn check_readable(path: &Path) -> Result<()> {
    if !path.is_file() {
        let cause = match std::fs::metadata(path) {
            Ok(_) => "it is not a plain file".to_owned(),
            Err(error) => error.to_string(),
        };
        refuse_if_open(path)?;
        return Err(refuse(
            format!("cannot read the source {}: {cause}", path.display()),
            "Check the path. In a matrix it is relative to the matrix file.",
        ));
    }
    let start = files::first_bytes(path);
    if start.is_err() {
        refuse_if_open(path)?;
    }
    start.map(drop)
}

/// A header may name other files, and a copy of it still names the original's.
fn check_safe_to_copy(path: &Path, header: &DatabaseHeader) -> Result<()> {
    let shown = path.display();
    if header.nbackup_locked {
        return Err(refuse(
            format!(
                "{shown} is locked by nbackup, so work on a copy would write to the original's \
                 delta file"
            ),
            format!(
                "{USE_A_BACKUP} For a copy of a locked file, `nbackup -F` on that copy also serves."
            ),
        ));
    }
    if let Some(secondary) = &header.secondary_file {
        let cause = format!(
            "{shown} is a multi-file database, so work on a copy would write to the original's \
             {secondary}"
        );
        return Err(refuse(cause, USE_A_BACKUP));
    }
    Ok(())
}

fn check_whole_and_readable(original: &Original, header: &DatabaseHeader) -> Result<()> {
    let shown = original.path.display();
    if header.encrypted {
        return Err(refuse(
            format!("{shown} is encrypted, and fblab holds no keys"),
            "Make an unencrypted backup with gbak and give that as `source:`, or use `generate:`.",
        ));
    }
    if header.is_shadow {
        return Err(refuse(
            format!("{shown} is a shadow file, not a database"),
            USE_A_BACKUP,
        ));
    }
    if !original.bytes.is_multiple_of(u64::from(header.page_size)) {
        return Err(refuse(
            format!("{shown} ends in the middle of a page, so it is not a whole database"),
            "Copy it again while no engine has it open.",
        ));
    }
    Ok(())
}
