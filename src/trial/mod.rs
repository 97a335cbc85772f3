//! Trying one thing on two engines: sending statements, judging their results, and trying a
//! setting. Scripts, traces and checks all use it.

mod difference;
mod judge;
mod pair;
mod runner;
mod setting;
mod tester;

pub use difference::{Difference, ResultDigest};
pub use judge::{
    Judgement, MIN_REPETITIONS, Observation, REPETITIONS, USES_UP_NUMBERS, changes_of_type,
    compare_digests, first_differences,
};
pub use pair::Pair;
pub use runner::{TrialResults, TrialRunner, space_limits};
pub use setting::SettingTrials;
pub use tester::{TestStatement, Tester};
