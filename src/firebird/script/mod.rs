//! A user's SQL script, read as isql would read it.

mod checked;
mod commands;
mod splitter;
#[cfg(test)]
mod tests;

pub use checked::{MAX_SCRIPT_BYTES, Script};
pub use commands::{PassedOver, ScriptRemark};
pub use splitter::{ScriptStatement, split};
