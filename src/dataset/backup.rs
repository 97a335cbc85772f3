//! This module makes and caches the one backup that all copies of a database are restored from.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::backup_recipe::BackupRecipe;
use super::builder::CopyBuilder;
use super::copy_recipe::DEFAULT_PAGE_SIZE;
use super::lineage::Lineage;
use super::recipe::Recipe;
use super::remedy::with_remedy;
use super::shape::{OwnWords, Shape};
use super::source::Source;
use super::work_dir::{BACKUP_FILE, MANIFEST, is_usable};
use super::{cache_stamp, generator};
use crate::firebird::backup::BackupHeader;
use crate::firebird::connection::Opening;
use crate::firebird::job::{BackupOptions, Job, RestoreOptions};
use crate::matrix::{DatabaseSpec, Origin};
use crate::support::error::{Refusal, refuse};
use crate::support::files;
use crate::support::progress::Progress;

/// The backup is made from this database, which is then removed.
const DATABASE_FILE: &str = "source.fdb";
/// This keeps the warnings of the first restore, where a source is restored twice.
const WARNINGS_FILE: &str = "warnings.json";

impl CopyBuilder<'_> {
    /// The backup that the copies are restored from. It is made if it is not cached.
    pub fn backup(&self, recipe: &Recipe) -> Result<PathBuf> {
        let backup_recipe = recipe.backup.as_ref().context("`files:` have no backup")?;
        let folder = self.work_dir.backup(&backup_recipe.key);
        let backup = folder.join(BACKUP_FILE);
        if is_whole(recipe, &folder) {
            return Ok(backup);
        }
        let description = format!("backup of {}", recipe.database.name);
        self.work_dir.begin_entry(&backup, &description)?;
        Lineage::of_backup(recipe, self.engines).record(&folder)?;
        if let Err(error) = self.make_backup(recipe, backup_recipe, &backup) {
            self.work_dir.discard_unfinished(&folder);
            return Err(error);
        }
        files::sync(&backup)?;
        cache_stamp::record(&backup)?;
        files::write_json(&folder.join(MANIFEST), &files::size(&backup)?)?;
        Ok(backup)
    }

    /// The warnings of the restore that the recipe's backup was made from, if there was one.
    pub(super) fn backup_warnings(&self, recipe: &Recipe) -> Vec<String> {
        let Some(backup) = &recipe.backup else {
            return Vec::new();
        };
        let file = self.work_dir.backup(&backup.key).join(WARNINGS_FILE);
        files::read_manifest(&file).unwrap_or_default()
    }

    fn make_backup(
        &self,
        recipe: &Recipe,
        backup_recipe: &BackupRecipe,
        backup: &Path,
    ) -> Result<()> {
        let Some(maker) = backup_recipe.maker else {
            return recipe.source.originals()[0].copy_to(backup);
        };
        let database = backup.with_file_name(DATABASE_FILE);
        self.make_source_database(recipe, maker, &database)?;

        let job = Job::backup(&database, backup, BackupOptions::default());
        let expected_bytes = files::size(&database)?;
        let progress = self.begin_step("Backing up", recipe, maker, Some(expected_bytes));
        match backup_recipe.older_gbak {
            None => self.back_up(&job, maker, progress)?,
            Some(older) => self.back_up_with_older_gbak(&job, maker, older, progress)?,
        }
        BackupHeader::read(backup)?;
        self.work_dir.own.remove(&database)
    }

    fn make_source_database(&self, recipe: &Recipe, maker: usize, database: &Path) -> Result<()> {
        let root = self.root(maker);
        match &recipe.source {
            Source::Generated { size, seed } => {
                let statements = generator::statements(*size, *seed);
                let mut progress = self.begin_step("Generating", recipe, maker, Some(size.0));
                let mut show_growth = |_| progress.reached(files::size(database).unwrap_or(0));
                root.create_database(database, DEFAULT_PAGE_SIZE, statements, &mut show_growth)?;
                Ok(())
            }
            Source::Scripted(script) => {
                let page_size = recipe.database.shape.page_size.or(script.page_size());
                let new = script.new_database(page_size.unwrap_or(DEFAULT_PAGE_SIZE));
                let mut progress = self.begin_step("Generating", recipe, maker, None);
                let mut show_growth = |_| progress.reached(files::size(database).unwrap_or(0));
                root.run_script(database, Opening::Create(new), script, &mut show_growth)
            }
            Source::Twin(twin) => {
                let shape = match &twin.shape {
                    Some(shape) => shape.clone(),
                    None => self.shape_of_source(recipe, twin.path(), maker)?,
                };
                self.build_twin(recipe, twin, &shape, (maker, database))
            }
            Source::Backup(original, _) => {
                let newer_backup = database.with_file_name(BACKUP_FILE);
                original.copy_to(&newer_backup)?;
                self.restore_newer_backup(recipe, maker, &newer_backup, database)?;
                self.work_dir.own.remove(&newer_backup)
            }
            Source::Database(..) | Source::Files(_) => {
                recipe.source.originals()[0].copy_to(database)?;
                self.make_safe(maker, database)
            }
        }
    }

    /// It is the shape of the copy that a lab of this source would measure, before any ageing.
    fn shape_of_source(&self, twin: &Recipe, path: &Path, engine: usize) -> Result<Shape> {
        let original = DatabaseSpec {
            origin: Origin::Source(path.to_owned()),
            age: false,
            prepare: None,
            ..twin.database.clone()
        };
        let source = Source::inspect(&original.origin)?;
        let master = self.master(&Recipe::new(original, source, self.engines)?, engine)?;
        self.shape_of(engine, &master.path, &OwnWords::default())
    }

    /// Restores a backup that is too new for some engine, and keeps the warnings for the report.
    fn restore_newer_backup(
        &self,
        recipe: &Recipe,
        maker: usize,
        backup: &Path,
        database: &Path,
    ) -> Result<()> {
        let options = RestoreOptions {
            switches: recipe.database.restore_switches.clone(),
            ..RestoreOptions::default()
        };
        let warnings = self.restore(recipe, maker, backup, database, &options)?;
        let release = self.engines[maker].version().release();
        let warnings: Vec<String> = warnings
            .iter()
            .map(|warning| format!("on the way down, in the restore on {release}: {warning}"))
            .collect();
        files::write_json(&backup.with_file_name(WARNINGS_FILE), &warnings)
    }

    fn back_up(&self, job: &Job, maker: usize, mut progress: Progress) -> Result<()> {
        let result = self
            .root(maker)
            .perform(job, &mut |bytes| progress.reached(bytes));
        let Err(error) = result else { return Ok(()) };
        let name = self.engine_name(maker);
        Err(with_remedy(
            error.context(format!("the backup of the source on `{name}` failed")),
            Some("Check that `gbak -b -g` backs it up outside the lab."),
        ))
    }

    fn back_up_with_older_gbak(
        &self,
        job: &Job,
        maker: usize,
        older: usize,
        mut progress: Progress,
    ) -> Result<()> {
        let older_kit = &self.engines[older].kit.installation;
        let result = self
            .root(maker)
            .back_up_for(older_kit, job, &mut |bytes| progress.reached(bytes));
        let Err(error) = result else { return Ok(()) };
        if error.is::<Refusal>() {
            return Err(error);
        }
        let name = self.engine_name(older);
        Err(refuse(
            format!("the gbak of `{name}` could not back up the newer source: {error:#}"),
            "The database may use features that the older version lacks. Use `files:`, or leave \
             that engine out.",
        ))
    }
}

fn is_whole(recipe: &Recipe, folder: &Path) -> bool {
    let lacks_warnings = recipe.is_restored_twice() && !folder.join(WARNINGS_FILE).exists();
    is_usable(&folder.join(BACKUP_FILE)) && !lacks_warnings
}
