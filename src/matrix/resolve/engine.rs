//! The entries of `engines`.

use std::path::{Component, PathBuf};

use anyhow::Result;

use super::common::{self, NamedList, RawHeader, SharedSettings, check_names, within};
use crate::firebird::config::Scope;
use crate::firebird::installation::AddedFile;
use crate::host;
use crate::kit::KitRequest;
use crate::matrix::file::MatrixFile;
use crate::matrix::names::same_name;
use crate::matrix::plan::EngineSpec;
use crate::matrix::schema::{RawAddedFile, RawEngine, RawEngineEntry};
use crate::matrix::values::{ShortOrLong, entries, value};
use crate::support::error::choices;
use crate::support::files;

const MAX_WORKERS: u64 = 64;

pub fn resolve_all(
    file: &MatrixFile,
    entries: Vec<RawEngineEntry>,
    shared: &SharedSettings,
) -> Result<Vec<EngineSpec>> {
    let mut engines = Vec::new();
    for (index, entry) in entries.into_iter().enumerate() {
        let engine = match entry {
            ShortOrLong::Short(version) => RawEngine {
                version: Some(version),
                ..RawEngine::default()
            },
            ShortOrLong::Long(engine) => engine,
        };
        engines.push(resolve(file, &format!("engines.{index}"), engine, shared)?);
    }
    check_names(
        file,
        NamedList::Engines,
        engines.iter().map(|engine| engine.name.as_str()),
    )?;
    for index in 0..engines.len() {
        engines[index].baseline = baseline_of(file, &engines, index)?;
    }
    Ok(engines)
}

/// Leaves the baseline as it was typed, since that may name a later engine.
fn resolve(
    file: &MatrixFile,
    at: &str,
    engine: RawEngine,
    shared: &SharedSettings,
) -> Result<EngineSpec> {
    let kit = kit_request(file, &engine);
    let Some(kit_name) = kit.name() else {
        return Err(file.fault(
            at,
            "this engine names no kit",
            "Add `version: 5.0.4`, or `kit:` with the path of an archive.",
        ));
    };
    let own_site = common::site_settings(file, &format!("{at}.config_file"), engine.config_file)?;
    let site = own_site.as_ref().or(shared.site.as_ref());
    let of_site = site.map_or(&[][..], |site| &site.settings);
    let own = common::config_settings(file, &format!("{at}.config"), engine.config, Scope::Own)?;
    let added_files = added_files(file, at, &entries(engine.add_files))?;
    let workers = within(
        file,
        &format!("{at}.workers"),
        value(engine.workers),
        1..=MAX_WORKERS,
    )?;
    let header = RawHeader {
        page_size: value(engine.page_size),
        page_buffers: value(engine.page_buffers),
        forced_writes: value(engine.forced_writes),
    };
    Ok(EngineSpec {
        name: value(engine.name).unwrap_or(kit_name),
        kit,
        added_files,
        baseline: value(engine.baseline),
        workers,
        header_settings: common::resolve_header(file, at, &header)?,
        config_file: site.map(|site| site.path.clone()),
        settings: [of_site, &shared.config, &own].concat(),
        location: file.location(at),
    })
}

fn kit_request(file: &MatrixFile, engine: &RawEngine) -> KitRequest {
    let mut request = match &engine.kit {
        Some(kit) => KitRequest::at(&kit.value, |path| file.absolute(path)),
        None => KitRequest::default(),
    };
    request.release = engine.version.as_ref().map(|version| version.value.clone());
    request.sha256 = engine.sha256.as_ref().map(|hash| hash.value.hex.clone());
    request
}

/// `engine_at` leads to the engine.
fn added_files(
    file: &MatrixFile,
    engine_at: &str,
    entries: &[RawAddedFile],
) -> Result<Vec<AddedFile>> {
    let mut added = Vec::new();
    for (index, entry) in entries.iter().enumerate() {
        let at = format!("{engine_at}.add_files.{index}");
        let source = file.absolute(&entry.file.value);
        if !source.is_file() {
            return Err(file.fault(
                &at,
                format!("there is no file {}", source.display()),
                "Correct the path; it is relative to the matrix.",
            ));
        }
        let folder = folder_in_kit(file, &at, &entry.to.value)?;
        added.push(AddedFile {
            path_in_kit: folder.join(files::name_of(&source)),
            file: source,
        });
    }
    Ok(added)
}

fn folder_in_kit(file: &MatrixFile, at: &str, typed: &str) -> Result<PathBuf> {
    let folder = host::typed_path(typed);
    let stays_inside = folder
        .components()
        .all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
    if !stays_inside {
        return Err(file.fault(
            at,
            format!("`{typed}` is not a folder inside the kit"),
            "Write it like `to: UDF`.",
        ));
    }
    Ok(folder)
}

/// The exact name of the engine that the one at `index` is compared with.
fn baseline_of(file: &MatrixFile, engines: &[EngineSpec], index: usize) -> Result<Option<String>> {
    let engine = &engines[index];
    let typed = match &engine.baseline {
        Some(typed) => typed,
        None if index == 0 => return Ok(None),
        None => return Ok(Some(engines[0].name.clone())),
    };
    let others: Vec<&str> = engines
        .iter()
        .map(|other| other.name.as_str())
        .filter(|name| *name != engine.name)
        .collect();
    match others.iter().find(|name| same_name(name, typed)) {
        Some(&name) => Ok(Some(name.to_owned())),
        None => Err(file.fault(
            &format!("engines.{index}.baseline"),
            format!("no other engine is named `{typed}`"),
            choices(typed, &others),
        )),
    }
}
