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
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Lineage {
    /// Like the entry's key, but from the places of the source and the kits instead of their content.
    pub line: String,
    pub source: String,
    /// `None` for a backup.
    pub binaries: Option<String>,
    pub kit_sha256: Option<String>,
}

impl Lineage {
    pub fn record(&self, entry: &Path) -> Result<()> {
        Ok(fs_err::write(entry.join(FILE), serde_json::to_vec(self)?)?)
    }
}

#[derive(Default)]
pub struct Superseded {
    entries: Vec<PathBuf>,
    /// The hashes of the kits that they were made with, and that no engine has now.
    pub kits: Vec<String>,
    /// What has changed, in sentences.
    pub changes: Vec<String>,
}

impl Superseded {
    pub fn find(workspace: &Workspace, recipes: &[Recipe], engines: &[Engine]) -> Result<Self> {
        let mut wanted = Vec::new();
        for recipe in recipes {
            let backup = recipe.backup.iter().map(|backup| (workspace.backup(&backup.key), &backup.lineage, None));
            let copies = recipe.copies.iter().zip(engines);
            let copies = copies.map(|(copy, engine)| (workspace.copy(&copy.key), &copy.lineage, Some(engine)));
            wanted.extend(backup.chain(copies).map(|(entry, lineage, engine)| (entry, lineage, recipe, engine)));
        }
        let mut found = Self::default();
        for entry in workspace.cached()?.into_iter().filter(|entry| wanted.iter().all(|(used, ..)| used != entry)) {
            let Some(was) = files::read_manifest::<Lineage>(&entry.join(FILE)) else { continue };
            let Some((_, now, recipe, engine)) = wanted.iter().find(|(_, now, ..)| now.line == was.line) else {
                continue;
            };
            if now.source != was.source {
                found
                    .changes
                    .push(format!("The source of `{}` has changed since its copies were made.", recipe.database.name));
            }
            if let Some(engine) = engine.filter(|_| now.binaries != was.binaries) {
                let (name, build) = (&engine.plan.name, &engine.kit.installation.build.name);
                found
                    .changes
                    .push(format!("The kit of `{name}` has changed since its copies were made. It is now {build}."));
            }
            found.kits.extend(was.kit_sha256.filter(|hash| engines.iter().all(|engine| engine.kit.sha256 != *hash)));
            found.entries.push(entry);
        }
        found.changes.sort();
        found.changes.dedup();
        Ok(found)
    }

    pub fn bytes(&self) -> u64 {
        self.entries.iter().map(|entry| files::total_size(entry)).sum()
    }

    pub fn remove(&self) -> Result<()> {
        self.entries.iter().try_for_each(|entry| files::remove(entry))
    }
}
