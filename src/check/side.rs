//! One engine with one database, as a check works with them.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use itertools::Itertools;

use super::engines::{Engines, TIME_TO_COMPILE};
use crate::changes::Upgrade;
use crate::dataset::{CopyBuilder, CopyContent, CopyOrder, Recipe, ResolvedEngine};
use crate::firebird::config::Config;
use crate::firebird::root::Root;
use crate::firebird::versions::SystemTables;
use crate::lab::{PreparedLab, make_room_for_two_copies};
use crate::matrix::FixScripts;
use crate::support::files;
use crate::trial::{Pair, REPETITIONS, Tester};

/// The baseline, or the engine that is compared with it.
pub struct CheckSide<'a> {
    pub lab: &'a PreparedLab,
    pub builder: &'a CopyBuilder<'a>,
    pub recipe: &'a Recipe,
    /// The engine's index in the plan.
    pub index: usize,
    /// The engine's own configuration and libraries, so no stored code may run in this root.
    pub root: Root,
    system_tables: SystemTables,
    /// The database's block in `databases.conf`.
    block: &'a Config,
    /// The word that tells this side's files from the other's.
    role: &'static str,
}

pub type CheckPair<'a> = Pair<CheckSide<'a>>;

impl<'a> CheckSide<'a> {
    pub fn resolved(&self) -> &'a ResolvedEngine {
        &self.lab.engines[self.index]
    }

    pub fn name(&self) -> &'a str {
        &self.resolved().spec.name
    }

    pub fn major(&self) -> u32 {
        self.resolved().version().major()
    }

    /// `purpose` is one word, which tells the root from this side's others.
    pub fn further_root(&self, purpose: &str, config: &Config) -> Result<Root> {
        let name = format!("check-{}{purpose}", self.role);
        let root = self
            .resolved()
            .create_root(&self.lab.work_dir, &name, config)?;
        root.set_block(self.block);
        Ok(root)
    }

    /// A hash of this side's configuration.
    pub fn settings(&self) -> String {
        files::digest(&[&self.resolved().config, self.block].map(|config| {
            let settings = config.settings.iter();
            settings.map(|one| (&one.key, &one.value)).collect_vec()
        }))
    }

    /// A hash of the engine's name and configuration, and of all that its copy is made from.
    pub fn identity(&self) -> String {
        let copy = &self.recipe.copies[self.index].key;
        let database = &self.recipe.database.name;
        files::digest(&(self.name(), self.settings(), database, copy))
    }

    pub fn order(&self, content: CopyContent) -> CopyOrder<'a> {
        let name = match content {
            CopyContent::Metadata => "metadata",
            CopyContent::Data => "data",
        };
        CopyOrder {
            recipe: self.recipe,
            engine: self.index,
            path: scratch_folder(self.lab).join(format!("{}-{name}.fdb", self.role)),
            content,
        }
    }
}

impl<'a> CheckPair<'a> {
    /// Empties the folder of the copies. `database` and `engines` are indices in the plan.
    pub fn open(
        lab: &'a PreparedLab,
        builder: &'a CopyBuilder<'a>,
        database: usize,
        engines: Pair<usize>,
        recipes: Pair<&'a Recipe>,
    ) -> Result<Self> {
        lab.work_dir.own.recreate(&scratch_folder(lab))?;
        make_room_for_two_copies(lab, recipes.both())?;
        engines
            .zip(recipes)
            .zip(Pair::new("baseline", "engine"))
            .try_map(|((index, recipe), role)| {
                let engine = &lab.engines[index];
                let block = &lab.blocks[database][index];
                let root =
                    engine.create_root(&lab.work_dir, &format!("check-{role}"), &engine.config)?;
                root.set_block(block);
                Ok(CheckSide {
                    lab,
                    builder,
                    recipe,
                    index,
                    system_tables: root.system_tables()?,
                    root,
                    block,
                    role,
                })
            })
    }

    pub fn database(&self) -> &str {
        &self.engine.recipe.database.name
    }

    /// The scripts that the engine's copy gets.
    pub fn fix(&self) -> &FixScripts {
        &self.engine.recipe.copies[self.engine.index].fix
    }

    pub fn has_a_fix(&self) -> bool {
        !self.fix().is_empty()
    }

    /// The major version that wrote the source, where that is older than the baseline's.
    pub fn older_production(&self) -> Option<u32> {
        let major = self.engine.recipe.source.major_of_writer()?;
        (major < self.baseline.major()).then_some(major)
    }

    /// The move from production's major version to the engine's.
    pub fn upgrade(&self) -> Upgrade {
        let production = self.older_production().unwrap_or(self.baseline.major());
        Upgrade::between(production, self.engine.major())
            .of_engines(self.baseline.system_tables, self.engine.system_tables)
    }

    /// Each side in its own root, with the timeout for compiling.
    pub fn testers<'t>(&'t self, copies: Pair<&'t Path>) -> Pair<Tester<'t>> {
        self.as_ref().zip(copies).map(|(side, database)| Tester {
            name: side.name(),
            root: &side.root,
            database,
            timeout: TIME_TO_COMPILE,
            login: None,
        })
    }

    pub fn engines<'t>(&self, testers: Pair<Tester<'t>>, timeout: Duration) -> Engines<'t> {
        Engines {
            testers: testers.map(|side| Tester { timeout, ..side }),
            upgrade: self.upgrade(),
            is_production_older: self.older_production().is_some(),
            repetitions: REPETITIONS,
        }
    }
}

pub fn scratch_folder(lab: &PreparedLab) -> PathBuf {
    lab.work_dir.scratch().join("check")
}
