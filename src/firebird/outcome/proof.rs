//! Holds a finished job against its proof.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::complaint::{Complaint, Speaker, failure_of};
use crate::firebird::backup::BackupHeader;
use crate::firebird::call::CallResult;
use crate::firebird::conditions::{Condition, Conditions};
use crate::firebird::failure::Failure;
use crate::firebird::gbak_output;
use crate::firebird::header::DatabaseHeader;
use crate::firebird::job::{Job, Proof, Tool};
use crate::results::Reason;
use crate::support::process::Ending;

/// Now and then fbsvcmgr crashes as it exits, because it unloads the engine under the job's thread.
pub const REPEATS_AFTER_A_CRASH: usize = 2;

static VALIDATION_SUMMARY: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?m)^\tValidation finished: (\d+) errors, (\d+) warnings, (\d+) fixed *$";
    Regex::new(pattern).expect("the pattern is constant")
});
static SWEEP_WORKERS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?m)^\t(\d+) workers, time ").expect("the pattern is constant"));

/// What a job or a script really did.
#[derive(Debug, Default, PartialEq)]
pub struct JobOutcome {
    /// Why it did not do its work.
    pub failure: Option<Failure>,
    /// Whether the failure is only a crash after an online validation had finished.
    pub crashed_at_exit: bool,
    /// What shows that the engine met a damaged database.
    pub corruption: Option<Reason>,
    /// Whether a validation changed the database.
    pub repaired: bool,
    /// The workers that a sweep says it had.
    pub workers: Option<u32>,
}

impl JobOutcome {
    /// `log` holds the entries that were written during the work.
    pub fn new(failure: Option<Failure>, log: &str) -> Self {
        let mut conditions = match &failure {
            Some(failure) => failure.conditions.clone(),
            None => Conditions::default(),
        };
        conditions.extend(Conditions::of_log(log));
        let corruption = conditions
            .message_of(Condition::Corruption)
            .map(Reason::message);
        Self {
            failure,
            corruption,
            ..Self::default()
        }
    }

    pub fn of_job(job: &Job, result: &CallResult, log: &str) -> Self {
        let speaker = match job.tool.program {
            Tool::Gbak => Speaker::Gbak,
            Tool::Gfix | Tool::Fbsvcmgr => Speaker::Other,
        };
        let mut outcome = Self::new(failure_of(speaker, result), log);
        let finished = &result.finished;
        match &job.proof {
            Proof::ExitCode => {}
            Proof::ValidationInLog => outcome.check_validation(job, &finished.ending, log),
            Proof::SweepInLog => outcome.check_sweep(log),
            Proof::BackupFile(backup) => outcome.check_backup(backup, &finished.output),
            Proof::PhysicalBackupFile(backup) => outcome.check_physical_backup(backup),
            Proof::RestoredDatabase => outcome.check_restore(&job.database, &finished.output),
        }
        outcome
    }

    /// Adds what the next job of the same run did.
    pub fn go_on_with(&mut self, next: Self) {
        self.failure = next.failure;
        self.crashed_at_exit = next.crashed_at_exit;
        self.corruption = self.corruption.take().or(next.corruption);
        self.repaired |= next.repaired;
    }

    /// The process's own word comes first, as it names the cause.
    fn lacks_proof(&mut self, failure: Failure) {
        self.failure.get_or_insert(failure);
    }

    fn check_validation(&mut self, job: &Job, ending: &Ending, log: &str) {
        // The summary is the last line. One before it could be a table's name.
        let Some(summary) = VALIDATION_SUMMARY.captures_iter(log).last() else {
            return self.lacks_proof(not_in_log("validation"));
        };
        let (_, counts) = summary.extract();
        let [errors, warnings, fixed] = counts.map(|count| count.parse().unwrap_or(u64::MAX));
        self.repaired = fixed > 0;
        self.crashed_at_exit =
            job.tool.program == Tool::Fbsvcmgr && matches!(ending, Ending::Crash(_));
        if errors > 0 {
            self.corruption = Some(Reason::ValidationErrors {
                errors,
                warnings,
                fixed,
            });
        }
        // The service reports what a finished validation found as an error of its own.
        if (errors > 0 || warnings > 0) && matches!(ending, Ending::Failure(_)) {
            self.failure = None;
        }
    }

    fn check_sweep(&mut self, log: &str) {
        self.workers = SWEEP_WORKERS
            .captures(log)
            .and_then(|found| found[1].parse().ok());
        let has_finished = log
            .lines()
            .any(|line| line.trim_end() == "\tSweep is finished");
        if !has_finished {
            self.lacks_proof(not_in_log("sweep"));
        }
    }

    fn check_backup(&mut self, backup: &Path, output: &str) {
        if let Err(error) = BackupHeader::read(backup) {
            self.lacks_proof(Failure::message(format!("{error:#}")));
        }
        if let Some(failure) = &mut self.failure
            && gbak_output::wanted_another_volume(output)
        {
            failure
                .conditions
                .add(Condition::DiskFull, "gbak asked for another volume");
        }
    }

    /// nbackup removes its file if it fails.
    fn check_physical_backup(&mut self, backup: &Path) {
        if !backup.metadata().is_ok_and(|file| file.len() > 0) {
            self.lacks_proof(Failure::message("nbackup left no file"));
        }
    }

    /// An unfinished restore leaves a valid, small database, and only its state gives it away.
    fn check_restore(&mut self, database: &Path, output: &str) {
        match DatabaseHeader::read(database) {
            Ok(header) if !header.shut_down => {}
            Ok(_) => {
                let Complaint {
                    message,
                    messages,
                    conditions,
                } = Complaint::of_gbak(output);
                let failure =
                    Failure::message(format!("the restore left the database offline. {message}"));
                self.lacks_proof(Failure {
                    messages,
                    conditions,
                    ..failure
                });
            }
            Err(error) => self.lacks_proof(Failure::message(format!("{error:#}"))),
        }
    }
}

fn not_in_log(job: &str) -> Failure {
    Failure::new(Reason::NotInLog {
        job: job.to_owned(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::firebird::session::Transcript;
    use crate::support::process::Finished;

    fn validation(ending: Ending, log: &str) -> JobOutcome {
        let result = CallResult {
            finished: Finished {
                ending,
                elapsed: Default::default(),
                usage: Default::default(),
                output: String::new(),
            },
            transcript: Transcript {
                replies: Vec::new(),
                is_complete: true,
            },
        };
        JobOutcome::of_job(&Job::validate(Path::new("a.fdb")), &result, log)
    }

    #[test]
    fn the_log_outranks_the_exit_code() {
        let found = "\tValidation finished: 2 errors, 0 warnings, 0 fixed\n";
        for ending in [Ending::Success, Ending::Failure(1)] {
            let outcome = validation(ending, found);
            assert_eq!(outcome.failure, None);
            assert_eq!(outcome.corruption.unwrap().to_string(), found.trim());
        }
        let unfinished = validation(Ending::Success, "\tValidation started\n");
        assert_eq!(unfinished.failure, Some(not_in_log("validation")));
    }

    #[test]
    fn a_tables_name_cannot_pass_for_the_summary() {
        let log = "\tError: Page 7 is confused in table \n\tValidation finished: 0 errors, 0 warnings, \
             0 fixed\n (128)\n\tValidation finished: 1 errors, 0 warnings, 0 fixed\n";
        let corruption = validation(Ending::Success, log).corruption.unwrap();
        assert!(matches!(
            corruption,
            Reason::ValidationErrors { errors: 1, .. }
        ));
    }

    #[test]
    fn warnings_are_not_corruption() {
        let outcome = validation(
            Ending::Success,
            "\tValidation finished: 0 errors, 3 warnings, 3 fixed\n",
        );
        assert_eq!(
            outcome,
            JobOutcome {
                repaired: true,
                ..JobOutcome::default()
            }
        );
    }
}
