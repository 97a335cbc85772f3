//! A backup that leaves the garbage where it is.

use super::one_job::{About, Maintenance};
use crate::firebird::job::{BACKUP_GUARDS, BackupOptions, Job};
use crate::workload::bench::RunSite;
use crate::workload::contract::AddedSwitches;
use crate::workload::needs::{Input, Needs, Output};

/// The operation `backup`.
pub struct Backup;

impl Maintenance for Backup {
    fn about(&self) -> About {
        About {
            name: "backup",
            spellings: &["gbak", "gbak -b -g"],
            command: "gbak -b -g",
            noun: "backup",
            schema_description: Some("gbak -b -g"),
            is_default: true,
            added_switches: Some(AddedSwitches {
                command: "gbak -b".to_owned(),
                switches: BACKUP_GUARDS.to_owned(),
            }),
        }
    }

    fn needs(&self) -> Needs {
        Needs {
            input: Input::MasterCopy,
            output: Output::Backup,
            garbage: false,
        }
    }

    fn job(&self, site: &RunSite) -> Job {
        let options = BackupOptions {
            workers: site.parallel_switch,
            collects_garbage: false,
        };
        Job::backup(&site.input, &site.new_backup, options)
    }
}
