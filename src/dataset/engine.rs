//! An engine of the matrix with its kit and its configuration, which can be given a root.

use std::collections::BTreeMap;

use anyhow::Result;

use super::work_dir::WorkDir;
use crate::firebird::config::Config;
use crate::firebird::installation::AddedFile;
use crate::firebird::root::Root;
use crate::firebird::versions::Version;
use crate::kit::Kit;
use crate::matrix::EngineSpec;
use crate::support::files;

/// An engine of the matrix, together with its kit and its configuration.
pub struct ResolvedEngine {
    pub spec: EngineSpec,
    pub kit: Kit,
    pub config: Config,
    /// The SHA-256 of each file that is added to the kit, by its relative path there.
    pub added_files: BTreeMap<String, String>,
    /// An engine that is not measured only backs up a source that is too old for the others. Such
    /// engines come last.
    pub is_measured: bool,
}

impl ResolvedEngine {
    pub fn new(spec: EngineSpec, kit: Kit, config: Config) -> Result<Self> {
        let mut added_files = BTreeMap::new();
        for AddedFile { path_in_kit, file } in &spec.added_files {
            added_files.insert(path_in_kit.display().to_string(), files::sha256(file)?);
        }
        Ok(Self {
            spec,
            kit,
            config,
            added_files,
            is_measured: true,
        })
    }

    /// Gives the engine a private root in the work folder, whose inventory must allow `name`.
    pub fn create_root(&self, work_dir: &WorkDir, name: &str, config: &Config) -> Result<Root> {
        let folder = work_dir.root(name);
        Root::create(
            &self.kit.installation,
            &self.spec.added_files,
            &work_dir.own,
            &folder,
            config,
        )
    }

    pub fn version(&self) -> Version {
        self.kit.installation.build.version
    }

    /// A hash that stays the same while a snapshot's binaries change.
    pub(super) fn identity(&self) -> String {
        let added: Vec<_> = self
            .spec
            .added_files
            .iter()
            .map(|added| {
                [
                    added.path_in_kit.to_string_lossy(),
                    added.file.to_string_lossy(),
                ]
            })
            .collect();
        files::digest(&(self.spec.kit.identity(), added))
    }

    /// A hash that is the same for engines that run the same binaries.
    pub(super) fn binaries(&self) -> String {
        files::digest(&(&self.kit.sha256, self.version(), &self.added_files))
    }
}
