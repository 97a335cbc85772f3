//! This module restores a backup, and makes sure that the result is complete.

use std::fmt;
use std::path::Path;

use anyhow::Result;

use super::builder::CopyBuilder;
use super::recipe::Recipe;
use super::remedy::with_remedy;
use crate::firebird::catalog::Catalog;
use crate::firebird::conditions::{Condition, Conditions};
use crate::firebird::failure::Failure;
use crate::firebird::gbak_output;
use crate::firebird::job::{Job, RestoreOptions};
use crate::firebird::root::Root;
use crate::support::files;

/// The progress bar expects a restore to handle this many bytes for each byte of the backup.
pub(super) const WORK_PER_BACKUP_BYTE: u64 = 2;

/// This is the context of an error that comes from gbak, not from later work on the copy.
#[derive(Debug)]
pub(super) struct FailedRestore {
    engine: String,
    pub failure: Failure,
}

impl fmt::Display for FailedRestore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the restore on `{}` failed", self.engine)
    }
}

impl CopyBuilder<'_> {
    /// How the lab's own restores are made. Switches that convert text must be applied only once.
    pub fn restore_options(&self, recipe: &Recipe, engine: usize) -> RestoreOptions {
        let shape = recipe.copies[engine].shape;
        let mut switches = recipe.database.restore_switches.clone();
        if recipe.is_restored_twice() {
            switches.retain(|switch| !switch.converts_text());
        }
        RestoreOptions {
            page_size: shape.page_size,
            page_buffers: shape.page_buffers.filter(|&pages| pages > 0),
            switches,
            ..RestoreOptions::default()
        }
    }

    /// Returns gbak's warnings. A restore that is not complete in every way is an error, so that
    /// it is never measured as a small, fast database.
    pub(super) fn restore(
        &self,
        recipe: &Recipe,
        engine: usize,
        backup: &Path,
        database: &Path,
        options: &RestoreOptions,
    ) -> Result<Vec<String>> {
        let root = self.root(engine);
        let expected_bytes = files::size(backup)? * WORK_PER_BACKUP_BYTE;
        let mut progress = self.begin_step("Restoring", recipe, engine, Some(expected_bytes));
        let job = Job::restore(backup, database, options);
        let attempt = root.attempt(&job, root.untimed_via(), &mut |bytes| {
            progress.reached(bytes)
        })?;
        let warnings = gbak_output::warnings(&attempt.output);
        let failure = match attempt.outcome.failure {
            Some(failure) => Some(failure),
            None => unbuilt_indices(root, database)?,
        };
        let Some(mut failure) = failure else {
            return Ok(warnings);
        };
        add_likely_cause(&mut failure, &attempt.output, &warnings);
        Err(self.restore_error(engine, failure))
    }

    pub(super) fn restore_error(&self, engine: usize, failure: Failure) -> anyhow::Error {
        let context = FailedRestore {
            engine: self.engine_name(engine).to_owned(),
            failure: failure.clone(),
        };
        let fallback = "Check that `gbak -c` restores this backup outside the lab.";
        with_remedy(failure.into_error(), Some(fallback)).context(context)
    }
}

fn unbuilt_indices(root: &Root, database: &Path) -> Result<Option<Failure>> {
    let unbuilt = Catalog::of(root, database).unbuilt_indices()?;
    if unbuilt.is_empty() {
        return Ok(None);
    }
    let message = format!("it left these indices inactive: {}", unbuilt.join(", "));
    Ok(Some(Failure::message(message)))
}

/// Adds what gbak leaves unsaid when a restore fails.
fn add_likely_cause(failure: &mut Failure, output: &str, warnings: &[String]) {
    if gbak_output::errors(output).any(|error| error.starts_with("cannot commit index ")) {
        // An index on an expression needs the functions in it, and only a warning says that one
        // is missing.
        let lines = warnings.iter().flat_map(|warning| warning.split("; "));
        failure.conditions.extend(Conditions::of_lines(lines));
    } else if gbak_output::wanted_another_volume(output) {
        failure
            .conditions
            .add(Condition::DamagedBackup, "gbak asked for another volume");
    }
}
