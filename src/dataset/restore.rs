//! Restores a backup: either whole, or as far as the engine can, with a list of what it cannot.

use std::fmt;
use std::path::Path;
use std::sync::Mutex;

use anyhow::Result;
use itertools::Itertools;

use super::answers::{AnswerFile, AnswerKind};
use super::preparer::Preparer;
use super::scratch::ScratchCopy;
use crate::changes::restore_failures::with_remedy;
use crate::firebird::conditions::Condition;
use crate::firebird::failure::Failure;
use crate::firebird::gbak_output::{Rejected, Rejection, RestoreOutput, Warning};
use crate::firebird::header::DatabaseHeader;
use crate::firebird::job::{Job, RestoreOptions, RestoreSwitch};
use crate::firebird::schema::Name;
use crate::support::{files, interrupt};

/// The progress bar expects a restore to handle this many bytes for each byte of the backup.
const WORK_PER_BACKUP_BYTE: u64 = 2;
/// The characters that have a meaning of their own in `SIMILAR TO`.
const PATTERN_CHARACTERS: &str = r"[]()|^-+*%_?{}\";
const EVERY_TABLE: &str = "%";

/// The restore of one backup into the preparer's database.
pub struct Restore<'a> {
    pub preparer: Preparer<'a>,
    pub backup: &'a Path,
    pub options: RestoreOptions,
}

/// How one start of gbak ended.
struct Pass {
    output: RestoreOutput,
    failure: Option<Failure>,
}

/// What the restore of one copy for a check showed.
#[derive(Default)]
pub struct RestoreReport {
    /// Whether there is a copy, whole or not.
    pub has_copy: bool,
    /// The copy, if it was taken from a master. The file leaves its path when this is dropped.
    pub(super) scratch_copy: Mutex<Option<ScratchCopy>>,
    /// The database triggers that were made inactive, quoted for SQL.
    pub database_triggers: Vec<String>,
    pub warnings: Vec<Warning>,

    pub rejections: Vec<Rejection>,
    /// gbak skipped the rows of the tables of these names, in every schema.
    pub skipped_names: Vec<String>,
    /// A failure that gbak could not go on after, or gave no object for.
    pub abort: Option<Failure>,
    /// Why a copy with gaps could not be made ready, for example by `prepare`.
    pub unfinished: Option<anyhow::Error>,
    /// Whether gbak printed more than is kept, so that the lists may have gaps.
    pub is_cut: bool,
}

impl RestoreReport {
    /// The answers that were given on copies of the same master. `settings` stands for the engine's.
    pub fn answers(&self, kind: AnswerKind, settings: &str) -> AnswerFile {
        let copy = self.scratch_copy.lock().expect("no holder panics");
        AnswerFile::new(copy.as_ref().and_then(ScratchCopy::master), kind, settings)
    }

    /// Lets the next work have the copy, if it was taken from a master.
    pub fn give_the_copy_back(&self) {
        self.scratch_copy.lock().expect("no holder panics").take();
    }

    pub fn rejection(&self, what: Rejected, name: &Name) -> Option<&Rejection> {
        let mut all = self.rejections.iter();
        all.find(|rejection| rejection.what == what && rejection.name == *name)
    }

    /// An object keeps its first rejection.
    pub fn reject(&mut self, new: Rejection) {
        if self.rejection(new.what, &new.name).is_none() {
            self.rejections.push(new);
        }
    }

    fn add_output(&mut self, output: &RestoreOutput) {
        self.is_cut = output.is_cut;
        for warning in &output.warnings {
            if !self.warnings.contains(warning) {
                self.warnings.push(warning.clone());
            }
        }
        for rejection in &output.rejections {
            self.reject(rejection.clone());
        }
    }

    fn tables_with_rejected_rows(&self) -> Vec<Name> {
        let rejections = self.rejections.iter();
        let of_rows = rejections.filter(|rejection| rejection.what == Rejected::Rows);
        of_rows.map(|rejection| rejection.name.clone()).collect()
    }
}

/// The context of an error that comes from gbak, not from later work on the copy.
#[derive(Debug)]
pub struct FailedRestore {
    engine: String,
    pub failure: Failure,
}

impl FailedRestore {
    pub fn error(engine: &str, failure: Failure) -> anyhow::Error {
        let context = Self {
            engine: engine.to_owned(),
            failure: failure.clone(),
        };
        let fallback = "Check that `gbak -c` restores this backup outside the lab.";
        with_remedy(failure.into_error(), Some(fallback)).context(context)
    }
}

impl fmt::Display for FailedRestore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the restore on `{}` failed", self.engine)
    }
}

/// Whether a failure says nothing about the engine, so that no check can go on.
pub fn ends_all_work(failure: &Failure) -> bool {
    failure.conditions.has(Condition::DamagedBackup) || failure.conditions.has(Condition::DiskFull)
}

impl Restore<'_> {
    /// A restore that is not complete in every way is an error, so that it is never measured as a
    /// small, fast database.
    pub fn whole(&self) -> Result<Vec<Warning>> {
        let Pass { output, failure } = self.start_gbak("Restoring")?;
        let failure = match failure {
            Some(failure) => Some(failure),
            None => self.unbuilt_indices()?,
        };
        let Some(mut failure) = failure else {
            return Ok(output.warnings);
        };
        if output
            .rejections
            .iter()
            .any(|one| one.what == Rejected::Index)
        {
            // An index on an expression needs the functions in it, and only a warning says that one
            // is missing.
            for warning in &output.warnings {
                failure.conditions.extend(warning.messages.conditions());
            }
        }
        Err(FailedRestore::error(self.preparer.engine_name(), failure))
    }

    /// Repeats the restore, each time without what stopped it, and adds to `report`. `known` is the
    /// failure of a whole restore, if one has been tried.
    pub fn salvage(mut self, known: Option<Failure>, report: &mut RestoreReport) -> Result<()> {
        let failure = match known {
            Some(failure) => Some(failure),
            None => self.salvage_once(report)?.failure,
        };
        let Some(failure) = failure else {
            report.has_copy = true;
            return Ok(());
        };
        if !self.options.switches.contains(&RestoreSwitch::OneAtATime) {
            self.options.switches.push(RestoreSwitch::OneAtATime);
        }
        self.options.timed = true;
        report.has_copy = self.restore_past_errors(report)?;
        if report.rejections.is_empty() {
            report.abort.get_or_insert(failure);
        }
        Ok(())
    }

    fn start_gbak(&self, verb: &str) -> Result<Pass> {
        let Preparer { root, database, .. } = self.preparer;
        root.remove(database)?;
        let expected_bytes = files::size(self.backup)? * WORK_PER_BACKUP_BYTE;
        let mut progress = self.preparer.begin_step(verb, Some(expected_bytes));
        let job = Job::restore(self.backup, database, &self.options);
        let attempt = root.attempt(&job, root.untimed_via(), &mut |bytes| {
            progress.reached(bytes)
        })?;
        let mut failure = attempt.outcome.failure;
        let messages = failure.as_ref().map(|failure| &failure.messages);
        let output = RestoreOutput::parse(&attempt.output, messages);
        if let Some(failure) = &mut failure
            && output.wanted_another_volume
        {
            failure
                .conditions
                .add(Condition::DamagedBackup, "gbak asked for another volume");
        }
        Ok(Pass { output, failure })
    }

    fn unbuilt_indices(&self) -> Result<Option<Failure>> {
        let unbuilt = self.preparer.catalog().unbuilt_indices()?;
        if unbuilt.is_empty() {
            return Ok(None);
        }
        let message = format!(
            "it left these indices inactive: {}",
            unbuilt.iter().join(", ")
        );
        Ok(Some(Failure::message(message)))
    }

    /// The pass has no failure if gbak got to its end, even with errors.
    fn salvage_once(&self, report: &mut RestoreReport) -> Result<Pass> {
        let verb = if self.options.metadata_only {
            "Restoring the metadata of"
        } else {
            "Restoring what it can of"
        };
        let Pass { output, failure } = self.start_gbak(verb)?;
        report.add_output(&output);
        let Some(mut failure) = failure else {
            return Ok(Pass { output, failure });
        };
        for rejection in &report.rejections {
            failure.conditions.extend(rejection.error.conditions());
        }
        if ends_all_work(&failure) {
            return Err(FailedRestore::error(self.preparer.engine_name(), failure));
        }
        let header = DatabaseHeader::read(self.preparer.database);
        let has_ended = output.ended_offline || header.is_ok_and(|header| !header.shut_down);
        Ok(Pass {
            output,
            failure: (!has_ended).then_some(failure),
        })
    }

    /// Returns whether there is a copy.
    fn restore_past_errors(&mut self, report: &mut RestoreReport) -> Result<bool> {
        let mut skipped: Vec<Name> = Vec::new();
        loop {
            let pass = self.salvage_once(report)?;
            let mut tables = Vec::new();
            if let Some(failure) = &pass.failure {
                if let Some(table) = self.table_at_fault(pass.output)? {
                    report.reject(Rejection::of(
                        Rejected::Table,
                        &table,
                        failure.as_messages(),
                    ));
                    tables.push(table);
                }
            } else if report.is_cut {
                // Without the errors of the tables that are known, those of the others fit.
                tables = report.tables_with_rejected_rows();
            }
            tables.retain(|table| !skipped.contains(table));
            if tables.is_empty() {
                return match pass.failure {
                    Some(failure) => self.restore_without_rows(failure, report),
                    None => Ok(true),
                };
            }
            for table in &tables {
                self.skip(&as_pattern(&table.own));
                report.skipped_names.push(table.own.clone());
            }
            skipped.extend(tables);
        }
    }

    fn restore_without_rows(&mut self, abort: Failure, report: &mut RestoreReport) -> Result<bool> {
        report.abort = Some(abort);
        if self.options.metadata_only {
            return Ok(false);
        }
        self.skip(EVERY_TABLE);
        Ok(self.salvage_once(report)?.failure.is_none())
    }

    /// A service may lose its last lines when it fails. Each table's rows are committed by
    /// themselves, so the last table that it names is at fault only if it has none.
    fn table_at_fault(&self, output: RestoreOutput) -> Result<Option<Name>> {
        let Some(table) = output.table_in_progress else {
            return Ok(None);
        };
        let has_rows = self.preparer.catalog().has_rows(&table);
        interrupt::check()?;
        Ok(matches!(has_rows, Ok(false)).then_some(table))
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
