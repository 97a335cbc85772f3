//! This module chooses the checks to make, and makes them in order.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use super::check::{Check, Health};
use super::diagnosis::Diagnosis;
use super::self_test::self_test;
use super::windows::windows_checks;
use super::{machine, power};
use crate::dataset::{Folders, WorkDir};
use crate::firebird::installation::Platform;
use crate::host::{self, Activity, Medium, Volume};
use crate::kit::KitStore;
use crate::matrix::Plan;
use crate::support::units::Bytes;
use crate::support::{files, interrupt};

/// The name of the check that a lab fits on the disk.
pub const FREE_SPACE: &str = "free space";
/// The name of the check that a database fits in the memory.
pub const SIZE_AGAINST_RAM: &str = "size against RAM";
const SELF_TEST: &str = "self-test";

/// How long `fblab doctor` watches the load on the CPU and the disk.
const LOAD_WINDOW: Duration = Duration::from_secs(2);

/// Makes every check. `check_needs` tells whether the host has what the lab of `plan` needs. The
/// caller hands it in, because only `lab` knows that, and `lab` stands on this module.
pub fn diagnose(
    plan: Option<Plan>,
    folders: &Folders,
    check_needs: impl FnOnce(Plan, &Folders) -> Result<Vec<Check>>,
) -> Result<Diagnosis> {
    let work = files::real_path(&folders.work)?;
    let volume = Volume::holding(files::nearest_existing(&work))?;
    // These come first, or the self-test's own reads and writes would count as load.
    let quick = quick_checks(&volume, &work, LOAD_WINDOW);

    let mut checks = Vec::new();
    if volume.medium() == Medium::Disk {
        let tested = WorkDir::borrow(&work, "`fblab doctor`", |work_dir| {
            checks_that_write(work_dir, &folders.kits, plan.as_ref())
        });
        checks.extend(or_problem(SELF_TEST, tested));
    }
    checks.extend(quick);
    match plan {
        Some(plan) => checks.extend(or_problem("matrix", check_needs(plan, folders))),
        None => {
            let free = host::free_space(files::nearest_existing(&work))?;
            checks.extend(needs_without_matrix(Bytes(free)));
        }
    }
    interrupt::check()?;
    Ok(Diagnosis {
        fblab: env!("CARGO_PKG_VERSION"),
        host: host::describe(&volume),
        checks,
    })
}

/// Makes the checks that write nothing. The load is watched for `window`.
pub fn quick_checks(volume: &Volume, folder: &Path, window: Duration) -> Vec<Check> {
    let facts = host::describe(volume);
    let activity = Activity::sample(volume, window);
    let compresses = volume.compresses(files::nearest_existing(folder));
    vec![
        power::setting(facts.power.as_deref()),
        power::battery(host::is_on_battery()),
        machine::virtual_machine(host::is_virtual()),
        machine::disk_load(activity.disk_bytes_per_second),
        machine::cpu_load(activity.cpu_share),
        machine::other_firebird(&activity.programs),
        machine::virus_scanner(&activity.programs),
        machine::file_system(&facts.disk, volume.medium(), compresses),
        machine::read_ahead(&facts.disk),
    ]
}

fn checks_that_write(work_dir: &WorkDir, kits: &Path, plan: Option<&Plan>) -> Result<Vec<Check>> {
    let mut checks = or_problem(SELF_TEST, self_test(&work_dir.scratch()));
    if Platform::of_host().is_windows() {
        let store = KitStore::at(kits)?;
        checks.extend(or_problem(
            SELF_TEST,
            windows_checks(work_dir, &store, plan),
        ));
    }
    Ok(checks)
}

fn needs_without_matrix(free: Bytes) -> [Check; 2] {
    [
        Check::ok(FREE_SPACE, format!("{free} is free in the work folder")),
        Check::new(
            SIZE_AGAINST_RAM,
            Health::Unknown,
            "no matrix was given",
            "Run `fblab doctor MATRIX`.",
        ),
    ]
}

/// What stops a check is a finding too, and must not hide the others.
fn or_problem(name: &'static str, checks: Result<Vec<Check>>) -> Vec<Check> {
    match checks {
        Ok(checks) => checks,
        Err(error) => vec![Check::failed(name, &error, "it could not be done")],
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn checks_that_cannot_be_made_become_one_problem() {
        let checks = or_problem(SELF_TEST, Err(anyhow::anyhow!("the folder is in use")));
        let [check] = &checks[..] else {
            panic!("{checks:?}")
        };
        assert_eq!(check.name, SELF_TEST);
        assert_eq!(check.status, Health::Problem);
        assert_eq!(check.found, "the folder is in use");
    }

    #[test]
    fn without_a_matrix_the_space_is_told_and_the_size_is_unknown() {
        let [space, size] = needs_without_matrix(Bytes(2048));
        assert_eq!(space.found, "2.00 KB is free in the work folder");
        assert_eq!(size.status, Health::Unknown);
    }
}
