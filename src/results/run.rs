//! One measured operation.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Cache, Maintenance, Open};
use crate::words;

words! {
    pub enum Status {
        Ok = "ok",
        Failed = "failed",
        Timeout = "timeout",
        Skipped = "skipped",
    }
}

words! {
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

/// A counter that was unavailable is `None`, never 0.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default)]
pub struct Run {
    pub id: String,
    pub round: u32,
    /// Above 0 where the round was repeated because a run in it was disturbed or interrupted.
    pub repeat: u32,
    pub engine: String,
    pub database: String,
    pub operation: String,
    pub cache: Open<Cache>,
    pub status: Open<Status>,
    pub flags: Vec<Open<Flag>>,
    /// The cause of each flag, and of a status other than `ok`, by its name.
    pub reasons: BTreeMap<String, String>,
    pub started: Option<Timestamp>,
    pub ods: String,
    pub database_bytes: u64,
    pub seconds: Option<f64>,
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
    /// The size of the file that a backup or a restore wrote.
    pub output_bytes: Option<u64>,
    /// The seconds that a restore took for each index.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub indices: BTreeMap<String, f64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub restore_warnings: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub statements: Vec<StatementResult>,
    pub timeline: Vec<Sample>,
}

/// What the whole machine used during a run. The `disk_` fields of the run say the same of the volume.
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
    /// The time that they waited for a core. It tells three busy programs from six where both fill the machine.
    pub cpu_waiting_seconds: Option<f64>,
    /// The read requests that the engine cannot have caused.
    pub reads: Option<u64>,
    pub read_bytes: Option<u64>,
    pub write_bytes: Option<u64>,
    /// On Windows, the bytes of their read and write calls to any file, cache hits included.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub call_bytes: Option<u64>,
}

/// One statement of a timed script.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StatementResult {
    pub line: usize,
    /// Of its text. It tells the same statement in another variant of the script.
    pub digest: String,
    pub seconds: f64,
    /// Fetched, inserted, updated or deleted.
    pub rows: u64,
    pub plan: Option<String>,
}

/// Seconds, disk reads and disk bytes, each since the start of the run.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sample(pub f64, pub u64, pub u64);

impl Default for Run {
    fn default() -> Self {
        Self {
            id: String::new(),
            round: 0,
            repeat: 0,
            engine: String::new(),
            database: String::new(),
            operation: String::new(),
            cache: Cache::Cold.into(),
            status: Status::Skipped.into(),
            flags: Vec::new(),
            reasons: BTreeMap::new(),
            started: None,
            ods: String::new(),
            database_bytes: 0,
            seconds: None,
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
            output_bytes: None,
            indices: BTreeMap::new(),
            restore_warnings: Vec::new(),
            statements: Vec::new(),
            timeline: Vec::new(),
        }
    }
}

impl Run {
    pub fn has(&self, flag: Flag) -> bool {
        self.flags.contains(&flag.into())
    }

    /// A flag that is already raised keeps its first reason.
    pub fn raise(&mut self, flag: Flag, reason: String) {
        if !self.has(flag) {
            self.flags.push(flag.into());
            self.reasons.insert(flag.to_string(), reason);
        }
    }

    /// The number in its id.
    pub fn number(&self) -> Option<usize> {
        self.id.strip_prefix('R')?.parse().ok()
    }

    pub fn is_same_job(&self, other: &Run) -> bool {
        (&self.database, &self.operation, &self.cache) == (&other.database, &other.operation, &other.cache)
    }

    /// Whether the two were made back to back, to be compared with each other.
    pub fn is_same_attempt(&self, other: &Run) -> bool {
        (self.round, self.repeat) == (other.round, other.repeat) && self.is_same_job(other)
    }

    pub fn end_as(&mut self, status: Status, reason: String) {
        self.status = status.into();
        self.reasons.insert(status.to_string(), reason);
    }

    pub fn is_script(&self) -> bool {
        self.operation.parse::<Maintenance>().is_err()
    }

    pub fn is_ok(&self) -> bool {
        self.status == Status::Ok
    }

    /// Whether it makes the lab exit with 3.
    pub fn is_failure(&self) -> bool {
        self.status == Status::Failed || self.status == Status::Timeout || self.has(Flag::Corruption)
    }

    /// Its status, unless that is `ok`, and its flags.
    pub fn marks(&self) -> Vec<String> {
        (!self.is_ok())
            .then(|| self.status.to_string())
            .into_iter()
            .chain(self.flags.iter().map(ToString::to_string))
            .collect()
    }
}
