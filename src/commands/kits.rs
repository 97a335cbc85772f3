use std::path::PathBuf;

use anyhow::{Result, ensure};

use crate::dataset::Workspace;
use crate::error::{self, Exit, refuse};
use crate::firebird::installation::Platform;
use crate::firebird::root::check_engine_folder;
use crate::kit::{self, Channel, Kit, Request, Store, catalogue};
use crate::lab::Folders;
use crate::report::document::Kind::{Text, Word};
use crate::report::document::{Block, Table};
use crate::report::terminal;
use crate::results::Via;
use crate::{files, interrupt, matrix, ui};

#[derive(clap::Subcommand)]
pub enum Arguments {
    /// Show the kits that are here, and the releases that fblab knows
    List,
    /// Fetch kits ahead of a lab, or to carry to a machine with no network
    Fetch {
        /// Versions, such as 3.0.14 and 5.0, URLs, or a matrix file
        #[arg(value_name = "VERSION", required = true)]
        releases: Vec<String>,
        /// windows-x64, windows-x86, linux-x64 or linux-arm64 [default: this host's]
        #[arg(long)]
        platform: Option<Platform>,
    },
    /// Check each kit's hash, and run its smoke test
    Verify {
        /// Versions, or paths of kits [default: every archive in the kits folder]
        #[arg(value_name = "KIT")]
        which: Vec<String>,
    },
}

pub fn execute(arguments: &Arguments, folders: &Folders) -> Result<Exit> {
    let store = Store::at(&folders.kits)?;
    match arguments {
        Arguments::List => list(&store),
        Arguments::Fetch { releases, platform } => {
            fetch(&store, releases, &platform.clone().unwrap_or_else(Platform::of_host))
        }
        Arguments::Verify { which } => verify(&store, which, folders),
    }
}

fn list(store: &Store) -> Result<Exit> {
    let mut rows = Vec::new();
    for archive in store.archives()? {
        match store.open(&archive) {
            Ok(Kit { installation, sha256, name, .. }) => {
                let tools = if installation.has_tools { "yes" } else { "no" };
                rows.push(vec![
                    installation.build.name,
                    installation.platform.to_string(),
                    tools.into(),
                    sha256[..12].into(),
                    name,
                ]);
            }
            Err(error) => interrupt::check().map(|()| ui::warn(format!("{error:#}")))?,
        }
    }
    let here = match rows.len() {
        0 => Block::Paragraph("None yet. `fblab run` and `fblab kits fetch` bring them.".into()),
        _ => Table::block(
            &[("build", Word), ("platform", Word), ("tools", Word), ("SHA-256", Word), ("file", Text)],
            rows,
        ),
    };
    let versions: Vec<_> = catalogue::versions().collect();
    let series = versions.chunk_by(|a, b| a.major() == b.major());
    let known =
        series.map(|series| series.iter().map(|version| version.release().to_string()).collect::<Vec<_>>().join(", "));
    let blocks = [
        Block::Heading(format!("Kits in {}", store.folder.display())),
        here,
        Block::Heading("Known releases".into()),
        Block::List(known.collect()),
    ];
    ui::output(&terminal::render(&blocks)).map(|()| Exit::Finished)
}

fn fetch(store: &Store, releases: &[String], platform: &Platform) -> Result<Exit> {
    let mut wanted = Vec::new();
    for typed in releases {
        match Request::from_argument(typed)? {
            Request { path: Some(path), .. } => {
                let plan = matrix::load(&path)?;
                wanted.extend(
                    plan.engines
                        .into_iter()
                        .map(|engine| (engine.kit, plan.fetch.clone(), plan.via == Some(Via::Tools))),
                );
            }
            release => wanted.push((release, Channel::in_order(None)?, false)),
        }
    }
    let mut shown = Vec::new();
    for (request, channels, needs_tools) in wanted {
        store.refresh(&request, !channels.is_empty())?.iter().for_each(ui::warn);
        let kit = store.obtain(&request, platform, &channels, needs_tools)?;
        if kit.installation.platform.runs_on(&Platform::of_host()) {
            store.supply_libraries(&kit)?;
        }
        if !shown.contains(&kit.sha256) {
            ui::output(&format!("{}  {}\n", kit.sha256, kit.name))?;
            shown.push(kit.sha256);
        }
    }
    Ok(Exit::Finished)
}

fn verify(store: &Store, which: &[String], folders: &Folders) -> Result<Exit> {
    let mut paths: Vec<PathBuf> = if which.is_empty() { store.archives()? } else { Vec::new() };
    for typed in which {
        let request = Request::from_argument(typed)?;
        let missing = || {
            refuse(
                format!("there is no kit of {typed} in {}", store.folder.display()),
                format!("Fetch it with `fblab kits fetch {typed}`."),
            )
        };
        paths.push(match &request.path {
            Some(path) if !request.is_snapshot() => path.clone(),
            _ => store.find(&request, &Platform::of_host())?.ok_or_else(missing)?.path,
        });
    }
    if paths.is_empty() {
        return Err(refuse(
            format!("there are no kits in {}", store.folder.display()),
            "Fetch one, for example with `fblab kits fetch 5.0`.",
        ));
    }
    let mut workspace = Workspace::at(&folders.work)?;
    check_engine_folder(workspace.folder(), "--work")?;
    workspace.claim("`fblab kits verify`")?;
    let mut exit = Exit::Finished;
    for path in paths {
        match store.open(&path).and_then(|kit| verify_one(store, &kit, &workspace)) {
            Ok(result) => ui::output(&format!("ok      {}: {result}\n", files::name_of(&path)))?,
            Err(error) => {
                interrupt::check()?;
                ui::output(&format!("FAILED  {}: {}\n", files::name_of(&path), error::describe(&error)))?;
                exit = Exit::NothingMeasured;
            }
        }
    }
    workspace.tidy()?;
    Ok(exit)
}

fn verify_one(store: &Store, kit: &Kit, workspace: &Workspace) -> Result<String> {
    let installation = &kit.installation;
    let is_named_official = catalogue::Asset::of(installation.build.version, &installation.platform)
        .is_some_and(|asset| asset.name == kit.name);
    ensure!(
        !is_named_official || kit.is_published != Some(false),
        "its SHA-256 is {}, not the published one",
        kit.sha256
    );
    let hash = match kit.is_published {
        Some(true) => "has the published SHA-256",
        Some(false) => "is not the official archive",
        None => "has no published SHA-256",
    };
    if !installation.platform.runs_on(&Platform::of_host()) {
        return Ok(format!("{} {hash}; it is for {} and was not run", installation.build.name, installation.platform));
    }
    store.supply_libraries(kit)?;
    kit::smoke_test_every_way(installation, &workspace.own, &workspace.root("verify"), &workspace.scratch())?;
    Ok(format!("{} {hash}, and passed its smoke test", installation.build.name))
}
