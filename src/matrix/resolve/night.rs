//! An operation with `run` or `steps`.

use anyhow::Result;

use super::checks::{check_shared_script, refuse_keys};
use super::job;
use crate::firebird::command::{
    ParsedCommand, is_a_command, without_any_password, without_plain_passwords,
};
use crate::matrix::built_in::BuiltIn;
use crate::matrix::file::MatrixFile;
use crate::matrix::forms::{ShortOrLong, value};
use crate::matrix::plan::{BystandersSpec, JobSpec, NightSpec};
use crate::matrix::schema::{RawBystanders, RawBystandersEntry, RawOperation};

const MAX_STEPS: usize = 20;
const DEFAULT_RATE: f64 = 20.0;
const DEFAULT_NAME: &str = "night";

pub fn resolve(
    file: &MatrixFile,
    at: &str,
    raw: RawOperation,
    built_ins: &[BuiltIn],
) -> Result<NightSpec> {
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
    let lines = match (raw.run, raw.steps) {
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
    let window = value(raw.window);
    if window.is_some_and(|window| window.is_zero()) {
        let remedy = "Give the time that the jobs may take, such as 45m.";
        return Err(file.fault(&format!("{at}.window"), "no job fits a window of 0", remedy));
    }
    Ok(NightSpec {
        name: name_of(file, at, value(raw.name))?,
        steps,
        window,
        bystanders: bystanders(file, &format!("{at}.bystanders"), raw.bystanders)?,
    })
}

/// A name that is a pasted command loses its password too.
fn name_of(file: &MatrixFile, at: &str, typed: Option<String>) -> Result<String> {
    let name = typed.unwrap_or_else(|| DEFAULT_NAME.to_owned());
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
    let step = job::resolve(file, at, typed, built_ins)?;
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
