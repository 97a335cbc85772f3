//! SQL that is judged statement by statement, apart from where it comes from.

use std::path::Path;
use std::time::Duration;

use crate::firebird::session::{Request, TrialEnding};
use crate::firebird::sql::sql_without_passwords;
use crate::results::{ListedStatement, TraceCoverage};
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
    fn coverage(&self) -> Option<TraceCoverage> {
        None
    }

    /// All that it does on a database, from connecting to disconnecting. Each of the user's
    /// statements is a `Request::Try`, whose depth the caller sets.
    fn requests(&self, database: &Path, default_timeout: Duration) -> Requests<'_>;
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
