//! From a source or a generator to one ODS-matched copy per engine.

mod copy;
pub mod generator;
mod lineage;
mod recipe;
mod remedy;
mod source;
mod space;
mod workshop;
mod workspace;

use std::collections::BTreeMap;

use anyhow::Result;

pub use copy::Master;
pub use lineage::Superseded;
pub use recipe::{Recipe, reader_for};
pub use source::{Source, generated};
pub use space::Space;
pub use workshop::Workshop;
pub use workspace::Workspace;

use crate::files;
use crate::firebird::config::Config;
use crate::firebird::version::Version;
use crate::kit::Kit;
use crate::matrix;

/// An engine of the matrix, with its kit.
pub struct Engine {
    pub plan: matrix::Engine,
    pub kit: Kit,
    pub config: Config,
    /// The SHA-256 of each file added to the kit, by its place.
    pub added_files: BTreeMap<String, String>,
    /// If not, it is only there to back up a source that is too old for the others. Such engines come last.
    pub is_measured: bool,
}

impl Engine {
    pub fn new(plan: matrix::Engine, kit: Kit, config: Config) -> Result<Self> {
        let hashes =
            plan.added_files.iter().map(|(place, file)| Ok((place.display().to_string(), files::sha256(file)?)));
        Ok(Self { added_files: hashes.collect::<Result<_>>()?, plan, kit, config, is_measured: true })
    }

    pub fn version(&self) -> Version {
        self.kit.installation.build.version
    }

    /// The same from night to night, while a snapshot's binaries change.
    pub fn identity(&self) -> String {
        let added = self.plan.added_files.iter().map(|(place, file)| [place, file].map(|path| path.to_string_lossy()));
        files::digest(&(self.plan.kit.identity(), added.collect::<Vec<_>>()))
    }

    /// The same for engines that run the same binaries.
    pub fn binaries(&self) -> String {
        files::digest(&(&self.kit.sha256, self.version(), &self.added_files))
    }
}
