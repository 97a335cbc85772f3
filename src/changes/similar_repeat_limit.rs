//! A pattern such as `[a-z]{1,2000}` is refused. Nested counts multiply.

use super::change::{Change, Example, LookAlike, Mend, Precondition, Sign};
use crate::firebird::sql::{Token, tokens};

/// `isc_invalid_similar_pattern`
const INVALID_PATTERN: i64 = 335_544_884;
const MAX_COUNT: u64 = 1000;

pub static CHANGE: Change = Change {
    name: "similar-repeat-limit",
    since: Some(4),
    cause: "a SIMILAR TO pattern may now repeat something at most 1000 times",
    remedy: "Repeat with + or *, and test the length with CHAR_LENGTH.",
    signs: &[
        Sign::Error {
            codes: &[INVALID_PATTERN],
            find: large_count,
        },
        Sign::Failure(|failed| failed.status.has_any(&[INVALID_PATTERN]).then_some("")),
    ],
    preconditions: &[Precondition::CertainValues],
    workarounds: &[],
    fix: None,
    example: Example {
        objects: "create view valid_remark as
                  select remark from (select 'hello' as remark from rdb$database)
                  where remark similar to '[[:ALNUM:] ]{1,2000}';",
        script: "select remark from valid_remark;",
        is_of_a_user: false,
        look_alike: LookAlike::Stored(
            "create view valid_remark_alike as
             select 'hello' similar to '[[:ALNUM:] ]{1,1000}' as is_valid from rdb$database;",
        ),
        mend: Mend::Edits(&[("{1,2000}'", "+' and char_length(remark) <= 2000")]),
    },
};

fn large_count(sql: &str) -> Option<Token<'_>> {
    let all: Vec<Token> = tokens(sql).filter(|token| !token.is("TO")).collect();
    let [similar, _] = all.array_windows().find(|[similar, pattern]| {
        similar.is("SIMILAR")
            && pattern
                .string()
                .is_some_and(|it| largest_count(&it) > MAX_COUNT)
    })?;
    Some(*similar)
}

fn largest_count(pattern: &str) -> u64 {
    // The largest count so far in each open group, and the count of the group that has just ended.
    let (mut groups, mut ended) = (vec![1_u64], 1);
    for (at, character) in pattern.char_indices() {
        let count = match character {
            '(' => {
                groups.push(1);
                1
            }
            ')' if groups.len() > 1 => groups.pop().unwrap_or(1),
            '{' => {
                let bounds = pattern[at + 1..].split('}').next().unwrap_or_default();
                let bounds = bounds
                    .split(',')
                    .filter_map(|bound| bound.parse::<u64>().ok());
                bounds.max().unwrap_or(1).saturating_mul(ended)
            }
            _ => 1,
        };
        ended = if character == ')' { count } else { 1 };
        if let Some(largest) = groups.last_mut() {
            *largest = count.max(*largest);
        }
    }
    groups.into_iter().max().unwrap_or(1)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::changes::signs::assert_finds;

    #[test]
    fn only_a_count_above_the_limit_is_found() {
        assert_finds(
            large_count,
            &[
                "a similar to '_{1,2000}'",
                "a similar to '_{1001,}'",
                "a similar to '(a{1,40}){1,40}'",
            ],
            &[
                "a similar to '_{1,1000}'",
                "a similar to '(a{1,40})b{1,40}'",
                "a like '{2000}'",
            ],
        );
    }
}
