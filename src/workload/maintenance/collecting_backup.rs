//! A backup without `-g`, which collects garbage as it reads.

use super::one_job::{About, Maintenance};
use crate::firebird::job::{BACKUP_GUARDS, BackupOptions, Job};
use crate::workload::bench::RunSite;
use crate::workload::contract::AddedSwitches;
use crate::workload::needs::{Input, Needs, Output};

/// The operation `gbak -b`.
pub struct CollectingBackup;

impl Maintenance for CollectingBackup {
    fn about(&self) -> About {
        About {
            name: "gbak -b",
            spellings: &["gbak -b"],
            command: "gbak -b",
            noun: "backup with garbage collection",
            schema_description: Some("A backup that also collects garbage"),
            is_default: false,
            added_switches: Some(AddedSwitches {
                command: "gbak -b".to_owned(),
                switches: BACKUP_GUARDS.to_owned(),
            }),
        }
    }

    fn needs(&self) -> Needs {
        Needs {
            input: Input::FreshCopy,
            output: Output::Backup,
            garbage: true,
        }
    }

    fn job(&self, site: &RunSite) -> Job {
        let options = BackupOptions {
            workers: site.parallel_switch,
            collects_garbage: true,
        };
        Job::backup(&site.input, &site.new_backup, options)
    }
}
