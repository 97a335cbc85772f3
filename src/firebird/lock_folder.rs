//! Where an engine keeps its lock files: in its root or, where it cannot have them there, in a
//! shared folder.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::{Context, Result};

use super::job::text_of;
use crate::host;
use crate::support::error::refuse;
use crate::support::files::{self, Inventory, OwnFolder};

/// What fblab makes in a shared folder.
static INVENTORY: LazyLock<Inventory> =
    LazyLock::new(|| Inventory::new(&[], &[], &["fblab-locks-[0-9a-f]{16}"]));

/// The folder of one engine's lock files. It is removed when this is dropped.
pub struct LockFolder {
    pub path: PathBuf,
    own: OwnFolder,
}

impl LockFolder {
    /// `root` exists, inside `own`.
    pub fn create(own: &OwnFolder, root: &Path) -> Result<Self> {
        if host::can_hold_locks(root) {
            return Self {
                path: root.join("lock"),
                own: own.clone(),
            }
            .emptied();
        }
        // The same root gets the same name, so the next lab clears what a killed one left.
        let name = format!("fblab-locks-{}", &files::digest(&text_of(root))[..16]);
        for shared in host::shared_folders()
            .iter()
            .filter_map(|folder| files::real_path(folder).ok())
        {
            let path = shared.join(&name);
            let is_usable =
                host::can_hold_locks(&shared) && host::check_engine_path(&text_of(&path)).is_ok();
            if is_usable
                && let Ok(folder) = (Self {
                    path,
                    own: OwnFolder::new(shared, &INVENTORY),
                })
                .emptied()
            {
                return Ok(folder);
            }
        }
        Err(refuse(
            "Firebird needs its lock files on a volume with a drive letter, and neither the work \
             folder nor TEMP is on one",
            "Set the variables TMP and TEMP to a short folder on such a volume.",
        ))
    }

    fn emptied(self) -> Result<Self> {
        self.empty()?;
        Ok(self)
    }

    pub fn empty(&self) -> Result<()> {
        self.own.remove(&self.path)?;
        files::retry_while_locked(|| host::create_private_folder(&self.path))
            .with_context(|| format!("cannot create {}", self.path.display()))
    }
}

impl Drop for LockFolder {
    fn drop(&mut self) {
        // What stays is small, and the next lab in this work folder clears it.
        let _ = self.own.remove(&self.path);
    }
}
