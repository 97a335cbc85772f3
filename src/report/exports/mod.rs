//! Exports give a lab's figures to other programs. Each format has one file.

pub mod bmf;
pub mod csv;
pub mod json;
pub mod junit;
mod names;
pub mod prometheus;
