//! Kits: finding, fetching, verifying and unpacking Firebird builds.

mod archive;
pub mod catalogue;
mod download;
mod layout;
mod libraries;
mod obtain;
mod request;
mod route;
mod smoke;
mod snapshot;
mod store;

use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

pub use download::without_logins;
pub use request::Request;
pub use smoke::{smoke_test, smoke_test_every_way};
pub use store::Store;

use crate::error::refuse;
use crate::firebird::installation::Installation;
use crate::words;

words! {
    /// Where a missing release comes from.
    pub enum Channel {
        Official = "official",
        Wheel = "wheel",
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Form {
    Archive,
    Wheel,
    Folder,
}

#[derive(Clone, Debug)]
pub struct Kit {
    pub installation: Installation,
    /// Of the archive, or of a folder's files.
    pub sha256: String,
    pub form: Form,
    /// The archive's or the folder's.
    pub name: String,
    pub path: PathBuf,
    /// Whether it is the official archive, where a hash of that is published.
    pub is_published: Option<bool>,
}

impl Channel {
    /// `FBLAB_FETCH` overrides the matrix.
    pub fn in_order(configured: Option<Vec<Self>>) -> Result<Vec<Self>> {
        match std::env::var("FBLAB_FETCH").ok().filter(|list| !list.trim().is_empty()) {
            Some(list) if list.trim().eq_ignore_ascii_case("none") => Ok(Vec::new()),
            Some(list) => {
                let channels = list
                    .split([',', ' '])
                    .filter(|word| !word.is_empty())
                    .map(str::parse)
                    .collect::<Result<_, String>>();
                channels.map_err(|cause| refuse(format!("FBLAB_FETCH is `{list}`"), cause))
            }
            None => Ok(configured.unwrap_or_else(|| Self::ALL.to_vec())),
        }
    }
}
