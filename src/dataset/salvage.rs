//! This module restores all that can be restored of a backup, and lists what cannot.

use std::path::Path;

use anyhow::Result;

use super::builder::CopyBuilder;
use super::recipe::Recipe;
use super::restore::WORK_PER_BACKUP_BYTE;
use crate::firebird::catalog::Catalog;
use crate::firebird::conditions::{Condition, Conditions};
use crate::firebird::failure::Failure;
use crate::firebird::gbak_output::{self, Rejected, Rejection};
use crate::firebird::header::DatabaseHeader;
use crate::firebird::job::{Job, RestoreOptions, RestoreSwitch};
use crate::support::{files, interrupt};

/// These have a meaning of their own in `SIMILAR TO`.
const PATTERN_CHARACTERS: &str = r"[]()|^-+*%_?{}\";
const EVERY_TABLE: &str = "%";

/// This is what the restore of one throwaway copy showed.
#[derive(Default)]
pub struct RestoreReport {
    /// Whether there is a copy, whole or not.
    pub has_copy: bool,
    /// The database triggers that were made inactive, quoted for SQL.
    pub database_triggers: Vec<String>,
    pub warnings: Vec<String>,
    pub rejections: Vec<Rejection>,
    /// A failure that gbak could not go on after, or gave no object for.
    pub abort: Option<Failure>,
    /// Why a copy with gaps could not be made ready, for example by `prepare`.
    pub unfinished: Option<anyhow::Error>,
    /// Whether gbak printed more than is kept, so that the lists may have gaps.
    pub is_cut: bool,
}

/// This is a restore that is repeated, each time without what stopped it.
pub(super) struct Salvage<'a> {
    pub builder: &'a CopyBuilder<'a>,
    pub recipe: &'a Recipe,
    pub engine: usize,
    pub path: &'a Path,
    pub options: RestoreOptions,
    pub report: RestoreReport,
}

/// This is how one start of gbak ended.
struct Pass {
    output: String,
    /// It is `None` if gbak got to its end, even with errors.
    abort: Option<Failure>,
}

/// Whether a failure says nothing about the engine, so that no check can go on.
pub(super) fn ends_all_work(conditions: &Conditions) -> bool {
    conditions.has(Condition::DamagedBackup) || conditions.has(Condition::DiskFull)
}

impl Salvage<'_> {
    /// `known` is the failure of an ordinary restore, if one has been tried.
    pub fn run(mut self, known: Option<Failure>) -> Result<RestoreReport> {
        let failure = match known {
            Some(failure) => Some(failure),
            None => self.restore()?.abort,
        };
        let Some(failure) = failure else {
            self.report.has_copy = true;
            return Ok(self.report);
        };
        if !self.options.switches.contains(&RestoreSwitch::OneAtATime) {
            self.options.switches.push(RestoreSwitch::OneAtATime);
        }
        self.options.timed = true;
        self.report.has_copy = self.restore_past_errors()?;
        if self.report.rejections.is_empty() {
            self.report.abort.get_or_insert(failure);
        }
        Ok(self.report)
    }

    /// Returns whether it got a copy.
    fn restore_past_errors(&mut self) -> Result<bool> {
        let mut skipped: Vec<String> = Vec::new();
        loop {
            let pass = self.restore()?;
            let mut tables = match &pass.abort {
                Some(failure) => self.blame_a_table(&pass.output, failure)?,
                // Without the errors of the tables that are known, those of the others fit.
                None if self.report.is_cut => self.tables_with_rejected_rows(),
                None => Vec::new(),
            };
            tables.retain(|table| !skipped.contains(table));
            if tables.is_empty() {
                return match pass.abort {
                    Some(failure) => self.restore_without_rows(failure),
                    None => Ok(true),
                };
            }
            for table in &tables {
                self.skip(&as_pattern(table));
            }
            skipped.extend(tables);
        }
    }

    fn restore_without_rows(&mut self, failure: Failure) -> Result<bool> {
        self.report.abort = Some(failure);
        if self.options.metadata_only {
            return Ok(false);
        }
        self.skip(EVERY_TABLE);
        Ok(self.restore()?.abort.is_none())
    }

    /// A service may lose its last lines when it fails. Each table's rows are committed by
    /// themselves, so the last table that it names is at fault only if it has none.
    fn blame_a_table(&mut self, output: &str, failure: &Failure) -> Result<Vec<String>> {
        let Some(table) = gbak_output::table_in_progress(output) else {
            return Ok(Vec::new());
        };
        let catalog = Catalog::of(self.builder.root(self.engine), self.path);
        let has_rows = catalog.has_rows(&table);
        interrupt::check()?;
        if has_rows.unwrap_or(true) {
            return Ok(Vec::new());
        }
        self.add(Rejection::new(
            Rejected::Table,
            &table,
            &failure.to_string(),
        ));
        Ok(vec![table])
    }

    fn tables_with_rejected_rows(&self) -> Vec<String> {
        let rejections = self.report.rejections.iter();
        let of_rows = rejections.filter(|rejection| rejection.what == Rejected::Rows);
        of_rows.map(|rejection| rejection.name.clone()).collect()
    }

    /// gbak takes only one pattern, and the matrix may have given it.
    fn skip(&mut self, tables: &str) {
        for switch in &mut self.options.switches {
            if let RestoreSwitch::SkipData(pattern) = switch {
                *pattern = format!("{pattern}|{tables}");
                return;
            }
        }
        let switch = RestoreSwitch::SkipData(tables.to_owned());
        self.options.switches.push(switch);
    }

    fn restore(&mut self) -> Result<Pass> {
        let root = self.builder.root(self.engine);
        let backup = self.builder.backup(self.recipe)?;
        root.remove(self.path)?;
        let verb = if self.options.metadata_only {
            "Restoring the metadata of"
        } else {
            "Restoring what it can of"
        };
        let expected_bytes = files::size(&backup)? * WORK_PER_BACKUP_BYTE;
        let mut progress =
            self.builder
                .begin_step(verb, self.recipe, self.engine, Some(expected_bytes));
        let job = Job::restore(&backup, self.path, &self.options);
        let attempt = root.attempt(&job, root.untimed_via(), &mut |bytes| {
            progress.reached(bytes)
        })?;
        self.take_notes(&attempt.output);
        let abort = match attempt.outcome.failure {
            Some(failure) => self.as_abort(failure, &attempt.output)?,
            None => None,
        };
        Ok(Pass {
            output: attempt.output,
            abort,
        })
    }

    fn as_abort(&self, mut failure: Failure, output: &str) -> Result<Option<Failure>> {
        if gbak_output::wanted_another_volume(output) {
            failure
                .conditions
                .add(Condition::DamagedBackup, "gbak asked for another volume");
        }
        for rejection in &self.report.rejections {
            let messages = rejection.messages.iter().map(String::as_str);
            failure.conditions.extend(Conditions::of_lines(messages));
        }
        if ends_all_work(&failure.conditions) {
            return Err(self.builder.restore_error(self.engine, failure));
        }
        let is_online = DatabaseHeader::read(self.path).is_ok_and(|header| !header.shut_down);
        let has_ended = is_online
            || gbak_output::ended_offline(output)
            || gbak_output::ended_offline(&failure.to_string());
        Ok((!has_ended).then_some(failure))
    }

    fn take_notes(&mut self, output: &str) {
        self.report.is_cut = gbak_output::is_cut(output);
        for warning in gbak_output::warnings(output) {
            if !self.report.warnings.contains(&warning) {
                self.report.warnings.push(warning);
            }
        }
        for rejection in gbak_output::rejections(output) {
            self.add(rejection);
        }
    }

    fn add(&mut self, new: Rejection) {
        let mut known = self.report.rejections.iter();
        if !known.any(|old| old.what == new.what && old.name == new.name) {
            self.report.rejections.push(new);
        }
    }
}

fn as_pattern(table: &str) -> String {
    let mut pattern = String::new();
    for character in table.chars() {
        if PATTERN_CHARACTERS.contains(character) {
            pattern.push('\\');
        }
        pattern.push(character);
    }
    pattern
}
