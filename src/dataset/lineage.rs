//! Each entry of the cache records which source and which kits it was made from.

use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::engine::ResolvedEngine;
use super::recipe::Recipe;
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
    /// There is one for every engine that runs binaries which had a part in the entry.
    pub kits: Vec<UsedKit>,
}

/// This is the kit that one engine had when the entry was made.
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
        Self::made_by(&backup_makers(recipe), recipe, engines)
    }

    pub fn of_copy(recipe: &Recipe, engines: &[ResolvedEngine], engine: usize) -> Self {
        let mut makers = backup_makers(recipe);
        makers.push(engine);
        Self::made_by(&makers, recipe, engines)
    }

    fn made_by(makers: &[usize], recipe: &Recipe, engines: &[ResolvedEngine]) -> Self {
        let used: Vec<String> = makers
            .iter()
            .map(|&index| engines[index].binaries())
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
        }
    }

    pub fn read(entry: &Path) -> Option<Self> {
        files::read_manifest(&entry.join(LINEAGE_FILE))
    }

    pub fn record(&self, entry: &Path) -> Result<()> {
        files::write_json(&entry.join(LINEAGE_FILE), self)
    }

    /// Whether some engine may still run these binaries. It may only be left out of this lab.
    pub fn is_still_used(&self, kit: &UsedKit, engines: &[ResolvedEngine]) -> bool {
        self.unreplaced_binaries(engines).contains(&kit.binaries)
    }

    /// The lineage without those engines that have moved on, and have left their binaries to
    /// other engines. `None` if there are no such engines.
    pub fn without_replaced(mut self, engines: &[ResolvedEngine]) -> Option<Self> {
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

fn backup_makers(recipe: &Recipe) -> Vec<usize> {
    let Some(backup) = &recipe.backup else {
        return Vec::new();
    };
    [backup.maker, backup.older_gbak]
        .into_iter()
        .flatten()
        .collect()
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
