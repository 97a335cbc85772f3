//! Turns the typed matrix into a plan, and refuses what makes no sense.

mod checks;
mod database;
mod engine;
mod lab;
mod operation;
mod settings;
mod shape;

pub use database::MIN_GENERATED;
pub use lab::plan;
