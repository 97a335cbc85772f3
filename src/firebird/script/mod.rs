//! A user's SQL script, split into statements as isql would split it.

mod checked;
mod scanner;
mod splitter;
#[cfg(test)]
mod tests;

pub use checked::{MAX_SCRIPT_BYTES, Script};
pub use splitter::split;
