//! The work of `fblab kits list`, `fblab kits fetch` and `fblab kits verify`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use itertools::Itertools;

use super::cache::Kit;
use super::catalogue::{self, Asset, Channel};
use super::request::KitRequest;
use super::store::KitStore;
use crate::firebird::installation::{Installation, Platform};
use crate::firebird::versions::Version;
use crate::report::formats::blocks::ColumnKind::{Text, Word};
use crate::report::formats::blocks::{Block, Table};
use crate::support::error::{self, Exit, refuse};
use crate::support::{files, interrupt, ui};

const SHOWN_HASH_DIGITS: usize = 12;

/// Opens every archive in the store, and warns of those that are no kits.
pub fn listing(store: &KitStore) -> Result<Vec<Block>> {
    let mut kits = Vec::new();
    for archive in store.archives()? {
        if let Some(kit) = store.cache.open_or_warn(&archive)? {
            kits.push(kit);
        }
    }
    Ok(vec![
        Block::Heading(format!("Kits in {}", store.folder.display())),
        kits_block(&kits),
        Block::Heading("Known releases".into()),
        Block::List(releases_by_major()),
    ])
}

fn kits_block(kits: &[Kit]) -> Block {
    if kits.is_empty() {
        return Block::Paragraph("None yet. `fblab run` and `fblab kits fetch` bring them.".into());
    }
    let columns = [
        ("build", Word),
        ("platform", Word),
        ("tools", Word),
        ("SHA-256", Word),
        ("file", Text),
    ];
    Table::block(&columns, kits.iter().map(kit_row))
}

fn kit_row(kit: &Kit) -> Vec<String> {
    let installation = &kit.installation;
    let tools = if installation.has_tools { "yes" } else { "no" };
    vec![
        installation.build.name.clone(),
        installation.platform.to_string(),
        tools.to_owned(),
        kit.sha256[..SHOWN_HASH_DIGITS].to_owned(),
        kit.name.clone(),
    ]
}

fn releases_by_major() -> Vec<String> {
    let versions: Vec<Version> = catalogue::versions().collect();
    let mut lines = Vec::new();
    for series in versions.chunk_by(|a, b| a.major() == b.major()) {
        lines.push(series.iter().map(|version| version.release()).join(", "));
    }
    lines
}

/// A kit to fetch, and where it may come from.
pub struct WantedKit {
    pub request: KitRequest,
    pub channels: Vec<Channel>,
    pub needs_tools: bool,
}

/// As soon as a kit is here, `print` gets its hash and its name, as `sha256sum` writes them. A kit
/// that answers several requests is printed once.
pub fn prefetch(
    store: &KitStore,
    wanted: &[WantedKit],
    platform: &Platform,
    mut print: impl FnMut(&str) -> Result<()>,
) -> Result<()> {
    let mut printed = BTreeSet::new();
    for wanted in wanted {
        let kit = fetch_one(store, wanted, platform)?;
        if !printed.contains(&kit.sha256) {
            print(&format!("{}  {}\n", kit.sha256, kit.name))?;
            printed.insert(kit.sha256);
        }
    }
    Ok(())
}

fn fetch_one(store: &KitStore, wanted: &WantedKit, platform: &Platform) -> Result<Kit> {
    let may_fetch = !wanted.channels.is_empty();
    if let Some(note) = store.refresh(&wanted.request, may_fetch)? {
        ui::warn(note.to_string());
    }
    let kit = store.obtain(
        &wanted.request,
        platform,
        &wanted.channels,
        wanted.needs_tools,
    )?;
    if kit.installation.platform.runs_on(&Platform::of_host()) {
        store.supply_libraries(&kit)?;
    }
    Ok(kit)
}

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
