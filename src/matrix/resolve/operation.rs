//! The entries of `operations`: jobs, scripts, nights and traces.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;

use super::common::{NamedList, check_names, check_shared_script, refuse_keys, within};
use crate::firebird::command::{
    ParsedCommand, is_a_command, without_any_password, without_plain_passwords,
};
use crate::firebird::script::Script;
use crate::firebird::versions::Release;
use crate::matrix::decode::value_fault;
use crate::matrix::file::MatrixFile;
use crate::matrix::names::{self, BuiltIn, name_from_file};
use crate::matrix::plan::{
    BystandersSpec, JobSpec, NightSpec, OperationSpec, SqlOptions, TimedScript, TraceSpec,
};
use crate::matrix::schema::{
    RawBystanders, RawBystandersEntry, RawOperation, RawOperationEntry, RawPath,
};
use crate::matrix::values::{ShortOrLong, value, values};
use crate::results::OperationKind;
use crate::support::units::grouped;
use crate::support::words::is_same_word;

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
            return Ok(resolve_job(file, at, &line.typed, built_ins)?.into());
        }
        ShortOrLong::Long(raw) => *raw,
    };
    let (operation, noun) = if raw.run.is_some() || raw.steps.is_some() {
        (resolve_jobs(file, at, raw, built_ins)?, "operation")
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
        return resolve_trace(file, at, raw).map(OperationSpec::Trace);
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

/// A command that is a spelling of a built-in operation stays that operation.
fn resolve_job(file: &MatrixFile, at: &str, typed: &str, built_ins: &[BuiltIn]) -> Result<JobSpec> {
    let found = names::find_built_in(built_ins, typed);
    if found.is_ok() || !is_a_command(typed) {
        let built_in = found.map_err(|message| value_fault(file, at, &message))?;
        return Ok(JobSpec::BuiltIn(built_in.name));
    }
    let ParsedCommand {
        command,
        passwords,
        names_a_path,
    } = ParsedCommand::of(typed).map_err(|fault| file.fault(at, fault.cause, fault.remedy))?;
    file.has_replaced_paths
        .update(|earlier| earlier || names_a_path);
    for password in passwords {
        file.hide_password(at, &password)?;
    }
    Ok(
        match names::find_built_in(built_ins, &command.to_string()) {
            Ok(built_in) => JobSpec::BuiltIn(built_in.name),
            Err(_) => JobSpec::Command(command),
        },
    )
}

const MAX_STEPS: usize = 20;
const DEFAULT_RATE: f64 = 20.0;
const DEFAULT_NAME: &str = "night";

fn resolve_jobs(
    file: &MatrixFile,
    at: &str,
    raw: RawOperation,
    built_ins: &[BuiltIn],
) -> Result<OperationSpec> {
    let keys_of_sql = [
        ("sql", raw.sql.is_some()),
        ("variants", raw.variants.is_some()),
        ("trace", raw.trace.is_some()),
        ("database", raw.database.is_some()),
        ("charset", raw.charset.is_some()),
        ("user", raw.user.is_some()),
        ("role", raw.role.is_some()),
        ("triggers", raw.triggers.is_some()),
        ("statement_timeout", raw.statement_timeout.is_some()),
        ("clients", raw.clients.is_some()),
    ];
    let remedy = "Give the SQL an operation of its own, or put it under `bystanders`.";
    refuse_keys(file, at, &keys_of_sql, "`run` or `steps`", remedy)?;
    let window = value(raw.window);
    if window.is_some_and(|window| window.is_zero()) {
        let remedy = "Give the time that the jobs may take, such as 45m.";
        return Err(file.fault(&format!("{at}.window"), "no job fits a window of 0", remedy));
    }
    let upgrade = OperationKind::Upgrade.word();
    let lines = match (raw.run, raw.steps) {
        (Some(line), None) if is_same_word(upgrade, line.typed.trim()) => {
            let keys = [("bystanders", raw.bystanders.is_some())];
            let remedy = "Remove it. No client works during an upgrade.";
            refuse_keys(file, at, &keys, "an upgrade", remedy)?;
            let name = name_of(file, at, value(raw.name), upgrade)?;
            return Ok(OperationSpec::Upgrade { name, window });
        }
        (Some(line), None) => vec![(format!("{at}.run"), line)],
        (None, Some(steps)) if (1..=MAX_STEPS).contains(&steps.items.len()) => {
            let places = (0..).map(|index| format!("{at}.steps.{index}"));
            places.zip(steps.items).collect()
        }
        _ => {
            let remedy = format!("Give either `run`, or from 1 to {MAX_STEPS} `steps`.");
            return Err(file.fault(at, "this operation's jobs are not clear", remedy));
        }
    };
    let mut steps = Vec::new();
    for (at, line) in lines {
        steps.push(step(file, &at, &line.typed, built_ins)?);
    }
    Ok(OperationSpec::Night(NightSpec {
        name: name_of(file, at, value(raw.name), DEFAULT_NAME)?,
        steps,
        window,
        bystanders: bystanders(file, &format!("{at}.bystanders"), raw.bystanders)?,
    }))
}

/// A name that is a pasted command loses its password too.
fn name_of(file: &MatrixFile, at: &str, typed: Option<String>, default: &str) -> Result<String> {
    let name = typed.unwrap_or_else(|| default.to_owned());
    let pasted = match ParsedCommand::of(&name) {
        Ok(pasted) if !pasted.passwords.is_empty() => pasted,
        Err(_) if seems_to_hold_a_password(&name) => {
            let cause = "this operation's name seems to hold a password";
            return Err(file.fault(at, cause, "Give it a short name."));
        }
        _ => return Ok(name),
    };
    for password in &pasted.passwords {
        file.hide_password(at, password)?;
    }
    Ok(pasted.command.to_string())
}

fn seems_to_hold_a_password(name: &str) -> bool {
    if is_a_command(name) {
        without_any_password(name) != name
    } else {
        without_plain_passwords(name) != name
    }
}

fn step(file: &MatrixFile, at: &str, typed: &str, built_ins: &[BuiltIn]) -> Result<JobSpec> {
    let step = resolve_job(file, at, typed, built_ins)?;
    let name = step.name();
    if built_ins
        .iter()
        .any(|one| one.name == name && !one.is_one_job)
    {
        return Err(file.fault(
            at,
            format!("`{name}` works with two engines, and cannot be a step"),
            "List it as an operation of its own.",
        ));
    }
    Ok(step)
}

fn bystanders(
    file: &MatrixFile,
    at: &str,
    entry: Option<RawBystandersEntry>,
) -> Result<Option<BystandersSpec>> {
    let raw = match entry {
        Some(ShortOrLong::Long(raw)) => raw,
        Some(ShortOrLong::Short(wanted)) if wanted.value => RawBystanders::default(),
        _ => return Ok(None),
    };
    let at = format!("{at}.sql");
    let script = value(raw.sql).map(|typed| file.script(&at, &typed));
    let script = script.transpose()?;
    if let Some(script) = &script {
        check_shared_script(file, &at, script)?;
    }
    Ok(Some(BystandersSpec {
        script,
        rate: value(raw.rate).map_or(DEFAULT_RATE, |rate| rate.per_second),
    }))
}

fn resolve_trace(file: &MatrixFile, at: &str, raw: RawOperation) -> Result<TraceSpec> {
    let keys_of_a_script = [
        ("sql", raw.sql.is_some()),
        ("variants", raw.variants.is_some()),
        ("charset", raw.charset.is_some()),
        ("user", raw.user.is_some()),
        ("role", raw.role.is_some()),
        ("clients", raw.clients.is_some()),
    ];
    let remedy = "Remove it. A trace brings its own SQL, users, roles and character sets.";
    refuse_keys(file, at, &keys_of_a_script, "`trace`", remedy)?;
    let at = format!("{at}.trace");
    let mut files = Vec::new();
    for typed in values(raw.trace).unwrap_or_default() {
        let found = file.files_matching(&typed);
        if found.is_empty() {
            let cause = format!("there is no trace {}", file.absolute(&typed).display());
            return Err(file.fault(&at, cause, "Check its path."));
        }
        files.extend(found);
    }
    files.sort();
    files.dedup();
    let Some(first) = files.first() else {
        return Err(file.fault(&at, "`trace` names no file", "Give its path."));
    };
    Ok(TraceSpec {
        name: value(raw.name).unwrap_or_else(|| name_from_file(first)),
        files,
        database: value(raw.database),
        fires_triggers: value(raw.triggers).unwrap_or(true),
        statement_timeout: value(raw.statement_timeout),
    })
}
