//! fblab tells a Firebird operator, before an upgrade, what will break, what will get slower, by
//! how much and why.
//!
//! This library serves fblab's own program and its tests. It is not a public API.
//! `docs/internals/architecture.md` follows one run through it.

mod analysis;
mod bisect;
mod bundle;
pub mod changes;
mod check;
pub mod commands;
mod dataset;
mod diagnose;
pub mod firebird;
mod fix;
mod history;
mod host;
mod kit;
mod lab;
mod matrix;
mod report;
mod results;
mod signoff;
mod sql;
pub mod support;
#[cfg(test)]
mod tests;
mod trial;
mod twin;
mod workload;
