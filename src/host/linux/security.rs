//! Folders that only the current user and root can enter.

use std::fs::DirBuilder;
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use crate::host::folders::FolderRights;

const OWNER_RIGHTS: u32 = 0o700;
const OTHERS_RIGHTS: u32 = 0o007;

/// Creates a folder that only its owner can enter.
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().mode(OWNER_RIGHTS).create(path)
}

pub fn folder_rights(folder: &Path) -> io::Result<FolderRights> {
    let mode = folder.metadata()?.mode();
    Ok(FolderRights {
        administrators: true,
        everyone: mode & OTHERS_RIGHTS != 0,
    })
}

/// Folders outside the work folder in which this user may be able to make one.
pub fn shared_folders() -> Vec<PathBuf> {
    vec![std::env::temp_dir()]
}
