//! What a run measured, apart from the engine: a database, an operation and a cache state.

use std::hash::{Hash, Hasher};

use serde::{Deserialize, Serialize};

use super::open::Open;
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
    }
}

/// What reports need to know of an operation. It is stored with each run, so they never ask a
/// workload.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct WorkloadRecord {
    pub kind: Open<OperationKind>,
    /// The command that operators know it by, such as `gfix -v -full`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    /// Its name in a sentence, such as `validation`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub noun: Option<String>,
}

impl WorkloadRecord {
    pub fn maintenance(command: &str, noun: &str) -> Self {
        Self {
            kind: OperationKind::Maintenance.into(),
            command: Some(command.to_owned()),
            noun: Some(noun.to_owned()),
        }
    }

    pub fn script() -> Self {
        Self {
            kind: OperationKind::Script.into(),
            command: None,
            noun: None,
        }
    }

    /// Describes the operation of a run that has no record of its workload. Such labs know these
    /// jobs, and no others.
    fn by_name(operation: &str) -> Self {
        const JOBS: [(&str, &str, &str); 7] = [
            ("validate", "gfix -v -full", "validation"),
            ("online-validate", "online validation", "online validation"),
            ("backup", "gbak -b -g", "backup"),
            ("gbak -b", "gbak -b", "backup with garbage collection"),
            ("sweep", "gfix -sweep", "sweep"),
            ("mend", "gfix -mend", "mend"),
            ("restore", "gbak -c", "restore"),
        ];
        for (name, command, noun) in JOBS {
            if is_same_word(name, operation) {
                return Self::maintenance(command, noun);
            }
        }
        Self::script()
    }
}

/// One case of a lab. Engines are compared on the same case.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default)]
pub struct CaseKey {
    pub database: String,
    /// The operation's name in the matrix.
    pub operation: String,
    pub cache: Open<Cache>,
    /// It describes the operation, and has no part in telling cases apart.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workload: Option<WorkloadRecord>,
}

impl CaseKey {
    pub fn new(database: &str, operation: &str, cache: Cache) -> Self {
        Self {
            database: database.to_owned(),
            operation: operation.to_owned(),
            cache: cache.into(),
            workload: None,
        }
    }

    pub fn is_cold(&self) -> bool {
        self.cache == Cache::Cold
    }

    pub fn is_warm(&self) -> bool {
        self.cache == Cache::Warm
    }

    pub fn is_script(&self) -> bool {
        self.described().kind == OperationKind::Script
    }

    /// Whether `other` is the same work in another cache state.
    pub fn differs_only_in_cache(&self, other: &Self) -> bool {
        self.database == other.database
            && self.operation == other.operation
            && self.cache != other.cache
    }

    /// The operation as a table names it: "gfix -v -full".
    pub fn command(&self) -> String {
        self.described()
            .command
            .unwrap_or_else(|| self.operation.clone())
    }

    /// The case as a table names it: "gfix -v -full, cold".
    pub fn command_and_cache(&self) -> String {
        format!("{}, {}", self.command(), self.cache)
    }

    /// The case as a sentence names it: "cold validation".
    pub fn phrase(&self) -> String {
        match self.described().noun {
            Some(noun) => format!("{} {noun}", self.cache),
            None => format!("{} script {}", self.cache, self.operation),
        }
    }

    fn described(&self) -> WorkloadRecord {
        self.workload
            .clone()
            .unwrap_or_else(|| WorkloadRecord::by_name(&self.operation))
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
            workload: Some(WorkloadRecord::maintenance("gstat -r", "analysis")),
            ..unrecorded.clone()
        };
        assert_eq!(unrecorded.phrase(), "cold script analyse");
        assert_eq!(recorded.phrase(), "cold analysis");
        assert!(unrecorded.is_script() && !recorded.is_script());
        assert_eq!(recorded, unrecorded);
    }
}
