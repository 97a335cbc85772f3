//! What each version of Firebird has. No other folder tests a version's number: a new version is a
//! row in `series.rs`, and rows for what it brings in the other tables here.

pub mod defaults;
mod features;
pub mod keys;
mod number;
mod series;
mod system_tables;

pub use features::{Feature, is_reserved_after, reserved_between};
pub use number::{Build, ClientVersion, Release, Version};
pub use series::{NEWEST_LISTED_MAJOR, OLDEST_MAJOR, Ods, Series};
pub use system_tables::SystemTables;
