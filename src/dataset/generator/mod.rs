//! The generator makes a synthetic order book. The same size and seed give the same rows on every
//! engine and host.

mod plain;
mod random;
mod schema;
mod seeded;
#[cfg(test)]
mod tests;

pub use plain::plain_script;
pub use random::SplitMix64;
pub use seeded::{REVISION, statements};
