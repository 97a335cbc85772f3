//! Errors that the user can act on, and the exit codes.

use std::{fmt, io};

/// The process's exit status. The numbers are a public contract.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Finished = 0,
    /// `--fail-on` matched a verdict or a finding.
    Matched = 1,
    /// Bad arguments, matrix, kit or source, or a failed preflight.
    NothingMeasured = 2,
    /// A run failed, timed out or found corruption.
    RunFailed = 3,
    /// `--fail-on` matched nothing, but some comparison could not decide it, or a fix is not proven.
    Undecided = 4,
    Interrupted = 130,
}

/// Something fblab will not or cannot do, with the way out.
#[derive(Debug)]
pub struct Refusal {
    cause: String,
    remedy: String,
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.cause)
    }
}

impl std::error::Error for Refusal {}

pub fn refuse(cause: impl Into<String>, remedy: impl Into<String>) -> anyhow::Error {
    anyhow::Error::new(Refusal {
        cause: cause.into(),
        remedy: remedy.into(),
    })
}

pub const DISK_FULL_REMEDY: &str = "The disk is full. Free some space (`fblab clean` removes \
    cached copies), or move --work or `backup_to`.";

/// The whole chain of causes, then the remedy if there is one.
pub fn describe(error: &anyhow::Error) -> String {
    let mut io_errors = error
        .chain()
        .filter_map(|cause| cause.downcast_ref::<io::Error>());
    if io_errors.any(is_disk_full) {
        return format!("{error:#}\n{DISK_FULL_REMEDY}");
    }
    match error.downcast_ref::<Refusal>() {
        Some(refusal) => format!("{error:#}\n{}", refusal.remedy),
        None => format!("{error:#}"),
    }
}

fn is_disk_full(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded
    )
}

/// The candidate that `word` most likely misspells.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    const MIN_LIKENESS: f64 = 0.75;
    let word = word.to_lowercase();
    candidates
        .into_iter()
        .map(|candidate| {
            (
                strsim::jaro_winkler(&word, &candidate.to_lowercase()),
                candidate,
            )
        })
        .filter(|(likeness, _)| *likeness > MIN_LIKENESS)
        .max_by(|(one, _), (other, _)| one.total_cmp(other))
        .map(|(_, candidate)| candidate)
}

/// The remedy for a word that is not known: "Did you mean `x`? Choose from: a | b | x."
pub fn choices(word: &str, candidates: &[&str]) -> String {
    let all = format!("Choose from: {}.", candidates.join(" | "));
    match nearest(word, candidates.iter().copied()) {
        Some(guess) => format!("Did you mean `{guess}`? {all}"),
        None => all,
    }
}
