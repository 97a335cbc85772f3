//! A lab without what could identify its site.
//!
//! Nothing is searched for names. Text passes only if every word in it is accounted for, and each
//! record is taken apart field by field, so that the compiler asks for a decision on a new one.

mod aliases;
mod engine;
mod evidence;
mod lab;
mod notes;
mod plans;
mod power;
mod reasons;
mod run;
mod statements;
mod templates;
#[cfg(test)]
mod tests;
mod untyped;

pub use aliases::{Alias, Aliases, NameKind};
pub use evidence::anonymise_evidence;
pub use lab::anonymise_lab;
pub use run::operation_alias;
pub use statements::SqlText;
