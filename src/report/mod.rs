//! Reports say what a stored lab shows. Each is a pure function of that lab.
//!
//! `sections` turns a lab into blocks, with the help of the modules beside it. `formats` draws any
//! blocks for people, and `exports` writes a lab's figures for programs.

pub mod accepted;
pub mod comparisons;
pub mod environment;
mod exports;
pub mod formats;
mod night;
mod page;
pub mod phrases;
pub mod problems;
mod projections;
mod render;
pub mod restore_warnings;
mod runs;
pub mod sections;
mod short;
pub mod statements;
pub mod summary;
#[cfg(test)]
mod tests;

pub use render::{Format, render, write};
pub use short::short;
pub use summary::summary;
