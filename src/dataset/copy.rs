//! Each engine's master copy of a database: made once, cached, and checked against the other engines' copies.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::lineage::Lineage;
use super::recipe::Recipe;
use super::remedy::explain;
use super::source::Source;
use super::workshop::Workshop;
use super::workspace::MANIFEST;
use crate::error::refuse;
use crate::files::OwnFolder;
use crate::firebird::header::Header;
use crate::firebird::job::{Job, Property, RestoreOptions};
use crate::firebird::outcome::Garbage;
use crate::firebird::sql::Database;
use crate::ui::{self, Step};
use crate::units::grouped;
use crate::{files, interrupt, parallel};

pub struct Master {
    pub path: PathBuf,
    pub header: Header,
    pub facts: Facts,
    own: OwnFolder,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Facts {
    bytes: u64,
    /// Rows per table. `files:` are not counted, because reading their rows would collect their garbage.
    pub records: Option<BTreeMap<String, u64>>,
    /// `None` if gstat could not read the file.
    pub garbage: Option<Garbage>,
    pub disabled_triggers: usize,
    pub restore_warnings: Vec<String>,
}

impl Master {
    fn cached(path: &Path, own: &OwnFolder) -> Option<Self> {
        let facts: Facts = files::read_manifest(&path.with_file_name(MANIFEST))?;
        // Runs add transactions to it, so it may have grown.
        let header = Header::read(path).ok().filter(|_| files::size(path).is_ok_and(|bytes| bytes >= facts.bytes))?;
        Some(Self { path: path.to_owned(), header, facts, own: own.clone() })
    }

    /// Until it is trusted again, the copy is made anew when next needed.
    pub fn distrust(&self) -> Result<()> {
        self.own.remove(&self.path.with_file_name(MANIFEST))
    }

    pub fn trust(&self) -> Result<()> {
        files::write_json(&self.path.with_file_name(MANIFEST), &self.facts)
    }

    /// Why a sweep of it has nothing to do, if so.
    pub fn nothing_to_sweep(&self, recipe: &Recipe) -> Option<&'static str> {
        let garbage = self.facts.garbage.filter(|garbage| garbage.old_versions == 0)?;
        match recipe.source {
            // Pages that are not marked as swept must be read, garbage or not.
            Source::Files(_) if garbage.swept_pages * 10 < garbage.primary_pages * 9 => None,
            Source::Files(_) => Some("the file has no old record versions, and its pages are already marked as swept"),
            _ if recipe.database.age => Some("no table has the ten rows that ageing needs to leave an old version"),
            _ => Some("a fresh restore has no old record versions, and `age` is off"),
        }
    }
}

fn preparing(recipe: &Recipe) -> String {
    format!("cannot prepare the database `{}`", recipe.database.name)
}

impl Workshop<'_> {
    fn place(&self, recipe: &Recipe, engine: usize) -> PathBuf {
        self.workspace.copy(&recipe.copies[engine].key).join("copy.fdb")
    }

    /// The engine's copy, made now if it is not cached.
    pub fn master(&self, recipe: &Recipe, engine: usize) -> Result<Master> {
        let (folder, path) = (self.workspace.copy(&recipe.copies[engine].key), self.place(recipe, engine));
        if let Some(master) = Master::cached(&path, &self.workspace.own) {
            return Ok(master);
        }
        self.workspace.own.recreate(&folder)?;
        Lineage::of(recipe, self.engines, Some(engine)).record(&folder)?;
        let made = self.make(recipe, engine, &path).inspect_err(|_| drop(self.workspace.own.remove(&folder)));
        let facts = made.map_err(|error| explain(error, None)).with_context(|| preparing(recipe))?;
        files::sync(&path)?;
        let master = Master { header: Header::read(&path)?, path, facts, own: self.workspace.own.clone() };
        master.trust()?;
        Ok(master)
    }

    /// How the lab's own restores are made. Switches that convert text must be applied only once.
    pub fn restore_options(&self, recipe: &Recipe, engine: usize) -> RestoreOptions {
        let shape = recipe.copies[engine].shape;
        let mut switches = recipe.database.restore_switches.clone();
        if recipe.is_restored_twice() {
            switches.retain(|switch| !switch.converts_text());
        }
        RestoreOptions {
            page_size: shape.page_size,
            page_buffers: shape.page_buffers.filter(|&pages| pages > 0),
            switches,
            ..RestoreOptions::default()
        }
    }

    fn make(&self, recipe: &Recipe, engine: usize, path: &Path) -> Result<Facts> {
        let mut restore_warnings = Vec::new();
        if recipe.backup.is_some() {
            let backup = self.backup(recipe)?;
            restore_warnings = self.backup_warnings(recipe);
            restore_warnings.extend(self.restore(
                recipe,
                engine,
                &backup,
                path,
                self.restore_options(recipe, engine),
            )?);
        } else {
            recipe.source.originals()[recipe.copies[engine].file].copy_to(path)?;
        }
        let facts =
            self.ready(recipe, engine, path).with_context(|| format!("on `{}`", self.engines[engine].plan.name))?;
        Ok(Facts { restore_warnings, ..facts })
    }

    /// Makes a restored or copied file safe, gives it its shape and its garbage, and counts what it holds.
    fn ready(&self, recipe: &Recipe, engine: usize, path: &Path) -> Result<Facts> {
        let root = self.root(engine);
        let plan = &recipe.copies[engine];
        let is_restored = recipe.backup.is_some();
        self.make_safe(engine, path)?;
        let found = Header::read(path)?;
        if found.forced_writes {
            self.set(engine, path, Property::ForcedWrites(false))?;
        }

        let database = Database::open(root, path)?;
        let disabled_triggers = database.disable_triggers()?;
        let step = |doing: &str| Step::begin(self.label(doing, recipe, engine), files::size(path).ok());
        let reporting = |mut step: Step| move |bytes| step.reached(bytes);
        if let Some(script) = &recipe.database.prepare {
            database
                .run(script.statements(), &mut reporting(step("Preparing")))
                .with_context(|| script.name.clone())?;
            database.disable_triggers()?;
        }
        let records = is_restored.then(|| database.count_records(&mut reporting(step("Counting")))).transpose()?;
        if recipe.database.age {
            // From 5.0.3 a restore marks pages as swept. Sweeping first gives older engines the same start.
            root.perform(&Job::Sweep { database: path.to_owned(), workers: None }, &mut reporting(step("Sweeping")))?;
            database.age(&mut reporting(step("Ageing")))?;
        }
        let surveyed = root.survey(path, &mut reporting(step("Surveying")));
        interrupt::check()?;
        // A damaged file must still reach the validation that reports it.
        let garbage = if is_restored { Some(surveyed?) } else { surveyed.ok() };

        if let Some(pages) = plan.shape.page_buffers.filter(|&pages| pages != found.page_buffers) {
            self.set(engine, path, Property::PageBuffers(pages))?;
        }
        if plan.shape.forced_writes.unwrap_or(found.forced_writes) {
            self.set(engine, path, Property::ForcedWrites(true))?;
        }
        Ok(Facts { bytes: files::size(path)?, records, garbage, disabled_triggers, restore_warnings: Vec::new() })
    }

    /// Makes the copies that are not cached, `jobs` at a time. It returns only once all that work has ended.
    fn make_missing(&self, recipe: &Recipe, jobs: usize) -> Result<()> {
        // Engines with the same binaries share a root and its log, so they take turns.
        let mut teams: BTreeMap<String, Vec<usize>> = BTreeMap::new();
        for engine in (0..recipe.copies.len())
            .filter(|&engine| Master::cached(&self.place(recipe, engine), &self.workspace.own).is_none())
        {
            teams.entry(self.engines[engine].binaries()).or_default().push(engine);
        }
        if !teams.is_empty() && recipe.backup.is_some() {
            self.backup(recipe).with_context(|| preparing(recipe))?;
        }
        let mut teams: Vec<Vec<usize>> = teams.into_values().collect();
        teams.sort();
        let (has_failed, busy) = (AtomicBool::new(false), AtomicUsize::new(0));
        let make = |team: &Vec<usize>| {
            busy.fetch_add(1, SeqCst);
            let made = team
                .iter()
                .take_while(|_| !has_failed.load(SeqCst))
                .try_for_each(|&engine| self.master(recipe, engine).map(drop));
            let has_company = busy.fetch_sub(1, SeqCst) > 1;
            if made.is_err() && !has_failed.swap(true, SeqCst) && has_company && !interrupt::requested() {
                ui::warn("one copy has failed; the error follows once those that are under way have ended");
            }
            made
        };
        // `files:` are bound by the disk, where several streams can be slower than one.
        parallel::map(&teams, if recipe.backup.is_some() { jobs } else { 1 }, make).into_iter().collect()
    }

    /// Every engine's copy. They must hold the same rows.
    pub fn masters(&self, recipe: &Recipe, jobs: usize) -> Result<Vec<Master>> {
        self.make_missing(recipe, jobs)?;
        let masters = (0..recipe.copies.len()).map(|engine| self.master(recipe, engine)).collect::<Result<Vec<_>>>()?;
        let Some(first) = &masters[0].facts.records else { return Ok(masters) };
        for (engine, other) in
            self.engines.iter().zip(masters.iter().filter_map(|master| master.facts.records.as_ref()))
        {
            if let Some(table) = first.keys().chain(other.keys()).find(|table| first.get(*table) != other.get(*table)) {
                let rows = |counts: &BTreeMap<String, u64>| {
                    counts.get(table).map_or("no such table".to_owned(), |&rows| format!("{} rows", grouped(rows)))
                };
                return Err(refuse(
                    format!(
                        "the copies of `{}` differ in {table}: {} on `{}`, {} on `{}`",
                        recipe.database.name,
                        rows(first),
                        self.engines[0].plan.name,
                        rows(other),
                        engine.plan.name
                    ),
                    "Engines can be compared only on the same data. Check that `prepare` does the same on every version.",
                ));
            }
        }
        Ok(masters)
    }
}
