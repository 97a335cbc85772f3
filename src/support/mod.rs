//! Small tools that know nothing of Firebird: files, processes, progress, text, units and errors.

pub mod error;
pub mod files;
pub mod interrupt;
pub mod parallel;
pub mod pause;
pub mod process;
pub mod progress;
pub mod random;
pub mod text;
pub mod ui;
pub mod units;
pub mod words;
