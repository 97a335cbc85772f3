//! The built program against real Firebird engines.

mod auto_rounds;
mod bisections;
#[cfg(all(feature = "browser", target_os = "linux"))]
mod browser;
mod bundle_privacy;
mod bundles;
mod changes;
mod check;
mod commands;
mod confinement;
#[cfg(all(feature = "consumers", target_os = "linux"))]
mod consumers;
mod copies;
mod engines;
#[cfg(target_os = "linux")]
mod exits;
mod faults;
#[cfg(all(feature = "firebird-6", target_os = "linux"))]
mod firebird_6;
mod fix;
mod fixtures;
mod fleets;
mod gates;
mod guides;
mod inputs;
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
mod nights;
mod originals;
mod processes;
#[cfg(target_os = "linux")]
mod rehearsals;
mod resets;
mod restores;
mod runs;
mod scripts;
mod settings;
mod short_report;
#[cfg(target_os = "linux")]
mod small_disk;
mod statements;
mod storage;
mod stored;
#[path = "../support/mod.rs"]
mod support;
mod traces;
mod twins;
#[cfg(all(feature = "consumers", target_os = "linux"))]
mod udf_replacements;
mod users_text;
mod verdicts;
