//! The keys and checks that several parts of a matrix share: ranges, names, `config` and a copy's
//! header.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use anyhow::Result;

use crate::firebird::config::{Scope, Setting, site};
use crate::firebird::script::Script;
use crate::firebird::versions::Series;
use crate::matrix::file::MatrixFile;
use crate::matrix::plan::HeaderSettings;
use crate::matrix::schema::{RawConfig, RawPath};
use crate::support::units::{Bytes, counted, grouped};

const MAX_SHARED_STATEMENTS: usize = 10_000;
const MAX_ENTRIES: usize = 100;

/// A list of the matrix whose entries are told apart by name.
#[derive(Clone, Copy)]
pub enum NamedList {
    Engines,
    Databases,
    Operations,
    Cache,
    Storage,
}

impl NamedList {
    fn key(self) -> &'static str {
        match self {
            Self::Engines => "engines",
            Self::Databases => "databases",
            Self::Operations => "operations",
            Self::Cache => "cache",
            Self::Storage => "storage",
        }
    }

    fn remedy_for_repeat(self) -> &'static str {
        match self {
            Self::Engines | Self::Databases | Self::Storage => "Give each entry its own `name:`.",
            Self::Operations | Self::Cache => "Remove one.",
        }
    }
}

/// A list needs at least one entry, and no name twice.
pub fn check_names<'a>(
    file: &MatrixFile,
    list: NamedList,
    names: impl Iterator<Item = &'a str>,
) -> Result<()> {
    let key = list.key();
    let names: Vec<String> = names.map(str::to_lowercase).collect();
    if names.is_empty() || names.len() > MAX_ENTRIES {
        return Err(file.fault(
            key,
            format!("`{key}` has {} entries", names.len()),
            format!("Give from 1 to {MAX_ENTRIES}."),
        ));
    }
    for (index, name) in names.iter().enumerate() {
        if names[..index].contains(name) {
            return Err(file.fault(
                &format!("{key}.{index}"),
                format!("`{name}` is in `{key}` twice"),
                list.remedy_for_repeat(),
            ));
        }
    }
    Ok(())
}

/// Refuses a number outside `range`. One that is left out stays so.
pub fn within(
    file: &MatrixFile,
    at: &str,
    number: Option<u64>,
    range: RangeInclusive<u64>,
) -> Result<Option<u32>> {
    let Some(number) = number else {
        return Ok(None);
    };
    if !range.contains(&number) {
        return Err(file.fault(
            at,
            format!("{number} is out of range"),
            format!("Give a number from {} to {}.", range.start(), range.end()),
        ));
    }
    Ok(Some(u32::try_from(number)?))
}

/// Refuses the first of the keys that is given. `other` is what it does not go with.
pub fn refuse_keys(
    file: &MatrixFile,
    at: &str,
    keys: &[(&str, bool)],
    other: &str,
    remedy: &str,
) -> Result<()> {
    match keys.iter().find(|(_, is_given)| *is_given) {
        Some((key, _)) => Err(file.fault(
            &format!("{at}.{key}"),
            format!("`{key}` does not go with {other}"),
            remedy,
        )),
        None => Ok(()),
    }
}

/// Checks a script that several threads share. It is in memory whole.
pub fn check_shared_script(file: &MatrixFile, at: &str, script: &Script) -> Result<()> {
    let count = script.statement_count;
    if (1..=MAX_SHARED_STATEMENTS).contains(&count) {
        return Ok(());
    }
    let limit = grouped(MAX_SHARED_STATEMENTS as u64);
    Err(file.fault(
        at,
        format!("{} has {}", script.name, counted(count, "statement")),
        format!("A script for clients or bystanders needs from 1 to {limit}."),
    ))
}

/// The settings that the top of the matrix gives to every engine.
pub struct SharedSettings {
    /// `None` if the matrix has no `config_file`.
    pub site: Option<SiteConfig>,
    pub config: Vec<Setting>,
}

pub struct SiteConfig {
    pub path: PathBuf,
    pub settings: Vec<Setting>,
}

/// Reads the site's file that `config_file` names, if it names one.
pub fn site_settings(
    file: &MatrixFile,
    at: &str,
    config_file: Option<RawPath>,
) -> Result<Option<SiteConfig>> {
    let Some(typed) = config_file else {
        return Ok(None);
    };
    let path = file.absolute(&typed.value);
    let settings = file.located(at, site::read(&path))?;
    Ok(Some(SiteConfig { path, settings }))
}

/// Checks the entries of a `config`.
pub fn config_settings(
    file: &MatrixFile,
    at: &str,
    config: Option<RawConfig>,
    scope: Scope,
) -> Result<Vec<Setting>> {
    let mut settings = Vec::new();
    for (key, typed) in config.unwrap_or_default() {
        let setting = Setting {
            key: file.as_typed(&key),
            value: typed.value.text,
            scope,
            location: file.location(&format!("{at}.{key}")),
        };
        setting.check()?;
        settings.push(setting);
    }
    Ok(settings)
}

const MIN_PAGE_BUFFERS: u64 = 50;
const MAX_PAGE_BUFFERS: u64 = i32::MAX as u64 - 1;

/// A copy's header as an entry asks for it, before any check.
pub struct RawHeader {
    pub page_size: Option<Bytes>,
    pub page_buffers: Option<u64>,
    pub forced_writes: Option<bool>,
}

/// `at` leads to the engine or the database.
pub fn resolve_header(file: &MatrixFile, at: &str, header: &RawHeader) -> Result<HeaderSettings> {
    Ok(HeaderSettings {
        page_size: page_size(file, &format!("{at}.page_size"), header.page_size)?,
        page_buffers: page_buffers(file, &format!("{at}.page_buffers"), header.page_buffers)?,
        forced_writes: header.forced_writes,
    })
}

fn page_size(file: &MatrixFile, at: &str, size: Option<Bytes>) -> Result<Option<u32>> {
    let Some(Bytes(size)) = size else {
        return Ok(None);
    };
    match u32::try_from(size) {
        Ok(size) if Series::is_page_size(size) => Ok(Some(size)),
        _ => Err(file.fault(
            at,
            format!("{size} is not a page size"),
            "Choose 4096, 8192, 16384 or, from Firebird 4, 32768.",
        )),
    }
}

fn page_buffers(file: &MatrixFile, at: &str, pages: Option<u64>) -> Result<Option<u32>> {
    // 0 hands the choice to DefaultDbCachePages.
    if pages == Some(0) {
        return Ok(Some(0));
    }
    within(file, at, pages, MIN_PAGE_BUFFERS..=MAX_PAGE_BUFFERS)
}
