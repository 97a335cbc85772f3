//! `fblab check`: what breaks or changes on a newer engine, found by trying it on both.
//!
//! `stages.rs` has the order of the work.

mod application;
pub mod arguments;
mod code;
mod config;
mod cure;
mod data;
mod dropped;
mod effects;
mod engines;
mod fixed;
mod folder;
mod original;
mod plan;
mod problem;
pub mod report;
mod restore;
mod rewrites;
mod side;
mod stages;
mod tested;
mod unchecked;
mod wording;

pub use arguments::{CheckRequest, plan_of_arguments};
pub use config::{NO_SETTINGS, Suggestion};
pub use effects::{Affected, FixedCheck};
pub use folder::{CHECK_JSON, CheckFolder};
pub use plan::{
    CheckCase, Checker, check_plan, check_without_running, warn_of_unknown_names, with_checker,
};
pub use problem::{Fault, Object, Problem};
pub use stages::{CheckOptions, Examination};
