//! An engine's `firebird.conf`. Firebird ignores what it does not understand, so everything is
//! checked here.

mod effective;
mod keys;
mod resolve;
mod setting;
pub mod site;
#[cfg(test)]
mod tests;
mod values;

pub use effective::Config;
pub use keys::{DEFAULT_THRESHOLD, THRESHOLD, ValueKind, is_firebirds_key, is_impersonal, key};
pub use setting::{Scope, Setting};
