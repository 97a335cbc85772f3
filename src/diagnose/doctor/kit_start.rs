//! These checks tell whether each kit starts on this machine. The doctor fetches none.

use std::collections::BTreeSet;

use anyhow::Result;

use super::check::{Check, Health};
use crate::dataset::WorkDir;
use crate::firebird::installation::Platform;
use crate::firebird::root::check_engine_folder;
use crate::host::LoadFault;
use crate::kit::{self, Kit, KitStore};
use crate::matrix::Plan;
use crate::support::interrupt;

const NAME: &str = "kit start";

/// Checks the kits of `plan` that are here or, with no plan, all in the store.
pub(super) fn check_kits(
    work_dir: &WorkDir,
    store: &KitStore,
    plan: Option<&Plan>,
) -> Result<Vec<Check>> {
    let platform = Platform::of_host();
    let mut checks = Vec::new();
    let mut checked_hashes = BTreeSet::new();
    for opened in open_kits(store, plan, &platform)? {
        match opened {
            Ok(kit) => {
                if !kit.installation.platform.runs_on(&platform) {
                    continue;
                }
                let is_new = checked_hashes.insert(kit.sha256.clone());
                if !is_new {
                    continue;
                }
                checks.push(check_kit(&kit, work_dir));
            }
            Err(error) => checks.push(Check::failed(NAME, &error, "a kit cannot be opened")),
        }
        interrupt::check()?;
    }
    if checks.is_empty() {
        let remedy = "Run `fblab kits fetch 5.0`, and then the doctor again.";
        checks.push(Check::new(
            NAME,
            Health::Unknown,
            "no kit is here yet",
            remedy,
        ));
    }
    Ok(checks)
}

/// A kit that cannot be opened leaves its error in the list, so that the others are still checked.
fn open_kits(
    store: &KitStore,
    plan: Option<&Plan>,
    platform: &Platform,
) -> Result<Vec<Result<Kit>>> {
    let mut kits = Vec::new();
    if let Some(plan) = plan {
        for engine in &plan.engines {
            if let Some(opened) = store.find(&engine.kit, platform).transpose() {
                kits.push(opened);
            }
        }
    } else {
        for archive in store.archives()? {
            kits.push(store.open(&archive));
        }
    }
    Ok(kits)
}

fn check_kit(kit: &Kit, work_dir: &WorkDir) -> Check {
    let installation = &kit.installation;
    let build = format!("{} for {}", installation.build.name, installation.platform);
    if let Err(error) = check_engine_folder(work_dir.folder(), "--work") {
        let shared = format!("{build} cannot use the path of the work folder");
        return Check::failed(NAME, &error, shared);
    }
    let root = work_dir.root("verify");
    match kit::smoke_test_every_way(installation, &work_dir.own, &root, &work_dir.scratch()) {
        Ok(()) => Check::ok(NAME, format!("{build} made and validated a database")),
        Err(error) => {
            let shared = match error.downcast_ref::<LoadFault>() {
                Some(fault) => format!("{build}: {fault}"),
                None => format!("{build}: it failed its smoke test"),
            };
            Check::failed(NAME, &error, shared)
        }
    }
}
