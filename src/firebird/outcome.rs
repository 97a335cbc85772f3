//! What an engine really did. Exit codes mislead both ways, so the log, the output and the files
//! decide.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::backup::BackupHeader;
use super::call::CallResult;
use super::conditions::{Condition, Conditions, Messages};
use super::failure::Failure;
use super::gbak_output;
use super::header::DatabaseHeader;
use super::isql;
use super::job::{Job, Proof, Tool};
use super::status::RequestFailure;
use crate::results::Reason;
use crate::support::process::{Ending, last_lines};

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
    /// Whether the failure is a crash of fbsvcmgr, and the job has left its proof all the same.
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
        let source = match job.tool.program {
            Tool::Gbak => OutputSource::Gbak,
            Tool::Gfix | Tool::Fbsvcmgr => OutputSource::Other,
        };
        let mut outcome = Self::new(failure_of(source, result), log);
        let finished = &result.finished;
        // A proof that is missing takes this back.
        outcome.crashed_at_exit = job.tool.program == Tool::Fbsvcmgr
            && matches!(finished.ending, Ending::Crash(_))
            && !matches!(job.proof, Proof::ExitCode);
        match &job.proof {
            Proof::ExitCode => {}
            Proof::ValidationInLog => outcome.check_validation(&finished.ending, log),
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

    /// The process's own error comes first, as it names the cause.
    fn lacks_proof(&mut self, failure: Failure) {
        self.crashed_at_exit = false;
        self.failure.get_or_insert(failure);
    }

    fn check_validation(&mut self, ending: &Ending, log: &str) {
        // The summary is the last line. One before it could be a table's name.
        let Some(summary) = VALIDATION_SUMMARY.captures_iter(log).last() else {
            return self.lacks_proof(not_in_log("validation"));
        };
        let (_, counts) = summary.extract();
        let [errors, warnings, fixed] = counts.map(|count| count.parse().unwrap_or(u64::MAX));
        self.repaired = fixed > 0;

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
                let ReportedError {
                    message,
                    messages,
                    conditions,
                } = ReportedError::of_gbak(output);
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

/// A failure quotes at most this many messages.
const MAX_MESSAGES: usize = 8;
/// A call that stopped early is quoted with this many lines.
const LINES_BEFORE_A_STOP: usize = 4;

/// Only gbak labels its errors. In another's output, such a line is a table's name or an
/// exception's text.
#[derive(Clone, Copy, PartialEq, Eq)]
enum OutputSource {
    Gbak,
    Other,
}

/// What a process said about an error.
struct ReportedError {
    pub message: String,
    pub messages: Messages,
    pub conditions: Conditions,
}

/// Why a call that ran SQL or asked questions did not get to its end.
pub fn failure_of_sql(result: &CallResult) -> Option<Failure> {
    failure_of(OutputSource::Other, result)
}

fn failure_of(source: OutputSource, result: &CallResult) -> Option<Failure> {
    let output = &result.finished.output;
    let ReportedError {
        message,
        messages,
        conditions,
    } = error_in(source, result);
    let has_gbak_errors = source == OutputSource::Gbak && gbak_output::has_errors(output);
    let reason = match &result.finished.ending {
        Ending::TimedOut => return Some(Failure::new(Reason::TimedOut)),
        Ending::NotLoaded(fault, code) => {
            let mut failure =
                Failure::message(format!("the program did not start (status {code:#X})"));
            failure
                .conditions
                .add(Condition::NotLoaded(*fault), &fault.to_string());
            return Some(failure);
        }
        Ending::Crash(how) => Reason::Crashed {
            how: how.clone(),
            message,
        },
        Ending::Failure(code) if message.is_empty() => Reason::ExitCode { code: *code },
        Ending::Failure(_) => Reason::message(message),
        Ending::Success if has_gbak_errors => Reason::message(message),
        Ending::Success if result.transcript.is_complete => return None,
        Ending::Success => {
            let last_output = last_lines(output, LINES_BEFORE_A_STOP);
            Reason::message(format!("the engine stopped early: {last_output}"))
        }
    };
    Some(Failure {
        reason,
        messages,
        conditions,
        answered: result.transcript.rows().len(),
    })
}

fn error_in(source: OutputSource, result: &CallResult) -> ReportedError {
    let output = &result.finished.output;
    match (result.transcript.failure(), source) {
        (None, OutputSource::Other) => ReportedError::of_last_lines(output),
        (None, OutputSource::Gbak) => ReportedError::of_gbak(output),
        (Some(failure), OutputSource::Other) => ReportedError::of_request(failure),
        (Some(failure), OutputSource::Gbak) => {
            // A service's gbak prints the errors that it goes on after, and gives only the last as
            // a status.
            let printed_before = output.split(&failure.message).next().unwrap_or_default();
            let last = ReportedError::of_request(failure);
            match ReportedError::of_gbaks_errors(printed_before) {
                Some(earlier) => earlier.followed_by(last),
                None => last,
            }
        }
    }
}

impl ReportedError {
    fn of_request(failure: &RequestFailure) -> Self {
        let messages = Messages::of_status(&failure.status);
        Self {
            message: failure.message.clone(),
            conditions: messages.conditions(),
            messages,
        }
    }

    fn of_gbak(output: &str) -> Self {
        Self::of_gbaks_errors(output).unwrap_or_else(|| Self::of_last_lines(output))
    }

    /// gbak's first errors name the cause.
    fn of_gbaks_errors(output: &str) -> Option<Self> {
        let mut messages = gbak_output::errors(output);
        if messages.0.is_empty() {
            return None;
        }
        let conditions = messages.conditions();
        messages.0.truncate(MAX_MESSAGES);
        Some(Self {
            message: messages.to_string(),
            messages,
            conditions,
        })
    }

    fn of_last_lines(output: &str) -> Self {
        let lines: Vec<&str> = output
            .lines()
            .filter(|line| isql::row_in(line).is_none())
            .collect();
        // gfix and isql put a dash before each message but the first.
        let messages = lines
            .iter()
            .map(|line| line.strip_prefix('-').unwrap_or(line).trim_end());
        Self {
            message: last_lines(&lines.join("\n"), MAX_MESSAGES),
            messages: Messages::default(),
            conditions: Conditions::of_lines(messages),
        }
    }

    fn followed_by(mut self, later: Self) -> Self {
        self.message += &format!("; {}", later.message);
        self.messages.0.extend(later.messages.0);
        self.conditions.extend(later.conditions);
        self
    }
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
