//! A lab without what could identify its site.
//!
//! Nothing is searched for names. Text passes only if every word in it is accounted for, and each
//! record is taken apart field by field, so that the compiler asks for a decision on a new one.

mod aliases;
mod lab;
mod notes;
mod run;
mod statements;
#[cfg(test)]
mod tests;
mod text;

pub use aliases::{Alias, Aliases, NameKind};
pub use lab::anonymise_lab;
pub use run::operation_alias;
pub use statements::SqlText;
pub use text::anonymise_evidence;
