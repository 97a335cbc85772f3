//! These types describe a kit that has been opened.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::firebird::installation::Installation;

/// A kit is one build of Firebird, unpacked into fblab's own layout.
#[derive(Clone, Debug)]
pub struct Kit {
    pub installation: Installation,
    /// The hash of the archive, or of a folder's files.
    pub sha256: String,
    pub form: KitForm,
    /// The name of the archive or the folder that it came from.
    pub name: String,
    /// The path of that archive or folder.
    pub path: PathBuf,
    /// Whether it is the official archive. `None` if no hash of that is published.
    pub is_published: Option<bool>,
}

/// A kit comes in one of these forms.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum KitForm {
    Archive,
    Wheel,
    Folder,
}
