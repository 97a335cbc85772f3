//! `bundle.json`, which marks a ZIP as a bundle, and the names of the scripts beside it.

use serde::{Deserialize, Serialize};

/// The format of every bundle that is written. Formats 1 and 2 are subsets of it, and still open.
pub const BUNDLE_FORMAT: u32 = 3;
pub const MANIFEST: &str = "bundle.json";
const SQL_PREFIX: &str = "sql/own-";
const SQL_SUFFIX: &str = ".sql";
const SHAPE_PREFIX: &str = "shapes/shape-";
const SHAPE_SUFFIX: &str = ".json";

/// What a bundle says of itself.
#[derive(Serialize, Deserialize)]
pub struct BundleManifest {
    pub format: u32,
    /// Where its matrix is not the lab that was measured, in sentences.
    #[serde(default)]
    pub gaps: Vec<String>,
}

pub fn own_sql_file(number: usize) -> String {
    format!("{SQL_PREFIX}{number}{SQL_SUFFIX}")
}

/// Whether it is one of the files that a user is told to read before allowing a bundle's SQL.
pub fn is_own_sql_file(name: &str) -> bool {
    has_a_number_between(name, SQL_PREFIX, SQL_SUFFIX)
}

pub fn shape_file(number: usize) -> String {
    format!("{SHAPE_PREFIX}{number}{SHAPE_SUFFIX}")
}

pub fn is_shape_file(name: &str) -> bool {
    has_a_number_between(name, SHAPE_PREFIX, SHAPE_SUFFIX)
}

fn has_a_number_between(name: &str, prefix: &str, suffix: &str) -> bool {
    let number = name
        .strip_prefix(prefix)
        .and_then(|rest| rest.strip_suffix(suffix));
    number.is_some_and(|number| number.parse::<u32>().is_ok())
}
