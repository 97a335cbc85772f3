//! The engines as they are set up for untimed work, and the making of the one backup that all copies come from.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::lineage::Lineage;
use super::recipe::{BackupRecipe, Recipe};
use super::source::{Source, USE_A_BACKUP};
use super::workspace::{MANIFEST, Workspace};
use super::{Engine, generator};
use crate::error::refuse;
use crate::firebird::backup::BackupHeader;
use crate::firebird::config::Config;
use crate::firebird::header::Header;
use crate::firebird::job::{Job, Property, RestoreOptions};
use crate::firebird::root::{Root, Statements};
use crate::firebird::sql::Database;
use crate::results::Via;
use crate::ui::Step;
use crate::{files, interrupt, kit};

pub struct Workshop<'a> {
    pub workspace: &'a Workspace,
    pub engines: &'a [Engine],
    /// By `Engine::binaries`. The matrix's config has no part in them, so it cannot shape a copy.
    roots: BTreeMap<String, Root>,
}

impl<'a> Workshop<'a> {
    /// Every kit passes its smoke test here.
    pub fn open(workspace: &'a Workspace, engines: &'a [Engine], via: Via) -> Result<Self> {
        let mut roots = BTreeMap::new();
        for engine in engines {
            if !roots.contains_key(&engine.binaries()) {
                let (kit, folder) = (&engine.kit.installation, workspace.root(&format!("p{}", roots.len() + 1)));
                let root =
                    Root::create(kit, &engine.plan.added_files, &folder, &workspace.folder, &Config::for_preparing())?;
                kit::smoke_test(kit, &root, via, &workspace.scratch())?;
                roots.insert(engine.binaries(), root);
            }
        }
        Ok(Self { workspace, engines, roots })
    }

    pub(super) fn root(&self, engine: usize) -> &Root {
        &self.roots[&self.engines[engine].binaries()]
    }

    pub(super) fn label(&self, doing: &str, recipe: &Recipe, engine: usize) -> String {
        format!("{doing} {} on {}", recipe.database.name, self.engines[engine].version().release())
    }

    /// The backup that the copies are restored from, made now if it is not cached.
    pub fn backup(&self, recipe: &Recipe) -> Result<PathBuf> {
        let plan = recipe.backup.as_ref().context("`files:` have no backup")?;
        let folder = self.workspace.backup(&plan.key);
        let backup = folder.join("source.fbk");
        if files::read_manifest::<u64>(&folder.join(MANIFEST))
            .is_none_or(|bytes| files::size(&backup).ok() != Some(bytes))
        {
            files::recreate(&folder)?;
            Lineage::of(recipe, self.engines, None).record(&folder)?;
            self.make_backup(recipe, plan, &backup).inspect_err(|_| drop(files::remove(&folder)))?;
            files::sync(&backup)?;
            files::write_json(&folder.join(MANIFEST), &files::size(&backup)?)?;
        }
        Ok(backup)
    }

    fn make_backup(&self, recipe: &Recipe, plan: &BackupRecipe, backup: &Path) -> Result<()> {
        let Some(maker) = plan.maker else { return recipe.source.originals()[0].copy_to(backup) };
        let (root, database) = (self.root(maker), backup.with_file_name("source.fdb"));
        let generate = |page_size: u32, statements: Statements, expected: Option<u64>| {
            let mut step = Step::begin(self.label("Generating", recipe, maker), expected);
            root.sql(&database, Some(page_size), statements, &mut |_| step.reached(files::size(&database).unwrap_or(0)))
                .map(drop)
        };
        match &recipe.source {
            Source::Generated { size, seed } => {
                generate(8192, Box::new(generator::statements(*size, *seed)), Some(size.0))?
            }
            Source::Scripted(script) => {
                let page_size = recipe.database.shape.page_size.unwrap_or(8192);
                generate(page_size, Box::new(script.statements.iter().cloned()), None)
                    .with_context(|| script.name.clone())?;
            }
            Source::Backup(original, _) => {
                original.copy_to(backup)?;
                let options =
                    RestoreOptions { switches: recipe.database.restore_switches.clone(), ..RestoreOptions::default() };
                self.restore(recipe, maker, backup, &database, options)?;
                files::remove(backup)?;
            }
            Source::Database(..) | Source::Files(_) => {
                recipe.source.originals()[0].copy_to(&database)?;
                self.make_safe(maker, &database)?;
            }
        }

        let job = Job::Backup { database: database.clone(), backup: backup.to_owned(), workers: None };
        let mut step = Step::begin(self.label("Backing up", recipe, maker), Some(files::size(&database)?));
        match plan.older_gbak.map(|older| &self.engines[older]) {
            None => root.perform(&job, &mut |bytes| step.reached(bytes)).context("the backup of the source failed")?,
            Some(older) => root.back_up_for(&older.kit.installation, &job, &mut |bytes| step.reached(bytes)).map_err(|error| {
                let cause = format!("the gbak of `{}` could not back up the newer source: {error:#}", older.plan.name);
                refuse(cause, "The database may use features that the older version lacks. Use `files:`, or leave that engine out.")
            })?,
        };
        BackupHeader::read(backup)?;
        files::remove(&database)
    }

    /// A restore that is not complete in every way is an error, never a small fast database.
    pub(super) fn restore(
        &self,
        recipe: &Recipe,
        engine: usize,
        backup: &Path,
        database: &Path,
        options: RestoreOptions,
    ) -> Result<()> {
        let root = self.root(engine);
        let mut step = Step::begin(self.label("Restoring", recipe, engine), Some(files::size(backup)? * 2));
        let job = Job::Restore { backup: backup.to_owned(), database: database.to_owned(), options };
        let restored = root.perform(&job, &mut |bytes| step.reached(bytes)).and_then(|_| {
            let unbuilt = Database::open(root, database)?.unbuilt_indices()?;
            anyhow::ensure!(unbuilt.is_empty(), "it left these indices inactive: {}", unbuilt.join(", "));
            Ok(())
        });
        interrupt::check()?;
        restored.map_err(|error| {
            let cause = format!("{error:#}");
            refuse(
                format!("the restore on `{}` failed: {cause}", self.engines[engine].plan.name),
                restore_remedy(&cause),
            )
        })
    }

    /// Brings a copy online and stops its automatic sweep. The first attach is confined like every other, so a
    /// shadow outside the work folder makes it fail instead of being written.
    pub(super) fn make_safe(&self, engine: usize, database: &Path) -> Result<()> {
        let (root, header) = (self.root(engine), Header::read(database)?);
        let changes = [
            (header.shut_down, Property::Online),
            (header.read_only, Property::ReadWrite),
            (header.replica, Property::NotReplica),
            (header.sweep_interval != Some(0), Property::NoAutomaticSweep),
        ];
        let others = changes
            .into_iter()
            .filter(|(is_needed, _)| *is_needed)
            .try_for_each(|(_, property)| self.set(engine, database, property))
            .and_then(|()| Database::open(root, database)?.other_files());
        let shadow = match others {
            Ok(others) if others.is_empty() => return Ok(()),
            Ok(others) => others.join(", "),
            Err(error) if format!("{error:#}").contains("is not allowed by server configuration") => {
                format!("{error:#}")
            }
            Err(error) => return Err(error),
        };
        Err(refuse(format!("the database has a shadow, which work on a copy could overwrite ({shadow})"), USE_A_BACKUP))
    }

    pub(super) fn set(&self, engine: usize, database: &Path, property: Property) -> Result<()> {
        self.root(engine).perform(&Job::Set { database: database.to_owned(), property }, &mut |_| ()).map(drop)
    }
}

fn restore_remedy(cause: &str) -> &'static str {
    const KNOWN: [(&[&str], &str); 5] = [
        (
            &["malformed", "transliterate"],
            "The backup holds text that is not valid in its character set, as backups from Firebird 2.x often do. Name the real \
             one, for example `restore_switches: -fix_fss_data WIN1252 -fix_fss_metadata WIN1252`.",
        ),
        (
            &["udf", "module name or entrypoint", "function"],
            "The database needs a UDF library. Add it to each engine: `add_files: { file: site_udf.dll, to: UDF }`.",
        ),
        (
            &["collation", "icu"],
            "The database needs a collation or an ICU version that this kit lacks. Add its libraries with `add_files:`.",
        ),
        (
            &["duplicate value", "violation of", "validation error", "cannot commit index"],
            "The data breaks a constraint or an index, so production could not restore this backup either. Mend the data. For \
             CHECK and NOT NULL constraints, `restore_switches: -no_validity` passes over them.",
        ),
        (
            &["end of file", "eof", "offline", "volume", "expected", "unexpected", "do not recognize"],
            "The backup is truncated or damaged. Copy it again, or make a new one.",
        ),
    ];
    let cause = cause.to_lowercase();
    let known = KNOWN.iter().find(|(signs, _)| signs.iter().any(|sign| cause.contains(sign)));
    known.map_or("Check that `gbak -c` restores this backup outside the lab.", |(_, remedy)| remedy)
}
