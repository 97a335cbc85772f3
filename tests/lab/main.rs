//! The built program against real Firebird engines.

mod auto_rounds;
#[cfg(all(feature = "browser", target_os = "linux"))]
mod browser;
mod bundles;
mod commands;
#[cfg(all(feature = "consumers", target_os = "linux"))]
mod consumers;
mod copies;
mod engines;
#[cfg(target_os = "linux")]
mod exits;
mod faults;
mod fixtures;
mod fleets;
mod gates;
mod guides;
mod kits;
#[cfg(target_os = "linux")]
mod links;
mod logs;
mod losses;
mod mirror;
mod names;
#[cfg(target_os = "linux")]
mod neighbours;
mod nightly;
mod originals;
mod processes;
mod restores;
mod runs;
mod settings;
mod short_report;
#[cfg(target_os = "linux")]
mod small_disk;
mod storage;
#[path = "../support/mod.rs"]
mod support;
mod users_text;
mod verdicts;
