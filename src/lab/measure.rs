//! One measured run: the same start, the cache state, the work, and its counters.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};

use super::flags::{Context, cache_flag, disturbance};
use super::record::now;
use super::schedule::Slot;
use super::setup::Setup;
use super::task::Task;
use super::watch::{Watched, watch};
use crate::dataset::{Master, Workshop};
use crate::error::is_disk_full;
use crate::firebird::outcome::Outcome;
use crate::firebird::root::Root;
use crate::process::Ending;
use crate::results::folder::Evidence;
use crate::results::{Cache, Flag, Maintenance, Run, Status};
use crate::ui::{Series, Step};
use crate::units::MB;
use crate::{files, host};

/// The engines as they are set up to be measured.
pub struct Bench<'a> {
    pub setup: &'a Setup,
    pub workshop: Workshop<'a>,
    /// One per engine.
    pub roots: Vec<Root>,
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

        let output = workspace.fresh_output(plan.backup_to.as_deref().filter(|_| operation.is(Maintenance::Backup)))?;
        let spent = workspace.scratch().join("spent.fdb");
        let database = if operation.changes_data() {
            fresh_copy(&master, &spent, &output, display)?
        } else {
            files::remove(&spent)?;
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
        let (input_bytes, resident_share) = (files::size(task.input())?, set_cache(task.input(), slot.cache)?);
        run.started = Some(now());
        let mut step = Step::within(display.series, &display.label, display.expected_bytes.or(Some(input_bytes)));
        let watched = watch(&command, feed, plan.timeout, volume, &mut step)?;
        drop(step);

        let log = root.take_log()?;
        let outcome = task.judge(&watched.finished, &log, &mut run);
        if let Some(failure) = &outcome.failure {
            refuse_if_full(&output, failure, &watched.finished.output)?;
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

        let (fetched_bytes, background) = (watched.finished.usage.fetched_bytes, watched.background);
        let context =
            Context { input_bytes, resident_share, fetched_bytes, background, page_size: master.header.page_size };
        let evidence =
            Evidence([task.describe(&command, *via), root.conf.clone(), watched.finished.output.clone(), log]);
        let crashed_at_exit = outcome.crashed_at_exit;
        fill_in(&mut run, watched, outcome, context);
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

/// For a cold run, returns the share of the file that is still cached, where the OS tells.
fn set_cache(file: &Path, cache: Cache) -> Result<Option<f64>> {
    if cache == Cache::Warm {
        files::sync(file)?;
        return files::warm(file).map(|()| None);
    }
    files::patiently(|| host::evict(file))
        .with_context(|| format!("cannot evict {} from the OS cache", file.display()))?;
    Ok(host::resident_share(file))
}

/// A full disk would fail every later run too, and says nothing about the engine.
fn refuse_if_full(output: &Path, failure: &str, said: &str) -> Result<()> {
    // When a write fails, the gbak tool asks for another volume, gives up, and deletes what it wrote.
    let wanted_a_volume = ["Done with volume", "Backup incomplete"].iter().any(|words| said.contains(words));
    let is_full = host::free_space(output)? < 2 * MB || is_disk_full(failure) || wanted_a_volume;
    anyhow::ensure!(!is_full, "No space left in {}: {failure}", output.display());
    Ok(())
}

fn fill_in(run: &mut Run, watched: Watched, outcome: Outcome, context: Context) {
    let Watched { finished, disk, timeline, .. } = watched;
    let calls = finished.usage.calls;
    run.seconds = Some(finished.elapsed.as_secs_f64());
    (run.cpu_seconds, run.peak_memory_bytes) = (finished.usage.cpu_seconds, finished.usage.peak_memory_bytes);
    (run.disk_reads, run.disk_read_bytes) = disk.map(|disk| (disk.reads, disk.read_bytes)).unzip();
    (run.disk_writes, run.disk_write_bytes) = disk.map(|disk| (disk.writes, disk.write_bytes)).unzip();
    (run.engine_reads, run.engine_read_bytes) = calls.map(|calls| (calls.reads, calls.read_bytes)).unzip();
    (run.engine_writes, run.engine_write_bytes) = calls.map(|calls| (calls.writes, calls.write_bytes)).unzip();
    run.timeline = timeline;
    match outcome.failure {
        Some(reason) if finished.ending == Ending::TimedOut => run.end_as(Status::Timeout, reason),
        Some(reason) => run.end_as(Status::Failed, reason),
        None => {
            run.status = Status::Ok.into();
            if let Some((flag, reason)) = cache_flag(run, context) {
                run.raise(flag, reason);
            }
            if let Some(reason) = disturbance(run, context) {
                run.raise(Flag::Disturbed, reason);
            }
        }
    }
    if let Some(reason) = outcome.corruption {
        run.raise(Flag::Corruption, reason);
    }
}
