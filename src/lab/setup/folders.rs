//! The first stage: is the work folder one that an engine can work in?

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::dataset::{Folders, WorkDir};
use crate::firebird::root::check_engine_folder;
use crate::host::{self, Medium, Volume};
use crate::matrix::Plan;
use crate::results::Cache;
use crate::support::error::refuse;
use crate::support::files;

const LOCAL_DISK: &str = "Give --work a folder on the local disk that you want to test.";

/// A plan with a work folder that suits it.
pub struct LocatedLab {
    pub plan: Plan,
    pub kits_folder: PathBuf,
    pub work_dir: WorkDir,
    pub volume: Volume,
}

pub fn check_folders(plan: Plan, folders: &Folders) -> Result<LocatedLab> {
    // By its name first, so that an unreachable share gives the same answer, and at once.
    if host::is_network_path(&folders.work) {
        return Err(on_the_network(&folders.work));
    }
    let work_dir = WorkDir::at(&folders.work)?;
    let volume = check_volume(&plan, work_dir.folder())?;
    check_engine_folder(work_dir.folder(), "--work")?;
    if let Some(backup_to) = &plan.backup_to {
        check_engine_folder(&files::real_path(backup_to)?, "`backup_to`")?;
    }
    Ok(LocatedLab {
        plan,
        kits_folder: folders.kits.clone(),
        work_dir,
        volume,
    })
}

fn check_volume(plan: &Plan, folder: &Path) -> Result<Volume> {
    let shown = folder.display();
    let volume = Volume::holding(files::nearest_existing(folder))
        .with_context(|| format!("cannot examine the volume of {shown}"))?;
    match volume.medium() {
        Medium::Network => Err(on_the_network(folder)),
        Medium::Memory if plan.caches.contains(&Cache::Cold) => Err(refuse(
            format!("the work folder {shown} is in memory (tmpfs), where nothing can be cold"),
            format!("{LOCAL_DISK} Or measure only `cache: warm`."),
        )),
        Medium::Memory | Medium::Disk => Ok(volume),
    }
}

fn on_the_network(folder: &Path) -> anyhow::Error {
    let cause =
        "is on a network share or a mapped drive, where Firebird refuses to open a database";
    refuse(
        format!("the work folder {} {cause}", folder.display()),
        LOCAL_DISK,
    )
}
