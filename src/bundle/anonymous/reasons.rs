//! What a bundle says of each `Reason`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;

use super::aliases::{Aliases, HIDDEN};
use super::untyped::anonymise_untyped_reason;
use crate::firebird::command::is_a_switch;
use crate::results::{Disturbance, PartnerLoad, Reason, RunRecord};

/// Like every reason, it follows "because".
const LEFT_OUT: &str = "of a message that is left out here, as it may quote data";
/// The jobs whose end fblab looks for in `firebird.log`.
const LOGGED_JOBS: [&str; 2] = ["validation", "sweep"];

/// The run's reasons in words, by the flag or the status that each explains.
pub fn anonymise_reasons(run: &RunRecord, aliases: &mut Aliases) -> BTreeMap<String, String> {
    let mut reasons = BTreeMap::new();
    for (mark, words) in &run.reasons {
        let public = match run.typed_reasons.get(mark) {
            Some(reason) => public_reason(reason).map(|reason| reason.to_string()),
            None => anonymise_untyped_reason(mark, words, aliases),
        };
        reasons.insert(mark.clone(), public.unwrap_or_else(|| LEFT_OUT.to_owned()));
    }
    reasons
}

/// `None` if the reason must be left out. No arm uses `..`, so that a new field needs a decision.
fn public_reason(reason: &Reason) -> Option<Reason> {
    match reason {
        Reason::Message { text: _ } => None,
        Reason::Crashed { how, message } => {
            let message = if message.trim().is_empty() {
                ""
            } else {
                HIDDEN
            };
            is_signal_or_exception(how).then(|| Reason::Crashed {
                how: how.clone(),
                message: message.to_owned(),
            })
        }
        Reason::StatementsFailed {
            count,
            line,
            message: _,
        } => Some(Reason::StatementsFailed {
            count: *count,
            line: *line,
            message: HIDDEN.to_owned(),
        }),
        // A negative code is left out of an untyped lab, and so it is here.
        Reason::ExitCode { code } => (*code >= 0).then(|| reason.clone()),
        Reason::NotInLog { job } => LOGGED_JOBS.contains(&job.as_str()).then(|| reason.clone()),
        Reason::LacksSwitch {
            switch,
            since: _,
            is_of_the_tools: _,
        } => is_a_switch(switch).then(|| reason.clone()),
        Reason::OthersLoad(Disturbance {
            rate: _,
            totals: _,
            partner,
        }) => match partner {
            Some(PartnerLoad { run, rate: _ }) => is_run_id(run).then(|| reason.clone()),
            None => Some(reason.clone()),
        },
        Reason::TimedOut
        | Reason::StatementsTimedOut { count: _, line: _ }
        | Reason::ValidationErrors {
            errors: _,
            warnings: _,
            fixed: _,
        }
        | Reason::WrongWorkers { had: _, wanted: _ }
        | Reason::NoBackupToRestore
        | Reason::StayedCached { share: _ }
        | Reason::TooLittleFromDisk {
            delivered_bytes: _,
            needed_bytes: _,
        }
        | Reason::NoDiskCounters
        | Reason::EngineReadsUnknown
        | Reason::PagesMayRepeat
        | Reason::ReadFromDisk { bytes: _ }
        | Reason::PausedInRun { seconds: _ }
        | Reason::PausedInRound { seconds: _ }
        | Reason::RoundInterrupted
        | Reason::AlreadySwept
        | Reason::TooFewRowsToAge
        | Reason::NotAged => Some(reason.clone()),
    }
}

/// Whether this is how the standard library describes a crash, on Linux or on Windows.
fn is_signal_or_exception(how: &str) -> bool {
    static CRASH: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^(signal: \d+ \(\w+\)( \(core dumped\))?|exit code: 0x[\da-f]+)$")
            .expect("constant")
    });
    CRASH.is_match(how)
}

pub fn is_run_id(text: &str) -> bool {
    text.strip_prefix('R')
        .is_some_and(|number| number.parse::<usize>().is_ok())
}
