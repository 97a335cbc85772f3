//! The items of an IN list get one common type. So `'01' IN (1, '7')` compares texts, and is false.

use super::change::{Change, Example, LookAlike, Mend, Precondition, Sign};
use super::signs::calls;
use crate::firebird::sql::{Token, TokenKind};

pub static CHANGE: Change = Change {
    name: "mixed-in-list",
    since: Some(5),
    cause: "numbers in an IN list that also has a text are now compared as texts",
    remedy: "Give all items one type: all numbers to compare as numbers, or all texts exactly as \
             they are stored.",
    signs: &[Sign::Result {
        find: mixed_list,
        fits: |seen| !seen.varies,
    }],
    preconditions: &[Precondition::CompiledAgain, Precondition::CertainValues],
    workarounds: &[],
    fix: None,
    example: Example {
        objects: "create table part (code varchar(6));
                  commit;
                  insert into part values ('01');
                  insert into part values ('07');
                  create view base_parts as select code from part where code in (1, '07');",
        script: "select code from part where code in (1, '07') order by code;",
        is_of_a_user: false,
        look_alike: LookAlike::Stored(
            "create view base_parts_alike as select code from part where code in (1, 7);",
        ),
        mend: Mend::Edits(&[("in (1, '07')", "in (1, 7)")]),
    },
};

fn mixed_list(sql: &str) -> Option<Token<'_>> {
    let found = calls(sql, &["IN"]).find(|list| {
        let has = |kind| list.own_tokens().any(|token| token.kind == kind);
        has(TokenKind::Number) && has(TokenKind::String) && !list.has(&["SELECT"])
    });
    Some(found?.name)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::changes::signs::assert_finds;

    #[test]
    fn only_a_list_of_numbers_and_texts_is_found() {
        assert_finds(
            mixed_list,
            &["code in (1, 2, '7')"],
            &[
                "code in (1, 2)",
                "code in ('1', left(a, 2))",
                "code in (select 1 from t where a = 'x')",
            ],
        );
    }
}
