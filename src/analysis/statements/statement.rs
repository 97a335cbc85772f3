//! One statement on an engine and on its baseline.

use std::sync::Arc;

use serde::Serialize;

use super::plan::is_same_plan;
use super::times::StatementTime;
use crate::analysis::finding::{Finding, FindingName};
use crate::analysis::statistics::{Estimate, Verdict};
use crate::results::{
    FailureVerdict, GroupFailures, InspectedStatement, ListedStatement, NamedChange, RemedyTry,
    ResultCheck, RowDifference, TableReads, TracedGroup, TypeChange,
};

/// Versions count their fetches a little differently, and a few hundred take no time to speak of.
const MIN_FACTOR_OF_FETCHES: u64 = 2;
const MIN_MORE_FETCHES: u64 = 1000;

/// The comparison of a statement that both sides have. One that only a variant has gets none.
#[derive(Clone, Debug, Serialize)]
pub struct StatementComparison {
    pub line: usize,
    pub sql: Option<Arc<str>>,
    /// The times, rows and fetches of a trace's group are the totals of its replayed executions.
    #[serde(flatten)]
    pub group: Option<Box<TracedGroup>>,
    pub ratio: Option<f64>,
    pub low: Option<f64>,
    pub high: Option<f64>,
    pub verdict: Verdict,
    /// The medians of the runs compared.
    pub baseline_seconds: Option<f64>,
    pub engine_seconds: Option<f64>,
    pub baseline_rows: u64,
    pub rows: u64,
    pub result: ResultCheck,
    pub baseline_plan: Option<Arc<str>>,
    pub plan: Option<Arc<str>>,
    #[serde(rename = "plan_changed")]
    pub is_plan_changed: bool,
    pub baseline_fetches: Option<u64>,
    pub fetches: Option<u64>,
    pub findings: Vec<Finding>,
    pub remedies: Vec<RemedyTry>,
    /// Most statements have none, and a script may be long.
    #[serde(flatten)]
    trouble: Option<Box<StatementTrouble>>,
    /// Whether the statement is undecided, and its added time could matter.
    #[serde(skip)]
    pub is_open: bool,
    /// What stands for it in an id. It is empty unless the statement has a finding or is open.
    #[serde(skip)]
    pub(super) key: String,
}

/// What only a statement with an error or a change has. `InspectedStatement` explains the fields.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct StatementTrouble {
    pub baseline_error: Option<String>,
    pub error: Option<String>,
    pub follows: Vec<usize>,
    pub difference: Option<Box<RowDifference>>,
    pub type_changes: Vec<TypeChange>,
    pub baseline_tables: Vec<TableReads>,
    pub tables: Vec<TableReads>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub change: Option<Box<NamedChange>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failures: Option<Box<GroupFailures>>,
}

static NO_TROUBLE: StatementTrouble = StatementTrouble {
    baseline_error: None,
    error: None,
    follows: Vec::new(),
    difference: None,
    type_changes: Vec::new(),
    baseline_tables: Vec::new(),
    tables: Vec::new(),
    change: None,
    failures: None,
};

pub fn reads_far_more(fetches: Option<u64>, baseline_fetches: Option<u64>) -> bool {
    let (Some(fetches), Some(baseline)) = (fetches, baseline_fetches) else {
        return false;
    };
    fetches / MIN_FACTOR_OF_FETCHES > baseline && fetches - baseline > MIN_MORE_FETCHES
}

impl StatementComparison {
    /// Whether an inspection could not compare all of its result. What a trace cannot replay counts
    /// in that trace's coverage instead. Nobody can take a varying result out of a trace, so the
    /// answer only names those.
    pub fn is_left_uncompared(&self) -> bool {
        match self.result {
            ResultCheck::Same
            | ResultCheck::OtherValues
            | ResultCheck::OtherOrder
            | ResultCheck::NotInspected => false,
            ResultCheck::Failed if self.has_an_accepted_failure() => false,
            ResultCheck::NotRun | ResultCheck::Failed | ResultCheck::Varies => self.group.is_none(),
            ResultCheck::OrderUnknown
            | ResultCheck::Unconfirmed
            | ResultCheck::FollowsFailure
            | ResultCheck::PartlyRead => true,
        }
    }
    /// The new statement has no findings yet.
    pub(super) fn new(
        listed: Option<&ListedStatement>,
        seen: InspectedStatement,
        time: &StatementTime,
    ) -> Self {
        let InspectedStatement {
            baseline, engine, ..
        } = seen;
        let plans = baseline.plan.as_deref().zip(engine.plan.as_deref());
        let trouble = StatementTrouble {
            baseline_error: baseline.error,
            error: engine.error,
            follows: seen.follows,
            difference: seen.difference,
            type_changes: seen.type_changes,
            baseline_tables: baseline.tables,
            tables: engine.tables,
            change: seen.change,
            failures: seen.failures,
        };
        let (low, high) = time.bounds.unzip();
        let mut statement = Self {
            line: seen.line,
            sql: listed.and_then(|listed| listed.sql.clone()),
            group: listed.and_then(|listed| listed.group.clone()),
            ratio: time.estimate.map(Estimate::ratio),
            low,
            high,
            verdict: time.verdict,
            baseline_seconds: time.baseline_seconds,
            engine_seconds: time.engine_seconds,
            baseline_rows: baseline.rows,
            rows: engine.rows,
            result: seen.result,
            is_plan_changed: plans.is_some_and(|(first, second)| !is_same_plan(first, second)),
            baseline_plan: baseline.plan,
            plan: engine.plan,
            baseline_fetches: baseline.fetches,
            fetches: engine.fetches,
            findings: Vec::new(),
            remedies: seen.remedies,
            trouble: (trouble != NO_TROUBLE).then(|| Box::new(trouble)),
            is_open: time.is_open,
            key: String::new(),
        };
        if !statement.did_the_same_work() {
            statement.verdict = Verdict::NotComparable;
            statement.ratio = None;
            statement.low = None;
            statement.high = None;
            statement.is_open = false;
        }
        statement
    }

    pub fn trouble(&self) -> &StatementTrouble {
        self.trouble.as_deref().unwrap_or(&NO_TROUBLE)
    }

    pub fn has(&self, name: FindingName) -> bool {
        self.finding(name).is_some()
    }

    pub fn finding(&self, name: FindingName) -> Option<&Finding> {
        self.findings.iter().find(|finding| finding.name == name)
    }

    pub fn id_of(&self, name: FindingName) -> String {
        format!("{name}:{}", self.key)
    }

    pub fn has_an_accepted_failure(&self) -> bool {
        let failure = self.finding(FindingName::StatementFails);
        failure.is_some_and(|finding| finding.accepted.is_some())
    }

    fn did_the_same_work(&self) -> bool {
        use ResultCheck::{Failed, FollowsFailure, NotRun};
        !matches!(self.result, Failed | FollowsFailure | NotRun)
            && !self.has_failures(FailureVerdict::MoreOnTheBaseline)
    }

    pub fn has_failures(&self, verdict: FailureVerdict) -> bool {
        let failures = self.trouble().failures.as_ref();
        failures.is_some_and(|failures| failures.verdict == verdict)
    }

    /// Whether one side did more than the other, in a group of a trace or for an accepted failure.
    pub fn is_left_out_of_the_time(&self) -> bool {
        self.has_an_accepted_failure()
            || (self.group.is_some()
                && self.result != ResultCheck::NotRun
                && !self.did_the_same_work())
    }

    pub fn is_of_the_triggers(&self) -> bool {
        self.group.iter().any(|group| group.is_of_the_triggers())
    }

    pub fn fails_only_here(&self) -> bool {
        self.trouble().error.is_some() && self.trouble().baseline_error.is_none()
    }

    pub fn fails_on_both(&self) -> bool {
        self.trouble().error.is_some() && self.trouble().baseline_error.is_some()
    }

    pub fn fails_only_on_the_baseline(&self) -> bool {
        self.trouble().error.is_none() && self.trouble().baseline_error.is_some()
    }

    /// Whether its row counts differ for a cause that lies in the engines.
    pub fn has_other_row_count(&self) -> bool {
        self.rows != self.baseline_rows
            && self.did_the_same_work()
            && !matches!(self.result, ResultCheck::Varies | ResultCheck::Unconfirmed)
            && (self.group.is_none() || self.result != ResultCheck::Same)
    }

    /// Counters show this from one round, and on data that is too small for the time to show it.
    pub fn has_costly_plan(&self) -> bool {
        reads_far_more(self.fetches, self.baseline_fetches)
            && (self.is_plan_changed || self.newly_scanned_table().is_some())
    }

    /// A plan does not show what a procedure or a trigger does, but the reads of each table do.
    pub fn newly_scanned_table(&self) -> Option<&str> {
        let trouble = self.trouble();
        let scanned = trouble.tables.iter().find(|reads| {
            let mut before = trouble.baseline_tables.iter();
            reads.natural > 0 && !before.any(|old| old.table == reads.table && old.natural > 0)
        });
        (self.result == ResultCheck::Same).then_some(&scanned?.table)
    }

    /// How often production ran it. A script's statement counts once.
    pub fn executions(&self) -> u64 {
        self.group.as_ref().map_or(1, |group| group.executions)
    }

    /// The difference of the medians, for all of production's executions. It is below 0 for a gain.
    pub fn added_seconds(&self) -> f64 {
        let medians = self.engine_seconds.zip(self.baseline_seconds);
        let measured = medians.map_or(0.0, |(engine, baseline)| engine - baseline);
        let replayed = self.group.as_ref().map_or(1, |group| group.replayed.max(1));
        measured * self.executions() as f64 / replayed as f64
    }

    /// Gives "line 12", and for a trace of several files "line 12 of monday.1.log".
    pub fn place(&self) -> String {
        match self.group.as_ref().and_then(|group| group.file.as_ref()) {
            _ if self.is_of_the_triggers() => "the database triggers".to_owned(),
            Some(file) => format!("line {} of {file}", self.line),
            None => format!("line {}", self.line),
        }
    }
}
