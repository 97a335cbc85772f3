//! A kit is a build of Firebird. This module finds, fetches, unpacks and verifies kits.

mod archive;
mod cache;
pub mod catalogue;
mod download;
mod layout;
mod libraries;
mod request;
mod smoke;
mod store;
mod subcommands;
#[cfg(test)]
mod tests;
mod url;

pub use cache::{Kit, KitForm};
pub use catalogue::Channel;
pub use request::KitRequest;
pub use smoke::{smoke_test, smoke_test_every_way};
pub use store::KitStore;
pub use subcommands::{WantedKit, listing, paths_to_verify, prefetch, verify};
pub use url::{KitUrl, without_url_secrets};
