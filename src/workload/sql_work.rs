//! SQL that is judged statement by statement, apart from where it comes from.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use crate::firebird::conditions::{Condition, Conditions};
use crate::firebird::session::{Request, Stage, TrialEnding, TrialKind, TrialResult};
use crate::firebird::sql::sql_without_passwords;
use crate::results::{FailedExecutions, ListedStatement, TraceCoverage};
use crate::support::text::clipped;

/// A statement gets this long if the matrix gives no timeout at all.
pub const DEFAULT_STATEMENT_TIMEOUT: Duration = Duration::from_secs(60 * 60);
/// The texts of one kind, such as the SQL or the messages, get this many characters together.
const CHARACTERS_FOR_ALL_TEXTS: usize = 16_000_000;
const MAX_TEXT_CHARACTERS: usize = 64_000;

/// The requests of one execution, which are made as they are sent.
pub type Requests<'a> = Box<dyn Iterator<Item = Request> + Send + 'a>;

/// What one engine runs for an operation.
pub trait SqlWork: Sync {
    /// Names its file for a reader.
    fn name(&self) -> &str;

    /// The number of entries in its listing.
    fn entry_count(&self) -> usize;

    fn listing(&self) -> Vec<ListedStatement>;

    /// Only a trace has it. Each of its entries may be executed many times, between the others.
    fn coverage(&self) -> Option<&TraceCoverage> {
        None
    }

    /// All that it does on a database, from connecting to disconnecting. Each of the user's
    /// statements is a `Request::Try`, whose depth the caller sets.
    fn requests(&self, database: &Path, default_timeout: Duration) -> Requests<'_>;
}

/// Counts the errors of one replay, by their group and their kind.
#[derive(Default)]
pub struct FailureCounter {
    failed: BTreeMap<(usize, u32), FailedExecutions>,
    /// The executions of each group so far.
    executions: BTreeMap<usize, u32>,
}

impl FailureCounter {
    /// Takes every result. Returns whether it is an error of the workload. A damaged file or a full disk is not.
    pub fn add(&mut self, result: &TrialResult, entry_count: usize) -> bool {
        /// Every run stores these messages.
        const MAX_MESSAGE_CHARACTERS: usize = 1000;
        let number = self.executions.entry(result.entry).or_default();
        *number += u32::from(result.kind != TrialKind::EndOfTransaction);
        let Some(failure) = result.failure() else {
            return false;
        };
        let conditions = Conditions::of_status(&failure.status);
        if conditions.has(Condition::Corruption) || conditions.has(Condition::DiskFull) {
            return false;
        }
        let kind = failure.kind();
        let failed = self.failed.entry((result.entry, kind));
        let failed = failed.or_insert_with(|| FailedExecutions {
            statement: result.entry,
            kind,
            count: 0,
            seconds: 0.0,
            numbers: Vec::new(),
            is_refused: result.stage == Stage::Preparing,
            message: clipped(
                &stored_text(&failure.message, entry_count),
                MAX_MESSAGE_CHARACTERS,
            ),
        });
        failed.count += 1;
        if !result.is_meant_to_fail {
            failed.seconds += result.seconds;
        }
        failed.numbers.push(*number);
        true
    }

    pub fn all(&self) -> Vec<FailedExecutions> {
        self.failed.values().cloned().collect()
    }
}

/// A text as a lab stores it for one of `count` statements.
pub fn stored_text(text: &str, count: usize) -> String {
    let share = CHARACTERS_FOR_ALL_TEXTS / count.max(1);
    clipped(&sql_without_passwords(text), share.min(MAX_TEXT_CHARACTERS))
}

/// Why a statement did not get to its end, if it did not.
pub fn error_of(ending: &TrialEnding) -> Option<&str> {
    match ending {
        TrialEnding::Done | TrialEnding::NotRun => None,
        TrialEnding::Failed(failure) => Some(&failure.message),
        TrialEnding::Stopped(_) => Some("it exceeded its timeout, and was cancelled"),
    }
}
