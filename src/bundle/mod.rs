//! A lab as a small ZIP for Firebird's maintainers, and the way back from such a ZIP to a plan.

mod anonymous;
mod archive;
mod by_hand;

mod own_sql;
mod pack;
mod pinned;
mod replay;
mod reproduction;
#[cfg(test)]
mod tests;
mod twins;

pub use archive::write;
pub use pack::{PackOptions, pack};
pub use replay::{Bundle, Supplies, verify};
pub use reproduction::{ReplayGate, ReplayScope, Reproduction, replay_blocks};
