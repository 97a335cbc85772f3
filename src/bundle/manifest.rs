//! `bundle.json`, which marks a ZIP as a bundle.

use serde::{Deserialize, Serialize};

/// The format of the bundles that this release writes, and the newest that it reads.
pub const BUNDLE_FORMAT: u32 = 1;
pub const MANIFEST: &str = "bundle.json";

/// What a bundle says of itself.
#[derive(Serialize, Deserialize)]
pub struct BundleManifest {
    pub format: u32,
    /// Where its matrix is not the lab that was measured, in sentences.
    #[serde(default)]
    pub gaps: Vec<String>,
}
