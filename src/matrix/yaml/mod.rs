//! YAML as a tree whose scalars are the text that was typed, so that `5.10` stays `5.10`.
//!
//! The parser gives a scalar's own text only when it is asked for a string. So the text is read
//! twice: `outline` learns where the scalars are, and `tree` asks for them.

mod fault;
mod locate;
mod outline;
mod tree;

pub use fault::{YamlFault, YamlFaultKind};
pub use locate::line_of;
pub use tree::parse;
