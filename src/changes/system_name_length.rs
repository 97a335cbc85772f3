//! A name in a system table has 63 characters, and had 31. The spaces after a name may be cut off,
//! so that matters only if other text follows them.

use super::change::{Change, Example, FailedSql, LookAlike, Mend, Sign};
use super::signs::{is_any, word};
use crate::firebird::constants::isc_string_truncation;
use crate::firebird::sql::{SYSTEM_PREFIXES, Token, tokens};

const ENDINGS_OF_NAMES: [&str; 3] = ["_NAME", "$USER", "$ROLE"];

pub static CHANGE: Change = Change {
    name: "system-name-length",
    since: Some(4),
    cause: "names in the system tables are now padded to 63 characters",
    remedy: "Put TRIM around the name, or widen what takes it.",
    signs: &[
        Sign::Error {
            codes: &[isc_string_truncation],
            find: name_before_text,
        },
        Sign::Failure(name_in_a_variable),
    ],
    preconditions: &[],
    workarounds: &[],
    fix: None,
    example: Example {
        objects: "set term ^;
                  create procedure name_in_brackets returns (label varchar(40)) as
                  begin
                    select first 1 '[' || rdb$relation_name || ']' from rdb$relations into label;
                    suspend;
                  end^
                  set term ;^",
        script: "select label from name_in_brackets;",
        is_of_a_user: false,
        look_alike: LookAlike::Stored(
            "set term ^;
             create procedure plain_name_alike as
             declare name varchar(31);
             begin
               select first 1 rdb$relation_name from rdb$relations into name;
             end^
             set term ;^",
        ),
        mend: Mend::Edits(&[("rdb$relation_name", "trim(rdb$relation_name)")]),
    },
};

fn name_before_text(sql: &str) -> Option<Token<'_>> {
    name_before(sql, &["|"])
}

/// Code may read the name into a variable, and add text to that later.
fn name_in_a_variable<'a>(failed: &FailedSql<'a>) -> Option<&'a str> {
    let is_cut = failed.status.has_any(&[isc_string_truncation]);
    word(failed.sql, &["|"]).filter(|_| is_cut)?;
    Some(name_before(failed.sql, &[",", "FROM"])?.text)
}

fn name_before<'a>(sql: &'a str, words: &[&str]) -> Option<Token<'a>> {
    let has_a_name = |column: String| {
        SYSTEM_PREFIXES
            .iter()
            .any(|start| column.starts_with(start))
            && ENDINGS_OF_NAMES.iter().any(|end| column.ends_with(end))
    };
    let all: Vec<Token> = tokens(sql).collect();
    let mut pairs = all.array_windows();
    let [column, _] = pairs
        .find(|[column, next]| is_any(next, words) && column.name().is_some_and(has_a_name))?;
    Some(*column)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::changes::signs::assert_finds;

    #[test]
    fn only_a_name_with_text_after_it_is_found() {
        assert_finds(
            name_before_text,
            &["r.rdb$relation_name || '.'"],
            &[
                "select rdb$relation_name from rdb$relations",
                "trim(rdb$field_name) || '.'",
                "'drop table ' || rdb$relation_name",
            ],
        );
    }
}
