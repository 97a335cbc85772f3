//! The entries of `operations`.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;

use super::checks::{NamedList, check_names, check_shared_script, refuse_keys, within};
use super::{job, night, trace};
use crate::firebird::script::Script;
use crate::firebird::version::Release;
use crate::matrix::built_in::BuiltIn;
use crate::matrix::file::MatrixFile;
use crate::matrix::forms::{ShortOrLong, value};
use crate::matrix::names::name_from_file;
use crate::matrix::plan::{JobSpec, OperationSpec, SqlOptions, TimedScript};
use crate::matrix::schema::{RawOperation, RawOperationEntry, RawPath};
use crate::support::units::grouped;

const MAX_TIMED_STATEMENTS: usize = 200_000;
const MAX_CLIENTS: u64 = 256;

/// The operations of a matrix that names none.
pub fn defaults(built_ins: &[BuiltIn]) -> Vec<OperationSpec> {
    built_ins
        .iter()
        .filter(|built_in| built_in.is_default)
        .map(|built_in| OperationSpec::Maintenance(built_in.name))
        .collect()
}

pub fn any_needs_garbage(operations: &[OperationSpec], built_ins: &[BuiltIn]) -> bool {
    let mut jobs = operations.iter().flat_map(OperationSpec::jobs);
    jobs.any(|job| match job {
        JobSpec::BuiltIn(name) => built_ins
            .iter()
            .any(|one| one.name == name && one.needs_garbage),
        JobSpec::Command(command) => command.collects_garbage(),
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
    let raw = match entry {
        ShortOrLong::Short(line) => {
            return Ok(job::resolve(file, at, &line.typed, built_ins)?.into());
        }
        ShortOrLong::Long(raw) => *raw,
    };
    let (operation, noun) = if raw.run.is_some() || raw.steps.is_some() {
        let night = night::resolve(file, at, raw, built_ins)?;
        (OperationSpec::Night(night), "operation")
    } else {
        (own_sql(file, at, raw)?, "script")
    };
    let name = operation.name();
    if built_ins
        .iter()
        .any(|one| one.is_one_job && one.is_named(name))
    {
        return Err(file.fault(
            at,
            format!("`{name}` is the name of a built-in operation"),
            format!("Give the {noun} another `name:`."),
        ));
    }
    Ok(operation)
}

fn own_sql(file: &MatrixFile, at: &str, mut raw: RawOperation) -> Result<OperationSpec> {
    let keys_of_jobs = [
        ("window", raw.window.is_some()),
        ("bystanders", raw.bystanders.is_some()),
    ];
    let remedy = "Remove it, or give it to an operation that has `run` or `steps`.";
    refuse_keys(file, at, &keys_of_jobs, "SQL", remedy)?;
    if raw
        .statement_timeout
        .as_ref()
        .is_some_and(|typed| typed.value.is_zero())
    {
        return Err(file.fault(
            &format!("{at}.statement_timeout"),
            "a timeout of 0 would cancel every statement",
            "Remove the key to get the default.",
        ));
    }
    if raw.trace.is_some() {
        return trace::resolve(file, at, raw).map(OperationSpec::Trace);
    }
    if raw.database.is_some() {
        return Err(file.fault(
            &format!("{at}.database"),
            "`database` picks one of a trace's databases, and this is no trace",
            "Remove it. A script runs on every database of the matrix.",
        ));
    }
    let clients = value(raw.clients.take());
    let clients = within(file, &format!("{at}.clients"), clients, 1..=MAX_CLIENTS)?;
    let timed = timed_script(file, at, raw)?;
    let Some(count) = clients else {
        return Ok(OperationSpec::Script(timed));
    };
    for script in timed.scripts() {
        check_shared_script(file, at, script)?;
    }
    Ok(OperationSpec::Clients { timed, count })
}

fn timed_script(file: &MatrixFile, at: &str, timed: RawOperation) -> Result<TimedScript> {
    let options = SqlOptions {
        charset: value(timed.charset),
        user: value(timed.user).map(|name| name.text),
        role: value(timed.role).map(|name| name.text),
        fires_triggers: value(timed.triggers).unwrap_or(false),
        statement_timeout: value(timed.statement_timeout),
    };
    let paths = timed.variants.unwrap_or_default();
    let variants = variants(file, &format!("{at}.variants"), paths, &options)?;
    let default = match value(timed.sql) {
        Some(typed) => Some(script(file, &format!("{at}.sql"), &typed, &options)?),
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
        options,
    })
}

fn variants(
    file: &MatrixFile,
    at: &str,
    paths: BTreeMap<String, RawPath>,
    options: &SqlOptions,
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
        variants.insert(major, script(file, at, &path.value, options)?);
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
fn script(file: &MatrixFile, at: &str, typed: &str, options: &SqlOptions) -> Result<Script> {
    let script = file.script(at, typed)?;
    if script.statement_count > MAX_TIMED_STATEMENTS {
        let limit = grouped(MAX_TIMED_STATEMENTS as u64);
        return Err(file.fault(
            at,
            format!("a timed script may have {limit} statements"),
            "Loop in an EXECUTE BLOCK, or load data with `prepare`.",
        ));
    }
    let script = script.in_charset(options.charset.clone());
    if let Some(line) = script.first_unwritable_line() {
        let name = &script.name;
        let charset = script.connection().charset;
        return Err(file.fault(
            at,
            format!("the statement at line {line} of {name} cannot be converted to {charset}"),
            "Save the file in that character set, or remove `charset`.",
        ));
    }
    Ok(script)
}
