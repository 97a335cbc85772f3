//! `fblab check`: what breaks or changes on a newer engine, found by trying it on both.
//!
//! `stages.rs` has the order of the work.

mod application;
pub mod arguments;
mod code;
mod config;
mod cure;
mod data;
mod engines;
mod folder;
mod original;
mod plan;
mod problem;
pub mod report;
mod restore;
mod side;
mod stages;
mod wording;

pub use arguments::plan_of_arguments;
pub use config::DatabasesConf;
pub use folder::CheckFolder;
pub use plan::{check_plan, check_without_running};
pub use stages::CheckOptions;
