//! Tests that need Windows' own file locks and volumes.

use std::fs::{self, OpenOptions};
use std::os::windows::fs::OpenOptionsExt;
use std::path::Path;
use std::sync::LazyLock;
use std::time::Duration;

use windows_sys::Win32::Storage::FileSystem::FILE_SHARE_READ;

use super::*;
use crate::host::Medium;
use crate::support::files::{self, Inventory, OwnFolder};

/// Holds the file for a moment as a scanner does, sharing only reads.
fn while_held<T>(file: &Path, action: impl FnOnce() -> T) -> T {
    let held = OpenOptions::new()
        .read(true)
        .share_mode(FILE_SHARE_READ)
        .open(file)
        .unwrap();
    assert!(is_held(&fs::remove_file(file).unwrap_err()));
    std::thread::scope(|scope| {
        scope.spawn(move || {
            std::thread::sleep(Duration::from_millis(300));
            drop(held);
        });
        action()
    })
}

#[test]
fn renames_deletes_and_eviction_outlast_a_scanner() {
    let folder = tempfile::tempdir().unwrap();
    let old = folder.path().join("old");
    let new = folder.path().join("new");
    fs::write(&old, [0; 8192]).unwrap();
    while_held(&old, || files::retry_while_locked(|| evict(&old))).unwrap();
    while_held(&old, || files::rename(&old, &new)).unwrap();
    static INVENTORY: LazyLock<Inventory> = LazyLock::new(|| Inventory::new(&["new"], &[""], &[]));
    while_held(&new, || {
        OwnFolder::new(folder.path(), &INVENTORY).remove(folder.path())
    })
    .unwrap();
    assert!(!folder.path().exists());
}

#[test]
fn a_private_folder_serves_its_owner() {
    let parent = tempfile::tempdir().unwrap();
    let folder = parent.path().join("private");
    create_private_folder(&folder).unwrap();
    fs::write(folder.join("file"), "ours").unwrap();
    assert_eq!(fs::read(folder.join("file")).unwrap(), b"ours");
    assert!(free_space(&folder).unwrap() > 0);
    assert_eq!(Volume::holding(&folder).unwrap().medium(), Medium::Disk);
}

#[test]
fn a_unc_path_is_a_network_volume_without_being_opened() {
    assert_eq!(
        Volume::holding(Path::new(r"\\localhost\share\work"))
            .unwrap()
            .medium(),
        Medium::Network
    );
}
