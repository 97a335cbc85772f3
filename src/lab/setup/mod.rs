//! Everything that can be checked before any long work, in stages that each take the last one's
//! result:
//!
//! 1. `folders` checks the work folder, and gives a `LocatedLab`.
//! 2. `sources` reads the sources' headers, and gives an `InspectedLab`.
//! 3. `engines` finds the kits and settles their configuration, and gives a `ResolvedLab`.
//! 4. `copies` decides how each copy is made, and gives a `PreparedLab`.
//!
//! The cheap checks come first, so that no mistake waits for a download.

mod blocks;
mod casualties;
mod copies;
mod engines;
mod folders;
mod script_notes;
mod sources;
mod stages;
mod via;

pub use casualties::{Casualties, OnBadDatabase};
pub use copies::{PreparedLab, RESTORED_COPY};
pub use engines::Fetch;
pub use stages::set_up;
