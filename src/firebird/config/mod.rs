//! An engine's `firebird.conf`. Firebird ignores what it does not understand, so everything is
//! checked here.

pub mod databases;
mod effective;
mod keys;
mod line;
mod resolve;
mod setting;
pub mod site;
#[cfg(test)]
mod tests;
mod values;

pub use effective::Config;
pub use keys::{
    DEFAULT_THRESHOLD, FIRST_MAJOR_WITH_TEMP_CACHE_PER_DATABASE, THRESHOLD, ValueKind,
    is_firebirds_key, is_impersonal, is_per_database, key, majors_with,
};
pub use setting::{Scope, Setting, in_effect};
pub use values::same_value;
