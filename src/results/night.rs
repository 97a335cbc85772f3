//! What a run stores of its steps, its clients and its bystanders.

use serde::{Deserialize, Serialize};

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
    /// Those that ran to their end.
    pub statements: u64,
    pub statements_per_second: f64,
    pub median_seconds: Option<f64>,
    pub p99_seconds: Option<f64>,
    /// The transactions that were rolled back, because another client held their rows.
    pub conflicts: u64,
}
