//! What fblab reads from the text of a statement. Only an engine can say what the statement means.

mod dynamic;
mod executed;
mod order;
mod psql;
mod secrets;

pub use crate::sql::fingerprint::{fingerprint, is_a_moment};
pub use crate::sql::names::{DEFAULT_SCHEMA, Name, SYSTEM_PREFIXES, own_name, with_plain_names};
pub use crate::sql::tokens::{
    Token, TokenKind, closed, enclosed_length, hexadecimal, name_in_dialect, q_string_length,
    quoted_name, string_literal, tokens, with_single_quotes, with_swapped_quotes,
};
pub use dynamic::{DynamicStatement, dynamic_statements, null_tests, with_question_marks};
pub use executed::{ExecutedText, UNKNOWN_PIECE, executed_texts};
pub use order::{ResultOrder, is_sorted, result_order, with_its_sort_keys, with_ties_broken};
pub use psql::{Body, BodyStatement, BodyStatementKind, bodies_in, bodies_of_a_package, body_of};
pub use secrets::{
    HIDDEN, mentions_a_password, sql_without_passwords, without_passwords, without_quoted_values,
    without_strings,
};
