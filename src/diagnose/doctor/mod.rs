//! The doctor tells whether this host is fit to measure on: which checks it makes, and its report.

mod check;
mod machine;
mod self_test;
mod windows;

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use serde::Serialize;

use crate::dataset::{Folders, WorkDir};
use crate::firebird::installation::Platform;
use crate::host::{self, Activity, Host, Medium, Volume};
use crate::kit::KitStore;
use crate::matrix::Plan;
use crate::report::environment::host_facts;
use crate::report::formats::blocks::ColumnKind::{Text, Word};
use crate::report::formats::blocks::{Block, Table};
use crate::support::units::Bytes;
use crate::support::{files, interrupt};
use machine::without_quoted_name;
use self_test::self_test;
use windows::windows_checks;

pub use check::{Check, Health};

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
        machine::power_setting(facts.power.as_deref()),
        machine::battery(host::is_on_battery()),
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

/// The host and every check of it. The field names are those of the JSON output.
#[derive(Serialize)]
pub struct Diagnosis {
    /// The version of fblab.
    pub(super) fblab: &'static str,
    pub(super) host: Host,
    pub(super) checks: Vec<Check>,
}

impl Diagnosis {
    pub fn has_problem(&self) -> bool {
        self.checks
            .iter()
            .any(|check| check.status == Health::Problem)
    }

    /// Leaves no name of a host, a folder, a database or a power plan, so that a user can send the
    /// diagnosis on.
    pub fn remove_private_names(&mut self) {
        self.host.name = None;
        self.host.disk.device = None;
        self.host.power = self.host.power.as_deref().map(without_quoted_name);
        for check in &mut self.checks {
            check.remove_private_names();
        }
    }
}

pub fn report(diagnosis: &Diagnosis) -> Vec<Block> {
    let columns = [
        ("check", Word),
        ("status", Word),
        ("found", Text),
        ("remedy", Text),
    ];
    vec![
        Block::Title(format!("fblab {} doctor", diagnosis.fblab)),
        Block::List(host_facts(&diagnosis.host)),
        Table::block(&columns, diagnosis.checks.iter().map(row)),
    ]
}

fn row(check: &Check) -> Vec<String> {
    vec![
        check.name.to_owned(),
        check.status.to_string(),
        check.found.clone(),
        check.remedy.clone().unwrap_or_default(),
    ]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnose::fixtures;
    use crate::report::formats::terminal;
    use crate::support::error::refuse;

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

    fn diagnosis(checks: Vec<Check>) -> Diagnosis {
        Diagnosis {
            fblab: "1.2.3",
            host: fixtures::host(),
            checks,
        }
    }

    #[test]
    fn a_warning_is_not_a_problem() {
        let check = |status| Check::new("battery", status, "", "");
        assert!(!diagnosis(vec![check(Health::Warning), check(Health::Unknown)]).has_problem());
        assert!(diagnosis(vec![check(Health::Warning), check(Health::Problem)]).has_problem());
    }

    #[test]
    fn no_private_name_is_left_in_the_json() {
        let error = refuse("orders.fdb is missing", "Restore orders.fdb.");
        let mut diagnosis = diagnosis(vec![
            Check::failed("matrix", &error, "it could not be done"),
            Check::ok("size against RAM", "orders fits").shared_as("a database fits"),
        ]);
        diagnosis.remove_private_names();
        let json = serde_json::to_string(&diagnosis).unwrap();
        for name in ["app41", "orders", "Rack"] {
            assert!(!json.contains(name), "{json}");
        }
    }

    #[test]
    fn table() {
        let host = fixtures::host();
        let programs = ["MsMpEng.exe".to_owned()];
        let checks = vec![
            machine::power_setting(host.power.as_deref()),
            machine::battery(Some(false)),
            machine::virtual_machine(Some(true)),
            machine::disk_load(Some(8e6)),
            machine::cpu_load(Some(0.04)),
            machine::other_firebird(&programs),
            machine::virus_scanner(&programs),
            machine::file_system(&host.disk, Medium::Network, None),
            machine::read_ahead(&host.disk),
        ];
        let diagnosis = Diagnosis {
            fblab: "1.2.3",
            host,
            checks,
        };
        insta::assert_snapshot!(terminal::render(&report(&diagnosis)));
    }
}
