//! `SIMILAR TO '101%|20000'` no longer finds 20000: the start of the first alternative is asked of
//! every row (Firebird's issue 9040).

use super::change::{Change, Example, LookAlike, Mend, Precondition, Sign};
use crate::firebird::sql::{Token, tokens};

pub static CHANGE: Change = Change {
    name: "similar-alternatives",
    since: Some(5),
    cause: "SIMILAR TO with alternatives, such as '101%|20000', now misses values that do not start \
            like the first alternative",
    remedy: "Put the whole pattern in parentheses, as in '(101%|20000)', which finds the same rows \
             on both.",
    signs: &[Sign::Result {
        find: pattern,
        fits: |_| true,
    }],
    preconditions: &[Precondition::CertainValues],
    workarounds: &[],
    fix: None,
    example: Example {
        objects: "create view similar_zips as
                  select zip
                  from (select '10100' as zip from rdb$database
                        union all select '20000' from rdb$database)
                  where zip similar to '101%|20000';",
        script: "select zip from similar_zips order by zip;",
        is_of_a_user: false,
        look_alike: LookAlike::Stored(
            "create view similar_zips_alike as
             select '20000' similar to '10100|20000' as is_found from rdb$database;",
        ),
        mend: Mend::Edits(&[("'101%|20000'", "'(101%|20000)'")]),
    },
};

fn pattern(sql: &str) -> Option<Token<'_>> {
    let all: Vec<Token> = tokens(sql).collect();
    let at = all
        .array_windows()
        .position(|[before, similar, to, text]| {
            !before.is("NOT")
                && similar.is("SIMILAR")
                && to.is("TO")
                && text.string().is_some_and(|text| loses_alternatives(&text))
        })?;
    all.into_iter().nth(at + 1)
}

/// Whether plain text is followed by a special character other than `|`, and later by a bare `|`.
fn loses_alternatives(pattern: &str) -> bool {
    let Some(at) = pattern.find(['_', '%', '[', '(', '*', '+', '?', '{', '|']) else {
        return false;
    };
    at > 0 && !pattern[at..].starts_with('|') && has_a_bare_bar(pattern)
}

/// Whether a `|` stands outside all parentheses and brackets.
fn has_a_bare_bar(pattern: &str) -> bool {
    let mut depth = 0;
    pattern.chars().any(|character| {
        match character {
            '(' | '[' => depth += 1,
            ')' | ']' => depth -= 1,
            _ => {}
        }
        character == '|' && depth == 0
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_that_lose_rows_are_found() {
        for text in [
            "101%|20000",
            "101[0-9]0|20000",
            "1(0)100|20000",
            "1010{2}|20000",
        ] {
            let sql = format!("zip similar to '{text}'");
            assert!(pattern(&sql).is_some(), "{sql}");
        }
    }

    #[test]
    fn patterns_that_find_the_same_rows_are_not() {
        for sql in [
            "zip similar to '(101%|20000)'",
            "zip similar to '10100|2000_'",
            "zip similar to '_0100|20000'",
            "zip similar to '1(01_0|1000)'",
            "zip not similar to '101_0|20000'",
        ] {
            assert!(pattern(sql).is_none(), "{sql}");
        }
    }
}
