//! This module finds where a series of numbers steps to another level.
//!
//! Like E-divisive, it splits at the strongest candidate, keeps the split if a permutation test
//! supports it, and goes on in both halves. The candidates are shifts of the mean within windows of
//! every scale, which costs n log n instead of n², and then short spells at another level.

mod candidates;
mod search;
mod spikes;
#[cfg(test)]
mod tests;

pub use search::{MIN_VALUES, find};
pub use spikes::usual_move;
