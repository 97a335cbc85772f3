//! The method of a lab: what was to be measured, how often and where, and its stopping rule.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::support::words::words;

/// How the lab was asked for, which is also what resuming it needs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct MethodRecord {
    pub matrix: PathBuf,
    /// Where the matrix's relative paths start from, if that is not its own folder.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub matrix_folder: Option<PathBuf>,
    /// The digest covers the matrix and the scripts and site files that it names.
    pub matrix_digest: String,
    pub only: Vec<String>,
    /// The databases of the matrix that `only` took away.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub databases_left_out: Vec<String>,
    pub kits: PathBuf,
    pub work: PathBuf,
    pub backup_to: Option<PathBuf>,
    pub operations: Vec<String>,
    pub caches: Vec<String>,
    /// With `auto`, it is the most usable rounds that a comparison can get.
    pub rounds: u32,
    /// Present only with `rounds: auto`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub auto: Option<AutoRounds>,
    /// The margin is a fraction: 0.1 is 10%.
    pub margin: f64,
    pub timeout_seconds: Option<f64>,
    pub storage: Vec<Storage>,
    /// A hash of each timed script and its variants, by the operation's name.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub scripts: BTreeMap<String, String>,
    /// The switches that fblab adds to a command, by the command.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub added_switches: BTreeMap<String, String>,
    /// `--host-name`, which then stands for the machine's own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host_name: Option<String>,
}

pub const DEFAULT_MARGIN: f64 = 0.1;

impl Default for MethodRecord {
    fn default() -> Self {
        Self {
            matrix: PathBuf::new(),
            matrix_folder: None,
            matrix_digest: String::new(),
            only: Vec::new(),
            databases_left_out: Vec::new(),
            kits: PathBuf::new(),
            work: PathBuf::new(),
            backup_to: None,
            operations: Vec::new(),
            caches: Vec::new(),
            rounds: 0,
            auto: None,
            margin: DEFAULT_MARGIN,
            timeout_seconds: None,
            storage: Vec::new(),
            scripts: BTreeMap::new(),
            added_switches: BTreeMap::new(),
            host_name: None,
        }
    }
}

/// A disk to project the results onto.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Storage {
    pub name: String,
    pub latency_seconds: f64,
    pub bytes_per_second: u64,
}

/// A comparison is judged after these numbers of usable rounds, and at no other time.
pub const ALL_LOOKS: [u32; 8] = [4, 6, 10, 16, 24, 40, 64, 100];
pub const FIRST_LOOK: u32 = ALL_LOOKS[0];
pub const LAST_LOOK: u32 = ALL_LOOKS[ALL_LOOKS.len() - 1];

/// The budget and the looks of one lab. They are settled after the first round, which shows what a
/// round costs, and never change afterwards.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct AutoRounds {
    /// If the user gave none, it is `None` until it is settled.
    pub budget_seconds: Option<f64>,
    /// The start of `ALL_LOOKS`. It is empty until it is settled.
    pub looks: Vec<u32>,
    /// Whether it is the budget that rules out a further look.
    pub cut_by_budget: bool,
    /// Whether a decided window ends the rounds of its operation, even if a ratio is open.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub stops_at_windows: bool,
    /// How many runs the lab had when it finished. It shows whether a line has left the journal.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub finished_runs: Option<usize>,
}

words! {
    /// Why a comparison got no further rounds.
    pub enum Stopped {
        Decided = "decided",
        /// More rounds would not have decided it.
        Futile = "futile",
        /// The window of its operation was decided before its ratio was.
        Window = "window",
        Budget = "budget",
        /// The lab had the last look that any lab of its size can have.
        Limit = "limit",
    }
}
