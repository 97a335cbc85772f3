//! What a job really did. Exit codes mislead both ways, so the log, the output and the files decide.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;

use super::backup::BackupHeader;
use super::header::Header;
use super::job::Job;
use super::sql::MARK;
use crate::process::{Ending, Finished, last_lines};

/// Now and then fbsvcmgr crashes as it exits, because it unloads the engine under the job's thread.
pub const REPEATS_AFTER_A_CRASH: usize = 2;

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Outcome {
    /// Why the job did not do its work.
    pub failure: Option<String>,
    /// Whether the failure is only a crash after an online validation had finished.
    pub crashed_at_exit: bool,
    /// The engine's words, if it met a damaged database.
    pub corruption: Option<String>,
    /// Whether a validation changed the database.
    pub repaired: bool,
    /// The workers that a sweep says it had.
    pub workers: Option<u32>,
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is constant")
}

/// `log` holds the entries that were written during the job.
pub fn judge(job: &Job, finished: &Finished, log: &str) -> Outcome {
    static VALIDATED: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"Validation finished: (\d+) errors, \d+ warnings, (\d+) fixed"));
    static WORKERS: LazyLock<Regex> = LazyLock::new(|| pattern(r"\t(\d+) workers, time"));
    let mut outcome = Outcome {
        failure: complaint(finished),
        corruption: damage(&finished.output).or_else(|| damage(log)),
        ..Outcome::default()
    };
    let missing = match job {
        Job::Validate { .. } | Job::Mend { .. } | Job::OnlineValidate { .. } => match VALIDATED.captures(log) {
            Some(summary) => {
                outcome.repaired = &summary[2] != "0";
                outcome.crashed_at_exit =
                    matches!((job, &finished.ending), (Job::OnlineValidate { .. }, Ending::Crash(_)));
                if &summary[1] != "0" {
                    outcome.corruption = Some(summary[0].to_owned());
                }
                // The service reports what a finished validation found as an error of its own.
                if !summary[0].contains(": 0 errors, 0 warnings") && matches!(finished.ending, Ending::Failure(_)) {
                    outcome.failure = None;
                }
                None
            }
            None => Some("firebird.log does not say that the validation finished".to_owned()),
        },
        Job::Sweep { .. } => {
            outcome.workers = WORKERS.captures(log).and_then(|found| found[1].parse().ok());
            (!log.contains("Sweep is finished")).then(|| "firebird.log does not say that the sweep finished".to_owned())
        }
        Job::Backup { backup, .. } => BackupHeader::read(backup).err().map(|error| format!("{error:#}")),
        // An unfinished restore leaves a valid, small database, and only this state gives it away.
        Job::Restore { database, .. } => match Header::read(database) {
            Ok(header) => header
                .shut_down
                .then(|| format!("the restore left the database offline. {}", errors_in(&finished.output))),
            Err(error) => Some(format!("{error:#}")),
        },
        Job::Set { .. } | Job::Statistics { .. } | Job::Version => None,
    };
    outcome.failure = outcome.failure.or(missing);
    outcome
}

/// The process's own word that it failed.
pub fn complaint(finished: &Finished) -> Option<String> {
    let said = errors_in(&finished.output);
    match &finished.ending {
        Ending::TimedOut => Some("it exceeded the timeout".to_owned()),
        Ending::Crash(how) => Some(format!("the engine crashed ({how}). {said}").trim_end().to_owned()),
        Ending::Failure(code) if said.is_empty() => Some(format!("the engine ended with exit code {code}")),
        Ending::Failure(_) => Some(said),
        Ending::Success => finished.output.contains("gbak: ERROR").then_some(said),
    }
}

/// gbak's first errors, which name the cause; otherwise the end of the output.
fn errors_in(output: &str) -> String {
    let is_error = |line: &&str| line.starts_with("gbak: ERROR") || line.contains("cannot commit index");
    let errors: Vec<&str> = output
        .lines()
        .filter(is_error)
        .take(6)
        .map(|line| line.trim_start_matches("gbak:").trim().trim_start_matches("ERROR:").trim())
        .collect();
    let messages = output.lines().filter(|line| !line.starts_with(MARK)).collect::<Vec<_>>().join("\n");
    if errors.is_empty() { last_lines(&messages, 8) } else { errors.join("; ") }
}

pub fn damage(text: &str) -> Option<String> {
    const SIGNS: [&str; 4] =
        ["appears corrupt", "checksum error", "is of wrong type", "internal Firebird consistency check"];
    text.lines().find(|line| SIGNS.iter().any(|sign| line.contains(sign))).map(|line| line.trim().to_owned())
}

/// Each index's seconds, from the output of a restore with statistics. gbak prints a line before its step, so the
/// delta beside an index belongs to the step before it, and the index ends where the next line starts.
pub fn index_times(output: &str) -> BTreeMap<String, f64> {
    static LINE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)^gbak: *(\d+\.\d+) +\d+\.\d+ +(.*)$"));
    let lines: Vec<(f64, &str)> =
        LINE.captures_iter(output).filter_map(|line| Some((line[1].parse().ok()?, line.get(2)?.as_str()))).collect();
    let index = |pair: &[(f64, &str)]| {
        let name = pair[0].1.strip_prefix("activating and creating deferred index ")?.trim();
        Some((
            name.trim_start_matches("\"PUBLIC\".").trim_matches('"').to_owned(),
            ((pair[1].0 - pair[0].0) * 1000.0).round() / 1000.0,
        ))
    };
    lines.windows(2).filter_map(index).collect()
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
        let total = |label: &str| {
            let numbers =
                statistics.split(label).skip(1).map(|after| after.split(|c: char| !c.is_ascii_digit()).next());
            numbers.filter_map(|number| number?.parse::<u64>().ok()).sum()
        };
        Self {
            old_versions: total("total versions: "),
            primary_pages: total("Primary pages: "),
            swept_pages: total("swept pages: "),
        }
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
        assert!(validation(Ending::Success, "\tValidation started\n").failure.unwrap().contains("does not say"));
    }

    #[test]
    fn an_index_takes_until_the_next_line_however_wide_the_columns() {
        let output = "gbak:    2.461  0.381 committing metadata\ngbak:    2.500  0.039     activating and creating deferred index A B \n\
                      gbak:12345.750 12343.250     activating and creating deferred index C\ngbak:12346.000  0.250 committing metadata\n";
        assert_eq!(index_times(output), BTreeMap::from([("A B".to_owned(), 12343.25), ("C".to_owned(), 0.25)]));
    }

    #[test]
    fn warnings_are_not_corruption() {
        let outcome = validation(Ending::Success, "\tValidation finished: 0 errors, 3 warnings, 3 fixed\n");
        assert_eq!(outcome, Outcome { repaired: true, ..Outcome::default() });
    }
}
