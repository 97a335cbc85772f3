//! What a run measured, apart from the engine: a database, an operation and a cache state.

use std::hash::{Hash, Hasher};

use serde::{Deserialize, Serialize};

use crate::support::words::{is_same_word, words};

words! {
    /// The state of the OS file cache at the start of a run.
    // Without this, the sentence above would show in the JSON Schema of a matrix.
    #[schemars(description = "")]
    pub enum Cache {
        Cold = "cold",
        Warm = "warm",
    }
}

words! {
    /// Whose work an operation is.
    pub enum OperationKind {
        /// A job that is built into fblab.
        Maintenance = "maintenance",
        /// The user's own SQL.
        Script = "script",
        /// The SQL of a trace.
        Trace = "trace",
        /// Jobs in a row on one copy, with the user's name for them.
        Night = "night",
        /// A backup on the old engine and its restore on the new one.
        Upgrade = "upgrade",
        /// The user's own SQL on several connections at once.
        Clients = "clients",
    }
}

/// What reports need to know of an operation. It is stored with each run, so they never ask a
/// workload.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WorkloadRecord {
    pub kind: OperationKind,
    /// The command that operators know it by, such as `gfix -v -full`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    /// The operation's name in a sentence, such as `validation`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub noun: Option<String>,
    /// The time that it may take on all databases together.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub window_seconds: Option<f64>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub bystanders: bool,
}

impl WorkloadRecord {
    pub fn maintenance(command: &str, noun: &str) -> Self {
        Self {
            kind: OperationKind::Maintenance,
            command: Some(command.to_owned()),
            noun: Some(noun.to_owned()),
            window_seconds: None,
            bystanders: false,
        }
    }

    /// Tables call it by the operation's name.
    pub fn of_kind(kind: OperationKind, noun: String) -> Self {
        Self {
            kind,
            noun: Some(noun),
            ..Self::script()
        }
    }

    pub fn script() -> Self {
        Self {
            kind: OperationKind::Script,
            command: None,
            noun: None,
            window_seconds: None,
            bystanders: false,
        }
    }

    pub fn trace() -> Self {
        Self {
            kind: OperationKind::Trace,
            ..Self::script()
        }
    }
}

/// One case of a lab. Engines are compared on the same case.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(from = "StoredCase")]
pub struct CaseKey {
    pub database: String,
    /// The operation's name in the matrix.
    pub operation: String,
    pub cache: Cache,
    /// The workload describes the operation, and has no part in telling cases apart.
    pub workload: WorkloadRecord,
}

/// A case as any release stored it. Labs of the first release have no workload, so they get it here, as they
/// are loaded.
#[derive(Deserialize)]
struct StoredCase {
    #[serde(default)]
    database: String,
    #[serde(default)]
    operation: String,
    cache: Option<Cache>,
    workload: Option<WorkloadRecord>,
}

impl From<StoredCase> for CaseKey {
    fn from(stored: StoredCase) -> Self {
        let by_name = Self::new(
            &stored.database,
            &stored.operation,
            stored.cache.unwrap_or(Cache::Cold),
        );
        match stored.workload {
            Some(workload) => Self {
                workload,
                ..by_name
            },
            None => by_name,
        }
    }
}

impl CaseKey {
    /// The case of a job that the first release had, by its name. Any other name is a script's.
    pub fn new(database: &str, operation: &str, cache: Cache) -> Self {
        const JOBS: [(&str, &str, &str); 7] = [
            ("validate", "gfix -v -full", "validation"),
            ("online-validate", "online validation", "online validation"),
            ("backup", "gbak -b -g", "backup"),
            ("gbak -b", "gbak -b", "backup with garbage collection"),
            ("sweep", "gfix -sweep", "sweep"),
            ("mend", "gfix -mend", "mend"),
            ("restore", "gbak -c", "restore"),
        ];
        let job = JOBS.iter().find(|(name, ..)| is_same_word(name, operation));
        let workload = job.map(|(_, command, noun)| WorkloadRecord::maintenance(command, noun));
        Self {
            database: database.to_owned(),
            operation: operation.to_owned(),
            cache,
            workload: workload.unwrap_or_else(WorkloadRecord::script),
        }
    }

    pub fn is_cold(&self) -> bool {
        self.cache == Cache::Cold
    }

    pub fn is_warm(&self) -> bool {
        self.cache == Cache::Warm
    }

    /// Whether it is judged statement by statement, as a trace is too.
    pub fn is_script(&self) -> bool {
        self.workload.kind == OperationKind::Script || self.is_trace()
    }

    pub fn is_trace(&self) -> bool {
        self.is_of_kind(OperationKind::Trace)
    }

    pub fn is_of_kind(&self, kind: OperationKind) -> bool {
        self.workload.kind == kind
    }

    /// Whether it is the user's SQL, on one connection or on several.
    pub fn is_own_sql(&self) -> bool {
        self.is_script() || self.is_of_kind(OperationKind::Clients)
    }

    pub fn has_bystanders(&self) -> bool {
        self.workload.bystanders
    }

    pub fn window_seconds(&self) -> Option<f64> {
        self.workload.window_seconds
    }

    /// Gives "script q" or "trace monday", and repeats neither the noun nor the database's name.
    pub fn sql_name(&self) -> String {
        let noun = if self.is_trace() { "trace" } else { "script" };
        if self.operation == noun || self.operation.starts_with(&format!("{noun}-")) {
            return self.operation.clone();
        }
        if self.operation == self.database {
            return noun.to_owned();
        }
        format!("{noun} {}", self.operation)
    }

    /// Whether `other` is the same work in another cache state.
    pub fn differs_only_in_cache(&self, other: &Self) -> bool {
        self.database == other.database
            && self.operation == other.operation
            && self.cache != other.cache
    }

    /// The operation as a table names it: "gfix -v -full".
    pub fn command(&self) -> String {
        self.workload
            .command
            .clone()
            .unwrap_or_else(|| self.operation.clone())
    }

    /// The case as a table names it: "gfix -v -full, cold".
    pub fn command_and_cache(&self) -> String {
        format!("{}, {}", self.command(), self.cache)
    }

    /// Gives "cold validation of orders".
    pub fn name(&self) -> String {
        format!("{} of {}", self.phrase(), self.database)
    }

    /// The case as a sentence names it: "cold validation".
    pub fn phrase(&self) -> String {
        match &self.workload.noun {
            Some(noun) => format!("{} {noun}", self.cache),
            None => format!("{} {}", self.cache, self.sql_name()),
        }
    }
}

impl Default for CaseKey {
    fn default() -> Self {
        Self::new("", "", Cache::Cold)
    }
}

impl PartialEq for CaseKey {
    fn eq(&self, other: &Self) -> bool {
        self.database == other.database
            && self.operation == other.operation
            && self.cache == other.cache
    }
}

impl Eq for CaseKey {}

impl Hash for CaseKey {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.database.hash(hasher);
        self.operation.hash(hasher);
        self.cache.hash(hasher);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_schema_of_a_cache_state_has_only_its_words() {
        assert_eq!(schemars::schema_for!(Cache).get("description"), None);
    }

    #[test]
    fn the_stored_kind_wins_over_the_name_and_does_not_part_equal_cases() {
        let unrecorded = CaseKey::new("O", "analyse", Cache::Cold);
        let recorded = CaseKey {
            workload: WorkloadRecord::maintenance("gstat -r", "analysis"),
            ..unrecorded.clone()
        };
        assert_eq!(unrecorded.phrase(), "cold script analyse");
        assert_eq!(recorded.phrase(), "cold analysis");
        assert!(unrecorded.is_script() && !recorded.is_script());
        assert_eq!(recorded, unrecorded);
    }
}
