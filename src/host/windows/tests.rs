use std::fs::{self, OpenOptions};
use std::os::windows::fs::OpenOptionsExt;
use std::path::Path;
use std::sync::LazyLock;
use std::time::Duration;

use super::*;
use crate::files::{self, Inventory, OwnFolder};
use crate::host::Medium;

/// Holds the file for a moment as a scanner does, sharing only reads.
fn while_held<T>(file: &Path, action: impl FnOnce() -> T) -> T {
    let held = OpenOptions::new().read(true).share_mode(1).open(file).unwrap();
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
    let (old, new) = (folder.path().join("old"), folder.path().join("new"));
    fs::write(&old, [0; 8192]).unwrap();
    while_held(&old, || files::patiently(|| evict(&old))).unwrap();
    while_held(&old, || files::rename(&old, &new)).unwrap();
    static INVENTORY: LazyLock<Inventory> = LazyLock::new(|| Inventory::new(&["new"], &[""], &[]));
    while_held(&new, || OwnFolder::new(folder.path(), &INVENTORY).remove(folder.path())).unwrap();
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
    assert_eq!(Volume::holding(Path::new(r"\\localhost\share\work")).unwrap().medium(), Medium::Network);
}
