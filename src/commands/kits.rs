//! `fblab kits` lists, fetches and verifies kits.

use anyhow::Result;

use crate::dataset::{Folders, WorkDir};
use crate::firebird::installation::Platform;
use crate::firebird::root::check_engine_folder;
use crate::kit::{self, Channel, KitRequest, KitStore, WantedKit};
use crate::matrix::{self, Plan};
use crate::report::formats::terminal;
use crate::results::Via;
use crate::support::error::Exit;
use crate::support::ui;
use crate::workload;

#[derive(clap::Subcommand)]
pub enum KitsArgs {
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

pub fn execute(args: &KitsArgs, folders: &Folders) -> Result<Exit> {
    let store = KitStore::at(&folders.kits)?;
    match args {
        KitsArgs::List => list(&store),
        KitsArgs::Fetch { releases, platform } => {
            let platform = platform.clone().unwrap_or_else(Platform::of_host);
            fetch(&store, releases, &platform)
        }
        KitsArgs::Verify { which } => verify(&store, which, folders),
    }
}

fn list(store: &KitStore) -> Result<Exit> {
    let blocks = kit::listing(store)?;
    ui::output(&terminal::render(&blocks))?;
    Ok(Exit::Finished)
}

fn fetch(store: &KitStore, arguments: &[String], platform: &Platform) -> Result<Exit> {
    let mut wanted = Vec::new();
    for typed in arguments {
        let request = KitRequest::from_argument(typed)?;
        // A kit at a path needs no fetching, so a path names a matrix.
        match &request.path {
            Some(path) => {
                let plan = matrix::load(path, &workload::built_ins())?;
                wanted.extend(kits_of(&plan));
            }
            None => wanted.push(WantedKit {
                request,
                channels: Channel::in_order(None)?,
                needs_tools: false,
            }),
        }
    }
    kit::prefetch(store, &wanted, platform, ui::output)?;
    Ok(Exit::Finished)
}

fn kits_of(plan: &Plan) -> impl Iterator<Item = WantedKit> {
    plan.engines.iter().map(|engine| WantedKit {
        request: engine.kit.clone(),
        channels: plan.fetch.clone(),
        needs_tools: plan.via == Some(Via::Tools),
    })
}

fn verify(store: &KitStore, arguments: &[String], folders: &Folders) -> Result<Exit> {
    let paths = kit::paths_to_verify(store, arguments)?;
    let mut work_dir = WorkDir::at(&folders.work)?;
    check_engine_folder(work_dir.folder(), "--work")?;
    work_dir.claim("`fblab kits verify`")?;
    let root = work_dir.root("verify");
    let scratch = work_dir.scratch();
    let exit = kit::verify(
        store,
        &paths,
        |installation| kit::smoke_test_every_way(installation, &work_dir.own, &root, &scratch),
        ui::output,
    )?;
    work_dir.tidy()?;
    Ok(exit)
}
