//! Makes a restored or copied file ready for use: safe to open, prepared, aged and counted.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;
use std::time::Instant;

use anyhow::Result;

use super::engine::ResolvedEngine;
use super::master::CopyFacts;
use super::original::USE_A_BACKUP;
use super::recipe::{CopyRecipe, Recipe};
use crate::firebird::conditions::Condition;
use crate::firebird::connection::Opening;
use crate::firebird::failure::Failure;
use crate::firebird::gbak_output::Warning;
use crate::firebird::gstat_output::Garbage;
use crate::firebird::header::DatabaseHeader;
use crate::firebird::job::{Job, Property};
use crate::firebird::page_map::lower_the_change_number;
use crate::firebird::root::Root;
use crate::firebird::schema::Catalog;
use crate::firebird::script::Script;
use crate::matrix::HeaderSettings;
use crate::support::error::refuse;
use crate::support::progress::Progress;
use crate::support::{files, interrupt};

/// One engine's untimed work on one file, for one recipe.
#[derive(Clone, Copy)]
pub struct Preparer<'a> {
    pub recipe: &'a Recipe,
    pub engine: &'a ResolvedEngine,
    pub root: &'a Root,
    pub database: &'a Path,
}

struct Prepared {
    /// The header before the preparation.
    found: DatabaseHeader,
    fix_after_seconds: Option<f64>,
}

/// The context of an error that comes from a statement of a fix.
#[derive(Debug)]
pub struct FailedFix {
    pub script: String,
    pub engine: String,
    pub failure: Failure,
}

impl fmt::Display for FailedFix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} failed on `{}`", self.script, self.engine)
    }
}

impl Preparer<'_> {
    pub fn engine_name(&self) -> &str {
        &self.engine.spec.name
    }

    /// Shows a step such as "Restoring orders on 5.0.4".
    pub fn begin_step(&self, verb: &str, expected_bytes: Option<u64>) -> Progress {
        let release = self.engine.version().release();
        let label = format!("{verb} {} on {release}", self.recipe.database.name);
        Progress::begin(label, expected_bytes)
    }

    /// Does a step that reads the whole file. `work` reports the bytes that it has read.
    fn step<T>(&self, verb: &str, work: impl FnOnce(&mut dyn FnMut(u64)) -> T) -> T {
        let mut progress = self.begin_step(verb, files::size(self.database).ok());
        work(&mut |bytes| progress.reached(bytes))
    }

    pub fn catalog(&self) -> Catalog<'_> {
        Catalog::of(self.root, self.database)
    }

    /// Turns the file into a master copy with the header that `copy` asks for.
    pub fn finish_master(&self, copy: &CopyRecipe, warnings: Vec<Warning>) -> Result<CopyFacts> {
        let facts = self.gather_facts(copy, warnings);
        facts.map_err(|error| self.naming_the_engine(error))
    }

    /// Makes a copy that has no master ready for a check. Returns the database triggers that it made
    /// inactive.
    pub fn finish_throwaway(
        &self,
        copy: &CopyRecipe,
        warnings: &mut Vec<Warning>,
    ) -> Result<Vec<String>> {
        let triggers = self
            .prepare(copy, warnings)
            .and_then(|_| self.catalog().disable_loadable_triggers());
        triggers.map_err(|error| self.naming_the_engine(error))
    }

    /// The error of a fix names the engine itself.
    fn naming_the_engine(&self, error: anyhow::Error) -> anyhow::Error {
        if error.is::<FailedFix>() {
            return error;
        }
        error.context(format!("on `{}`", self.engine_name()))
    }

    /// Returns the seconds that it took.
    pub fn run_fix(&self, script: &Script) -> Result<f64> {
        let start = Instant::now();
        let ran = self.step("Fixing", |progress| {
            self.root
                .run_script(self.database, Opening::Existing, script, progress)
        });
        let seconds = ran.map(|_| start.elapsed().as_secs_f64());
        seconds.map_err(|error| {
            let Some(failure) = error.downcast_ref::<Failure>() else {
                return error;
            };
            let remedy = "Correct the script. Nothing was checked or measured as if it had run.";
            refuse(failure.to_string(), remedy).context(FailedFix {
                script: script.name.clone(),
                engine: self.engine_name().to_owned(),
                failure: failure.clone(),
            })
        })
    }

    /// Takes out the restore's warnings about UDFs that a fix has since replaced or dropped.
    fn drop_outdated(&self, warnings: &mut Vec<Warning>) -> Result<()> {
        let udfs = self.catalog().udfs()?;
        warnings.retain(|Warning { messages, .. }| {
            let missing = messages.missing_function();
            missing.is_none_or(|name| udfs.contains(name))
        });
        Ok(())
    }

    /// Makes the file safe, and runs `fix_after` and `prepare`. Returns the header from before those.
    fn prepare(&self, copy: &CopyRecipe, warnings: &mut Vec<Warning>) -> Result<Prepared> {
        self.make_safe()?;
        let found = self.stop_forced_writes()?;
        let mut fix_after_seconds = None;
        if let Some(script) = &copy.fix.after {
            fix_after_seconds = Some(self.run_fix(script)?);
            self.drop_outdated(warnings)?;
        }
        if let Some(script) = &self.recipe.database.prepare {
            self.step("Preparing", |progress| {
                self.root
                    .run_script(self.database, Opening::Existing, script, progress)
            })?;
        }
        Ok(Prepared {
            found,
            fix_after_seconds,
        })
    }

    fn gather_facts(
        &self,
        copy: &CopyRecipe,
        mut restore_warnings: Vec<Warning>,
    ) -> Result<CopyFacts> {
        let prepared = self.prepare(copy, &mut restore_warnings)?;
        let trigger_names = self.catalog().disable_triggers()?;
        let start = Instant::now();
        let records = self.count_records()?;
        let count_seconds = records.is_some().then(|| start.elapsed().as_secs_f64());
        if self.recipe.database.age {
            self.age()?;
        }
        let garbage = self.survey()?;
        self.apply_header_settings(copy.header_settings, &prepared.found)?;
        Ok(CopyFacts {
            records,
            garbage,
            trigger_names,
            restore_warnings,
            fix_after_seconds: prepared.fix_after_seconds,
            count_seconds,
            found_change_number: prepared.found.change_number,
        })
    }

    /// Ages a master that was made without garbage.
    pub fn age_master(&self, copy: &CopyRecipe, facts: CopyFacts) -> Result<CopyFacts> {
        lower_the_change_number(self.database, facts.found_change_number)?;
        let aged = self.stop_forced_writes().and_then(|found| {
            self.age()?;
            let garbage = self.survey()?;
            self.apply_header_settings(copy.header_settings, &found)?;
            Ok(CopyFacts { garbage, ..facts })
        });
        aged.map_err(|error| self.naming_the_engine(error))
    }

    fn age(&self) -> Result<()> {
        // From 5.0.3 a restore marks pages as swept. A sweep gives older engines that start.
        let sweep = Job::sweep(self.database, None);
        self.step("Sweeping", |progress| self.root.perform(&sweep, progress))?;
        self.step("Ageing", |progress| self.catalog().age(progress))
    }

    /// Untimed work is faster without forced writes. Returns the header as it was.
    pub fn stop_forced_writes(&self) -> Result<DatabaseHeader> {
        let found = DatabaseHeader::read(self.database)?;
        if found.forced_writes {
            self.set(Property::ForcedWrites(false))?;
        }
        Ok(found)
    }

    fn count_records(&self) -> Result<Option<BTreeMap<String, u64>>> {
        if self.recipe.backup.is_none() {
            return Ok(None);
        }
        let records = self.step("Counting", |progress| {
            self.catalog().count_records(progress)
        })?;
        Ok(Some(records))
    }

    fn survey(&self) -> Result<Option<Garbage>> {
        let surveyed = self.step("Surveying", |progress| {
            self.root.survey(self.database, progress)
        });
        interrupt::check()?;
        match surveyed {
            Ok(garbage) => Ok(Some(garbage)),
            Err(error) if self.recipe.backup.is_some() => Err(error),
            // A damaged file must still reach the validation that reports it.
            Err(_) => Ok(None),
        }
    }

    fn apply_header_settings(
        &self,
        header_settings: HeaderSettings,
        found: &DatabaseHeader,
    ) -> Result<()> {
        if let Some(pages) = header_settings.page_buffers
            && pages != found.page_buffers
        {
            self.set(Property::PageBuffers(pages))?;
        }
        if header_settings.forced_writes.unwrap_or(found.forced_writes) {
            self.set(Property::ForcedWrites(true))?;
        }
        Ok(())
    }

    /// Brings the file online, stops its automatic sweep, drops its difference file, and refuses it if
    /// it has a shadow. The first attach is confined like every other, so a shadow makes it fail
    /// instead of being written.
    pub fn make_safe(&self) -> Result<()> {
        let header = DatabaseHeader::read(self.database)?;
        let shadow = match self.bring_online(&header) {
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
    fn bring_online(&self, header: &DatabaseHeader) -> Result<Vec<String>> {
        if header.shut_down {
            self.set(Property::Online)?;
        }
        if header.read_only {
            self.set(Property::ReadWrite)?;
        }
        if header.replica {
            self.set(Property::NotReplica)?;
        }
        if header.sweep_interval != Some(0) {
            self.set(Property::NoAutomaticSweep)?;
        }
        self.catalog().other_files_after_dropping_the_delta()
    }

    fn set(&self, property: Property) -> Result<()> {
        self.root
            .perform(&Job::set(self.database, property), &mut |_| ())?;
        Ok(())
    }
}
