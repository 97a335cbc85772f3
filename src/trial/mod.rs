//! Trying one thing on two engines: sending statements, judging their results, and trying a
//! setting. Scripts, traces and checks all use it.

mod judge;
mod pair;
mod runner;
mod setting;
mod tester;

pub use judge::{
    Judgement, Observation, REPETITIONS, ResultDigest, changes_of_type, compare_digests,
};
pub use pair::Pair;
pub use runner::{TrialResults, TrialRunner};
pub use setting::SettingTrials;
pub use tester::{TestStatement, Tester};
