//! Makes a run on a real engine. It gives the workload the files that it needs, and clears them
//! away.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::engine_bench::EngineBench;
use super::runner::{Measured, RunOrder, Runner};
use crate::dataset::{CopyBuilder, MasterCopy, Recipe};
use crate::firebird::conditions::Condition;
use crate::firebird::failure::Failure;
use crate::firebird::outcome::JobOutcome;
use crate::firebird::root::Root;
use crate::host;
use crate::lab::setup::PreparedLab;
use crate::results::{Flag, Reason, Via};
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
        let master = self.builder.master(recipe, order.engine)?;
        let mut run = order.blank.clone();
        run.ods = master.header.ods.to_string();
        run.database_bytes = files::size(&master.path)?;
        if needs.input == Input::Backup && recipe.backup.is_none() {
            return Ok(Measured::skipped(run, Reason::NoBackupToRestore));
        }

        let output_folder = self.fresh_output_folder(needs.output)?;
        let input = self.provide(needs.input, &master, order)?;
        let site = self.site(order, &master, input.clone(), &output_folder);
        let mut bench = EngineBench::new(self.lab, &self.roots[order.engine], order, site);
        let outcome = order.case.workload.run(&mut bench, &mut run)?;
        let observation = bench.finish().context("the workload timed nothing")?;
        if let Some(failure) = &outcome.engine.failure {
            refuse_if_full(&output_folder, failure)?;
        }
        self.take_back(needs.input, &input, &master, recipe, &outcome.engine)?;
        self.lab.work_dir.clear_output()?;

        let mut measured = Measured::new(run, &outcome.engine);
        let run = &mut measured.run;
        observation.record_counters(run, master.header.page_size, self.write_cost);
        if run.is_ok() {
            observation.raise_flags(run, self.lab.plan.margin);
            if let Some(reason) = outcome.no_work {
                run.raise(Flag::NoWork, reason);
            }
        }
        measured.evidence = Some(observation.evidence);
        Ok(measured)
    }
}

impl EngineRunner<'_> {
    fn recipe(&self, order: &RunOrder) -> &Recipe {
        &self.lab.recipes[order.case.database]
    }

    fn fresh_output_folder(&self, output: Output) -> Result<PathBuf> {
        let outside = match output {
            Output::Backup => self.lab.plan.backup_to.as_deref(),
            Output::Nothing | Output::Database => None,
        };
        self.lab.work_dir.fresh_output(outside)
    }

    /// The fresh copy of the last run that had one.
    fn spent_copy(&self) -> PathBuf {
        self.lab.work_dir.scratch().join("spent.fdb")
    }

    fn provide(&self, input: Input, master: &MasterCopy, order: &RunOrder) -> Result<PathBuf> {
        let recipe = self.recipe(order);
        if input != Input::FreshCopy {
            self.lab.work_dir.own.remove(&self.spent_copy())?;
        }
        // A file that was copied as found may have faults, and the lab may be killed after their
        // repair.
        if input == Input::MasterCopyThatItMayRepair && recipe.backup.is_none() {
            master.distrust()?;
        }
        match input {
            Input::MasterCopy | Input::MasterCopyThatItMayRepair => Ok(master.path.clone()),
            Input::FreshCopy => self.fresh_copy(master, order),
            Input::Backup => self.builder.backup(recipe),
        }
    }

    /// It takes the spent copy's place on the disk, if there is one. Every byte is written anew.
    fn fresh_copy(&self, master: &MasterCopy, order: &RunOrder) -> Result<PathBuf> {
        let copy = self.lab.work_dir.output_folder()?.join("copy.fdb");
        if self.spent_copy().exists() {
            files::rename(&self.spent_copy(), &copy)?;
        }
        let label = format!("{}: fresh copy", order.label);
        let mut progress = Progress::within(order.series, label, None);
        files::copy(&master.path, &copy, |bytes| progress.reached(bytes))?;
        Ok(copy)
    }

    fn take_back(
        &self,
        input: Input,
        file: &Path,
        master: &MasterCopy,
        recipe: &Recipe,
        outcome: &JobOutcome,
    ) -> Result<()> {
        let has_changed = outcome.repaired || outcome.corruption.is_some();
        let has_proved_whole = recipe.backup.is_none() && outcome.failure.is_none();
        match input {
            Input::FreshCopy if file.is_file() => files::rename(file, &self.spent_copy()),
            Input::MasterCopyThatItMayRepair if has_changed => master.distrust(),
            Input::MasterCopyThatItMayRepair if has_proved_whole => master.trust(),
            _ => Ok(()),
        }
    }

    fn site(
        &self,
        order: &RunOrder,
        master: &MasterCopy,
        input: PathBuf,
        output_folder: &Path,
    ) -> RunSite {
        let recipe = self.recipe(order);
        let engine = &self.lab.engines[order.engine];
        let tools = engine.kit.installation.tools_build.as_ref();
        let has_parallel_switch =
            self.lab.via == Via::Services || tools.is_none_or(|tools| tools.version.has_workers());
        RunSite {
            input,
            new_backup: output_folder.join("backup.fbk"),
            new_database: output_folder.join("restored.fdb"),
            major_version: engine.version().major(),
            workers: engine.spec.workers,
            parallel_switch: if has_parallel_switch {
                engine.spec.workers
            } else {
                None
            },
            restore_options: self.builder.restore_options(recipe, order.engine),
            no_garbage: master.nothing_to_sweep(recipe),
            is_measured: true,
        }
    }
}

/// A full disk would fail every later run too, and says nothing about the engine.
fn refuse_if_full(folder: &Path, failure: &Failure) -> Result<()> {
    if failure.conditions.has(Condition::DiskFull) || host::free_space(folder)? < MIN_FREE_BYTES {
        let cause = format!("No space left in {}: {failure}", folder.display());
        return Err(refuse(cause, DISK_FULL_REMEDY));
    }
    Ok(())
}
