//! A lab as a small ZIP for Firebird's maintainers, and the way back from such a ZIP to a plan.

mod aliases;
mod anonymous;
mod archive;
mod by_hand;
mod pack;
mod pinned;
mod replay;

use serde::{Deserialize, Serialize};

pub use archive::{Bundle, write};
pub use pack::{Options, pack};
pub use replay::Supplies;

const FORMAT: u32 = 1;
const MANIFEST: &str = "bundle.json";

#[derive(Serialize, Deserialize)]
pub struct Manifest {
    format: u32,
    /// Where its matrix is not the lab that was measured, in sentences.
    #[serde(default)]
    pub gaps: Vec<String>,
}
