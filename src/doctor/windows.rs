//! What only a real Windows can prove: a job's counters, the folder's rights, the power requests and each kit's start.

use std::io;

use anyhow::Result;

use super::self_test::REPORT_IT;
use crate::dataset::Workspace;
use crate::firebird::installation::Platform;
use crate::firebird::root::check_engine_folder;
use crate::host::{self, FolderRights, LoadFault, MachineUsage, MachineWatch, Usage};
use crate::interrupt;
use crate::kit::{self, Kit, Store};
use crate::matrix::Plan;
use crate::process::{Command, Ending};
use crate::results::probes::Check;
use crate::results::probes::Health::{Problem, Unknown, Warning};
use crate::units::{Bytes, MB};

const TEST_BYTES: u64 = 64 * MB;
const KIT_START: &str = "kit start";

/// The kits are those of `plan` that are here or, with no plan, all in the store.
pub fn windows_checks(workspace: &Workspace, store: &Store, plan: Option<&Plan>) -> Result<Vec<Check>> {
    let (usage, machine) = read_in_a_child(workspace)?;
    let mut checks = vec![
        job_counters(usage),
        system_counters(machine),
        folder_rights(host::folder_rights(workspace.folder())),
        power_requests(host::stay_awake(), host::can_refuse_throttling()),
    ];
    let kits = kits_here(store, plan)?;
    if kits.is_empty() {
        checks.push(Check::new(
            KIT_START,
            Unknown,
            "no kit is here yet",
            "Run `fblab kits fetch 5.0`, and then the doctor again.",
        ));
    }
    for kit in kits {
        checks.push(match kit {
            Ok(kit) => kit_start(&kit, workspace),
            Err(error) => Check::failed(KIT_START, &error, "a kit cannot be opened"),
        });
        interrupt::check()?;
    }
    Ok(checks)
}

/// Has a child read `TEST_BYTES`, in a job as an engine would.
fn read_in_a_child(workspace: &Workspace) -> Result<(Usage, Option<MachineUsage>)> {
    let file = workspace.scratch().join("probe1");
    fs_err::File::create(&file)?.set_len(TEST_BYTES)?;
    let command = Command {
        program: host::own_program()?,
        arguments: vec!["read-through".to_owned(), "probe1".to_owned()],
        environment: host::engine_environment(&[], &workspace.scratch())?,
        folder: workspace.scratch(),
    };
    let machine = MachineWatch::start();
    let finished = command.run(None, None, &mut |_| ())?;
    let machine = machine.and_then(MachineWatch::finish);
    anyhow::ensure!(
        finished.ending == Ending::Success,
        "a child could not read the test file: {}",
        finished.output.trim()
    );
    Ok((finished.usage, machine))
}

fn job_counters(usage: Usage) -> Check {
    const NAME: &str = "job counters";
    let Some(calls) = usage.calls else {
        return Check::new(
            NAME,
            Warning,
            "a job gives none, so the engine's reads and CPU time will be n/a",
            REPORT_IT,
        );
    };
    let found = format!("a child read {}, and its job counted {}", Bytes(TEST_BYTES), Bytes(calls.read_bytes));
    if (TEST_BYTES..TEST_BYTES + TEST_BYTES / 10).contains(&calls.read_bytes) {
        Check::ok(NAME, found)
    } else {
        Check::new(NAME, Problem, found, REPORT_IT)
    }
}

fn system_counters(machine: Option<MachineUsage>) -> Check {
    const NAME: &str = "system counters";
    let Some(calls) = machine.and_then(|machine| machine.file_calls) else {
        return Check::new(
            NAME,
            Warning,
            "the system gives none, so a neighbour on the disk is seen only if it is heavy",
            REPORT_IT,
        );
    };
    let found =
        format!("a child read {}, and the system counted {} in all", Bytes(TEST_BYTES), Bytes(calls.read_bytes));
    if calls.read_bytes >= TEST_BYTES { Check::ok(NAME, found) } else { Check::new(NAME, Problem, found, REPORT_IT) }
}

fn folder_rights(rights: io::Result<FolderRights>) -> Check {
    const NAME: &str = "folder rights";
    const MAKE_IT_AGAIN: &str = "Run `fblab clean`, and the next lab makes the folder anew.";
    match rights {
        Err(error) => {
            let found = format!("the rights of fblab-data cannot be read ({})", error.kind());
            Check::new(NAME, Unknown, found, "Look at them with `icacls`.")
        }
        Ok(FolderRights { everyone: true, .. }) => Check::new(
            NAME,
            Warning,
            "every user may enter fblab-data, which holds copies of your data",
            format!("Give --work a folder on NTFS or ReFS. If it is one: {MAKE_IT_AGAIN}"),
        ),
        Ok(FolderRights { administrators: false, .. }) => {
            Check::new(NAME, Warning, "administrators may not enter fblab-data", MAKE_IT_AGAIN)
        }
        Ok(_) => Check::ok(NAME, "administrators may enter fblab-data, and users in general may not"),
    }
}

fn power_requests(awake: io::Result<()>, can_refuse_throttling: bool) -> Check {
    const NAME: &str = "staying awake";
    if awake.is_err() {
        return Check::new(
            NAME,
            Warning,
            "Windows refused the request not to sleep",
            "Switch sleep off for the night of a lab.",
        );
    }
    let throttling =
        if can_refuse_throttling { "nor to throttle the engine" } else { "and has no such request against throttling" };
    Check::ok(NAME, format!("Windows took the request not to sleep, {throttling}"))
}

fn kits_here(store: &Store, plan: Option<&Plan>) -> Result<Vec<Result<Kit>>> {
    let platform = Platform::of_host();
    let mut kits: Vec<Result<Kit>> = match plan {
        Some(plan) => plan.engines.iter().filter_map(|engine| store.find(&engine.kit, &platform).transpose()).collect(),
        None => store.archives()?.iter().map(|archive| store.open(archive)).collect(),
    };
    let mut seen = std::collections::BTreeSet::new();
    kits.retain(|kit| match kit {
        Ok(kit) => kit.installation.platform.runs_on(&platform) && seen.insert(kit.sha256.clone()),
        Err(_) => true,
    });
    Ok(kits)
}

fn kit_start(kit: &Kit, workspace: &Workspace) -> Check {
    let installation = &kit.installation;
    let name = format!("{} for {}", installation.build.name, installation.platform);
    if let Err(error) = check_engine_folder(workspace.folder(), "--work") {
        return Check::failed(KIT_START, &error, format!("{name} cannot use the path of the work folder"));
    }
    match kit::smoke_test_every_way(installation, &workspace.own, &workspace.root("verify"), &workspace.scratch()) {
        Ok(()) => Check::ok(KIT_START, format!("{name} made and validated a database")),
        Err(error) => {
            let cause =
                error.downcast_ref::<LoadFault>().map_or("it failed its smoke test".to_owned(), ToString::to_string);
            Check::failed(KIT_START, &error, format!("{name}: {cause}"))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::host::{DiskCounters, Transfer};
    use crate::results::probes::Health;

    #[test]
    fn a_job_must_count_what_its_child_read_and_the_system_at_least_that() {
        let statuses = |mb: Option<u64>| {
            let calls = mb.map(|mb| DiskCounters { read_bytes: mb * MB, ..DiskCounters::default() });
            let file_calls = mb.map(|mb| Transfer { read_bytes: mb * MB, write_bytes: 0 });
            let machine = MachineUsage { file_calls, ..MachineUsage::default() };
            [job_counters(Usage { calls, ..Usage::default() }).status, system_counters(Some(machine)).status]
        };
        assert_eq!(statuses(Some(65)), [Health::Ok; 2]);
        assert_eq!(statuses(Some(30)), [Problem; 2]);
        assert_eq!(statuses(Some(200)), [Problem, Health::Ok]);
        assert_eq!(statuses(None), [Warning; 2]);
    }

    #[test]
    fn the_work_folder_is_for_administrators_and_not_for_everyone() {
        let status = |administrators, everyone| folder_rights(Ok(FolderRights { administrators, everyone })).status;
        assert_eq!([status(true, false), status(false, false), status(true, true)], [Health::Ok, Warning, Warning]);
    }
}
