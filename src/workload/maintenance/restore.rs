//! A restore of the backup that the copies were made from.

use super::one_job::{About, Maintenance};
use crate::firebird::gbak_output;
use crate::firebird::job::{Job, RESTORE_GUARDS, RESTORE_TIMING, RestoreOptions};
use crate::results::RunRecord;
use crate::workload::bench::{RunSite, TimedJob};
use crate::workload::contract::{AddedSwitches, WorkOutcome};
use crate::workload::needs::{Input, Needs, Output};

/// The operation `restore`.
pub struct Restore;

impl Maintenance for Restore {
    fn about(&self) -> About {
        About {
            name: "restore",
            spellings: &["gbak -c"],
            command: "gbak -c",
            noun: "restore",
            schema_description: Some("gbak -c, with the time of each index"),
            is_default: false,
            added_switches: Some(AddedSwitches {
                command: "gbak -c".to_owned(),
                switches: format!("{RESTORE_GUARDS} {RESTORE_TIMING}"),
            }),
        }
    }

    fn needs(&self) -> Needs {
        Needs {
            input: Input::Backup,
            output: Output::Database,
            garbage: false,
        }
    }

    fn job(&self, site: &RunSite) -> Job {
        let options = RestoreOptions {
            workers: site.parallel_switch,
            timed: site.is_measured,
            ..site.restore_options.clone()
        };
        Job::restore(&site.input, &site.new_database, &options)
    }

    fn review(&self, timed: TimedJob, _site: &RunSite, run: &mut RunRecord) -> WorkOutcome {
        run.restore_warnings = gbak_output::texts_of(&gbak_output::warnings(&timed.output));
        if timed.outcome.failure.is_none() {
            run.indices = gbak_output::index_times(&timed.output);
        }
        timed.outcome.into()
    }
}
