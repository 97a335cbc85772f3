//! A twin is a database with a shape's structure and statistics, and made-up values.
//!
//! Each value is a function of the seed, its column and its row's number. So a foreign key can work
//! out its parent's value, no row is kept in memory, and every machine makes the same rows.

mod blueprint;
mod closeness;
mod draw;
pub mod shape;
#[cfg(test)]
mod tests;
mod values;

pub use blueprint::Blueprint;
pub use closeness::closeness;

/// Raise this when a shape and a seed come to give other rows.
pub const REVISION: u32 = 1;
