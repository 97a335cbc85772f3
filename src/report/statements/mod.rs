//! These sections show a script's statements: a table of them, and then all that is known of each
//! one that has a finding or an error.

mod details;
mod listing;
mod table;

pub use listing::{Listed, most_telling, statement_sections};
pub use table::outcome_words;
