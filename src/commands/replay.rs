//! `fblab replay` measures a bundle's lab again, and says whether it shows the same.

use std::path::PathBuf;

use anyhow::Result;

use super::lab_args::{self, LabArgs};
use super::options::{FolderArgs, OutputArgs, warn_of_unused_in};

use crate::bundle::{Bundle, ReplayGate, ReplayScope, Reproduction, Supplies, replay_blocks};
use crate::kit::KitStore;
use crate::results::{LabFolder, LabRecord};
use crate::support::error::Exit;
use crate::support::units::Bytes;

#[derive(clap::Args)]
pub struct ReplayArgs {
    /// A ZIP that `fblab bundle` wrote
    bundle: PathBuf,
    /// Your own kit, or another release, for one of its engines, such as `5.0.4=builds/fixed.zip`
    #[arg(long, value_name = "ENGINE=KIT")]
    kit: Vec<String>,
    /// Your own backup or closed database file in place of its generated data
    #[arg(long, value_name = "[NAME=]FILE")]
    database: Vec<String>,
    /// Generate this much data instead, such as 1GB. A twin is scaled to it
    #[arg(long)]
    size: Option<Bytes>,
    /// Run the SQL that its sender included. Read that first
    #[arg(long)]
    allow_sql: bool,
    /// Measure nothing, and hold this stored lab against the bundle
    #[arg(long, value_name = "LAB")]
    #[arg(conflicts_with_all = ["kit", "database", "size", "allow_sql"])]
    #[arg(conflicts_with_all = ["rounds", "budget", "only", "dry_run", "out"])]
    lab: Option<PathBuf>,
    #[command(flatten)]
    lab_args: LabArgs,
    #[command(flatten)]
    output: OutputArgs,
}

pub fn execute(args: &ReplayArgs, folders: &FolderArgs) -> Result<Exit> {
    let mut bundle = Bundle::open(&args.bundle)?;
    if let Some(stored) = &args.lab {
        let lab = args.lab_args.accept.load(&LabFolder::at(stored))?;
        warn_of_unused_in(&lab);
        return compare_with_bundle(&lab, bundle, Exit::Finished, args);
    }
    let folder = match &args.lab_args.out {
        Some(out) => LabFolder::new(out),
        None => LabFolder::in_reports("replay"),
    };
    let exit = measure(&mut bundle, &folder, args, folders)?;
    match folder.stored()? {
        Some(lab) => compare_with_bundle(&lab, bundle, exit, args),
        None => Ok(exit),
    }
}

fn measure(
    bundle: &mut Bundle,
    folder: &LabFolder,
    args: &ReplayArgs,
    folders: &FolderArgs,
) -> Result<Exit> {
    folder.check_free()?;
    let supplies = Supplies {
        kits: &args.kit,
        databases: &args.database,
        size: args.size,
        allows_sql: args.allow_sql,
    };
    // A dry run leaves nothing behind, not even the bundle's scripts.
    let temporary = if args.lab_args.dry_run {
        Some(tempfile::tempdir()?)
    } else {
        None
    };
    let script_folder = match &temporary {
        Some(temporary) => temporary.path(),
        None => &folder.path,
    };
    let store = KitStore::at(&folders.folders().kits)?;
    let plan = bundle.plan(&supplies, &store, script_folder)?;
    lab_args::start(
        plan,
        None,
        Some(folder.clone()),
        &args.lab_args,
        None,
        folders,
    )
}

/// `exit` is how the measuring of `lab` ended.
fn compare_with_bundle(
    lab: &LabRecord,
    bundle: Bundle,
    exit: Exit,
    args: &ReplayArgs,
) -> Result<Exit> {
    let reproduction = Reproduction::of(&bundle.lab, lab, bundle.manifest.gaps);
    if !lab.runs.is_empty() {
        args.output.print(&reproduction, replay_blocks)?;
    }
    let gate = &args.lab_args.gate;
    if exit != Exit::Finished || !gate.is_asked() {
        return Ok(exit);
    }
    let scope = ReplayScope {
        is_just_measured: args.lab.is_none(),
        is_narrowed: !args.lab_args.only.is_empty(),
    };
    Ok(match ReplayGate::of(&reproduction, scope) {
        ReplayGate::AlreadyDecided => exit,
        ReplayGate::ToDecide { uncompared } => gate.exit(lab, uncompared),
    })
}
