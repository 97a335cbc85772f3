//! The checks that several keys share: a number's range, and the names in a list.

use std::ops::RangeInclusive;

use anyhow::Result;

use crate::firebird::script::Script;
use crate::matrix::file::MatrixFile;
use crate::support::units::{counted, grouped};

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
