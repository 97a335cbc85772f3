//! Records which source and kits each entry of the cache was made from, and removes the entries that
//! a newer source or snapshot has replaced. Left alone, those would fill a nightly lab's disk.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::engine::ResolvedEngine;
use super::recipe::Recipe;
use super::work_dir::WorkDir;
use crate::matrix::FixScripts;
use crate::support::files;

const LINEAGE_FILE: &str = "lineage.json";

/// A lineage says what a cached copy or backup was made from.
#[derive(PartialEq, Serialize, Deserialize)]
pub struct Lineage {
    /// See `Source::identity`.
    pub source: String,
    pub fingerprint: String,
    /// See `Source::change_stamp`.
    #[serde(default)]
    pub change_stamp: Option<String>,
    /// The kit of every engine that runs binaries which had a part in the entry.
    pub kits: Vec<UsedKit>,
    /// See `FixScripts::digest`.
    #[serde(default)]
    fix: Option<String>,
}

/// The kit that one engine had when the entry was made.
#[derive(PartialEq, Serialize, Deserialize)]
pub struct UsedKit {
    /// See `ResolvedEngine::identity`.
    engine: String,
    /// See `ResolvedEngine::binaries`.
    binaries: String,
    pub sha256: String,
}

impl Lineage {
    pub fn of_backup(recipe: &Recipe, engines: &[ResolvedEngine]) -> Self {
        Self::made_by(None, &FixScripts::default(), recipe, engines)
    }

    pub fn of_fixed_backup(recipe: &Recipe, engines: &[ResolvedEngine]) -> Self {
        Self::made_by(None, &recipe.database.fix.without_after(), recipe, engines)
    }

    pub fn of_copy(recipe: &Recipe, engines: &[ResolvedEngine], engine: usize) -> Self {
        Self::made_by(Some(engine), &recipe.copies[engine].fix, recipe, engines)
    }

    fn made_by(
        restorer: Option<usize>,
        fix: &FixScripts,
        recipe: &Recipe,
        engines: &[ResolvedEngine],
    ) -> Self {
        let fixed = recipe.fixed_backup.iter().filter(|_| fix.before.is_some());
        let backups = recipe.backup.iter().chain(fixed);
        let makers = backups.flat_map(|backup| [backup.maker, backup.older_gbak]);
        let used: Vec<String> = makers
            .chain([restorer])
            .flatten()
            .map(|index| engines[index].binaries())
            .collect();
        let kits = engines
            .iter()
            .filter(|engine| used.contains(&engine.binaries()))
            .map(UsedKit::of)
            .collect();
        Self {
            source: recipe.source.identity(),
            fingerprint: recipe.source.fingerprint(),
            change_stamp: recipe.source.change_stamp(),
            kits,
            fix: fix.digest(),
        }
    }

    pub fn read(entry: &Path) -> Option<Self> {
        files::read_manifest(&entry.join(LINEAGE_FILE))
    }

    pub fn record(&self, entry: &Path) -> Result<()> {
        files::write_json(&entry.join(LINEAGE_FILE), self)
    }

    /// Whether some engine may still run these binaries. It may only be left out of this lab.
    fn is_still_used(&self, kit: &UsedKit, engines: &[ResolvedEngine]) -> bool {
        self.unreplaced_binaries(engines).contains(&kit.binaries)
    }

    /// The lineage without those engines that have moved on, and have left their binaries to
    /// other engines. `None` if there are no such engines.
    fn without_replaced(mut self, engines: &[ResolvedEngine]) -> Option<Self> {
        let count_before = self.kits.len();
        let still_used = self.unreplaced_binaries(engines);
        self.kits
            .retain(|kit| kit.successor(engines).is_none() || !still_used.contains(&kit.binaries));
        (self.kits.len() < count_before).then_some(self)
    }

    fn unreplaced_binaries(&self, engines: &[ResolvedEngine]) -> Vec<String> {
        self.kits
            .iter()
            .filter(|kit| kit.successor(engines).is_none())
            .map(|kit| kit.binaries.clone())
            .collect()
    }
}

impl UsedKit {
    fn of(engine: &ResolvedEngine) -> Self {
        Self {
            engine: engine.identity(),
            binaries: engine.binaries(),
            sha256: engine.kit.sha256.clone(),
        }
    }

    /// The engine that asks for the same kit, if every such engine gets other binaries today.
    pub fn successor<'a>(&self, engines: &'a [ResolvedEngine]) -> Option<&'a ResolvedEngine> {
        let asking: Vec<_> = engines
            .iter()
            .filter(|engine| engine.identity() == self.engine)
            .collect();
        if asking
            .iter()
            .any(|engine| engine.binaries() == self.binaries)
        {
            return None;
        }
        asking.first().copied()
    }
}

/// What a lab's sources and kits have made useless in the cache.
#[derive(Default)]
pub struct Superseded {
    /// The folders to remove.
    entries: Vec<PathBuf>,
    inherited: Vec<InheritedEntry>,
    /// The hashes of the kits that were replaced, and that no engine of this lab has.
    pub kits: Vec<String>,
    /// Sentences that tell the user what has changed.
    pub changes: Vec<String>,
}

/// An entry that stays, but under another lineage than it has on record.
struct InheritedEntry {
    folder: PathBuf,
    lineage: Lineage,
}

impl Superseded {
    pub fn find(
        work_dir: &WorkDir,
        recipes: &[Recipe],
        engines: &[ResolvedEngine],
    ) -> Result<Self> {
        let mut found = Self::default();
        for folder in work_dir.cached()? {
            let recorded = Lineage::read(&folder);
            let is_outdated = match &recorded {
                Some(recorded) => found.add_changes(recorded, recipes, engines),
                None => false,
            };
            let in_use = recipes
                .iter()
                .find_map(|recipe| lineage_if_used(&folder, recipe, work_dir, engines));
            if let Some(lineage) = in_use {
                if recorded.as_ref() != Some(&lineage) {
                    found.inherited.push(InheritedEntry { folder, lineage });
                }
            } else if is_outdated {
                found.entries.push(folder);
            } else if let Some(recorded) = recorded
                && let Some(lineage) = recorded.without_replaced(engines)
            {
                found.inherited.push(InheritedEntry { folder, lineage });
            }
        }
        found.changes.sort();
        found.changes.dedup();
        Ok(found)
    }

    /// The space that `remove` frees.
    pub fn bytes(&self) -> u64 {
        self.entries
            .iter()
            .map(|entry| WorkDir::size_of(entry))
            .sum()
    }

    /// Removes the outdated entries, and brings the lineage of the others up to date.
    pub fn remove(&self, work_dir: &WorkDir) -> Result<()> {
        for entry in &self.entries {
            work_dir.own.remove(entry)?;
        }
        for entry in &self.inherited {
            entry.lineage.record(&entry.folder)?;
        }
        Ok(())
    }

    /// Returns whether the entry is outdated. One from a source that this lab does not name is
    /// left alone.
    fn add_changes(
        &mut self,
        recorded: &Lineage,
        recipes: &[Recipe],
        engines: &[ResolvedEngine],
    ) -> bool {
        let Some(recipe) = recipes
            .iter()
            .find(|recipe| recipe.source.identity() == recorded.source)
        else {
            return false;
        };
        // Each edit of a fix would else leave a backup and its copies behind.
        let fix = &recipe.database.fix;
        let present = [fix.digest(), fix.without_after().digest(), None];
        let mut is_outdated = !fix.is_empty() && !present.contains(&recorded.fix);
        if let Some(change) = source_change(recorded, recipe) {
            self.changes.push(change);
            is_outdated = true;
        }
        for kit in &recorded.kits {
            let Some(successor) = kit.successor(engines) else {
                continue;
            };
            self.changes.push(kit_change(successor));
            if recorded.is_still_used(kit, engines) {
                continue;
            }
            is_outdated = true;
            if engines.iter().all(|engine| engine.kit.sha256 != kit.sha256) {
                self.kits.push(kit.sha256.clone());
            }
        }
        is_outdated
    }
}

fn source_change(recorded: &Lineage, recipe: &Recipe) -> Option<String> {
    let name = &recipe.database.name;
    if recipe.source.fingerprint() != recorded.fingerprint {
        Some(format!(
            "The source of `{name}` has changed since its copies were made."
        ))
    } else if recipe.source.change_stamp() != recorded.change_stamp {
        Some(format!(
            "The source of `{name}` has changed, in its content or its attributes, since its \
             copies were made."
        ))
    } else {
        None
    }
}

fn kit_change(engine: &ResolvedEngine) -> String {
    let name = &engine.spec.name;
    let build = &engine.kit.installation.build.name;
    format!("The kit of `{name}` has changed since its copies were made. It is now {build}.")
}

/// The lineage that the recipe gives the entry. `None` if the recipe has no use for it.
fn lineage_if_used(
    entry: &Path,
    recipe: &Recipe,
    work_dir: &WorkDir,
    engines: &[ResolvedEngine],
) -> Option<Lineage> {
    if let Some(engine) = recipe
        .copies
        .iter()
        .position(|copy| work_dir.copy(&copy.key) == entry)
    {
        return Some(Lineage::of_copy(recipe, engines, engine));
    }
    let mut fixed = recipe.fixed_backup.iter();
    if fixed.any(|fixed| work_dir.backup(&fixed.key) == entry) {
        return Some(Lineage::of_fixed_backup(recipe, engines));
    }
    let backup = recipe.backup.as_ref()?;
    if work_dir.backup(&backup.key) != entry {
        return None;
    }
    Some(Lineage::of_backup(recipe, engines))
}
