//! The builder sets the engines up for untimed work, and makes a copy safe for them to open.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;

use super::engine::ResolvedEngine;
use super::master::MasterCopy;
use super::recipe::Recipe;
use super::remedy::USE_A_BACKUP;
use super::work_dir::WorkDir;
use crate::firebird::catalog::Catalog;
use crate::firebird::conditions::Condition;
use crate::firebird::config::Config;
use crate::firebird::failure::Failure;
use crate::firebird::header::DatabaseHeader;
use crate::firebird::job::{Job, Property};
use crate::firebird::root::Root;
use crate::kit;
use crate::results::Via;
use crate::support::error::refuse;
use crate::support::progress::Progress;

/// The builder follows recipes, and so makes backups and copies. Its methods take an engine's
/// index in `engines`.
pub struct CopyBuilder<'a> {
    pub work_dir: &'a WorkDir,
    pub engines: &'a [ResolvedEngine],
    /// These go by `ResolvedEngine::binaries`. The matrix's config has no part in them, so it
    /// cannot shape a copy.
    roots: BTreeMap<String, Root>,
}

impl<'a> CopyBuilder<'a> {
    /// Gives each kit a root, in which it must pass its smoke test.
    pub fn open(work_dir: &'a WorkDir, engines: &'a [ResolvedEngine], via: Via) -> Result<Self> {
        let mut roots = BTreeMap::new();
        for engine in engines {
            if roots.contains_key(&engine.binaries()) {
                continue;
            }
            let installation = &engine.kit.installation;
            let folder = work_dir.root(&format!("p{}", roots.len() + 1));
            let config = Config::for_preparing();
            let root = Root::create(
                installation,
                &engine.spec.added_files,
                &work_dir.own,
                &folder,
                &config,
            )?;
            let via = if engine.is_measured {
                via
            } else {
                root.untimed_via()
            };
            kit::smoke_test(installation, &root, via, &work_dir.scratch())?;
            roots.insert(engine.binaries(), root);
        }
        Ok(Self {
            work_dir,
            engines,
            roots,
        })
    }

    pub(super) fn root(&self, engine: usize) -> &Root {
        &self.roots[&self.engines[engine].binaries()]
    }

    pub(super) fn engine_name(&self, engine: usize) -> &str {
        &self.engines[engine].spec.name
    }

    /// Shows a step such as "Restoring orders on 5.0.4".
    pub(super) fn begin_step(
        &self,
        verb: &str,
        recipe: &Recipe,
        engine: usize,
        expected_bytes: Option<u64>,
    ) -> Progress {
        let release = self.engines[engine].version().release();
        let label = format!("{verb} {} on {release}", recipe.database.name);
        Progress::begin(label, expected_bytes)
    }

    pub(super) fn set(&self, engine: usize, database: &Path, property: Property) -> Result<()> {
        self.root(engine)
            .perform(&Job::set(database, property), &mut |_| ())?;
        Ok(())
    }

    /// Gives a fresh copy of `master` its database triggers back.
    pub fn enable_triggers(&self, engine: usize, master: &MasterCopy, copy: &Path) -> Result<()> {
        Catalog::of(self.root(engine), copy).enable_triggers(&master.facts.trigger_names)
    }

    /// Brings a copy online, stops its automatic sweep, drops its difference file, and refuses it if
    /// it has a shadow. The first attach is confined like every other, so a shadow makes it fail
    /// instead of being written.
    pub(super) fn make_safe(&self, engine: usize, database: &Path) -> Result<()> {
        let header = DatabaseHeader::read(database)?;
        let shadow = match self.bring_online(engine, database, &header) {
            Ok(other_files) if other_files.is_empty() => return Ok(()),
            Ok(other_files) => other_files.join(", "),
            Err(error) if Failure::shows(&error, Condition::AccessDenied) => format!("{error:#}"),
            Err(error) => return Err(error),
        };
        let cause =
            format!("the database has a shadow, which work on a copy could overwrite ({shadow})");
        Err(refuse(cause, USE_A_BACKUP))
    }

    /// Returns the other files that the database names.
    fn bring_online(
        &self,
        engine: usize,
        database: &Path,
        header: &DatabaseHeader,
    ) -> Result<Vec<String>> {
        if header.shut_down {
            self.set(engine, database, Property::Online)?;
        }
        if header.read_only {
            self.set(engine, database, Property::ReadWrite)?;
        }
        if header.replica {
            self.set(engine, database, Property::NotReplica)?;
        }
        if header.sweep_interval != Some(0) {
            self.set(engine, database, Property::NoAutomaticSweep)?;
        }
        Catalog::of(self.root(engine), database).other_files_after_dropping_the_delta()
    }
}
