//! A night is one point of a series.

use jiff::Timestamp;
use serde::Serialize;

use crate::analysis::{Difference, FindingName, Verdict};

/// A night holds the result of one comparison in one lab.
#[derive(Clone, Serialize)]
pub struct Night {
    pub started: Timestamp,
    /// The lab's folder.
    pub lab: String,
    /// The build of the engine that is compared with the baseline.
    pub build: String,
    pub ratio: Option<f64>,
    pub low: Option<f64>,
    pub high: Option<f64>,
    pub baseline_seconds: Option<f64>,
    pub engine_seconds: Option<f64>,
    /// The size of the baseline's copy.
    #[serde(skip)]
    pub database_bytes: Option<u64>,
    pub verdict: Verdict,
    pub findings: Vec<FindingName>,
    /// The findings that this night could neither show nor rule out.
    pub undecided: Vec<FindingName>,
    #[serde(skip)]
    pub is_cold_unconfirmed: bool,
    /// How the engine's build and config differ from the night before.
    pub engine_changes: Vec<Difference>,
    /// Updates of the OS and of fblab since the night before.
    pub host_changes: Vec<Difference>,
}

impl Night {
    /// Whether it has the finding. `None` if it could not tell.
    pub fn shows(&self, name: FindingName) -> Option<bool> {
        if self.undecided.contains(&name) {
            return None;
        }
        Some(self.findings.contains(&name))
    }

    pub fn has_engine_changed(&self) -> bool {
        !self.engine_changes.is_empty()
    }
}
