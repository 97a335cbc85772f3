//! One measured run: the same start, the cache state, the work, and its counters.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::attribution::{Circumstances, in_milliseconds, others_load};
use super::cache::{CacheEvidence, cache_flag, set_cache};
use super::disturbance::pause_during;
use super::record::now;
use super::schedule::Slot;
use super::setup::Setup;
use super::task::Task;
use super::watch::{Watched, watch};
use crate::dataset::{Master, Workshop};
use crate::error::{DISK_FULL_REMEDY, refuse};
use crate::firebird::conditions::{Condition, Failure};
use crate::firebird::outcome::Outcome;
use crate::firebird::root::Root;
use crate::process::Ending;
use crate::results::folder::Evidence;
use crate::results::{Flag, MachineLoad, Maintenance, Run, Status};
use crate::ui::{Series, Step};
use crate::units::MB;
use crate::{files, host};

/// The engines as they are set up to be measured.
pub struct Bench<'a> {
    pub setup: &'a Setup,
    pub workshop: Workshop<'a>,
    /// One per engine.
    pub roots: Vec<Root>,
    /// The bytes that the volume's file system adds to a forced write.
    pub write_cost: u64,
}

/// How the run is shown while it lasts.
pub struct Display {
    pub series: Series,
    pub label: String,
    pub expected_bytes: Option<u64>,
}

pub struct Measured {
    pub run: Run,
    pub evidence: Option<Evidence>,
    pub crashed_at_exit: bool,
}

impl Bench<'_> {
    /// An error here is the lab's, such as a full disk. An engine's failure is a run like any other.
    pub fn measure(&self, slot: Slot, display: &Display) -> Result<Measured> {
        let Setup { plan, workspace, volume, via, .. } = self.setup;
        let (recipe, operation) = (&self.setup.recipes[slot.database], &plan.operations[slot.operation]);
        let (root, master) = (&self.roots[slot.engine], self.workshop.master(recipe, slot.engine)?);
        let mut run =
            Run { ods: master.header.ods.to_string(), database_bytes: files::size(&master.path)?, ..slot.blank(plan) };
        if operation.is(Maintenance::Restore) && recipe.backup.is_none() {
            run.end_as(Status::Skipped, "`files:` have no backup to restore".to_owned());
            return Ok(Measured { run, evidence: None, crashed_at_exit: false });
        }

        let output = workspace.fresh_output(plan.backup_to.as_deref().filter(|_| operation.is_backup()))?;
        let spent = workspace.scratch().join("spent.fdb");
        let database = if operation.changes_data() {
            fresh_copy(&master, &spent, &workspace.output_folder()?, display)?
        } else {
            workspace.own.remove(&spent)?;
            master.path.clone()
        };
        let task = Task::new(self, slot, database.clone(), &output)?;
        let (command, feed) = task.command(root, *via)?;
        // A validation repairs small faults, which a file copied as found may have.
        let may_repair = operation.is(Maintenance::Validate) && recipe.backup.is_none();
        if may_repair {
            master.distrust()?;
        }

        root.reset()?;
        root.warm()?;
        files::warm(&command.program)?;
        let input_bytes = files::size(task.input())?;
        let eviction = set_cache(task.input(), slot.cache, volume)?;
        run.started = Some(now());
        let mut step = Step::within(display.series, &display.label, display.expected_bytes.or(Some(input_bytes)));
        let watched = watch(&command, feed, plan.timeout, volume, &mut step)?;
        drop(step);
        let resident_share_after = host::resident_share(task.input());

        let log = root.take_log()?;
        let outcome = task.judge(&watched.finished, &log, &mut run);
        if let Some(failure) = &outcome.failure {
            refuse_if_full(&output, failure)?;
        }
        if operation.changes_data() && database.is_file() {
            files::rename(&database, &spent)?;
        }
        workspace.clear_output()?;
        if operation.is(Maintenance::Validate) && (outcome.repaired || outcome.corruption.is_some()) {
            master.distrust()?;
        } else if may_repair && outcome.failure.is_none() {
            master.trust()?;
        }

        let evidence =
            Evidence([task.describe(&command, *via), root.conf.clone(), watched.finished.output.clone(), log]);
        let fetched_bytes = watched.finished.usage.fetched_bytes;
        let page_size = master.header.page_size;
        record_counters(&mut run, &watched);
        let circumstances = Circumstances {
            machine: watched.machine,
            fetched_bytes,
            input_bytes,
            page_size,
            write_cost: self.write_cost,
        };
        run.others = others_load(&run, circumstances);
        let crashed_at_exit = outcome.crashed_at_exit;
        record_outcome(&mut run, outcome, &watched.finished.ending);
        if run.is_ok() {
            let cache = CacheEvidence { input_bytes, eviction, resident_share_after, fetched_bytes };
            if let Some((flag, reason)) = cache_flag(&run, cache) {
                run.raise(flag, reason);
            }
            if let Some(reason) = pause_during(&run, watched.pauses, plan.margin) {
                run.raise(Flag::Disturbed, reason);
            }
        }
        if let Some(reason) =
            master.nothing_to_sweep(recipe).filter(|_| operation.is(Maintenance::Sweep) && run.is_ok())
        {
            run.raise(Flag::NoWork, reason.to_owned());
        }
        Ok(Measured { run, evidence: Some(evidence), crashed_at_exit })
    }
}

/// It takes the place on the disk of the last run's `spent` copy, if there is one. Every byte is written anew.
fn fresh_copy(master: &Master, spent: &Path, folder: &Path, display: &Display) -> Result<PathBuf> {
    let copy = folder.join("copy.fdb");
    if spent.exists() {
        files::rename(spent, &copy)?;
    }
    let mut step = Step::within(display.series, format!("{}: fresh copy", display.label), None);
    files::copy(&master.path, &copy, |bytes| step.reached(bytes))?;
    Ok(copy)
}

/// A full disk would fail every later run too, and says nothing about the engine.
fn refuse_if_full(output: &Path, failure: &Failure) -> Result<()> {
    const MIN_FREE_BYTES: u64 = 2 * MB;
    if failure.conditions.has(Condition::DiskFull) || host::free_space(output)? < MIN_FREE_BYTES {
        return Err(refuse(format!("No space left in {}: {failure}", output.display()), DISK_FULL_REMEDY));
    }
    Ok(())
}

fn record_counters(run: &mut Run, watched: &Watched) {
    let Watched { finished, disk, timeline, machine, pauses } = watched;
    let calls = finished.usage.calls;
    run.seconds = Some(finished.elapsed.as_secs_f64());
    run.cpu_seconds = finished.usage.cpu_seconds;
    run.peak_memory_bytes = finished.usage.peak_memory_bytes;
    (run.disk_reads, run.disk_read_bytes) = disk.map(|disk| (disk.reads, disk.read_bytes)).unzip();
    (run.disk_writes, run.disk_write_bytes) = disk.map(|disk| (disk.writes, disk.write_bytes)).unzip();
    (run.engine_reads, run.engine_read_bytes) = calls.map(|calls| (calls.reads, calls.read_bytes)).unzip();
    (run.engine_writes, run.engine_write_bytes) = calls.map(|calls| (calls.writes, calls.write_bytes)).unzip();
    run.machine = machine.map(|machine| MachineLoad {
        cores: machine.cores,
        cpu_seconds: in_milliseconds(machine.cpu_seconds),
        steal_seconds: machine.steal_seconds.map(in_milliseconds),
    });
    run.paused_seconds = (!pauses.all.is_zero()).then(|| in_milliseconds(pauses.all.as_secs_f64()));
    run.timeline.clone_from(timeline);
}

fn record_outcome(run: &mut Run, outcome: Outcome, ending: &Ending) {
    match outcome.failure {
        Some(failure) if *ending == Ending::TimedOut => run.end_as(Status::Timeout, failure.message),
        Some(failure) => run.end_as(Status::Failed, failure.message),
        None => run.status = Status::Ok.into(),
    }
    if let Some(reason) = outcome.corruption {
        run.raise(Flag::Corruption, reason);
    }
}
