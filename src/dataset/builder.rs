//! Follows a recipe: finds its backup and each engine's copy in the cache, or makes them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use anyhow::{Context, Result};

use super::backup::{self, CLOSENESS_FILE, DATABASE_FILE, ORIGINAL_FILE, WARNINGS_FILE};
use super::engine::ResolvedEngine;
use super::lineage::Lineage;
use super::master::{CopyFacts, MasterCopy};
use super::preparer::{FailedFix, Preparer};
use super::recipe::{BackupRecipe, Recipe};
use super::restore::{FailedRestore, Restore, RestoreReport, ends_all_work};
use super::scratch::ScratchCopy;
use super::source::Source;
use super::work_dir::{BACKUP_FILE, COPY_FILE, MANIFEST, WorkDir, is_usable, record_stamp};
use crate::changes::restore_failures::with_remedy;
use crate::firebird::config::Config;
use crate::firebird::failure::Failure;
use crate::firebird::gbak_output::Warning;
use crate::firebird::job::RestoreOptions;
use crate::firebird::root::Root;
use crate::firebird::schema::PLUGIN_PREFIX;
use crate::firebird::schema::{Catalog, OriginalFacts};
use crate::firebird::script::Script;
use crate::kit;
use crate::matrix::{DatabaseSpec, FixScripts, Origin};
use crate::results::{Cache, FileRole, TestedFile, TwinCloseness, UntimedSteps, Via};
use crate::support::error::refuse;
use crate::support::progress::Progress;
use crate::support::units::grouped;
use crate::support::{files, interrupt, parallel, ui};
use crate::twin::shape::{OwnWords, Shape, take_shape};

const FIX_SECONDS_FILE: &str = "fix.json";
const HASHES_FILE: &str = "hashes.json";

/// Makes backups and copies. The methods take an engine's index in `engines`.
pub struct CopyBuilder<'a> {
    work_dir: &'a WorkDir,
    engines: &'a [ResolvedEngine],
    /// One root for each `ResolvedEngine::binaries`. The matrix's config has no part in these roots,
    /// so it cannot shape a copy.
    roots: BTreeMap<String, Root>,
}

/// How much of a database a copy for a check must hold.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CopyContent {
    Metadata,
    Data,
}

/// A request for one engine's copy for a check.
pub struct CopyOrder<'a> {
    pub recipe: &'a Recipe,
    pub engine: usize,
    pub path: PathBuf,
    pub content: CopyContent,
}

/// The threads that make copies share this, so that none starts a copy after one has failed.
#[derive(Default)]
struct CopyThreads {
    has_failed: AtomicBool,
    busy_threads: AtomicUsize,
}

impl<'a> CopyBuilder<'a> {
    /// Gives each kit a root, in which it must pass its smoke test.
    pub fn open(work_dir: &'a WorkDir, engines: &'a [ResolvedEngine], via: Via) -> Result<Self> {
        let mut roots = BTreeMap::new();
        for engine in engines {
            if roots.contains_key(&engine.binaries()) {
                continue;
            }
            let name = format!("p{}", roots.len() + 1);
            let root = engine.create_root(work_dir, &name, &Config::for_preparing())?;
            let via = if engine.is_measured {
                via
            } else {
                root.untimed_via()
            };
            kit::smoke_test(&engine.kit.installation, &root, via, &work_dir.scratch())?;
            roots.insert(engine.binaries(), root);
        }
        Ok(Self {
            work_dir,
            engines,
            roots,
        })
    }

    fn root(&self, engine: usize) -> &Root {
        &self.roots[&self.engines[engine].binaries()]
    }

    fn preparer<'p>(
        &'p self,
        recipe: &'p Recipe,
        engine: usize,
        database: &'p Path,
    ) -> Preparer<'p> {
        Preparer {
            recipe,
            engine: &self.engines[engine],
            root: self.root(engine),
            database,
        }
    }

    /// The backup that the engine's copy is restored from. It is made if it is not cached.
    pub fn backup_for(&self, recipe: &Recipe, engine: usize) -> Result<PathBuf> {
        match (&recipe.copies[engine].fix.before, &recipe.fixed_backup) {
            (Some(script), Some(how)) => self.fixed_backup(recipe, how, script),
            _ => self.backup(recipe),
        }
    }

    fn fixed_backup(&self, recipe: &Recipe, how: &BackupRecipe, fix: &Script) -> Result<PathBuf> {
        let backup = self.work_dir.backup(&how.key).join(BACKUP_FILE);
        if is_usable(&backup) {
            return Ok(backup);
        }
        let plain = self.backup(recipe)?;
        let maker = how.maker.context("no engine runs the fix")?;
        let database = backup.with_file_name(DATABASE_FILE);
        let preparer = self.preparer(recipe, maker, &database);
        let lineage = Lineage::of_fixed_backup(recipe, self.engines);
        self.store_backup(recipe, &backup, &lineage, || {
            backup::make_production(preparer, &plain)?;
            let seconds = preparer.run_fix(fix)?;
            files::write_json(&backup.with_file_name(FIX_SECONDS_FILE), &seconds)?;
            let older = how.older_gbak.map(|older| &self.engines[older]);
            backup::back_up(preparer, older, &backup)
        })?;
        Ok(backup)
    }

    /// The backup of the source as it is.
    fn backup(&self, recipe: &Recipe) -> Result<PathBuf> {
        let backup_recipe = recipe.backup.as_ref().context("`files:` have no backup")?;
        let folder = self.work_dir.backup(&backup_recipe.key);
        let backup = folder.join(BACKUP_FILE);
        let lacks_warnings = recipe.is_restored_twice() && backup_warnings(&backup).is_none();
        let is_of_a_file = matches!(recipe.source, Source::Database(..));
        let lacks_facts = is_of_a_file && self.original_facts(recipe).is_none();
        if is_usable(&backup) && !lacks_warnings && !lacks_facts {
            return Ok(backup);
        }
        let lineage = Lineage::of_backup(recipe, self.engines);
        self.store_backup(recipe, &backup, &lineage, || {
            self.make_backup(recipe, backup_recipe, &backup)
        })?;
        Ok(backup)
    }

    /// Enters the backup that `make` writes into the cache.
    fn store_backup(
        &self,
        recipe: &Recipe,
        backup: &Path,
        lineage: &Lineage,
        make: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let folder = backup.parent().context("a backup has a folder")?;
        let description = format!("backup of {}", recipe.database.name);
        self.work_dir.begin_entry(backup, &description)?;
        lineage.record(folder)?;
        if let Err(error) = make() {
            self.work_dir.discard_unfinished(folder);
            return Err(error);
        }
        files::sync(backup)?;
        record_stamp(backup)?;
        files::write_json(&folder.join(MANIFEST), &files::size(backup)?)
    }

    /// Threads share a backup, so it must be there before they start.
    fn make_shared_backup(&self, recipe: &Recipe, engine: usize) -> Result<()> {
        if recipe.backup.is_some() {
            self.backup_for(recipe, engine)
                .with_context(|| recipe.failure_context())?;
        }
        Ok(())
    }

    fn make_backup(&self, recipe: &Recipe, how: &BackupRecipe, backup: &Path) -> Result<()> {
        let Some(maker) = how.maker else {
            return recipe.source.originals()[0].copy_to(backup);
        };
        let database = backup.with_file_name(DATABASE_FILE);
        let preparer = self.preparer(recipe, maker, &database);
        backup::make_database(preparer, |path| self.shape_of_source(recipe, path, maker))?;
        let older = how.older_gbak.map(|older| &self.engines[older]);
        backup::back_up(preparer, older, backup)
    }

    /// The engine's master copy. It is made if it is not cached, or has changed since.
    pub fn master(&self, recipe: &Recipe, engine: usize) -> Result<MasterCopy> {
        if let Some(master) = self.cached_master(recipe, engine) {
            return Ok(master);
        }
        let folder = self.work_dir.copy(&recipe.copies[engine].key);
        let path = folder.join(COPY_FILE);
        let name = &self.engines[engine].spec.name;
        let description = format!("copy of {} on {name}", recipe.database.name);
        self.work_dir.begin_entry(&path, &description)?;
        let unaged = self.take_over_the_unaged(recipe, engine, &folder)?;
        Lineage::of_copy(recipe, self.engines, engine).record(&folder)?;
        let made = match unaged {
            Some(facts) => {
                let preparer = self.preparer(recipe, engine, &path);
                preparer.age_master(&recipe.copies[engine], facts)
            }
            None => self.make_master(recipe, engine, &path),
        };
        match made {
            Ok(facts) => MasterCopy::store(path, facts, &self.work_dir.own),
            Err(error) => {
                self.work_dir.discard_unfinished(&folder);
                Err(cannot_prepare(recipe, error))
            }
        }
    }

    fn cached_master(&self, recipe: &Recipe, engine: usize) -> Option<MasterCopy> {
        MasterCopy::cached(self.work_dir, &recipe.copies[engine].key)
    }

    /// Garbage makes no difference to a check.
    fn cached_master_of_any_age(&self, recipe: &Recipe, engine: usize) -> Option<MasterCopy> {
        let other = || MasterCopy::cached(self.work_dir, &recipe.copies[engine].other_age_key);
        self.cached_master(recipe, engine).or_else(other)
    }

    /// Moves a master that only lacks its ageing into `folder`, as that saves a restore.
    fn take_over_the_unaged(
        &self,
        recipe: &Recipe,
        engine: usize,
        folder: &Path,
    ) -> Result<Option<CopyFacts>> {
        let key = &recipe.copies[engine].other_age_key;
        let unaged = MasterCopy::cached(self.work_dir, key).filter(|_| recipe.database.age);
        let Some(unaged) = unaged else {
            return Ok(None);
        };
        unaged.distrust()?;
        self.work_dir.own.remove(folder)?;
        files::rename(&self.work_dir.copy(key), folder)?;
        Ok(Some(unaged.facts))
    }

    fn make_master(&self, recipe: &Recipe, engine: usize, path: &Path) -> Result<CopyFacts> {
        let preparer = self.preparer(recipe, engine, path);
        let mut warnings = Vec::new();
        if recipe.backup.is_some() {
            let backup = &self.backup_for(recipe, engine)?;
            let options = recipe.restore_options(engine);
            warnings = backup_warnings(backup).unwrap_or_default();
            warnings.extend(
                Restore {
                    preparer,
                    backup,
                    options,
                }
                .whole()?,
            );
        } else {
            recipe.original_for(engine).copy_to(path)?;
        }
        preparer.finish_master(&recipe.copies[engine], warnings)
    }

    /// Every measured engine's copy. Those that are not cached are made, `jobs` at a time.
    pub fn masters(&self, recipe: &Recipe, jobs: usize) -> Result<Vec<MasterCopy>> {
        self.make_missing(recipe, jobs)?;
        let mut masters = Vec::new();
        for engine in 0..recipe.copies.len() {
            masters.push(self.master(recipe, engine)?);
        }
        let mut counts = Vec::new();
        for (engine, master) in self.engines.iter().zip(&masters) {
            if let Some(records) = &master.facts.records {
                counts.push(RowCounts {
                    engine: &engine.spec.name,
                    records,
                });
            }
        }
        check_same_rows(&recipe.database, &counts)?;
        Ok(masters)
    }

    /// Returns only once the work on every thread has ended.
    fn make_missing(&self, recipe: &Recipe, jobs: usize) -> Result<()> {
        let groups = self.engines_without_a_copy(recipe);
        for &engine in groups.iter().flatten() {
            self.make_shared_backup(recipe, engine)?;
        }
        // `files:` are bound by the disk, where several streams can be slower than one.
        let threads = if recipe.backup.is_some() { jobs } else { 1 };
        let shared = CopyThreads::default();
        let results = parallel::map(&groups, threads, |group| {
            self.make_group(recipe, group, &shared)
        });
        results.into_iter().collect()
    }

    /// Engines with the same binaries share a root and its log, so they form a group and take
    /// turns.
    fn engines_without_a_copy(&self, recipe: &Recipe) -> Vec<Vec<usize>> {
        let mut by_binaries: BTreeMap<String, Vec<usize>> = BTreeMap::new();
        for engine in 0..recipe.copies.len() {
            if self.cached_master(recipe, engine).is_none() {
                let binaries = self.engines[engine].binaries();
                by_binaries.entry(binaries).or_default().push(engine);
            }
        }
        let mut groups: Vec<Vec<usize>> = by_binaries.into_values().collect();
        groups.sort();
        groups
    }

    /// The first failure is announced at once if its error has to wait for other threads.
    fn make_group(&self, recipe: &Recipe, group: &[usize], shared: &CopyThreads) -> Result<()> {
        shared.busy_threads.fetch_add(1, SeqCst);
        let result = self.make_in_turn(recipe, group, &shared.has_failed);
        let busy_threads = shared.busy_threads.fetch_sub(1, SeqCst);
        if result.is_err() {
            let had_failed = shared.has_failed.swap(true, SeqCst);
            if !had_failed && busy_threads > 1 && !interrupt::requested() {
                ui::warn(
                    "one copy has failed; the error follows once those that are under way have \
                     ended",
                );
            }
        }
        result
    }

    fn make_in_turn(
        &self,
        recipe: &Recipe,
        group: &[usize],
        has_failed: &AtomicBool,
    ) -> Result<()> {
        for &engine in group {
            if has_failed.load(SeqCst) {
                break;
            }
            self.master(recipe, engine)?;
        }
        Ok(())
    }

    /// Gives a scratch copy these database triggers back.
    pub fn enable_triggers(&self, engine: usize, names: &[String], copy: &Path) -> Result<()> {
        Catalog::of(self.root(engine), copy).enable_triggers(names)
    }

    /// A copy for one run that is made as the master was, with its own run of `prepare`.
    pub fn prepared_anew(&self, recipe: &Recipe, engine: usize) -> Result<ScratchCopy> {
        let copy = ScratchCopy::to_be_made(self.work_dir, 2 * recipe.source.copy_size().max)?;
        self.make_master(recipe, engine, &copy)?;
        Ok(copy)
    }

    /// Makes a baseline's copy and another engine's for a check, each as whole as its engine allows.
    /// It is an error if only the baseline gets none. `then` gets the index of each order with its
    /// copy, while the other may still be restored.
    pub fn throwaway_copies(
        &self,
        orders: &[CopyOrder; 2],
        then: impl Fn(usize, &RestoreReport) -> Result<()> + Sync,
    ) -> Result<[RestoreReport; 2]> {
        for order in orders {
            self.make_shared_backup(order.recipe, order.engine)?;
        }
        let recipe = orders[0].recipe;
        let [first, second] = orders.each_ref().map(|order| &self.engines[order.engine]);
        let shares_a_root = first.binaries() == second.binaries();
        let threads = if shares_a_root { 1 } else { orders.len() };
        let mut results = parallel::map(&[0, 1], threads, |&index| {
            let report = self.throwaway(&orders[index])?;
            then(index, &report).map(|()| report)
        });

        let baseline = results.remove(0)?;
        if let Some(error) = baseline.unfinished {
            return Err(cannot_prepare(recipe, error));
        }
        let engine = results.remove(0)?;
        if !baseline.has_copy
            && engine.has_copy
            && let Some(failure) = baseline.abort
        {
            let error = FailedRestore::error(&first.spec.name, failure);
            return Err(error.context(recipe.failure_context()));
        }
        Ok([baseline, engine])
    }

    /// One copy for a check, as whole as its engine allows.
    pub fn throwaway(&self, order: &CopyOrder) -> Result<RestoreReport> {
        let recipe = order.recipe;
        let has_a_script =
            recipe.database.prepare.is_some() || recipe.copies[order.engine].fix.after.is_some();
        let is_only_restored = recipe.backup.is_some() && !has_a_script;
        let cached = self.cached_master_of_any_age(recipe, order.engine);
        // A reset is quicker than the restore of much metadata.
        let metadata_only = order.content == CopyContent::Metadata
            && is_only_restored
            && !cached.as_ref().is_some_and(MasterCopy::has_a_kept_copy);
        let mut failure = None;
        if !metadata_only {
            let error = match cached.map_or_else(|| self.master(recipe, order.engine), Ok) {
                Ok(master) => return self.throwaway_from_master(recipe, order, master),
                Err(error) => error,
            };
            interrupt::check()?;
            failure = error
                .downcast_ref::<FailedRestore>()
                .map(|failed| failed.failure.clone());
            if failure.as_ref().is_some_and(ends_all_work) || error.is::<FailedFix>() {
                return Err(error);
            }
        }
        self.throwaway_from_source(recipe, order, metadata_only, failure)
            .map_err(|error| cannot_prepare(recipe, error))
    }

    fn throwaway_from_master(
        &self,
        recipe: &Recipe,
        order: &CopyOrder,
        master: MasterCopy,
    ) -> Result<RestoreReport> {
        let preparer = self.preparer(recipe, order.engine, &order.path);
        let mut progress = preparer.begin_step("Copying", Some(files::size(&master.path)?));
        let path = order.path.clone();
        let copy = ScratchCopy::at(self.work_dir, path, &master, Cache::Warm, &mut progress)?;
        preparer.stop_forced_writes()?;
        Ok(RestoreReport {
            has_copy: true,
            scratch_copy: Some(copy).into(),
            database_triggers: master.facts.trigger_names,
            warnings: master.facts.restore_warnings,
            ..RestoreReport::default()
        })
    }

    fn throwaway_from_source(
        &self,
        recipe: &Recipe,
        order: &CopyOrder,
        metadata_only: bool,
        known_failure: Option<Failure>,
    ) -> Result<RestoreReport> {
        let preparer = self.preparer(recipe, order.engine, &order.path);
        let mut report = RestoreReport::default();
        if recipe.backup.is_some() {
            let backup = &self.backup_for(recipe, order.engine)?;
            let options = RestoreOptions {
                metadata_only,
                ..recipe.restore_options(order.engine)
            };
            report.warnings = backup_warnings(backup).unwrap_or_default();
            Restore {
                preparer,
                backup,
                options,
            }
            .salvage(known_failure, &mut report)?;
        } else {
            self.work_dir.own.remove(&order.path)?;
            recipe.original_for(order.engine).copy_to(&order.path)?;
            report.has_copy = true;
        }
        if !report.has_copy {
            return Ok(report);
        }
        let finished =
            preparer.finish_throwaway(&recipe.copies[order.engine], &mut report.warnings);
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

    /// The shape of a master that this engine opens. The master keeps its garbage.
    pub fn shape_of(&self, engine: usize, master: &MasterCopy, words: &OwnWords) -> Result<Shape> {
        backup::check_handles_shapes(&self.engines[engine])?;
        let path = self.work_dir.fresh_output(None)?.join("shaped.fdb");
        let bytes = files::size(&master.path)?;
        let mut progress = Progress::begin("Copying the data for its shape", Some(bytes));
        let copy = ScratchCopy::at(self.work_dir, path, master, Cache::Warm, &mut progress)?;
        drop(progress);
        let mut progress = Progress::begin("Taking the shape", Some(bytes));
        let shape = take_shape(self.root(engine), &copy, words, &mut progress)?;
        shape.check()?;
        Ok(shape)
    }

    /// The shape of the copy that a lab of this source would measure, before any ageing.
    fn shape_of_source(&self, twin: &Recipe, path: &Path, engine: usize) -> Result<Shape> {
        let original = DatabaseSpec {
            origin: Origin::Source(path.to_owned()),
            age: false,
            prepare: None,
            fix: FixScripts::default(),
            ..twin.database.clone()
        };
        let source = Source::inspect(&original.origin)?;
        let master = self.master(&Recipe::new(original, source, self.engines)?, engine)?;
        self.shape_of(engine, &master, &OwnWords::default())
    }

    /// `None` unless the source is a database file, and its backup has been made.
    pub fn original_facts(&self, recipe: &Recipe) -> Option<OriginalFacts> {
        let folder = self.work_dir.backup(&recipe.backup.as_ref()?.key);
        files::read_manifest(&folder.join(ORIGINAL_FILE))
    }

    /// The user's files with their hashes, which are cached with the backup.
    pub fn hashed_originals(&self, recipe: &Recipe) -> Result<Vec<TestedFile>> {
        let folder = recipe
            .backup
            .as_ref()
            .map(|how| self.work_dir.backup(&how.key));
        let cache = folder
            .filter(|folder| folder.is_dir())
            .map(|folder| folder.join(HASHES_FILE));
        let mut tested = Vec::new();
        for original in recipe.source.originals() {
            let cached: Option<(String, Vec<String>)> =
                cache.as_deref().and_then(files::read_manifest);
            let hashes = match cached {
                Some((version, hashes)) if version == original.version() => hashes,
                _ => original.hashes()?,
            };
            if let Some(cache) = &cache {
                files::write_json(cache, &(original.version(), &hashes))?;
            }
            for (path, hash) in original.files().into_iter().zip(hashes) {
                tested.push(TestedFile::with_hash(FileRole::Source, path, hash)?);
            }
        }
        Ok(tested)
    }

    /// The times that are on record with the cached copies of these two engines.
    pub fn untimed_steps(&self, recipe: &Recipe, baseline: usize, engine: usize) -> UntimedSteps {
        let [old, new] = [baseline, engine].map(|one| self.cached_master_of_any_age(recipe, one));
        let fixed = recipe.fixed_backup.as_ref();
        let fix = fixed.map(|how| self.work_dir.backup(&how.key).join(FIX_SECONDS_FILE));
        UntimedSteps {
            fix: fix.as_deref().and_then(files::read_manifest),
            fix_after: new.as_ref().and_then(|copy| copy.facts.fix_after_seconds),
            baseline_count: old.and_then(|copy| copy.facts.count_seconds),
            engine_count: new.and_then(|copy| copy.facts.count_seconds),
        }
    }

    /// `None` unless the recipe is a twin's, and its backup is still cached.
    pub fn twin_closeness(&self, recipe: &Recipe) -> Option<TwinCloseness> {
        let folder = self.work_dir.backup(&recipe.backup.as_ref()?.key);
        files::read_manifest(&folder.join(CLOSENESS_FILE))
    }
}

/// The warnings of the restore that a cached backup was made from, if there was one.
fn backup_warnings(backup: &Path) -> Option<Vec<Warning>> {
    files::read_manifest(&backup.with_file_name(WARNINGS_FILE))
}

fn cannot_prepare(recipe: &Recipe, error: anyhow::Error) -> anyhow::Error {
    with_remedy(error, None).context(recipe.failure_context())
}

/// The rows of each table in one engine's copy.
pub(super) struct RowCounts<'a> {
    pub engine: &'a str,
    pub records: &'a BTreeMap<String, u64>,
}

impl RowCounts<'_> {
    fn describe(&self, table: &str) -> String {
        let engine = self.engine;
        match self.records.get(table) {
            Some(&rows) => format!("{} rows on `{engine}`", grouped(rows)),
            None => format!("no such table on `{engine}`"),
        }
    }
}

pub(super) fn check_same_rows(database: &DatabaseSpec, counts: &[RowCounts]) -> Result<()> {
    let Some((first, others)) = counts.split_first() else {
        return Ok(());
    };
    let (name, has_a_fix) = (&database.name, !database.fix.is_empty());
    let remedy = if has_a_fix {
        "Engines can be compared only on the same data. Check that the fix and `prepare` add and \
         delete no rows."
    } else {
        "Engines can be compared only on the same data. Check that `prepare` does the same on \
         every version."
    };
    for other in others {
        // A fix may add a table, or drop one.
        let is_on_both =
            |table| first.records.contains_key(table) && other.records.contains_key(table);
        let tables = first.records.keys().chain(other.records.keys());
        // The restore of Firebird 6 rebuilds the tables of its plugins.
        let tables = tables.filter(|table| !table.starts_with(PLUGIN_PREFIX));
        let mut tables = tables.filter(|&table| !has_a_fix || is_on_both(table));
        if let Some(table) =
            tables.find(|&table| first.records.get(table) != other.records.get(table))
        {
            return Err(refuse(
                format!(
                    "the copies of `{name}` differ in {table}: {}, {}",
                    first.describe(table),
                    other.describe(table)
                ),
                remedy,
            ));
        }
    }
    Ok(())
}
