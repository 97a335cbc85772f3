//! This module makes copies that are outside the cache, and that their user may change.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::builder::CopyBuilder;
use super::master::MasterCopy;
use super::recipe::Recipe;
use super::remedy::with_remedy;
use super::restore::FailedRestore;
use super::salvage::{RestoreReport, Salvage, ends_all_work};
use crate::firebird::catalog::Catalog;
use crate::firebird::connection::Opening;
use crate::firebird::failure::Failure;
use crate::firebird::header::DatabaseHeader;
use crate::firebird::job::{Property, RestoreOptions};
use crate::support::{files, interrupt, parallel};

/// This is how much of a database a throwaway copy must hold.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CopyContent {
    Metadata,
    Data,
}

/// This asks for one engine's throwaway copy.
pub struct CopyOrder {
    pub engine: usize,
    pub path: PathBuf,
    pub content: CopyContent,
}

impl CopyBuilder<'_> {
    /// Makes a baseline's copy and another engine's, each as whole as its engine allows. It is an
    /// error if the baseline gets none.
    pub fn throwaway_copies(
        &self,
        recipe: &Recipe,
        orders: &[CopyOrder; 2],
    ) -> Result<[RestoreReport; 2]> {
        if recipe.backup.is_some() {
            self.backup(recipe)
                .with_context(|| recipe.failure_context())?;
        }
        let [first, second] = orders.each_ref().map(|order| &self.engines[order.engine]);
        let shares_a_root = first.binaries() == second.binaries();
        let threads = if shares_a_root { 1 } else { orders.len() };
        let mut results = parallel::map(orders, threads, |order| self.throwaway(recipe, order));
        let baseline = results.remove(0)?;
        if let Some(error) = baseline.unfinished {
            return Err(with_remedy(error, None).context(recipe.failure_context()));
        }
        let engine = results.remove(0)?;
        if !baseline.has_copy
            && engine.has_copy
            && let Some(failure) = baseline.abort
        {
            let error = self.restore_error(orders[0].engine, failure);
            return Err(error.context(recipe.failure_context()));
        }
        Ok([baseline, engine])
    }

    fn throwaway(&self, recipe: &Recipe, order: &CopyOrder) -> Result<RestoreReport> {
        let is_only_restored = recipe.backup.is_some() && recipe.database.prepare.is_none();
        let mut failure = None;
        if order.content == CopyContent::Data || !is_only_restored {
            let error = match self.master(recipe, order.engine) {
                Ok(master) => return self.copy_master(recipe, order, master),
                Err(error) => error,
            };
            interrupt::check()?;
            if let Some(failed) = error.downcast_ref::<FailedRestore>() {
                if ends_all_work(&failed.failure.conditions) {
                    return Err(error);
                }
                failure = Some(failed.failure.clone());
            }
        }
        let metadata_only = order.content == CopyContent::Metadata && is_only_restored;
        self.copy_without_a_master(recipe, order, metadata_only, failure)
            .map_err(|error| with_remedy(error, None).context(recipe.failure_context()))
    }

    fn copy_master(
        &self,
        recipe: &Recipe,
        order: &CopyOrder,
        master: MasterCopy,
    ) -> Result<RestoreReport> {
        let bytes = files::size(&master.path)?;
        let mut progress = self.begin_step("Copying", recipe, order.engine, Some(bytes));
        self.work_dir.own.remove(&order.path)?;
        files::copy(&master.path, &order.path, |bytes| progress.reached(bytes))?;
        self.stop_forced_writes(order.engine, &order.path)?;
        Ok(RestoreReport {
            has_copy: true,
            database_triggers: master.facts.trigger_names,
            warnings: master.facts.restore_warnings,
            ..RestoreReport::default()
        })
    }

    fn copy_without_a_master(
        &self,
        recipe: &Recipe,
        order: &CopyOrder,
        metadata_only: bool,
        known_failure: Option<Failure>,
    ) -> Result<RestoreReport> {
        let mut report = if recipe.backup.is_some() {
            let salvage = Salvage {
                builder: self,
                recipe,
                engine: order.engine,
                path: &order.path,
                options: RestoreOptions {
                    metadata_only,
                    ..self.restore_options(recipe, order.engine)
                },
                report: RestoreReport {
                    warnings: self.backup_warnings(recipe),
                    ..RestoreReport::default()
                },
            };
            salvage.run(known_failure)?
        } else {
            self.copy_original(recipe, order)?
        };
        if !report.has_copy {
            return Ok(report);
        }
        let finished = self
            .finish_throwaway(recipe, order)
            .with_context(|| format!("on `{}`", self.engine_name(order.engine)));
        interrupt::check()?;
        let has_gaps = !report.rejections.is_empty() || report.abort.is_some();
        match finished {
            Ok(triggers) => report.database_triggers = triggers,
            // What stopped the restore must still be reported.
            Err(error) if has_gaps && error.is::<Failure>() => {
                report.has_copy = false;
                report.unfinished = Some(error);
            }
            Err(error) => return Err(error),
        }
        Ok(report)
    }

    fn copy_original(&self, recipe: &Recipe, order: &CopyOrder) -> Result<RestoreReport> {
        let file = recipe.copies[order.engine].file;
        self.work_dir.own.remove(&order.path)?;
        recipe.source.originals()[file].copy_to(&order.path)?;
        Ok(RestoreReport {
            has_copy: true,
            ..RestoreReport::default()
        })
    }

    /// Returns the database triggers that it made inactive.
    fn finish_throwaway(&self, recipe: &Recipe, order: &CopyOrder) -> Result<Vec<String>> {
        let root = self.root(order.engine);
        self.make_safe(order.engine, &order.path)?;
        self.stop_forced_writes(order.engine, &order.path)?;
        if let Some(script) = &recipe.database.prepare {
            let mut progress = self.begin_step("Preparing", recipe, order.engine, None);
            root.run_script(&order.path, Opening::Existing, script, &mut |bytes| {
                progress.reached(bytes)
            })?;
        }
        Catalog::of(root, &order.path).disable_loadable_triggers()
    }

    fn stop_forced_writes(&self, engine: usize, database: &Path) -> Result<()> {
        if DatabaseHeader::read(database)?.forced_writes {
            self.set(engine, database, Property::ForcedWrites(false))?;
        }
        Ok(())
    }
}
