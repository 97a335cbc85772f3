//! Makes a run on a real engine. It gives the workload the files that it needs, and clears them
//! away.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::engine_bench::EngineBench;
use super::observation::{self, RunThresholds};
use super::runner::{Measured, RunOrder, Runner};
use crate::dataset::{CopyBuilder, MasterCopy, Recipe, ScratchCopy};
use crate::firebird::conditions::Condition;
use crate::firebird::failure::Failure;
use crate::firebird::outcome::JobOutcome;
use crate::firebird::root::Root;
use crate::host;
use crate::lab::setup::PreparedLab;
use crate::results::{Cache, Flag, Reason, Via};
use crate::support::error::{DISK_FULL_REMEDY, refuse};
use crate::support::files;
use crate::support::progress::Progress;
use crate::support::units::MB;
use crate::workload::{Input, Output, RunSite};

/// With less than this left, a failure is the full disk's.
const MIN_FREE_BYTES: u64 = 2 * MB;

/// The engines of a lab, as they are set up to be measured.
pub struct EngineRunner<'a> {
    pub lab: &'a PreparedLab,
    pub builder: CopyBuilder<'a>,
    /// One for each engine.
    pub roots: Vec<Root>,
    /// The bytes that the volume's file system adds to a forced write.
    pub write_cost: u64,
}

impl Runner for EngineRunner<'_> {
    fn measure(&self, order: &RunOrder) -> Result<Measured> {
        let recipe = self.recipe(order);
        let needs = order.case.workload.needs();
        let own_master = self.builder.master(recipe, order.engine)?;
        let mut run = order.blank.clone();
        run.ods = own_master.header.ods.to_string();
        run.database_bytes = files::size(&own_master.path)?;
        if needs.input == Input::Backup && recipe.backup.is_none() {
            return Ok(Measured::skipped(run, Reason::NoBackupToRestore));
        }
        if let Some(reason) = order
            .case
            .workload
            .skip_reason(&self.lab.offer(order.engine))
        {
            return Ok(Measured::skipped(run, reason));
        }
        let master = match needs.input {
            Input::OldEnginesCopy => self
                .builder
                .master(recipe, self.lab.old_engine(order.engine))?,
            _ => own_master,
        };

        let output_folder = self.fresh_output_folder(needs.output)?;
        let (input, scratch_copy) = self.provide(needs.input, &master, order)?;
        if order.case.workload.fires_triggers() {
            self.builder
                .enable_triggers(order.engine, &master, &input)?;
        }
        for engine in [self.lab.old_engine(order.engine), order.engine] {
            self.set_block(order.case.database, engine);
        }
        let site = self.site(order, &master, input.clone(), &output_folder)?;
        let mut bench = EngineBench::new(self.lab, &self.roots, order, site);
        let mut work = || order.case.workload.run(&mut bench, &mut run);
        let outcome = if input == master.path {
            master.with_own_job(work)?
        } else {
            work()?
        };
        ensure!(!bench.observations.is_empty(), "the workload timed nothing");
        if let Some(failure) = &outcome.engine.failure {
            refuse_if_full(&output_folder, failure)?;
        }
        drop(scratch_copy);
        if needs.input == Input::MasterCopyThatItMayRepair {
            review_trust(&master, recipe, &outcome.engine)?;
        }
        self.lab.work_dir.clear_output()?;

        let mut measured = Measured::new(run, &outcome.engine);
        let run = &mut measured.run;
        let thresholds = RunThresholds {
            page_size: master.header.page_size,
            write_cost: self.write_cost,
            margin: self.lab.plan.margin,
        };
        observation::record(&bench.observations, run, thresholds);
        if let Some(reason) = outcome.no_work.filter(|_| run.got_to_its_end()) {
            run.raise(Flag::NoWork, reason);
        }
        measured.evidence = Some(bench.evidence);
        Ok(measured)
    }
}

impl EngineRunner<'_> {
    fn recipe(&self, order: &RunOrder) -> &Recipe {
        &self.lab.recipes[order.case.database]
    }

    /// One root serves all databases, so this comes before each use of it.
    pub fn set_block(&self, database: usize, engine: usize) {
        self.roots[engine].set_block(&self.lab.blocks[database][engine]);
    }

    fn fresh_output_folder(&self, output: Output) -> Result<PathBuf> {
        let outside = self
            .lab
            .plan
            .backup_to
            .as_deref()
            .filter(|_| output.has_backup());
        self.lab.work_dir.fresh_output(outside)
    }

    /// The file that the run reads, and the scratch copy if it is one.
    fn provide(
        &self,
        input: Input,
        master: &MasterCopy,
        order: &RunOrder,
    ) -> Result<(PathBuf, Option<ScratchCopy>)> {
        let recipe = self.recipe(order);
        let work_dir = &self.lab.work_dir;
        if input != Input::FreshCopy {
            work_dir.own.remove(&work_dir.spent_copy())?;
        }
        // A file that was copied as found may have faults, and the lab may be killed after their
        // repair.
        if input == Input::MasterCopyThatItMayRepair && recipe.backup.is_none() {
            master.distrust()?;
        }
        match input {
            Input::MasterCopy | Input::MasterCopyThatItMayRepair | Input::OldEnginesCopy => {
                Ok((master.path.clone(), None))
            }
            Input::FreshCopy => {
                let label = format!("{}: fresh copy", order.label);
                let mut progress = Progress::within(order.series, label, None);
                let copy = self.fresh_copy(master, order.case.cache, &mut progress)?;
                Ok((copy.to_path_buf(), Some(copy)))
            }
            Input::Backup => Ok((self.builder.backup(recipe)?, None)),
        }
    }

    pub fn fresh_copy(
        &self,
        master: &MasterCopy,
        cache: Cache,
        progress: &mut Progress,
    ) -> Result<ScratchCopy> {
        ScratchCopy::for_a_run(&self.lab.work_dir, master, cache, progress)
    }

    pub fn keep_as_spent(&self, copy: &ScratchCopy) -> Result<()> {
        copy.release()
    }

    fn site(
        &self,
        order: &RunOrder,
        master: &MasterCopy,
        input: PathBuf,
        output_folder: &Path,
    ) -> Result<RunSite> {
        let recipe = self.recipe(order);
        let engine = &self.lab.engines[order.engine];
        let in_work_folder = self.lab.work_dir.output_folder()?;
        Ok(RunSite {
            input,
            new_backup: output_folder.join("backup.fbk"),
            new_database: in_work_folder.join("restored.fdb"),
            side_database: in_work_folder.join("second.fdb"),
            major_version: engine.version().major(),
            workers: engine.spec.workers,
            parallel_switch: self.parallel_switch(order.engine),
            old_parallel_switch: self.parallel_switch(self.lab.old_engine(order.engine)),
            restore_options: recipe.restore_options(order.engine),
            no_garbage: master.nothing_to_sweep(recipe),
            statement_timeout: self.lab.statement_timeout(),
            is_measured: true,
        })
    }

    fn parallel_switch(&self, engine: usize) -> Option<u32> {
        let engine = &self.lab.engines[engine];
        let tools = engine.kit.installation.tools_build.as_ref();
        let has_switch =
            self.lab.via == Via::Services || tools.is_none_or(|tools| tools.version.has_workers());
        engine.spec.workers.filter(|_| has_switch)
    }
}

/// A validation may have repaired the master, or have shown that a file copied as found is whole.
fn review_trust(master: &MasterCopy, recipe: &Recipe, outcome: &JobOutcome) -> Result<()> {
    if outcome.repaired || outcome.corruption.is_some() {
        return master.distrust();
    }
    if recipe.backup.is_none() && outcome.failure.is_none() {
        return master.trust();
    }
    Ok(())
}

/// A full disk would fail every later run too, and says nothing about the engine.
pub fn refuse_if_full(folder: &Path, failure: &Failure) -> Result<()> {
    if failure.conditions.has(Condition::DiskFull) || host::free_space(folder)? < MIN_FREE_BYTES {
        let cause = format!("No space left in {}: {failure}", folder.display());
        return Err(refuse(cause, DISK_FULL_REMEDY));
    }
    Ok(())
}
