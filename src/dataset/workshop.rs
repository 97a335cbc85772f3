//! The engines as they are set up for untimed work, and the making of the one backup that all copies come from.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::lineage::Lineage;
use super::recipe::{BackupRecipe, Recipe};
use super::remedy::explain;
use super::source::{Source, USE_A_BACKUP};
use super::workspace::{MANIFEST, Workspace};
use super::{Engine, generator};
use crate::error::{Refusal, refuse};
use crate::firebird::backup::BackupHeader;
use crate::firebird::conditions::{Condition, Conditions, Failure};
use crate::firebird::config::Config;
use crate::firebird::gbak_output;
use crate::firebird::header::Header;
use crate::firebird::job::{Job, Property, RestoreOptions};
use crate::firebird::root::{Root, Statements};
use crate::firebird::sql::Database;
use crate::results::Via;
use crate::ui::Step;
use crate::{files, kit};

const WARNINGS: &str = "warnings.json";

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
                    Root::create(kit, &engine.plan.added_files, &workspace.own, &folder, &Config::for_preparing())?;
                let via = if engine.is_measured { via } else { root.untimed_via() };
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
        let recorded_bytes = files::read_manifest::<u64>(&folder.join(MANIFEST));
        let is_whole = recorded_bytes.is_some() && recorded_bytes == files::size(&backup).ok();
        let lacks_warnings = recipe.is_restored_twice() && !folder.join(WARNINGS).exists();
        if !is_whole || lacks_warnings {
            self.workspace.own.recreate(&folder)?;
            Lineage::of(recipe, self.engines, None).record(&folder)?;
            self.make_backup(recipe, plan, &backup).inspect_err(|_| drop(self.workspace.own.remove(&folder)))?;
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
                generate(page_size, Box::new(script.statements()), None).with_context(|| script.name.clone())?;
            }
            Source::Backup(original, _) => {
                original.copy_to(backup)?;
                let options =
                    RestoreOptions { switches: recipe.database.restore_switches.clone(), ..RestoreOptions::default() };
                let warnings = self.restore(recipe, maker, backup, &database, options)?;
                let release = self.engines[maker].version().release();
                let warnings: Vec<String> = warnings
                    .iter()
                    .map(|warning| format!("on the way down, in the restore on {release}: {warning}"))
                    .collect();
                files::write_json(&backup.with_file_name(WARNINGS), &warnings)?;
                self.workspace.own.remove(backup)?;
            }
            Source::Database(..) | Source::Files(_) => {
                recipe.source.originals()[0].copy_to(&database)?;
                self.make_safe(maker, &database)?;
            }
        }

        let job = Job::Backup {
            database: database.clone(),
            backup: backup.to_owned(),
            workers: None,
            collects_garbage: false,
        };
        let mut step = Step::begin(self.label("Backing up", recipe, maker), Some(files::size(&database)?));
        match plan.older_gbak.map(|older| &self.engines[older]) {
            None => root.perform(&job, &mut |bytes| step.reached(bytes)).map_err(|error| {
                let context = format!("the backup of the source on `{}` failed", self.engines[maker].plan.name);
                explain(error.context(context), Some("Check that `gbak -b -g` backs it up outside the lab."))
            })?,
            Some(older) => root.back_up_for(&older.kit.installation, &job, &mut |bytes| step.reached(bytes)).map_err(|error| {
                if error.is::<Refusal>() {
                    return error;
                }
                let cause = format!("the gbak of `{}` could not back up the newer source: {error:#}", older.plan.name);
                refuse(cause, "The database may use features that the older version lacks. Use `files:`, or leave that engine out.")
            })?,
        };
        BackupHeader::read(backup)?;
        self.workspace.own.remove(&database)
    }

    /// Returns gbak's warnings. A restore that is not complete in every way is an error, never a small fast database.
    pub(super) fn restore(
        &self,
        recipe: &Recipe,
        engine: usize,
        backup: &Path,
        database: &Path,
        options: RestoreOptions,
    ) -> Result<Vec<String>> {
        let root = self.root(engine);
        let mut step = Step::begin(self.label("Restoring", recipe, engine), Some(files::size(backup)? * 2));
        let job = Job::Restore { backup: backup.to_owned(), database: database.to_owned(), options };
        let (output, outcome) = root.attempt(&job, &root.untimed_command(&job)?, &mut |bytes| step.reached(bytes))?;
        let warnings = gbak_output::warnings(&output);
        let failure = match outcome.failure {
            Some(failure) => Some(failure),
            None => unbuilt_indices(root, database)?,
        };
        let Some(mut failure) = failure else { return Ok(warnings) };
        add_likely_cause(&mut failure, &output, &warnings);
        let error = failure.into_error().context(format!("the restore on `{}` failed", self.engines[engine].plan.name));
        Err(explain(error, Some("Check that `gbak -c` restores this backup outside the lab.")))
    }

    /// The warnings of the restore that the recipe's backup was made from, if it was made from one.
    pub(super) fn backup_warnings(&self, recipe: &Recipe) -> Vec<String> {
        let folder = recipe.backup.as_ref().map(|plan| self.workspace.backup(&plan.key));
        folder.and_then(|folder| files::read_manifest(&folder.join(WARNINGS))).unwrap_or_default()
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
            Err(error) if Failure::shows(&error, Condition::AccessDenied) => format!("{error:#}"),
            Err(error) => return Err(error),
        };
        Err(refuse(format!("the database has a shadow, which work on a copy could overwrite ({shadow})"), USE_A_BACKUP))
    }

    pub(super) fn set(&self, engine: usize, database: &Path, property: Property) -> Result<()> {
        self.root(engine).perform(&Job::Set { database: database.to_owned(), property }, &mut |_| ()).map(drop)
    }
}

fn unbuilt_indices(root: &Root, database: &Path) -> Result<Option<Failure>> {
    let unbuilt = Database::open(root, database)?.unbuilt_indices()?;
    if unbuilt.is_empty() {
        return Ok(None);
    }
    Ok(Some(Failure::new(format!("it left these indices inactive: {}", unbuilt.join(", ")))))
}

/// What gbak leaves unsaid when a restore fails.
fn add_likely_cause(failure: &mut Failure, output: &str, warnings: &[String]) {
    if gbak_output::errors(output).any(|error| error.starts_with("cannot commit index ")) {
        // An index on an expression needs the functions in it, and only a warning says that one is missing.
        failure.conditions.extend(Conditions::of_lines(warnings.iter().flat_map(|warning| warning.split("; "))));
    } else if gbak_output::wanted_another_volume(output) {
        failure.conditions.add(Condition::DamagedBackup, "gbak asked for another volume");
    }
}
