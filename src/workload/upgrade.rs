//! The migration itself: a backup on the old engine, and its restore on the one that is measured.

use anyhow::Result;

use super::bench::{Bench, RunSite};
use super::contract::{AddedSwitches, EngineOffer, WorkOutcome, Workload};
use super::maintenance::{Backup, BuiltInJob, Maintenance, OneJob, Restore, record_output};
use super::needs::{Input, Needs, Output};
use super::night::record_step;
use super::plain::PlainBench;
use crate::results::{OperationKind, RunRecord, WorkloadRecord};

/// The operation `upgrade`.
pub struct Upgrade;

impl Upgrade {
    pub const NAME: &str = "upgrade";
}

impl Workload for Upgrade {
    fn name(&self) -> &str {
        Self::NAME
    }

    fn record(&self) -> WorkloadRecord {
        WorkloadRecord::of_kind(OperationKind::Upgrade, Self::NAME.to_owned())
    }

    fn script_digest(&self) -> Option<String> {
        None
    }

    fn needs(&self) -> Needs {
        Needs {
            input: Input::OldEnginesCopy,
            output: Output::BackupAndDatabase,
            garbage: false,
        }
    }

    fn added_switches(&self) -> Vec<AddedSwitches> {
        let parts = [Backup.about(), Restore.about()];
        parts
            .into_iter()
            .filter_map(|part| part.added_switches)
            .collect()
    }

    fn check_engine(&self, engine: &EngineOffer) -> Result<()> {
        BuiltInJob(&Restore).check_engine(engine)
    }

    fn run(&self, bench: &mut dyn Bench, run: &mut RunRecord) -> Result<WorkOutcome> {
        let site = bench.site().clone();
        let backup = Backup.job(&RunSite {
            parallel_switch: site.old_parallel_switch,
            ..site.clone()
        });
        let backed_up = bench.time_job_on_old_engine(&backup)?;
        record_step(Backup.about().name, &backed_up, run);
        if backed_up.outcome.failure.is_some() {
            return Ok(backed_up.outcome.into());
        }
        let site = RunSite {
            input: site.new_backup.clone(),
            restore_options: site.options_for_own_backup(),
            ..site
        };
        let restore = Restore.job(&site);
        let restored = bench.time_job(&restore)?;
        record_output(&restore, &restored, run);
        record_step(Restore.about().name, &restored, run);
        let mut whole = backed_up.outcome;
        whole.go_on_with(Restore.review(restored, &site, run).engine);
        Ok(whole.into())
    }

    /// A bundle does not carry it.
    fn plain_commands(&self, _: &PlainBench) -> String {
        String::new()
    }
}
