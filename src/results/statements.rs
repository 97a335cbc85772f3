//! The statements of a script or a trace: what they are, what each did in one run, and how much of
//! a trace the replay covers.

use std::sync::Arc;

use serde::{Deserialize, Serialize, Serializer};

use crate::support::units::counted;
use crate::support::words::words;

/// Up to this many statements, a run stores each one's rows and plan. Beyond it, only their times.
pub const MAX_PROFILED_STATEMENTS: usize = 1000;

/// The statements of one script. It is stored once, before the first run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Listing {
    pub operation: String,
    /// The engines that run this script, and not a variant of it.
    pub engines: Vec<String>,
    #[serde(serialize_with = "one_per_line")]
    pub statements: Vec<ListedStatement>,
    /// Only a trace has it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub coverage: Option<TraceCoverage>,
}

impl Listing {
    pub fn digests(&self) -> Vec<&str> {
        let statements = self.statements.iter();
        statements.map(|one| one.digest.as_str()).collect()
    }
}

/// One statement of a listing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ListedStatement {
    pub line: usize,
    /// A hash of its text. It tells the same statement in another variant of the script.
    pub digest: String,
    /// The text has no passwords, and is cut short if it is very long. A bundle may leave it out.
    pub sql: Option<Arc<str>>,
    /// In a trace, an entry stands for all statements that differ only in their values.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub group: Option<Box<TracedGroup>>,
}

/// One statement in one run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct StatementResult {
    pub line: usize,
    pub digest: String,
    /// For one that failed or was not run, it is the time until then.
    pub seconds: f64,
    /// The rows that it fetched, inserted, updated or deleted.
    pub rows: u64,
    pub plan: Option<String>,
    /// The engine's message. It may quote the user's data.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// The statement has parameters, so it was only prepared.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub not_run: bool,
}

/// The executions of one group of a trace that fail with one kind of error, in one replay.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FailedExecutions {
    /// The group's index in the listing.
    pub statement: usize,
    /// The same number for errors with the same codes.
    pub kind: u32,
    pub count: u64,
    /// The time of those that worked in production. It counts in no comparison.
    pub seconds: f64,
    /// Whether the engine refuses to prepare the statement.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_refused: bool,
    /// The engine's message for the first. It may quote the user's data.
    pub message: String,
    /// The number of each within its group, from 1. A stored lab has only their count.
    #[serde(skip)]
    pub numbers: Vec<u32>,
}

/// Writes each item of a long list on one line, also in JSON that is otherwise spread out.
pub fn one_per_line<S: Serializer, T: Serialize>(
    items: &[T],
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(items.iter().map(OnOneLine))
}

/// Writes a whole value on one line.
pub fn on_one_line<S: Serializer, T: Serialize>(
    value: &T,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    let line = serde_json::value::to_raw_value(value).map_err(serde::ser::Error::custom)?;
    line.serialize(serializer)
}

struct OnOneLine<'a, T>(&'a T);

impl<T: Serialize> Serialize for OnOneLine<'_, T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        on_one_line(self.0, serializer)
    }
}

/// A replay that covers less cannot clear an engine.
pub const MIN_TRACE_COVERAGE: f64 = 0.9;

/// How much of the clients' statements in a trace is replayed. It holds no name and no value.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TraceCoverage {
    /// The share of the executions that are replayed, or that a sample stands for.
    pub executions: f64,
    /// The same share of their recorded time. It is `None` if the trace has no times.
    pub time: Option<f64>,
    pub recorded_executions: u64,
    pub recorded_seconds: f64,
    pub not_replayed: Vec<NotReplayed>,
    /// The reads that a sample of their group stands for.
    pub sampled_out: u64,
    /// The time that one replay was to take, if there was a budget.
    pub sample_seconds: Option<f64>,
    /// The executions that stored code made. They count in no other field.
    pub nested: u64,
    /// The covered executions that get a made-up value for a blob.
    pub made_up_blobs: u64,
    /// The database triggers that are active in the source, and do not fire in the replay.
    pub triggers_off: usize,
    pub limits: Vec<TraceLimit>,
}

/// The executions that are not replayed for one cause.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NotReplayed {
    pub cause: Obstacle,
    pub executions: u64,
    pub seconds: f64,
}

words! {
    /// Why an execution is not replayed.
    pub enum Obstacle {
        CutText = "cut-text",
        CutParameter = "cut-parameter",
        SkippedParameters = "skipped-parameters",
        BlobParameter = "blob-parameter",
        TimeZoneParameter = "time-zone-parameter",
        BinaryParameter = "binary-parameter",
        NullTestParameter = "null-test-parameter",
        CharacterSet = "character-set",
        EndsOtherConnections = "ends-other-connections",
        LostEvents = "lost-events",
        MaybeNested = "maybe-nested",
        Timeout = "timeout",
        LoginFails = "login-fails",
        ErrorsOnBothSides = "errors-on-both-sides",
    }
}

words! {
    /// Something that a trace cannot show.
    pub enum TraceLimit {
        /// The trace lacks the starts or the finishes of statements.
        NestingUnknown = "nesting-unknown",
        /// A client's statement may have been taken for one of the stored code behind its cursor.
        NestingUncertain = "nesting-uncertain",
        OnlySlowStatements = "only-slow-statements",
        EventsLost = "events-lost",
        NoTransactions = "no-transactions",
        NoRecordVersion = "no-record-version",
        /// Only older labs have it, whose replays fetched every row.
        UnfetchedRows = "unfetched-rows",
        /// Production runs Firebird 4.0 or later, whose batch API is not traced.
        NoBatches = "no-batches",
    }
}

/// What a trace adds to the listing of one group of statements.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TracedGroup {
    /// How often production ran it.
    pub executions: u64,
    /// How often one replay executes it, apart from the executions that fail only in a replay.
    pub replayed: u64,
    /// The file that `line` is in, if the trace has several.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// The cause for the first of its executions that is not replayed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub not_replayed: Option<Obstacle>,
    /// The baseline's message for the first that fails there. It may quote the user's data.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replay_error: Option<String>,
}

impl TracedGroup {
    /// One entry of a listing stands for what the database triggers write. No client has sent it.
    pub fn is_of_the_triggers(&self) -> bool {
        self.executions == 0
    }
}

impl TraceCoverage {
    /// The cause that takes the most from the smaller of the two shares.
    pub fn largest_cause(&self) -> Option<&NotReplayed> {
        let causes = self.not_replayed.iter();
        if self.time.is_some_and(|time| time < self.executions) {
            return causes.max_by(|a, b| a.seconds.total_cmp(&b.seconds));
        }
        causes.max_by_key(|one| one.executions)
    }

    /// Gives "95% of its 200 executions and 99.1% of their recorded time".
    pub fn shares(&self) -> String {
        let executions = counted(self.recorded_executions as usize, "execution");
        let mut shares = format!("{} of its {executions}", share(self.executions));
        if let Some(time) = self.time {
            shares += &format!(" and {} of their recorded time", share(time));
        }
        shares
    }

    pub fn has_enough_of_the_recorded(&self) -> bool {
        self.executions >= MIN_TRACE_COVERAGE
            && self.time.is_none_or(|share| share >= MIN_TRACE_COVERAGE)
    }

    pub fn has(&self, limit: TraceLimit) -> bool {
        self.limits.contains(&limit)
    }

    /// The shares are of what the trace holds, so they prove nothing if an unknown part is missing.
    pub fn is_enough(&self) -> bool {
        self.has_enough_of_the_recorded()
            && !self.has(TraceLimit::OnlySlowStatements)
            && !self.has(TraceLimit::EventsLost)
    }
}

impl Obstacle {
    /// The phrase follows "with" in a sentence, and names the setting that avoids it.
    pub fn phrase(self) -> &'static str {
        match self {
            Self::CutText => "cut text (trace with max_sql_length = 0)",
            Self::CutParameter => "a cut parameter (trace with max_arg_length = 0)",
            Self::SkippedParameters => "skipped parameters (trace with max_arg_count = 0)",
            Self::BlobParameter => {
                "an array as a parameter, or a blob that no made-up value can replace"
            }
            Self::TimeZoneParameter => "a parameter that has a time zone",
            Self::BinaryParameter => "a binary parameter that the trace does not show whole",
            Self::NullTestParameter => "a parameter in `? IS NULL`, which a trace shows as NULL",
            Self::CharacterSet => "letters that the trace has lost, or that fblab cannot write",
            Self::EndsOtherConnections => "a DELETE from a monitoring table",
            Self::LostEvents => "a record that is not whole",
            Self::MaybeNested => "an open cursor whose stored code may have run them",
            Self::Timeout => "a timeout on the baseline",
            Self::LoginFails => "a login or a transaction that a database trigger refuses",
            Self::ErrorsOnBothSides => "errors on both sides",
        }
    }

    /// What brings such executions into the replay. `triggers_off` is that of the coverage.
    pub fn remedy(self, triggers_off: usize) -> &'static str {
        match self {
            Self::CutText | Self::CutParameter | Self::SkippedParameters | Self::LostEvents => {
                "Trace again, with the configuration from `fblab trace-config`."
            }
            Self::ErrorsOnBothSides | Self::LoginFails if triggers_off > 0 => {
                "Some database triggers did not fire, and may set what these statements need. \
                 Remove `triggers: false`, or give --allow the names in the notes."
            }
            Self::ErrorsOnBothSides => {
                "Use a backup from the moment at which the trace began, and start the trace \
                 before the clients connect. A statement also fails if it names a key that stored \
                 code chose by chance."
            }
            Self::LoginFails => {
                "A replay connects with no network address and no name of a program. Let a \
                 `prepare` script change the trigger, or set `triggers: false` in a matrix."
            }
            Self::Timeout => "Raise `statement_timeout` in a matrix.",
            Self::BlobParameter
            | Self::TimeZoneParameter
            | Self::BinaryParameter
            | Self::NullTestParameter
            | Self::CharacterSet
            | Self::EndsOtherConnections
            | Self::MaybeNested => {
                "Leave those statements out of the trace with `exclude_filter`, and test them \
                 with --sql."
            }
        }
    }
}

impl TraceLimit {
    /// Whether clients ran statements that the trace does not have.
    pub fn hides_statements(self) -> bool {
        matches!(
            self,
            Self::OnlySlowStatements | Self::EventsLost | Self::NoBatches
        )
    }
    pub fn sentence(self) -> &'static str {
        match self {
            Self::NestingUnknown => {
                "The trace cannot show nesting, so a statement of stored code may run twice. Set \
                 log_statement_start and log_statement_finish, and time_threshold = 0."
            }
            Self::NestingUncertain => {
                "The trace cannot show nesting inside an open cursor or a database trigger. \
                 Statements that their stored code may have built were left out."
            }
            Self::OnlySlowStatements => {
                "The trace seems to hold only slow statements. Set time_threshold = 0."
            }
            Self::EventsLost => {
                "The server suspended the trace, and an unknown number of events is lost. Write \
                 the trace to a faster disk, or use an audit trace."
            }
            Self::NoTransactions => {
                "The trace has no commits or rollbacks, so every transaction is committed. Set \
                 log_transactions."
            }
            Self::UnfetchedRows => {
                "Some queries give far more rows than their clients fetched. A replay fetches all \
                 rows, so it does not show the time to the first ones."
            }
            Self::NoBatches => {
                "Firebird does not trace the batch API of 4.0 and later. If clients use batches, \
                 those statements are missing here."
            }
            Self::NoRecordVersion => {
                "Some transactions use NO RECORD_VERSION, which Firebird 4 and later ignore unless \
                 ReadConsistency is false. A serial replay does not show what that changes."
            }
        }
    }
}

/// The share is rounded down, so that it never shows more than was covered.
fn share(fraction: f64) -> String {
    const TENTHS_OF_A_PERCENT: f64 = 1000.0;
    /// A share of exactly 90% may be stored as a little less.
    const ROUNDING_ERROR: f64 = 1e-9;
    let tenths = (fraction * TENTHS_OF_A_PERCENT + ROUNDING_ERROR).floor();
    format!("{}%", tenths / 10.0)
}
