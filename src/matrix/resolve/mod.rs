//! Turns the typed matrix into a plan, and refuses what makes no sense.

mod checks;
mod database;
mod engine;
mod job;
mod lab;
mod night;
mod operation;
mod server;
mod settings;
mod shape;
mod trace;

pub use database::MIN_GENERATED;
pub use lab::plan;
