//! `fblab check`: what breaks or changes on a newer engine, found by trying it on both.
//!
//! `stages.rs` has the order of the work.

mod app_statement;
mod application;
mod blocked;
mod config;
mod cure;
mod data;
mod diagnosis;
mod dynamic_sql;
mod examination;
mod externals;
mod findings;
mod folder;
mod loading;
mod login;
mod obstacles;
mod older_production;
mod options;
mod plan;
mod prober;
mod recompile;
mod reserved_names;
mod restarts;
mod restore;
mod sandbox;
mod scan;
mod sequences;
mod side;
mod source_index;
mod sources;
mod stages;
mod stored_code;

pub use config::DatabasesConf;
pub use folder::CheckFolder;
pub use options::CheckOptions;
pub use plan::{check_plan, check_without_running};
