//! Of several alternatives that fit, SUBSTRING ... SIMILAR takes the first.

use super::change::{Change, Example, LookAlike, Mend, Precondition, Sign};
use crate::firebird::sql::{Token, tokens};

pub static CHANGE: Change = Change {
    name: "substring-similar",
    since: Some(4),
    cause: "SUBSTRING ... SIMILAR now takes the first alternative that fits, and not the longest",
    remedy: "Put the longer alternative first, or make its extra part optional with `?`.",
    signs: &[Sign::Result { find: marked_alternatives, fits: |seen| seen.has_texts(|old, new| new.len() < old.len() && old.starts_with(new)) }],
    preconditions: &[Precondition::CertainValues],
    workarounds: &[],
    fix: None,
    example: Example {
        objects: "create view house_number as
                  select substring('no 12-34' similar '%#\"[0-9]+|[0-9]+#-[0-9]+#\"%' escape '#') as found
                  from rdb$database;",
        script: "select found from house_number;",
        is_of_a_user: false,
        look_alike: LookAlike::Stored(
            "create view house_number_alike as
             select substring('no 1234' similar '%#\"[0-9]+#\"%' escape '#') as found
             from rdb$database;",
        ),
        mend: Mend::Edits(&[
            (
                "[0-9]+|[0-9]+#-[0-9]+",
                "[0-9]+#-[0-9]+|[0-9]+",
            ),
        ]),
    },
};

/// Two double quotes mark the part of the pattern that gives the result.
fn marked_alternatives(sql: &str) -> Option<Token<'_>> {
    let has_alternatives = |text: String| text.split('"').nth(1).is_some_and(|it| it.contains('|'));
    let all: Vec<Token> = tokens(sql).collect();
    let mut pairs = all.array_windows();
    let [similar, _] = pairs.find(|[similar, pattern]| {
        similar.is("SIMILAR") && pattern.string().is_some_and(has_alternatives)
    })?;
    Some(*similar)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::changes::signs::assert_finds;

    #[test]
    fn only_alternatives_for_the_result_are_found() {
        assert_finds(
            marked_alternatives,
            &["substring(a similar '%#\"a|ab#\"%' escape '#')"],
            &[
                "substring(a similar '(a|b)#\"c+#\"%' escape '#')",
                "a similar to '\"a|b\"'",
            ],
        );
    }
}
