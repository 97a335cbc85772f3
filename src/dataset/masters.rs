//! This module makes every engine's copy of a database, several at a time, and checks that they
//! hold the same rows.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use anyhow::{Context, Result};

use super::builder::CopyBuilder;
use super::master::MasterCopy;
use super::recipe::Recipe;
use crate::support::error::refuse;
use crate::support::units::grouped;
use crate::support::{interrupt, parallel, ui};

/// The threads that make copies share this, so that none starts a copy after one has failed.
#[derive(Default)]
struct SharedState {
    has_failed: AtomicBool,
    busy_threads: AtomicUsize,
}

impl CopyBuilder<'_> {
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
        check_same_rows(&recipe.database.name, &counts)?;
        Ok(masters)
    }

    /// Returns only once the work on every thread has ended.
    fn make_missing(&self, recipe: &Recipe, jobs: usize) -> Result<()> {
        let groups = self.engines_without_a_copy(recipe);
        if !groups.is_empty() && recipe.backup.is_some() {
            self.backup(recipe)
                .with_context(|| recipe.failure_context())?;
        }
        // `files:` are bound by the disk, where several streams can be slower than one.
        let threads = if recipe.backup.is_some() { jobs } else { 1 };
        let shared = SharedState::default();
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
    fn make_group(&self, recipe: &Recipe, group: &[usize], shared: &SharedState) -> Result<()> {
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
}

/// These are the rows of each table in one engine's copy.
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

pub(super) fn check_same_rows(database: &str, counts: &[RowCounts]) -> Result<()> {
    let Some((first, others)) = counts.split_first() else {
        return Ok(());
    };
    for other in others {
        let mut tables = first.records.keys().chain(other.records.keys());
        if let Some(table) =
            tables.find(|&table| first.records.get(table) != other.records.get(table))
        {
            return Err(refuse(
                format!(
                    "the copies of `{database}` differ in {table}: {}, {}",
                    first.describe(table),
                    other.describe(table)
                ),
                "Engines can be compared only on the same data. Check that `prepare` does the \
                 same on every version.",
            ));
        }
    }
    Ok(())
}
