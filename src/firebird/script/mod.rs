//! A user's SQL script, read as isql would read it.

mod checked;
mod commands;
mod preamble;
mod scanner;
mod splitter;
#[cfg(test)]
mod tests;

pub use checked::{MAX_SCRIPT_BYTES, Script};
pub use preamble::{PassedOver, ScriptRemark};
pub use splitter::{ScriptStatement, split};
