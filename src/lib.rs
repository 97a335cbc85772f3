//! fblab tells a Firebird operator, before an upgrade, which maintenance jobs will get slower, by how much and why.

mod analysis;
mod bundle;
pub mod commands;
mod dataset;
mod doctor;
pub mod error;
mod files;
pub mod firebird;
mod host;
pub mod interrupt;
mod kit;
mod lab;
mod matrix;
mod parallel;
mod pause;
mod probe;
mod process;
#[cfg(test)]
mod properties;
mod report;
mod results;
mod text;
pub mod ui;
pub mod units;
mod words;
