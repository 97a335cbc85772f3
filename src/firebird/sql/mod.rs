//! What fblab reads from the text of a statement. Only an engine can say what the statement means.

mod dynamic;
mod fingerprint;
mod names;
mod order;
mod placeholders;
mod secrets;
mod tokens;

pub use dynamic::{DynamicStatement, dynamic_statements};
pub use fingerprint::{fingerprint, is_a_moment};
pub use names::{name_in_dialect, quoted_name};
pub use order::{ResultOrder, result_order, with_its_sort_keys};
pub use placeholders::with_question_marks;
pub use secrets::{
    HIDDEN, mentions_a_password, sql_without_passwords, without_passwords, without_quoted_values,
    without_strings,
};
pub use tokens::{Token, TokenKind, enclosed_length, q_string_length, tokens};
