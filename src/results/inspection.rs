//! What the untimed executions of a script showed: errors, types, values, plans and remedies.
//!
//! It holds only how an engine differs from its baseline. No hash of a value is ever stored.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::statements::one_per_line;
use crate::support::words::words;

/// One script on one database, on an engine and on its baseline.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Inspection {
    pub database: String,
    pub operation: String,
    pub engine: String,
    pub baseline: String,
    /// Why the script could not be inspected, such as a failed login. It may quote the user's data.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fault: Option<String>,
    /// What it took of the budget.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seconds: Option<f64>,
    /// One for each statement that both have, in the order of `analysis::match_statements`. It is
    /// empty if there is a fault.
    #[serde(serialize_with = "one_per_line")]
    pub statements: Vec<InspectedStatement>,
}

impl Inspection {
    /// Whether a statement works on the baseline, and fails on the engine.
    pub fn has_a_failure(&self) -> bool {
        let mut statements = self.statements.iter();
        statements.any(|one| one.engine.error.is_some() && one.baseline.error.is_none())
    }
}

/// One statement on both sides.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct InspectedStatement {
    pub line: usize,
    pub baseline: StatementSide,
    pub engine: StatementSide,
    pub result: ResultCheck,
    /// For a changed result. It is missing if the rows were too many, or only a count differs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub difference: Option<Box<RowDifference>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub type_changes: Vec<TypeChange>,
    /// If its failure or its other result only follows from earlier failures, the lines of the
    /// last few that it may follow from.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub follows: Vec<usize>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub remedies: Vec<RemedyTry>,
    /// The known change that explains its failure, its other result or its other type.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub change: Option<Box<NamedChange>>,
    /// For a group of a trace, if any of its executions fails.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failures: Option<Box<GroupFailures>>,
}

/// How often the executions of one group fail on each side.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GroupFailures {
    pub verdict: FailureVerdict,
    /// The failed executions of each replay.
    pub baseline: Vec<u64>,
    pub engine: Vec<u64>,
    /// The number of one execution within the group, if the verdict rests on that alone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub execution: Option<u32>,
    /// The error that the verdict is about. It may quote the user's data.
    pub message: String,
}

words! {
    /// What the failures of a group say of the engine.
    pub enum FailureVerdict {
        /// Every replay of both sides has as many.
        Same = "same",
        /// Their number varies, and chance explains the difference between the sides.
        Varies = "varies",
        /// One side has more so far, and the replays are too few to rule out chance.
        Unconfirmed = "unconfirmed",
        MoreOnTheEngine = "more-on-engine",
        MoreOnTheBaseline = "more-on-baseline",
    }
}

/// A known change between versions, in the words that fit one statement.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct NamedChange {
    /// `None` if several changes fit.
    pub name: Option<String>,
    /// A few words without a full stop. They may quote a word of the statement.
    pub cause: String,
    pub remedy: String,
}

impl NamedChange {
    /// Gives "LOCAL is now a reserved word (`reserved-word`)."
    pub fn sentence(&self) -> String {
        match &self.name {
            Some(name) => format!("{} (`{name}`).", self.cause),
            None => format!("{}.", self.cause),
        }
    }
}

/// What a statement did on one engine.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct StatementSide {
    pub rows: u64,
    /// The pages that it asked the page cache for, once it was prepared.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fetches: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plan: Option<Arc<str>>,
    /// The engine's message. It may quote the user's data.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// The reads by table are kept only for a statement that is slower or has another plan.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tables: Vec<TableReads>,
}

/// The rows that a statement read from one table.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TableReads {
    pub table: String,
    pub natural: u64,
    pub indexed: u64,
}

words! {
    /// What became of comparing the values that a statement returned.
    #[derive(Default)]
    pub enum ResultCheck {
        Same = "same",
        OtherValues = "other-values",
        /// The rows are the same, and their order is not the same although it is asked for.
        OtherOrder = "other-order",
        /// The rows are the same. Their order is not, and they may only tie.
        OrderUnknown = "order-unknown",
        /// The result differs between two executions on one engine, so it is not compared.
        Varies = "varies",
        /// The result or the failures differ, and there was no time to repeat that often enough.
        Unconfirmed = "unconfirmed",
        /// The result differs only because an earlier statement failed, so it is not compared.
        FollowsFailure = "follows-failure",
        /// All that could be read is the same, and it also has arrays or writes that could not.
        PartlyRead = "partly-read",
        /// The statement has parameters, so it was only prepared.
        NotRun = "not-run",
        /// The statement failed on one side or on both.
        Failed = "failed",
        #[default]
        NotInspected = "not-inspected",
    }
}

impl ResultCheck {
    pub fn is_changed(self) -> bool {
        matches!(self, Self::OtherValues | Self::OtherOrder)
    }
}

/// The first row of each side that the other lacks. Each value is a literal, and the user's data.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RowDifference {
    pub columns: Vec<String>,
    /// The baseline's row, or `None` if the other side has all of this side's rows.
    pub baseline: Option<Vec<String>>,
    pub engine: Option<Vec<String>>,
    /// Where the rows are, if not in the result, such as "the rows that it writes to AUDIT".
    #[serde(skip_serializing_if = "Option::is_none")]
    pub place: Option<String>,
    /// The numbers of rows in that place on the baseline and on the engine, if they differ.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub counts: Option<[u64; 2]>,
    /// Whether the value varies, and differs in its pattern, its length or its distance from the
    /// clock.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub varies: bool,
}

impl RowDifference {
    /// Each column that differs between the two rows, with the baseline's value and the engine's.
    pub fn differing_values(&self) -> impl Iterator<Item = (&str, &str, &str)> {
        let values = self
            .baseline
            .iter()
            .flatten()
            .zip(self.engine.iter().flatten());
        let columns = self.columns.iter().zip(values);
        let differing = columns.filter(|(_, (old, new))| old != new);
        differing.map(|(column, (old, new))| (&**column, &**old, &**new))
    }

    /// The same without its rows, if it is about code that reads a password.
    pub fn hidden_if(mut self, is_secret: bool) -> Self {
        if is_secret {
            (self.baseline, self.engine, self.varies) = (None, None, false);
        }
        self
    }
}

/// A result column, or the statement itself, has another type.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TypeChange {
    /// The column, or `None` for the type of the statement, such as `SELECT`.
    pub column: Option<String>,
    /// Such as `BIGINT`, or `ABSENT` for a column that only one side has.
    pub baseline: String,
    pub engine: String,
}

impl TypeChange {
    /// Whether the engine's type came with Firebird 4.0.
    pub fn is_to_a_new_type(&self) -> bool {
        let new_types = ["INT128", "DECFLOAT", "WITH TIME ZONE"];
        new_types.iter().any(|name| self.engine.contains(name))
    }
    pub const ABSENT: &str = "absent";
}

/// One execution of the script on the engine with one thing changed, as one statement saw it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RemedyTry {
    /// A line of `firebird.conf`, such as `OuterJoinConversion = false`, or `FRESH_STATISTICS`.
    pub setting: String,
    /// Whether it brought anything back.
    pub helped: bool,
    pub brought_back: Vec<Aspect>,
    pub fetches: Option<u64>,
    /// How many other statements were as on the baseline before, and are not with it.
    pub side_effects: usize,
}

impl RemedyTry {
    /// The one remedy that is not a setting.
    pub const FRESH_STATISTICS: &str = "SET STATISTICS";
}

words! {
    /// What can differ in a statement, and so can be brought back.
    pub enum Aspect {
        Plan = "plan",
        Fetches = "fetches",
        Type = "type",
        Result = "result",
    }
}
