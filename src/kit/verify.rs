//! `fblab kits verify` checks each kit's hash, and runs its smoke test.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::catalogue::Asset;
use super::opened::Kit;
use super::request::KitRequest;
use super::store::KitStore;
use crate::firebird::installation::{Installation, Platform};
use crate::support::error::{self, Exit, refuse};
use crate::support::{files, interrupt};

/// The kits that the `arguments` name or, if there are none, every archive in the store.
pub fn paths_to_verify(store: &KitStore, arguments: &[String]) -> Result<Vec<PathBuf>> {
    if !arguments.is_empty() {
        return arguments
            .iter()
            .map(|typed| path_of(store, typed))
            .collect();
    }
    let archives = store.archives()?;
    if archives.is_empty() {
        return Err(refuse(
            format!("there are no kits in {}", store.folder.display()),
            "Fetch one, for example with `fblab kits fetch 5.0`.",
        ));
    }
    Ok(archives)
}

fn path_of(store: &KitStore, typed: &str) -> Result<PathBuf> {
    let request = KitRequest::from_argument(typed)?;
    if let Some(path) = &request.path
        && !request.is_snapshot()
    {
        return Ok(path.clone());
    }
    match store.find(&request, &Platform::of_host())? {
        Some(kit) => Ok(kit.path),
        None => Err(refuse(
            format!("there is no kit of {typed} in {}", store.folder.display()),
            format!("Fetch it with `fblab kits fetch {typed}`."),
        )),
    }
}

/// `print` gets each kit's result as soon as it is known. A kit that fails does not stop the rest.
pub fn verify(
    store: &KitStore,
    paths: &[PathBuf],
    smoke_test: impl Fn(&Installation) -> Result<()>,
    mut print: impl FnMut(&str) -> Result<()>,
) -> Result<Exit> {
    let mut exit = Exit::Finished;
    for path in paths {
        let name = files::name_of(path);
        match verify_one(store, path, &smoke_test) {
            Ok(result) => print(&format!("ok      {name}: {result}\n"))?,
            Err(error) => {
                interrupt::check()?;
                print(&format!("FAILED  {name}: {}\n", error::describe(&error)))?;
                exit = Exit::NothingMeasured;
            }
        }
    }
    Ok(exit)
}

fn verify_one(
    store: &KitStore,
    path: &Path,
    smoke_test: impl Fn(&Installation) -> Result<()>,
) -> Result<String> {
    let kit = store.open(path)?;
    let hash = check_hash(&kit)?;
    let build = &kit.installation.build.name;
    let platform = &kit.installation.platform;
    if !platform.runs_on(&Platform::of_host()) {
        return Ok(format!(
            "{build} {hash}; it is for {platform} and was not run"
        ));
    }
    store.supply_libraries(&kit)?;
    smoke_test(&kit.installation)?;
    Ok(format!("{build} {hash}, and passed its smoke test"))
}

/// Says how the hash compares. Only a file with the official archive's name must have its hash.
fn check_hash(kit: &Kit) -> Result<&'static str> {
    match kit.is_published {
        Some(true) => Ok("has the published SHA-256"),
        Some(false) if has_official_name(kit) => {
            bail!("its SHA-256 is {}, not the published one", kit.sha256)
        }
        Some(false) => Ok("is not the official archive"),
        None => Ok("has no published SHA-256"),
    }
}

fn has_official_name(kit: &Kit) -> bool {
    let installation = &kit.installation;
    Asset::of(installation.build.version, &installation.platform)
        .is_some_and(|asset| asset.name == kit.name)
}
