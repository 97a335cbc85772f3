//! One measured operation, with its steps, its clients and its bystanders.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::case::CaseKey;
use super::reason::Reason;
use super::statements::{FailedExecutions, StatementResult, on_one_line, one_per_line};
use crate::support::words::words;

words! {
    /// How a run ended.
    pub enum RunStatus {
        Ok = "ok",
        Failed = "failed",
        Timeout = "timeout",
        Skipped = "skipped",
    }
}

words! {
    /// A recorded cause to doubt a run, or to leave it out.
    pub enum Flag {
        NotCold = "not-cold",
        ColdUnconfirmed = "cold-unconfirmed",
        NotWarm = "not-warm",
        Disturbed = "disturbed",
        /// The lab stopped before the other engines had made their runs of that round.
        Interrupted = "interrupted",
        NoWork = "no-work",
        Corruption = "corruption",
    }
}

/// One operation, measured once on one engine. A counter that was unavailable is `None`, never 0.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default)]
pub struct RunRecord {
    pub id: String,
    pub round: u32,
    /// Above 0 where the round was repeated because a run in it was disturbed or interrupted.
    pub repeat: u32,
    pub engine: String,
    #[serde(flatten)]
    pub case: CaseKey,
    pub status: RunStatus,
    pub flags: Vec<Flag>,
    /// The cause of each flag, and of a status other than `ok`, by its name.
    pub reasons: BTreeMap<String, String>,
    /// The same causes for programs.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub typed_reasons: BTreeMap<String, Reason>,
    /// Whether only accepted statements failed in it. It then counts as ok.
    #[serde(skip)]
    pub is_excused: bool,
    pub started: Option<Timestamp>,
    pub ods: String,
    pub database_bytes: u64,
    pub seconds: Option<f64>,
    /// The time that the counters cover, where clients or bystanders make that longer than `seconds`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub watched_seconds: Option<f64>,
    pub cpu_seconds: Option<f64>,
    pub peak_memory_bytes: Option<u64>,
    pub disk_reads: Option<u64>,
    pub disk_read_bytes: Option<u64>,
    pub disk_writes: Option<u64>,
    pub disk_write_bytes: Option<u64>,
    pub engine_reads: Option<u64>,
    pub engine_read_bytes: Option<u64>,
    pub engine_writes: Option<u64>,
    pub engine_write_bytes: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub machine: Option<MachineLoad>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub others: Option<OthersLoad>,
    /// How long fblab itself stood still during the run, if it did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub paused_seconds: Option<f64>,
    /// What the run took of the budget, with its fresh copy and all else since the run before it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wall_seconds: Option<f64>,
    /// The size of the file that a backup or a restore wrote.
    pub output_bytes: Option<u64>,
    /// The seconds that a restore took for each index.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub indices: BTreeMap<String, f64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub restore_warnings: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub statements: Vec<StatementResult>,
    /// A long script has this instead of `statements`, in the order of its listing. A statement
    /// that failed or was not run has no time.
    #[serde(skip_serializing_if = "Vec::is_empty", serialize_with = "on_one_line")]
    pub statement_seconds: Vec<Option<f32>>,
    /// The errors of a trace's replay. They are part of the work, and do not fail the run.
    #[serde(skip_serializing_if = "Vec::is_empty", serialize_with = "one_per_line")]
    pub failed_executions: Vec<FailedExecutions>,
    /// The jobs of a night or of an upgrade, in their order. After a failure the rest are missing.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub steps: Vec<StepRecord>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bystanders: Option<BystanderWaits>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub clients: Option<ClientsRecord>,
    #[serde(serialize_with = "one_per_line")]
    pub timeline: Vec<Sample>,
}

/// What the whole machine used during a run. The `disk_` fields of the run say the same of the
/// volume.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct MachineLoad {
    /// The cores that the engine could run on.
    pub cores: usize,
    pub cpu_seconds: f64,
    /// The time that a hypervisor gave to other guests.
    pub steal_seconds: Option<f64>,
}

/// What the machine and the volume did during a run that was not for the engine.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct OthersLoad {
    pub cpu_seconds: Option<f64>,
    /// The time that they waited for a core. It tells three busy programs from six where both fill
    /// the machine.
    pub cpu_waiting_seconds: Option<f64>,
    /// The read requests that the engine cannot have caused.
    pub reads: Option<u64>,
    pub read_bytes: Option<u64>,
    pub write_bytes: Option<u64>,
    /// On Windows, the bytes of their read and write calls to any file, cache hits included.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub call_bytes: Option<u64>,
}

/// The volume's totals since the start of a run, at one moment of it. It is stored as three
/// numbers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "(f64, u64, u64)", into = "(f64, u64, u64)")]
pub struct Sample {
    pub seconds: f64,
    pub reads: u64,
    pub read_bytes: u64,
}

impl From<(f64, u64, u64)> for Sample {
    fn from((seconds, reads, read_bytes): (f64, u64, u64)) -> Self {
        Self {
            seconds,
            reads,
            read_bytes,
        }
    }
}

impl From<Sample> for (f64, u64, u64) {
    fn from(sample: Sample) -> Self {
        (sample.seconds, sample.reads, sample.read_bytes)
    }
}

impl Default for RunRecord {
    fn default() -> Self {
        Self {
            id: String::new(),
            round: 0,
            repeat: 0,
            engine: String::new(),
            case: CaseKey::default(),
            status: RunStatus::Skipped,
            flags: Vec::new(),
            reasons: BTreeMap::new(),
            typed_reasons: BTreeMap::new(),
            is_excused: false,
            started: None,
            ods: String::new(),
            database_bytes: 0,
            seconds: None,
            watched_seconds: None,
            cpu_seconds: None,
            peak_memory_bytes: None,
            disk_reads: None,
            disk_read_bytes: None,
            disk_writes: None,
            disk_write_bytes: None,
            engine_reads: None,
            engine_read_bytes: None,
            engine_writes: None,
            engine_write_bytes: None,
            machine: None,
            others: None,
            paused_seconds: None,
            wall_seconds: None,
            output_bytes: None,
            indices: BTreeMap::new(),
            restore_warnings: Vec::new(),
            statements: Vec::new(),
            statement_seconds: Vec::new(),
            failed_executions: Vec::new(),
            steps: Vec::new(),
            bystanders: None,
            clients: None,
            timeline: Vec::new(),
        }
    }
}

impl RunRecord {
    pub fn has(&self, flag: Flag) -> bool {
        self.flags.contains(&flag)
    }

    /// A flag that is already raised keeps its first reason.
    pub fn raise(&mut self, flag: Flag, reason: Reason) {
        if !self.has(flag) {
            self.flags.push(flag);
            self.explain(flag.word(), reason);
        }
    }

    fn explain(&mut self, mark: &str, reason: Reason) {
        self.reasons.insert(mark.to_owned(), reason.to_string());
        self.typed_reasons.insert(mark.to_owned(), reason);
    }

    /// The number in its id.
    pub fn number(&self) -> Option<usize> {
        self.id.strip_prefix('R')?.parse().ok()
    }

    /// Whether the two were made back to back, to be compared with each other.
    pub fn is_same_attempt(&self, other: &RunRecord) -> bool {
        self.round == other.round && self.repeat == other.repeat && self.case == other.case
    }

    pub fn end_as(&mut self, status: RunStatus, reason: Reason) {
        self.status = status;
        self.explain(status.word(), reason);
    }

    pub fn is_ok(&self) -> bool {
        self.status == RunStatus::Ok || self.is_excused
    }

    /// Whether it did all its work, apart from single statements that failed or were cancelled.
    pub fn got_to_its_end(&self) -> bool {
        self.is_ok() || !self.statements.is_empty() || !self.statement_seconds.is_empty()
    }

    /// The time of the statement at this index of the listing, if it ran to its end.
    pub fn seconds_of_statement(&self, index: usize) -> Option<f64> {
        if self.statements.is_empty() {
            return (*self.statement_seconds.get(index)?).map(f64::from);
        }
        let statement = self.statements.get(index)?;
        (statement.error.is_none() && !statement.not_run).then_some(statement.seconds)
    }

    /// Whether it makes the lab exit with 3.
    pub fn is_failure(&self) -> bool {
        (matches!(self.status, RunStatus::Failed | RunStatus::Timeout) && !self.is_excused)
            || self.has(Flag::Corruption)
    }

    /// The run's status, unless that is `ok`, and its flags.
    pub fn marks(&self) -> Vec<String> {
        let mut marks: Vec<String> = self.flags.iter().map(ToString::to_string).collect();
        if self.status != RunStatus::Ok {
            marks.insert(0, self.status.to_string());
        }
        marks
    }
}

/// One job of a night or of an upgrade.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct StepRecord {
    pub name: String,
    pub seconds: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bystanders: Option<BystanderWaits>,
}

/// The longest waits of those who worked beside a job. Each counts from the moment at which the
/// request was due. It is `None` if no such request was made.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct BystanderWaits {
    /// These two are on the job's own database.
    pub attach_seconds: Option<f64>,
    pub query_seconds: Option<f64>,
    /// These two are on the second database.
    pub other_attach_seconds: Option<f64>,
    pub other_query_seconds: Option<f64>,
    pub requests: u64,
    /// The requests that ended in an error. Their waits count too.
    pub failed: u64,
}

impl BystanderWaits {
    /// The longer of each wait, and the sum of each count.
    pub fn and(self, other: Self) -> Self {
        let longer = |a: Option<f64>, b: Option<f64>| a.into_iter().chain(b).reduce(f64::max);
        Self {
            attach_seconds: longer(self.attach_seconds, other.attach_seconds),
            query_seconds: longer(self.query_seconds, other.query_seconds),
            other_attach_seconds: longer(self.other_attach_seconds, other.other_attach_seconds),
            other_query_seconds: longer(self.other_query_seconds, other.other_query_seconds),
            requests: self.requests + other.requests,
            failed: self.failed + other.failed,
        }
    }
}

/// What several clients achieved together. A latency is that of one statement.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ClientsRecord {
    pub clients: u32,
    /// The statements that ran to their end.
    pub statements: u64,
    pub statements_per_second: f64,
    pub median_seconds: Option<f64>,
    pub p99_seconds: Option<f64>,
    /// The transactions that were rolled back, because another client held their rows.
    pub conflicts: u64,
}
