//! Turns the typed matrix into a plan, and refuses what makes no sense.

mod common;
mod database;
mod engine;
mod operation;

use std::time::Duration;

use anyhow::Result;

use super::accept;
use super::file::MatrixFile;
use super::names::{BuiltIn, name_from_file};
use super::plan::Plan;
use super::schema::{RawMatrix, RawStorage};
use super::values::{
    BUDGET_NEEDS_AUTO, DEFAULT_ROUNDS, MAX_ROUNDS, RawRounds, RoundsSpec, entries, value, values,
};
use crate::firebird::config::Scope;
use crate::firebird::config::databases::Databases;
use crate::kit::{self, Channel};
use crate::results::{Cache, DEFAULT_MARGIN, Storage};
use common::{NamedList, SharedSettings, check_names, within};

pub use database::MIN_GENERATED;

pub fn plan(file: &MatrixFile, matrix: RawMatrix, built_ins: &[BuiltIn]) -> Result<Plan> {
    let has_default_operations = matrix.operations.is_none();
    let operations = match matrix.operations {
        Some(list) => operation::resolve_all(file, list.items, built_ins)?,
        None => operation::defaults(built_ins),
    };
    let caches = caches(file, values(matrix.cache))?;
    let shared = SharedSettings {
        site: common::site_settings(file, "config_file", matrix.config_file)?,
        config: common::config_settings(file, "config", matrix.config, Scope::Shared)?,
    };
    let engines = engine::resolve_all(file, matrix.engines.items, &shared)?;
    let needs_garbage = operation::any_needs_garbage(&operations, built_ins);
    let databases_conf = value(matrix.databases_conf).map(|typed| file.absolute(&typed));
    let listed = databases_conf.as_deref().map(Databases::read).transpose();
    let listed = file.located("databases_conf", listed)?;
    let entries_of_databases = matrix.databases.items;
    let databases =
        database::resolve_all(file, entries_of_databases, needs_garbage, listed.as_ref())?;
    let has_a_fix = databases.iter().any(|one| !one.fix.is_empty());
    if has_a_fix && engines.iter().all(|engine| engine.baseline.is_none()) {
        let cause = "a fix is for an engine that has a baseline, and no engine here has one";
        let remedy = "Name production's engine first, and then the new one. `prepare` runs a \
                      script on every engine.";
        return Err(file.fault("databases", cause, remedy));
    }
    let storage = storage(file, entries(matrix.storage))?;
    let timeout = timeout(file, value(matrix.timeout))?;
    let rounds = rounds(file, value(matrix.rounds))?;
    let budget = budget(file, value(matrix.budget), rounds)?;
    let mut text = file.text_without_passwords();
    for url in engines.iter().filter_map(|engine| engine.kit.url.as_ref()) {
        text = url.hidden_in(&text);
    }
    Ok(Plan {
        has_replaced_paths: file.has_replaced_paths.get(),
        name: value(matrix.name).unwrap_or_else(|| name_from_file(&file.path)),
        text: kit::without_url_secrets(&text),
        folder: file.base_folder().to_owned(),
        engines,
        databases,
        databases_left_out: Vec::new(),
        databases_conf,
        operations,
        has_default_operations,
        built_ins: built_ins.to_vec(),
        client_major: value(matrix.client_version).map(|version| version.major),
        allowed: values(matrix.allow).unwrap_or_default(),
        caches,
        rounds,
        budget,
        via: value(matrix.via),
        fetch: Channel::in_order(values(matrix.fetch))?,
        margin: value(matrix.margin).map_or(DEFAULT_MARGIN, |margin| margin.fraction),
        timeout,
        backup_to: value(matrix.backup_to).map(|folder| file.absolute(&folder)),
        storage,
        accepted: accept::of_matrix(file, entries(matrix.accept))?,
    })
}

fn caches(file: &MatrixFile, listed: Option<Vec<Cache>>) -> Result<Vec<Cache>> {
    let caches = listed.unwrap_or(vec![Cache::Cold]);
    check_names(
        file,
        NamedList::Cache,
        caches.iter().map(|cache| cache.word()),
    )?;
    Ok(caches)
}

fn storage(file: &MatrixFile, disks: Vec<RawStorage>) -> Result<Vec<Storage>> {
    if !disks.is_empty() {
        let names = disks.iter().map(|disk| disk.name.value.as_str());
        check_names(file, NamedList::Storage, names)?;
    }
    let storage = disks.into_iter().map(|disk| Storage {
        name: disk.name.value,
        latency_seconds: disk.latency.value.as_secs_f64(),
        bytes_per_second: disk.bandwidth.value.bytes_per_second,
    });
    Ok(storage.collect())
}

fn rounds(file: &MatrixFile, typed: Option<RawRounds>) -> Result<RoundsSpec> {
    let number = match typed {
        Some(RawRounds::Auto) => return Ok(RoundsSpec::Auto),
        Some(RawRounds::Number(number)) => Some(number),
        None => None,
    };
    let number = within(file, "rounds", number, 1..=MAX_ROUNDS)?;
    Ok(number.map_or(DEFAULT_ROUNDS, RoundsSpec::Fixed))
}

fn budget(
    file: &MatrixFile,
    budget: Option<Duration>,
    rounds: RoundsSpec,
) -> Result<Option<Duration>> {
    if budget.is_some() && rounds != RoundsSpec::Auto {
        let remedy =
            "Add that, or remove `budget`. A fixed number of rounds is always measured whole.";
        return Err(file.fault("budget", BUDGET_NEEDS_AUTO, remedy));
    }
    if budget == Some(Duration::ZERO) {
        let remedy = "Remove the key to get the default.";
        return Err(file.fault("budget", "a budget of 0 leaves no time for a run", remedy));
    }
    Ok(budget)
}

fn timeout(file: &MatrixFile, timeout: Option<Duration>) -> Result<Option<Duration>> {
    if timeout == Some(Duration::ZERO) {
        return Err(file.fault(
            "timeout",
            "a timeout of 0 would end every run at once",
            "Remove the key to run without one.",
        ));
    }
    Ok(timeout)
}
