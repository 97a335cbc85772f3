//! A site's `databases.conf`: the aliases of its databases, and the settings of each.

mod entries;
mod reader;
#[cfg(test)]
mod tests;

pub use entries::{DatabaseEntry, Databases, file_name};
