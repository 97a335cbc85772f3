//! The user chooses where fblab keeps its kits and does its work.

use std::path::PathBuf;

/// These are the folders that `--kits` and `--work` name.
#[derive(Clone)]
pub struct Folders {
    pub kits: PathBuf,
    pub work: PathBuf,
}
