//! This module makes one engine's copy: it restores or copies the file, makes it safe, gives it
//! its garbage and its shape, and counts what it holds.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::builder::CopyBuilder;
use super::lineage::Lineage;
use super::master::{CopyFacts, MasterCopy};
use super::recipe::Recipe;
use super::remedy::with_remedy;
use super::work_dir::{COPY_FILE, WorkDir};
use crate::firebird::catalog::Catalog;
use crate::firebird::connection::Opening;
use crate::firebird::garbage::Garbage;
use crate::firebird::header::DatabaseHeader;
use crate::firebird::job::{Job, Property};
use crate::firebird::root::Root;
use crate::support::progress::Progress;
use crate::support::{files, interrupt};

impl CopyBuilder<'_> {
    /// The engine's copy. It is made if it is not cached.
    pub fn master(&self, recipe: &Recipe, engine: usize) -> Result<MasterCopy> {
        if let Some(master) = self.cached_master(recipe, engine) {
            return Ok(master);
        }
        let folder = self.copy_folder(recipe, engine);
        let path = folder.join(COPY_FILE);
        let description = format!(
            "copy of {} on {}",
            recipe.database.name,
            self.engine_name(engine)
        );
        self.work_dir.begin_entry(&path, &description)?;
        Lineage::of_copy(recipe, self.engines, engine).record(&folder)?;
        let copy = UnfinishedCopy {
            builder: self,
            recipe,
            engine,
            path: &path,
        };
        match copy.make() {
            Ok(facts) => MasterCopy::store(path, facts, &self.work_dir.own),
            Err(error) => {
                self.work_dir.discard_unfinished(&folder);
                Err(with_remedy(error, None).context(recipe.failure_context()))
            }
        }
    }

    /// The file of the whole copy that has this key in the work folder, if there is one.
    pub fn cached_file(work: &Path, key: &str) -> Option<PathBuf> {
        let work_dir = WorkDir::at(work).ok().filter(|_| WorkDir::is_a_key(key))?;
        let master = MasterCopy::cached(&work_dir.copy(key).join(COPY_FILE), &work_dir.own)?;
        Some(master.path)
    }

    pub(super) fn cached_master(&self, recipe: &Recipe, engine: usize) -> Option<MasterCopy> {
        let path = self.copy_folder(recipe, engine).join(COPY_FILE);
        MasterCopy::cached(&path, &self.work_dir.own)
    }

    fn copy_folder(&self, recipe: &Recipe, engine: usize) -> PathBuf {
        self.work_dir.copy(&recipe.copies[engine].key)
    }
}

/// This is a copy while it is being made.
struct UnfinishedCopy<'a> {
    builder: &'a CopyBuilder<'a>,
    recipe: &'a Recipe,
    engine: usize,
    path: &'a Path,
}

impl UnfinishedCopy<'_> {
    fn make(&self) -> Result<CopyFacts> {
        let restore_warnings = if self.is_restored() {
            self.restore()?
        } else {
            let file = self.recipe.copies[self.engine].file;
            self.recipe.source.originals()[file].copy_to(self.path)?;
            Vec::new()
        };
        let engine_name = self.builder.engine_name(self.engine);
        self.finish(restore_warnings)
            .with_context(|| format!("on `{engine_name}`"))
    }

    /// Returns the warnings of every restore on the way from the source.
    fn restore(&self) -> Result<Vec<String>> {
        let Self {
            builder,
            recipe,
            engine,
            path,
        } = *self;
        let backup = builder.backup(recipe)?;
        let earlier_warnings = builder.backup_warnings(recipe);
        let options = builder.restore_options(recipe, engine);
        let warnings = builder.restore(recipe, engine, &backup, path, &options)?;
        Ok([earlier_warnings, warnings].concat())
    }

    fn finish(&self, restore_warnings: Vec<String>) -> Result<CopyFacts> {
        self.builder.make_safe(self.engine, self.path)?;
        let found = DatabaseHeader::read(self.path)?;
        // The work below is faster without them. `apply_shape` brings them back.
        if found.forced_writes {
            self.set(Property::ForcedWrites(false))?;
        }
        let catalog = Catalog::of(self.root(), self.path);
        self.run_prepare_script()?;
        let trigger_names = catalog.disable_triggers()?;
        let records = self.count_records(&catalog)?;
        if self.recipe.database.age {
            // From 5.0.3 a restore marks pages as swept. A sweep gives older engines that start.
            self.sweep()?;
            self.age(&catalog)?;
        }
        let garbage = self.survey()?;
        self.apply_shape(&found)?;
        Ok(CopyFacts {
            records,
            garbage,
            trigger_names,
            restore_warnings,
        })
    }

    fn run_prepare_script(&self) -> Result<()> {
        let Some(script) = &self.recipe.database.prepare else {
            return Ok(());
        };
        let mut progress = self.begin_step("Preparing");
        self.root()
            .run_script(self.path, Opening::Existing, script, &mut |bytes| {
                progress.reached(bytes)
            })
    }

    fn count_records(&self, catalog: &Catalog) -> Result<Option<BTreeMap<String, u64>>> {
        if !self.is_restored() {
            return Ok(None);
        }
        let mut progress = self.begin_step("Counting");
        let records = catalog.count_records(&mut |bytes| progress.reached(bytes))?;
        Ok(Some(records))
    }

    fn sweep(&self) -> Result<()> {
        let mut progress = self.begin_step("Sweeping");
        let job = Job::sweep(self.path, None);
        self.root()
            .perform(&job, &mut |bytes| progress.reached(bytes))?;
        Ok(())
    }

    fn age(&self, catalog: &Catalog) -> Result<()> {
        let mut progress = self.begin_step("Ageing");
        catalog.age(&mut |bytes| progress.reached(bytes))
    }

    fn survey(&self) -> Result<Option<Garbage>> {
        let mut progress = self.begin_step("Surveying");
        let surveyed = self
            .root()
            .survey(self.path, &mut |bytes| progress.reached(bytes));
        interrupt::check()?;
        match surveyed {
            Ok(garbage) => Ok(Some(garbage)),
            Err(error) if self.is_restored() => Err(error),
            // A damaged file must still reach the validation that reports it.
            Err(_) => Ok(None),
        }
    }

    fn apply_shape(&self, found: &DatabaseHeader) -> Result<()> {
        let shape = self.recipe.copies[self.engine].shape;
        if let Some(pages) = shape.page_buffers
            && pages != found.page_buffers
        {
            self.set(Property::PageBuffers(pages))?;
        }
        if shape.forced_writes.unwrap_or(found.forced_writes) {
            self.set(Property::ForcedWrites(true))?;
        }
        Ok(())
    }

    fn is_restored(&self) -> bool {
        self.recipe.backup.is_some()
    }

    fn root(&self) -> &Root {
        self.builder.root(self.engine)
    }

    fn set(&self, property: Property) -> Result<()> {
        self.builder.set(self.engine, self.path, property)
    }

    fn begin_step(&self, verb: &str) -> Progress {
        let expected_bytes = files::size(self.path).ok();
        self.builder
            .begin_step(verb, self.recipe, self.engine, expected_bytes)
    }
}
