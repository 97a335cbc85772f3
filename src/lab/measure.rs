//! One measured run: the same start, the cache state, the job, and what it really did.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};

use super::flags::{Context, cache_flag};
use super::record::now;
use super::schedule::Slot;
use super::setup::Setup;
use super::watch::{Watched, settle, watch};
use crate::dataset::{Master, Workshop};
use crate::error::refuse;
use crate::firebird::job::Job;
use crate::firebird::outcome::{self, Outcome};
use crate::firebird::root::Root;
use crate::matrix::Operation;
use crate::process::Ending;
use crate::results::folder::Evidence;
use crate::results::{Cache, Flag, Maintenance, Run, Status, Via};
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

impl Bench<'_> {
    /// An error here is the lab's, such as a full disk. An engine's failure is a run like any other.
    pub fn measure(&self, slot: Slot, display: &Display) -> Result<(Run, Evidence)> {
        let Setup { plan, workspace, volume, via, .. } = self.setup;
        let (recipe, operation, root) =
            (&self.setup.recipes[slot.database], &plan.operations[slot.operation], &self.roots[slot.engine]);
        let master = self.workshop.master(recipe, slot.engine)?;
        let mut run =
            Run { ods: master.header.ods.to_string(), database_bytes: files::size(&master.path)?, ..slot.blank(plan) };

        let Operation::Maintenance(kind) = operation;
        let output = workspace.fresh_output(plan.backup_to.as_deref().filter(|_| *kind == Maintenance::Backup))?;
        let database =
            if operation.changes_data() { fresh_copy(&master, &output, display)? } else { master.path.clone() };
        let job = self.job(*kind, slot, database.clone(), &output);
        let command = root.command(&job, *via)?;
        // A validation repairs small faults, which a file copied as found may have.
        let may_repair = *kind == Maintenance::Validate && recipe.backup.is_none();
        if may_repair {
            master.distrust()?;
        }

        root.reset()?;
        root.warm()?;
        files::warm(&command.program)?;
        let resident_share = set_cache(&database, slot.cache)?;
        settle(volume);
        run.started = Some(now());
        let mut step =
            Step::within(display.series, &display.label, display.expected_bytes.or(Some(run.database_bytes)));
        let watched = watch(&command, None, plan.timeout, volume, &mut step)?;
        drop(step);

        let log = root.take_log()?;
        let mut outcome = outcome::judge(&job, &watched.finished, &log);
        if let (Some(wanted), Some(had)) = (self.setup.engines[slot.engine].plan.workers, outcome.workers)
            && wanted != had
        {
            outcome.failure = Some(format!("the sweep had {had} workers instead of {wanted}"));
        }
        if let Some(failure) = &outcome.failure {
            refuse_if_full(&output, failure)?;
        }
        if let Job::Backup { backup, .. } = &job {
            run.output_bytes = files::size(backup).ok().filter(|_| outcome.failure.is_none());
        }
        workspace.clear_output()?;
        if database == master.path
            && (outcome.repaired || *kind == Maintenance::Validate && outcome.corruption.is_some())
        {
            master.distrust()?;
        } else if may_repair && outcome.failure.is_none() {
            master.trust()?;
        }

        let context = Context {
            input_bytes: run.database_bytes,
            resident_share,
            fetched_bytes: watched.finished.usage.fetched_bytes,
        };
        let evidence = Evidence([
            command_text(&command.line(), &job, *via),
            root.conf.clone(),
            watched.finished.output.clone(),
            log,
        ]);
        fill_in(&mut run, watched, outcome, context);
        if let Some(reason) = master.nothing_to_sweep(recipe).filter(|_| *kind == Maintenance::Sweep && run.is_ok()) {
            run.raise(Flag::NoWork, reason.to_owned());
        }
        Ok((run, evidence))
    }

    fn job(&self, kind: Maintenance, slot: Slot, database: PathBuf, output: &Path) -> Job {
        let engine = &self.setup.engines[slot.engine];
        // Tools older than their engine have no switch for it. A sweep then follows ParallelWorkers.
        let has_switch = self.setup.via == Via::Services
            || engine.kit.installation.tools_build.as_ref().is_none_or(|tools| tools.version.has_workers());
        let workers = engine.plan.workers.filter(|_| has_switch);
        match kind {
            Maintenance::Validate => Job::Validate { database },
            Maintenance::Mend => Job::Mend { database },
            Maintenance::OnlineValidate => Job::OnlineValidate { database },
            Maintenance::Sweep => Job::Sweep { database, workers },
            Maintenance::Backup => Job::Backup { database, backup: output.join("backup.fbk"), workers },
        }
    }
}

fn fresh_copy(master: &Master, folder: &Path, display: &Display) -> Result<PathBuf> {
    let copy = folder.join("copy.fdb");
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
fn refuse_if_full(output: &Path, failure: &str) -> Result<()> {
    if host::free_space(output)? < 2 * MB || failure.contains("No space left") || failure.contains("not enough space") {
        return Err(refuse(
            format!("the disk that holds {} is full: {failure}", output.display()),
            "Free some space. `fblab clean` removes cached copies.",
        ));
    }
    Ok(())
}

fn command_text(line: &str, job: &Job, via: Via) -> String {
    let (tool, arguments) = job.as_tool();
    match via {
        Via::Tools => format!("{line}\n"),
        Via::Services => format!("{line}\n\nThe same job with the tools:\n{tool} {}\n", arguments.join(" ")),
    }
}

fn fill_in(run: &mut Run, watched: Watched, outcome: Outcome, context: Context) {
    let Watched { finished, disk, timeline } = watched;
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
        }
    }
    if let Some(reason) = outcome.corruption {
        run.raise(Flag::Corruption, reason);
    }
}
