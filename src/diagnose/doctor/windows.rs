//! Checks of what only a real Windows can prove: a job's counters, the folder's rights, the power
//! requests and each kit's start.

use std::io;

use anyhow::{Result, ensure};

use super::check::Health::{Problem, Unknown, Warning};
use super::check::{Check, REPORT_IT};
use super::self_test::check_kits;
use crate::dataset::WorkDir;
use crate::host::{self, FolderRights, MachineUsage, MachineWatch, Usage};
use crate::kit::KitStore;
use crate::matrix::Plan;
use crate::support::process::{ChildCommand, Ending, Supervision};
use crate::support::units::{Bytes, MB};

/// The name must be one that `WorkDir` knows as fblab's own, or the file is never removed.
const TEST_FILE: &str = "probe1";
const TEST_BYTES: u64 = 64 * MB;
/// A child reads a little more than the test file as it starts.
const MAX_JOB_BYTES: u64 = TEST_BYTES + TEST_BYTES / 10;

/// The OS counted this much while a child read the test file.
struct CountedRead {
    job: Usage,
    machine: Option<MachineUsage>,
}

pub(super) fn windows_checks(
    work_dir: &WorkDir,
    store: &KitStore,
    plan: Option<&Plan>,
) -> Result<Vec<Check>> {
    let counted = read_in_a_child(work_dir)?;
    let rights = host::folder_rights(work_dir.folder());
    let awake = host::stay_awake();
    let mut checks = vec![
        job_counters(counted.job),
        system_counters(counted.machine),
        folder_rights(rights),
        power_requests(awake, host::can_refuse_throttling()),
    ];
    checks.extend(check_kits(work_dir, store, plan)?);
    Ok(checks)
}

/// Has a child read `TEST_BYTES`, in a job as an engine would.
fn read_in_a_child(work_dir: &WorkDir) -> Result<CountedRead> {
    let scratch = work_dir.scratch();
    fs_err::File::create(scratch.join(TEST_FILE))?.set_len(TEST_BYTES)?;
    let command = ChildCommand {
        program: host::own_program()?,
        arguments: vec!["read-through".to_owned(), TEST_FILE.to_owned()],
        environment: host::engine_environment(&[], &scratch)?,
        folder: scratch,
    };
    let watch = MachineWatch::start();
    let finished = command.run(Supervision {
        timeout: None,
        on_tick: &mut |_| (),
    })?;
    let machine = watch.and_then(MachineWatch::finish);
    ensure!(
        finished.ending == Ending::Success,
        "a child could not read the test file: {}",
        finished.output.trim()
    );
    Ok(CountedRead {
        job: finished.usage,
        machine,
    })
}

fn job_counters(usage: Usage) -> Check {
    const NAME: &str = "job counters";
    let Some(calls) = usage.calls else {
        let found = "a job gives none, so the engine's reads and CPU time will be n/a";
        return Check::new(NAME, Warning, found, REPORT_IT);
    };
    let found = format!(
        "a child read {}, and its job counted {}",
        Bytes(TEST_BYTES),
        Bytes(calls.read_bytes)
    );
    if (TEST_BYTES..MAX_JOB_BYTES).contains(&calls.read_bytes) {
        Check::ok(NAME, found)
    } else {
        Check::new(NAME, Problem, found, REPORT_IT)
    }
}

fn system_counters(machine: Option<MachineUsage>) -> Check {
    const NAME: &str = "system counters";
    let Some(calls) = machine.and_then(|machine| machine.file_calls) else {
        let found = "the system gives none, so a neighbour on the disk is seen only if it is heavy";
        return Check::new(NAME, Warning, found, REPORT_IT);
    };
    let found = format!(
        "a child read {}, and the system counted {} in all",
        Bytes(TEST_BYTES),
        Bytes(calls.read_bytes)
    );
    if calls.read_bytes >= TEST_BYTES {
        Check::ok(NAME, found)
    } else {
        Check::new(NAME, Problem, found, REPORT_IT)
    }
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
        Ok(FolderRights {
            administrators: false,
            ..
        }) => Check::new(
            NAME,
            Warning,
            "administrators may not enter fblab-data",
            MAKE_IT_AGAIN,
        ),
        Ok(_) => Check::ok(
            NAME,
            "administrators may enter fblab-data, and users in general may not",
        ),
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
    let throttling = if can_refuse_throttling {
        "nor to throttle the engine"
    } else {
        "and has no such request against throttling"
    };
    Check::ok(
        NAME,
        format!("Windows took the request not to sleep, {throttling}"),
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnose::doctor::Health;
    use crate::diagnose::fixtures::disk_reads;
    use crate::host::Transfer;

    /// The statuses of the job's counters and of the system's, if both counted `mb`.
    fn counter_statuses(mb: Option<u64>) -> [Health; 2] {
        let calls = mb.map(|mb| disk_reads(0, mb * MB));
        let job = Usage {
            calls,
            ..Usage::default()
        };
        let file_calls = mb.map(|mb| Transfer {
            read_bytes: mb * MB,
            write_bytes: 0,
        });
        let machine = MachineUsage {
            file_calls,
            ..MachineUsage::default()
        };
        [
            job_counters(job).status,
            system_counters(Some(machine)).status,
        ]
    }

    #[test]
    fn a_job_must_count_what_its_child_read_and_the_system_at_least_that() {
        assert_eq!(counter_statuses(Some(65)), [Health::Ok; 2]);
        assert_eq!(counter_statuses(Some(30)), [Problem; 2]);
        assert_eq!(counter_statuses(Some(200)), [Problem, Health::Ok]);
        assert_eq!(counter_statuses(None), [Warning; 2]);
    }

    #[test]
    fn the_work_folder_is_for_administrators_and_not_for_everyone() {
        for (administrators, everyone, status) in [
            (true, false, Health::Ok),
            (false, false, Warning),
            (true, true, Warning),
        ] {
            let rights = FolderRights {
                administrators,
                everyone,
            };
            assert_eq!(folder_rights(Ok(rights)).status, status, "{rights:?}");
        }
    }
}
