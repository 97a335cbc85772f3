//! Turns a source or a generator into one copy for each engine, in that engine's own
//! on-disk structure (ODS), and caches those copies in the work folder.
//!
//! A `Source` is inspected first. A `Recipe` then says how each copy is made, and the
//! `CopyBuilder` follows it. The result is a `MasterCopy`.

mod answers;
mod backup;
mod builder;
mod engine;
pub mod generator;
mod lineage;
mod master;
mod original;
mod preparer;
mod recipe;
mod restore;
mod scratch;
mod source;
#[cfg(test)]
mod tests;
mod work_dir;

pub use answers::{AnswerFile, AnswerKind};
pub use builder::{CopyBuilder, CopyContent, CopyOrder};
pub use engine::ResolvedEngine;
pub use lineage::Superseded;
pub use master::MasterCopy;
pub use preparer::FailedFix;
pub use recipe::{DEFAULT_PAGE_SIZE, Recipe, own_release, release_for_old_source};
pub use restore::RestoreReport;
pub use scratch::ScratchCopy;
pub use source::{SizeRange, Source, generated, is_made_up, is_source};
pub use work_dir::{DATA_FOLDER, Folders, WorkDir};
