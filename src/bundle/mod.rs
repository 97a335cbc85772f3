//! A lab as a small ZIP for Firebird's maintainers, and the way back from such a ZIP to a plan.

mod anonymous;
mod archive;
mod by_hand;

mod gaps;
mod gate;
mod issue;
mod manifest;
mod own_sql;
mod pack;
mod pinned;
mod pinning;
mod releases;
mod replay;
mod report;
mod reproduction;
mod supplies;
#[cfg(test)]
mod tests;
mod twins;
mod verify;

pub use archive::{Bundle, write};
pub use gate::{ReplayGate, ReplayScope};
pub use pack::{PackOptions, pack};
pub use report::replay_blocks;
pub use reproduction::Reproduction;
pub use supplies::Supplies;
pub use verify::verify;
