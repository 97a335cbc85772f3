//! What a lab with `rounds: auto` stores of its stopping rule.

use serde::{Deserialize, Serialize};

use crate::support::words::words;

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
        Budget = "budget",
        /// It had the last look that any lab of its size can have.
        Limit = "limit",
    }
}
