//! One engine with one database, as a check works with them.

use std::path::PathBuf;

use anyhow::Result;

use crate::dataset::{CopyBuilder, Recipe, ResolvedEngine};
use crate::firebird::config::Config;
use crate::firebird::root::Root;
use crate::lab::PreparedLab;

/// Firebird 4.0 turned UDFs off, and no longer ships their libraries.
pub const FIRST_MAJOR_WITHOUT_UDFS: u32 = 4;

/// The baseline, or the engine that is held against it.
pub struct CheckSide<'a> {
    pub lab: &'a PreparedLab,
    pub builder: &'a CopyBuilder<'a>,
    pub recipe: &'a Recipe,
    /// The engine's index in the plan.
    pub index: usize,
    /// It has the engine's own configuration and libraries, so no stored code may run in it.
    pub root: Root,
    /// It tells this side's files from the other's.
    role: &'static str,
}

/// Both sides of one check.
pub struct CheckPair<'a> {
    pub baseline: CheckSide<'a>,
    pub engine: CheckSide<'a>,
}

/// A database that a check may change as it likes. Its database triggers are inactive.
pub struct ThrowawayCopy {
    pub path: PathBuf,
    /// The names of those that are active in the source, quoted for SQL.
    pub database_triggers: Vec<String>,
}

impl<'a> CheckSide<'a> {
    pub fn new(
        lab: &'a PreparedLab,
        builder: &'a CopyBuilder<'a>,
        recipe: &'a Recipe,
        index: usize,
        role: &'static str,
    ) -> Result<Self> {
        let engine = &lab.engines[index];
        Ok(Self {
            root: create_root(lab, engine, role, &engine.config)?,
            lab,
            builder,
            recipe,
            index,
            role,
        })
    }

    pub fn resolved(&self) -> &'a ResolvedEngine {
        &self.lab.engines[self.index]
    }

    pub fn name(&self) -> &'a str {
        &self.resolved().spec.name
    }

    pub fn major(&self) -> u32 {
        self.resolved().version().major()
    }

    /// `purpose` is one word, which tells it from this side's other roots.
    pub fn further_root(&self, purpose: &str, config: &Config) -> Result<Root> {
        let name = format!("{}{purpose}", self.role);
        create_root(self.lab, self.resolved(), &name, config)
    }

    /// A path for a file of this side's. The folder is emptied after each check.
    pub fn scratch_file(&self, name: &str) -> PathBuf {
        scratch_folder(self.lab).join(format!("{}-{name}", self.role))
    }
}

impl CheckPair<'_> {
    pub fn database(&self) -> &str {
        &self.engine.recipe.database.name
    }

    /// Whether a UDF that works in production stops working, whatever libraries the lab has.
    pub fn loses_udfs(&self) -> bool {
        self.baseline.major() < FIRST_MAJOR_WITHOUT_UDFS
            && self.engine.major() >= FIRST_MAJOR_WITHOUT_UDFS
    }
}

pub fn scratch_folder(lab: &PreparedLab) -> PathBuf {
    lab.work_dir.scratch().join("check")
}

fn create_root(
    lab: &PreparedLab,
    engine: &ResolvedEngine,
    name: &str,
    config: &Config,
) -> Result<Root> {
    Root::create(
        &engine.kit.installation,
        &engine.spec.added_files,
        &lab.work_dir.own,
        &lab.work_dir.root(&format!("check-{name}")),
        config,
    )
}
