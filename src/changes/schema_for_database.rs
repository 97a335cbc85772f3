//! SCHEMA was another word for DATABASE.

use super::change::{Change, Example, FailedSql, LookAlike, Mend, Precondition, Sign};
use super::fix::{Edit, Fix};
use super::fix_context::{SqlText, edits_everywhere};
use super::signs::{is_any, starts_with};
use crate::firebird::sql::{Token, tokens};
use crate::firebird::versions::Feature;

pub static CHANGE: Change = Change {
    name: "schema-for-database",
    since: Some(Feature::Schemas.since()),
    cause: "SCHEMA is no longer another word for DATABASE",
    remedy: "Write DATABASE.",
    signs: &[Sign::Failure(refused_word)],
    preconditions: &[Precondition::Schemas],
    workarounds: &[],
    fix: Some(Fix {
        summary: "DATABASE takes the place of SCHEMA.",
        edits: |sql| edits_everywhere(sql, &with_database),
        is_divisible: true,
    }),
    example: Example {
        objects: "",
        script: "comment on schema is 'Orders';",
        is_of_a_user: false,
        look_alike: LookAlike::Script("comment on database is 'The schema of orders';"),
        mend: Mend::Edits(&[("on schema", "on database")]),
    },
};

fn old_word<'a>(all: &[Token<'a>]) -> Option<Token<'a>> {
    match all {
        [verb, word, ..] if is_any(verb, &["ALTER", "CREATE"]) && word.is("SCHEMA") => Some(*word),
        _ => starts_with(all, &["COMMENT", "ON", "SCHEMA"]).then(|| all[2]),
    }
}

fn refused_word<'a>(failed: &FailedSql<'a>) -> Option<&'a str> {
    failed.status.unknown_token()?;
    Some(old_word(&Vec::from_iter(tokens(failed.sql)))?.text)
}

fn with_database(text: &SqlText) -> Vec<Edit> {
    Vec::from_iter(old_word(&text.tokens).map(|word| Edit::of_word(&word, "database")))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::changes::fix::examples::{Kind, assert_edits};

    #[test]
    fn only_the_keyword_is_replaced() {
        assert_edits(
            &CHANGE,
            Kind::Stored,
            &[
                "begin execute statement 'ALTER «SCHEMA→DATABASE» SET LINGER TO 1'; a = 'schema'; end",
            ],
        );
    }
}
