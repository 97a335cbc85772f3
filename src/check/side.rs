//! One engine with one database, as a check works with them.

use std::path::PathBuf;

use anyhow::Result;

use super::older_production::OlderProduction;
use crate::dataset::{CopyBuilder, CopyContent, Recipe, ResolvedEngine, ScratchCopy};
use crate::firebird::config::Config;
use crate::firebird::root::Root;
use crate::lab::PreparedLab;

/// Firebird 4.0 turned UDFs off, and no longer ships their libraries.
pub const FIRST_MAJOR_WITHOUT_UDFS: u32 = 4;

/// The baseline, or the engine that is compared with it.
pub struct CheckSide<'a> {
    pub lab: &'a PreparedLab,
    pub builder: &'a CopyBuilder<'a>,
    pub recipe: &'a Recipe,
    /// The engine's index in the plan.
    pub index: usize,
    /// The root with the engine's own configuration and libraries. No stored code may run in it.
    pub root: Root,
    place: SidePlace<'a>,
}

/// Where one side keeps its roots and its copies.
struct SidePlace<'a> {
    lab: &'a PreparedLab,
    engine: &'a ResolvedEngine,
    /// The database's block in `databases.conf`.
    block: &'a Config,
    /// The word that tells this side's files from the other's.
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
    /// Keeps the file, if it is a copy of a master.
    pub(super) _scratch_copy: Option<ScratchCopy>,
}

impl<'a> CheckSide<'a> {
    /// `database` and `index` are indices in the plan.
    pub fn new(
        lab: &'a PreparedLab,
        builder: &'a CopyBuilder<'a>,
        database: usize,
        index: usize,
        role: &'static str,
    ) -> Result<Self> {
        let engine = &lab.engines[index];
        let place = SidePlace {
            lab,
            engine,
            block: &lab.blocks[database][index],
            role,
        };
        Ok(Self {
            root: place.create_root("", &engine.config)?,
            lab,
            builder,
            recipe: &lab.recipes[database],
            index,
            place,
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
        self.place.create_root(purpose, config)
    }

    /// A path in a folder that is emptied after each check.
    pub fn path_of_copy(&self, content: CopyContent) -> PathBuf {
        self.place.path_of_copy(content)
    }
}

impl SidePlace<'_> {
    fn path_of_copy(&self, content: CopyContent) -> PathBuf {
        let name = match content {
            CopyContent::Metadata => "metadata",
            CopyContent::Data => "data",
        };
        scratch_folder(self.lab).join(format!("{}-{name}.fdb", self.role))
    }

    fn create_root(&self, purpose: &str, config: &Config) -> Result<Root> {
        let name = format!("check-{}{purpose}", self.role);
        let root = self.engine.create_root(&self.lab.work_dir, &name, config)?;
        root.set_block(self.block);
        Ok(root)
    }
}

impl CheckPair<'_> {
    pub fn database(&self) -> &str {
        &self.engine.recipe.database.name
    }

    /// Whether a UDF that works in production stops working, whatever libraries the lab has.
    pub fn loses_udfs(&self) -> bool {
        self.crosses(FIRST_MAJOR_WITHOUT_UDFS)
    }

    /// Whether the engine has what came with this major version, and production lacks it.
    pub fn crosses(&self, major: u32) -> bool {
        self.production_major() < major && major <= self.engine.major()
    }

    pub fn older_production(&self) -> Option<OlderProduction> {
        let major = self.engine.recipe.source.major_of_writer()?;
        (major < self.baseline.major()).then_some(OlderProduction { major })
    }

    /// The major version that the application's clients were built for.
    pub fn client_major(&self) -> u32 {
        let named = self.engine.lab.plan.client_major;
        named.unwrap_or(self.production_major())
    }

    fn production_major(&self) -> u32 {
        self.older_production()
            .map_or(self.baseline.major(), |older| older.major)
    }
}

pub fn scratch_folder(lab: &PreparedLab) -> PathBuf {
    lab.work_dir.scratch().join("check")
}
