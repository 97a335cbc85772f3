//! A name in a system table has 63 characters, and had 31.

use super::change::{Change, Example, Sign};
use crate::firebird::constants::isc_string_truncation;
use crate::firebird::sql::{Token, tokens};

const SYSTEM_PREFIXES: [&str; 3] = ["RDB$", "MON$", "SEC$"];
const ENDINGS_OF_NAMES: [&str; 3] = ["_NAME", "$USER", "$ROLE"];

pub static CHANGE: Change = Change {
    name: "system-name-length",
    since: Some(4),
    cause: "names in the system tables are now padded to 63 characters",
    remedy: "Put TRIM around the name, or widen what takes it.",
    signs: &[Sign::Error {
        codes: &[isc_string_truncation],
        find: column_with_a_name,
    }],
    preconditions: &[],
    workarounds: &[],
    example: Example::new(
        "set term ^;
         create procedure name_in_brackets returns (label varchar(40)) as
         begin
           select first 1 '[' || rdb$relation_name || ']' from rdb$relations into label;
           suspend;
         end^
         set term ;^",
        "select label from name_in_brackets;",
    ),
};

fn column_with_a_name(sql: &str) -> Option<Token<'_>> {
    let has_a_name = |column: String| {
        SYSTEM_PREFIXES
            .iter()
            .any(|start| column.starts_with(start))
            && ENDINGS_OF_NAMES.iter().any(|end| column.ends_with(end))
    };
    tokens(sql).find(|token| token.name().is_some_and(has_a_name))
}
