//! Cached copies that a newer source or snapshot kit has replaced. Left alone, they would fill a nightly lab's disk.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Engine;
use super::recipe::Recipe;
use super::workspace::Workspace;
use crate::files;

const FILE: &str = "lineage.json";

/// What a cache entry was made from.
#[derive(PartialEq, Serialize, Deserialize)]
pub struct Lineage {
    /// `Source::identity`
    source: String,
    fingerprint: String,
    /// `Source::change_stamp`
    #[serde(default)]
    change_stamp: Option<String>,
    kits: Vec<UsedKit>,
}

#[derive(PartialEq, Serialize, Deserialize)]
struct UsedKit {
    /// `Engine::identity`
    engine: String,
    binaries: String,
    sha256: String,
}

impl Lineage {
    /// Of an engine's copy, or with `None` of the backup.
    pub fn of(recipe: &Recipe, engines: &[Engine], engine: Option<usize>) -> Self {
        let makers = recipe.backup.iter().flat_map(|backup| [backup.maker, backup.older_gbak]).flatten();
        let used: Vec<String> = makers.chain(engine).map(|index| engines[index].binaries()).collect();
        let kits = engines.iter().filter(|engine| used.contains(&engine.binaries())).map(|engine| UsedKit {
            engine: engine.identity(),
            binaries: engine.binaries(),
            sha256: engine.kit.sha256.clone(),
        });
        Self {
            source: recipe.source.identity(),
            fingerprint: recipe.source.fingerprint(),
            change_stamp: recipe.source.change_stamp(),
            kits: kits.collect(),
        }
    }

    /// Without the engines that have left their binaries to others. `None` if there are none.
    fn without_replaced(mut self, engines: &[Engine]) -> Option<Self> {
        let had = self.kits.len();
        let kept: Vec<String> =
            self.kits.iter().filter(|kit| kit.successor(engines).is_none()).map(|kit| kit.binaries.clone()).collect();
        self.kits.retain(|kit| kit.successor(engines).is_none() || !kept.contains(&kit.binaries));
        (self.kits.len() < had).then_some(self)
    }

    pub fn record(&self, entry: &Path) -> Result<()> {
        files::write_json(&entry.join(FILE), self)
    }
}

impl UsedKit {
    /// The engine that asks for the same kit and now gets other binaries.
    fn successor<'a>(&self, engines: &'a [Engine]) -> Option<&'a Engine> {
        let mut asking = engines.iter().filter(|engine| engine.identity() == self.engine);
        asking.clone().next().filter(|_| asking.all(|engine| engine.binaries() != self.binaries))
    }
}

#[derive(Default)]
pub struct Superseded {
    entries: Vec<PathBuf>,
    /// Entries that stay, but under another lineage than they have on record.
    inherited: Vec<(PathBuf, Lineage)>,
    /// The hashes of the kits that were replaced, and that no engine has now.
    pub kits: Vec<String>,
    /// What has changed, in sentences.
    pub changes: Vec<String>,
}

impl Superseded {
    pub fn find(workspace: &Workspace, recipes: &[Recipe], engines: &[Engine]) -> Result<Self> {
        let mut found = Self::default();
        for entry in workspace.cached()? {
            let was = files::read_manifest::<Lineage>(&entry.join(FILE));
            let is_outdated = was.as_ref().is_some_and(|was| found.note_changes(was, recipes, engines));
            match recipes.iter().find_map(|recipe| lineage_in(recipe, &entry, workspace, engines)) {
                Some(now) if was.as_ref() != Some(&now) => found.inherited.push((entry, now)),
                Some(_) => {}
                None if is_outdated => found.entries.push(entry),
                None => {
                    found.inherited.extend(was.and_then(|was| was.without_replaced(engines)).map(|now| (entry, now)))
                }
            }
        }
        found.changes.sort();
        found.changes.dedup();
        Ok(found)
    }

    /// Returns whether the entry is of no more use. One from a source that this lab does not name is left alone.
    fn note_changes(&mut self, was: &Lineage, recipes: &[Recipe], engines: &[Engine]) -> bool {
        let Some(recipe) = recipes.iter().find(|recipe| recipe.source.identity() == was.source) else { return false };
        let name = &recipe.database.name;
        let mut is_outdated = true;
        if recipe.source.fingerprint() != was.fingerprint {
            self.changes.push(format!("The source of `{name}` has changed since its copies were made."));
        } else if recipe.source.change_stamp() != was.change_stamp {
            self.changes.push(format!(
                "The source of `{name}` has changed, in its content or its attributes, since its copies were made."
            ));
        } else {
            is_outdated = false;
        }
        for (kit, engine) in was.kits.iter().filter_map(|kit| Some((kit, kit.successor(engines)?))) {
            let (name, build) = (&engine.plan.name, &engine.kit.installation.build.name);
            self.changes
                .push(format!("The kit of `{name}` has changed since its copies were made. It is now {build}."));
            // An engine that had the same binaries may only be left out of this lab.
            if was.kits.iter().all(|other| other.binaries != kit.binaries || other.successor(engines).is_some()) {
                is_outdated = true;
                self.kits
                    .extend(engines.iter().all(|engine| engine.kit.sha256 != kit.sha256).then(|| kit.sha256.clone()));
            }
        }
        is_outdated
    }

    pub fn bytes(&self) -> u64 {
        self.entries.iter().map(|entry| files::total_size(entry)).sum()
    }

    pub fn remove(&self, workspace: &Workspace) -> Result<()> {
        self.entries.iter().try_for_each(|entry| workspace.own.remove(entry))?;
        self.inherited.iter().try_for_each(|(entry, lineage)| lineage.record(entry))
    }
}

/// `None` if the recipe has no use for the entry.
fn lineage_in(recipe: &Recipe, entry: &Path, workspace: &Workspace, engines: &[Engine]) -> Option<Lineage> {
    let engine = recipe.copies.iter().position(|copy| workspace.copy(&copy.key) == entry);
    let is_backup = recipe.backup.as_ref().is_some_and(|backup| workspace.backup(&backup.key) == entry);
    (is_backup || engine.is_some()).then(|| Lineage::of(recipe, engines, engine))
}
