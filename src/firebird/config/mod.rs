//! An engine's `firebird.conf`. Firebird ignores what it does not understand, so everything is
//! checked here.

pub mod databases;
mod effective;

mod setting;
pub mod site;
#[cfg(test)]
mod tests;

pub use super::version::keys::{
    DEFAULT_THRESHOLD, THRESHOLD, ValueKind, is_firebirds_key, is_impersonal, is_per_database, key,
    same_value,
};
pub use effective::Config;
pub use setting::{Scope, Setting, in_effect};
