//! The entries of `operations`.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;

use super::checks::{NamedList, check_names};
use crate::firebird::script::Script;
use crate::firebird::version::Release;
use crate::matrix::built_in::{self, BuiltIn};
use crate::matrix::decode::value_fault;
use crate::matrix::file::MatrixFile;
use crate::matrix::forms::{ShortOrLong, value};
use crate::matrix::names::name_from_file;
use crate::matrix::plan::{OperationSpec, TimedScript};
use crate::matrix::schema::{RawOperationEntry, RawPath, RawTimedScript};

const MAX_TIMED_STATEMENTS: usize = 1000;

/// The operations of a matrix that names none.
pub fn defaults(built_ins: &[BuiltIn]) -> Vec<OperationSpec> {
    built_ins
        .iter()
        .filter(|built_in| built_in.is_default)
        .map(|built_in| OperationSpec::Maintenance(built_in.name))
        .collect()
}

pub fn any_needs_garbage(operations: &[OperationSpec], built_ins: &[BuiltIn]) -> bool {
    built_ins
        .iter()
        .filter(|built_in| built_in.needs_garbage)
        .any(|built_in| {
            operations
                .iter()
                .any(|operation| operation.name() == built_in.name)
        })
}

pub fn resolve_all(
    file: &MatrixFile,
    entries: Vec<RawOperationEntry>,
    built_ins: &[BuiltIn],
) -> Result<Vec<OperationSpec>> {
    let mut operations = Vec::new();
    for (index, entry) in entries.into_iter().enumerate() {
        let at = format!("operations.{index}");
        operations.push(resolve(file, &at, entry, built_ins)?);
    }
    check_names(
        file,
        NamedList::Operations,
        operations.iter().map(OperationSpec::name),
    )?;
    Ok(operations)
}

fn resolve(
    file: &MatrixFile,
    at: &str,
    entry: RawOperationEntry,
    built_ins: &[BuiltIn],
) -> Result<OperationSpec> {
    match entry {
        ShortOrLong::Short(name) => match built_in::find(built_ins, &name.typed) {
            Ok(built_in) => Ok(OperationSpec::Maintenance(built_in.name)),
            Err(message) => Err(value_fault(file, at, &message)),
        },
        ShortOrLong::Long(timed) => {
            let timed = timed_script(file, at, timed)?;
            if built_ins
                .iter()
                .any(|built_in| built_in.is_named(&timed.name))
            {
                return Err(file.fault(
                    at,
                    format!("`{}` is the name of a built-in operation", timed.name),
                    "Give the script another `name:`.",
                ));
            }
            Ok(OperationSpec::Script(timed))
        }
    }
}

fn timed_script(file: &MatrixFile, at: &str, timed: RawTimedScript) -> Result<TimedScript> {
    let variants = variants(
        file,
        &format!("{at}.variants"),
        timed.variants.unwrap_or_default(),
    )?;
    let default = match value(timed.sql) {
        Some(typed) => Some(short_script(file, &format!("{at}.sql"), &typed)?),
        None => None,
    };
    let Some(first) = default.as_ref().or(variants.values().next()) else {
        return Err(file.fault(
            at,
            "this operation has no script",
            "Write it like `{ name: q1, sql: q1.sql }`.",
        ));
    };
    let name = value(timed.name).unwrap_or_else(|| name_from_file(Path::new(&first.name)));
    Ok(TimedScript {
        name,
        default,
        variants,
    })
}

fn variants(
    file: &MatrixFile,
    at: &str,
    paths: BTreeMap<String, RawPath>,
) -> Result<BTreeMap<u32, Script>> {
    let mut variants = BTreeMap::new();
    for (version, path) in paths {
        let Some(major) = major_version(&version) else {
            return Err(file.fault(
                at,
                format!("`{version}` is not a major version"),
                "Write it like `variants: { 5: q1-v5.sql }`.",
            ));
        };
        let script = short_script(file, at, &path.value)?;
        variants.insert(major, script);
    }
    Ok(variants)
}

/// Reads `5` or `5.0`.
fn major_version(typed: &str) -> Option<u32> {
    let Release(parts) = typed.parse().ok()?;
    match parts[..] {
        [major] | [major, 0] => Some(major),
        _ => None,
    }
}

/// Reads a script that has few enough statements to time each one.
fn short_script(file: &MatrixFile, at: &str, typed: &str) -> Result<Script> {
    let script = file.script(at, typed)?;
    if script.statements().nth(MAX_TIMED_STATEMENTS).is_some() {
        return Err(file.fault(
            at,
            format!("a timed script may have {MAX_TIMED_STATEMENTS} statements"),
            "Loop in an EXECUTE BLOCK, or load data with `prepare`.",
        ));
    }
    Ok(script)
}
