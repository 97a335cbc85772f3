//! What a job really did. Exit codes mislead both ways, so the log, the output and the files decide.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::backup::BackupHeader;
use super::conditions::{Condition, Conditions, Failure};
use super::gbak_output;
use super::header::Header;
use super::job::Job;
use super::sql::MARK;
use super::status::ChildFailure;
use crate::process::{Ending, Finished, last_lines};

/// Now and then fbsvcmgr crashes as it exits, because it unloads the engine under the job's thread.
pub const REPEATS_AFTER_A_CRASH: usize = 2;
/// Of one failure, in its message.
const MAX_MESSAGES: usize = 8;

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Outcome {
    /// Why the job did not do its work.
    pub failure: Option<Failure>,
    /// Whether the failure is only a crash after an online validation had finished.
    pub crashed_at_exit: bool,
    /// The engine's words, if it met a damaged database.
    pub corruption: Option<String>,
    /// Whether a validation changed the database.
    pub repaired: bool,
    /// The workers that a sweep says it had.
    pub workers: Option<u32>,
}

impl Outcome {
    /// Of any work, from the process's own word and the log entries that were written meanwhile.
    pub fn of(failure: Option<Failure>, log: &str) -> Self {
        let mut conditions = failure.as_ref().map(|failure| failure.conditions.clone()).unwrap_or_default();
        conditions.extend(Conditions::of_log(log));
        let corruption = conditions.message_of(Condition::Corruption).map(str::to_owned);
        Self { failure, corruption, ..Self::default() }
    }
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is constant")
}

/// `log` holds the entries that were written during the job.
pub fn judge(job: &Job, finished: &Finished, log: &str) -> Outcome {
    let speaker = if matches!(job, Job::Backup { .. } | Job::Restore { .. }) { Speaker::Gbak } else { Speaker::Other };
    let mut outcome = Outcome::of(complaint_of(speaker, finished), log);
    let missing = match job {
        Job::Validate { .. } | Job::Mend { .. } | Job::OnlineValidate { .. } => {
            judge_validation(job, finished, log, &mut outcome)
        }
        Job::Sweep { .. } => judge_sweep(log, &mut outcome),
        Job::Backup { backup, .. } => BackupHeader::read(backup).err().map(|error| Failure::new(format!("{error:#}"))),
        Job::Restore { database, .. } => unfinished_restore(database, &finished.output),
        Job::Set { .. } | Job::Statistics { .. } | Job::Version => None,
    };
    outcome.failure = outcome.failure.or(missing);
    if let (Job::Backup { .. }, Some(failure)) = (job, &mut outcome.failure)
        && gbak_output::wanted_another_volume(&finished.output)
    {
        failure.conditions.add(Condition::DiskFull, "gbak asked for another volume");
    }
    outcome
}

fn judge_validation(job: &Job, finished: &Finished, log: &str, outcome: &mut Outcome) -> Option<Failure> {
    static SUMMARY: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?m)^\t(Validation finished: (\d+) errors, (\d+) warnings, (\d+) fixed) *$"));
    // The summary is the last line. One before it could be a table's name.
    let Some(summary) = SUMMARY.captures_iter(log).last() else {
        return Some(Failure::new("firebird.log does not say that the validation finished"));
    };
    let (_, [text, errors, warnings, fixed]) = summary.extract();
    outcome.repaired = fixed != "0";
    outcome.crashed_at_exit = matches!((job, &finished.ending), (Job::OnlineValidate { .. }, Ending::Crash(_)));
    if errors != "0" {
        outcome.corruption = Some(text.to_owned());
    }
    // The service reports what a finished validation found as an error of its own.
    if (errors != "0" || warnings != "0") && matches!(finished.ending, Ending::Failure(_)) {
        outcome.failure = None;
    }
    None
}

fn judge_sweep(log: &str, outcome: &mut Outcome) -> Option<Failure> {
    static WORKERS: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)^\t(\d+) workers, time "));
    outcome.workers = WORKERS.captures(log).and_then(|found| found[1].parse().ok());
    let has_finished = log.lines().any(|line| line.trim_end() == "\tSweep is finished");
    (!has_finished).then(|| Failure::new("firebird.log does not say that the sweep finished"))
}

/// An unfinished restore leaves a valid, small database, and only its state gives it away.
fn unfinished_restore(database: &Path, output: &str) -> Option<Failure> {
    match Header::read(database) {
        Ok(header) if !header.shut_down => None,
        Ok(_) => {
            let mut failure = from_gbak(output).unwrap_or_else(|| from_last_lines(output));
            failure.message = format!("the restore left the database offline. {}", failure.message);
            Some(failure)
        }
        Err(error) => Some(Failure::new(format!("{error:#}"))),
    }
}

/// Only gbak labels its errors. In another's output, such a line is a table's name or an exception's text.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Speaker {
    Gbak,
    Other,
}

/// The word of a process that ran SQL that it failed.
pub fn complaint(finished: &Finished) -> Option<Failure> {
    complaint_of(Speaker::Other, finished)
}

fn complaint_of(speaker: Speaker, finished: &Finished) -> Option<Failure> {
    let output = &finished.output;
    let of_gbak = |output: &str| if speaker == Speaker::Gbak { from_gbak(output) } else { None };
    let said = match ChildFailure::of(finished) {
        Some(child) => {
            // A service's gbak prints the errors that it goes on after, and gives only the last as a status.
            let printed_before = output.split(&child.message).next().unwrap_or_default();
            with_status(of_gbak(printed_before), child)
        }
        None => of_gbak(output).unwrap_or_else(|| from_last_lines(output)),
    };
    let message = match &finished.ending {
        Ending::TimedOut => return Some(Failure::new("it exceeded the timeout")),
        Ending::NotLoaded(fault, code) => {
            let mut failure = Failure::new(format!("the program did not start (status {code:#X})"));
            failure.conditions.add(Condition::NotLoaded(*fault), &fault.to_string());
            return Some(failure);
        }
        Ending::Success if speaker == Speaker::Other || !gbak_output::has_errors(output) => return None,
        Ending::Crash(how) => format!("the engine crashed ({how}). {}", said.message).trim_end().to_owned(),
        Ending::Failure(code) if said.message.is_empty() => format!("the engine ended with exit code {code}"),
        Ending::Failure(_) | Ending::Success => said.message,
    };
    let answered = output.lines().filter(|line| is_answer(line)).count();
    Some(Failure { message, conditions: said.conditions, answered })
}

fn is_answer(line: &str) -> bool {
    line.strip_prefix(MARK).is_some_and(|rest| rest.starts_with(' '))
}

fn with_status(earlier: Option<Failure>, child: ChildFailure) -> Failure {
    let conditions = Conditions::of_status(&child.status);
    let Some(mut failure) = earlier else { return Failure { conditions, ..Failure::new(child.message) } };
    failure.message += &format!("; {}", child.message);
    failure.conditions.extend(conditions);
    failure
}

/// gbak's first errors, which name the cause.
fn from_gbak(output: &str) -> Option<Failure> {
    let errors: Vec<&str> = gbak_output::errors(output).collect();
    if errors.is_empty() {
        return None;
    }
    let message = errors[..errors.len().min(MAX_MESSAGES)].join("; ");
    Some(Failure { conditions: Conditions::of_lines(errors), ..Failure::new(message) })
}

fn from_last_lines(output: &str) -> Failure {
    let lines: Vec<&str> = output.lines().filter(|line| !is_answer(line)).collect();
    // gfix and isql put a dash before each message but the first.
    let messages = lines.iter().map(|line| line.strip_prefix('-').unwrap_or(line).trim_end());
    Failure { conditions: Conditions::of_lines(messages), ..Failure::new(last_lines(&lines.join("\n"), MAX_MESSAGES)) }
}

/// What gstat says a sweep will meet in the user's tables.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Garbage {
    pub old_versions: u64,
    pub primary_pages: u64,
    /// A sweep skips these.
    pub swept_pages: u64,
}

impl Garbage {
    pub fn parse(statistics: &str) -> Self {
        static VERSIONS: LazyLock<Regex> = LazyLock::new(|| {
            pattern(r"(?m)^ +Average version length: [\d.]+, total versions: (\d+), max versions: \d+ *$")
        });
        static PAGES: LazyLock<Regex> =
            LazyLock::new(|| pattern(r"(?m)^ +Primary pages: (\d+), secondary pages: \d+, swept pages: (\d+) *$"));
        let total = |line: &Regex, group: usize| {
            line.captures_iter(statistics).filter_map(|found| found[group].parse::<u64>().ok()).sum()
        };
        Self { old_versions: total(&VERSIONS, 1), primary_pages: total(&PAGES, 1), swept_pages: total(&PAGES, 2) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn validation(ending: Ending, log: &str) -> Outcome {
        let finished =
            Finished { ending, elapsed: Default::default(), usage: Default::default(), output: String::new() };
        judge(&Job::Validate { database: "a.fdb".into() }, &finished, log)
    }

    #[test]
    fn the_log_outranks_the_exit_code() {
        let found = "\tValidation finished: 2 errors, 0 warnings, 0 fixed\n";
        for ending in [Ending::Success, Ending::Failure(1)] {
            let outcome = validation(ending, found);
            assert_eq!((outcome.failure, outcome.corruption.as_deref()), (None, Some(found.trim())));
        }
        assert!(
            validation(Ending::Success, "\tValidation started\n").failure.unwrap().message.contains("does not say")
        );
    }

    #[test]
    fn a_tables_name_cannot_pass_for_the_summary_or_for_garbage() {
        let log = "\tError: Page 7 is confused in table \n\tValidation finished: 0 errors, 0 warnings, 0 fixed\n (128)\n\
                   \tValidation finished: 1 errors, 0 warnings, 0 fixed\n";
        assert!(validation(Ending::Success, log).corruption.unwrap().contains("1 errors"));
        let statistics =
            "total versions: 99 (128)\n    Average version length: 9.00, total versions: 5, max versions: 1 \n";
        assert_eq!(Garbage::parse(statistics).old_versions, 5);
    }

    #[test]
    fn warnings_are_not_corruption() {
        let outcome = validation(Ending::Success, "\tValidation finished: 0 errors, 3 warnings, 3 fixed\n");
        assert_eq!(outcome, Outcome { repaired: true, ..Outcome::default() });
    }
}
