//! A kit is a build of Firebird. This module finds, fetches, unpacks and verifies kits.

mod archive;
mod binary;
pub mod catalogue;
mod channel;
mod download;
mod find;
mod layout;
mod libraries;
mod listing;
mod obtain;
mod opened;
mod pattern;
mod predict;
mod prefetch;
mod release;
mod request;
mod route;
mod smoke;
mod snapshot;
mod store;
#[cfg(test)]
mod tests;
mod unpack;
mod url;
mod verify;

pub use channel::Channel;
pub use listing::listing;
pub use opened::{Kit, KitForm};
pub use prefetch::{WantedKit, prefetch};
pub use request::KitRequest;
pub use smoke::{smoke_test, smoke_test_every_way};
pub use store::KitStore;
pub use url::{KitUrl, without_url_secrets};
pub use verify::{paths_to_verify, verify};
