//! This module turns a source or a generator into one copy for each engine, in that engine's own
//! on-disk structure (ODS), and caches those copies in the work folder.
//!
//! A `Source` is inspected first. A `Recipe` then says how each copy is made, and the
//! `CopyBuilder` follows it. The result is a `MasterCopy`.

mod backup;
mod backup_recipe;
mod builder;
mod cache_stamp;
mod copy;
mod copy_recipe;
mod engine;
mod folders;
pub mod generator;
mod inspect;
mod lineage;
mod master;
mod masters;
mod original;
mod packing;
mod recipe;
mod remedy;
mod restore;
mod salvage;
pub mod shape;
mod size;
mod source;
mod superseded;
#[cfg(test)]
mod tests;
mod throwaway;
mod twin;
mod twin_source;
mod twinning;
mod work_dir;

pub use backup_recipe::{own_release, release_for_old_source};
pub use builder::CopyBuilder;
pub use engine::ResolvedEngine;
pub use folders::Folders;
pub use inspect::is_source;
pub use master::MasterCopy;
pub use packing::is_later_volume;
pub use recipe::Recipe;
pub use salvage::RestoreReport;
pub use size::SizeRange;
pub use source::{Source, generated, is_made_up};
pub use superseded::Superseded;
pub use throwaway::{CopyContent, CopyOrder};
pub use work_dir::WorkDir;
