//! A private Firebird root: one kit's binaries, one configuration, and its own locks, temporary
//! files and log.

mod calls;
mod folder;
mod untimed;

pub use folder::{Root, check_engine_folder};
pub use untimed::{Attempt, TextTable};
