//! The built program against real Firebird engines.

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
#[cfg(target_os = "linux")]
mod faults;
mod fleets;
mod gates;
mod guides;
mod kits;
mod logs;
#[cfg(target_os = "linux")]
mod losses;
mod mirror;
mod names;
#[cfg(target_os = "linux")]
mod neighbours;
mod nightly;
mod originals;
mod restores;
mod runs;
mod settings;
mod storage;
#[path = "../support/mod.rs"]
mod support;
mod users_text;
mod verdicts;
