//! MAXVALUE and MINVALUE cut their result if all arguments are CHAR values in a character set such
//! as UTF8. This is a fault of 4.0.7 and 5.0.4.

use super::change::{Change, Example, LookAlike, Mend, Sign};
use super::signs::calls;
use crate::firebird::sql::{Token, TokenKind};

pub static CHANGE: Change = Change {
    name: "maxvalue-text",
    since: Some(4),
    cause: "{word} now cuts its result if all its arguments are CHAR values in a character set \
            such as UTF8",
    remedy: "Cast one argument to VARCHAR.",
    signs: &[Sign::Result {
        find: choice_of_texts,
        fits: |seen| seen.has_texts(is_cut),
    }],
    preconditions: &[],
    workarounds: &[],
    fix: None,
    example: Example {
        objects: "create table period (a char(4) character set utf8, b char(4) character set utf8);
                  commit;
                  insert into period values ('2023', '2024');
                  create view last_period as select maxvalue(a, b) as latest from period;",
        script: "select latest from last_period;",
        is_of_a_user: false,
        look_alike: LookAlike::Stored(
            "create view last_period_alike as
             select maxvalue(cast(a as int), 7) as latest from period;",
        ),
        mend: Mend::Edits(&[(
            "maxvalue(a, b)",
            "maxvalue(cast(a as varchar(4) character set utf8), b)",
        )]),
    },
};

fn choice_of_texts(sql: &str) -> Option<Token<'_>> {
    let found = calls(sql, &["MAXVALUE", "MINVALUE"]).find(|call| {
        let has_a_number = call
            .own_tokens()
            .any(|token| token.kind == TokenKind::Number);
        !has_a_number && !call.has(&["VARCHAR", "+", "-", "*", "/", "|"])
    });
    Some(found?.name)
}

fn is_cut(old: &str, new: &str) -> bool {
    let (old, new) = (old.trim_end(), new.trim_end());
    new.len() < old.len() && old.starts_with(new)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::changes::signs::assert_finds;

    #[test]
    fn only_arguments_that_may_be_char_values_are_found() {
        assert_finds(
            choice_of_texts,
            &["maxvalue(a, b)", "minvalue(a, 'zz')"],
            &[
                "maxvalue(a, 0)",
                "maxvalue(a - b, c)",
                "minvalue(cast(a as varchar(4)), b)",
            ],
        );
    }
}
