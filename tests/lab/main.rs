//! The built program against real Firebird engines.

mod commands;
mod copies;
mod engines;
mod kits;
mod mirror;
mod runs;
mod settings;
#[path = "../support/mod.rs"]
mod support;
