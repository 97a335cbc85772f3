//! Each major version reserves further words, which can then no longer be plain names.

use std::collections::BTreeSet;

use super::change::{Change, Example, FailedSql, LookAlike, Mend, Sign};
use super::fix::{Edit, Fix};
use super::fix_context::{SqlText, edits_everywhere};
use crate::firebird::sql::{Token, TokenKind, tokens};
use crate::firebird::status::StatusVector;

pub static CHANGE: Change = Change {
    name: "reserved-word",
    since: None,
    cause: "{word} is now a reserved word",
    remedy: "Write it as \"{word}\" in double quotes, or rename it. Dialect 1 has no quoted names.",
    signs: &[Sign::Failure(reserved_word)],
    preconditions: &[],
    workarounds: &[],
    fix: Some(Fix {
        summary: "A name that is now a reserved word gets double quotes, or in dialect 1 a new \
                  name if it is a local one.",
        edits: |sql| edits_everywhere(sql, &usable_names),
        is_divisible: false,
    }),
    example: Example {
        objects: "",
        script: "select 1 as local from rdb$database;",
        is_of_a_user: false,
        look_alike: LookAlike::Script("select 1 as locale from rdb$database;"),
        mend: Mend::Edits(&[("as local", "as \"LOCAL\"")]),
    },
};

/// The words, in capitals, that may have caused this error of `sql` by being reserved.
pub fn suspects(status: &StatusVector, sql: &str) -> Vec<String> {
    let Some(unknown) = status.unknown_token() else {
        return Vec::new();
    };
    let words = tokens(sql).chain(tokens(unknown)).filter(is_word);
    words.filter_map(|token| token.name()).collect()
}

/// Whether the parser gave up at one of the `reserved` words.
pub fn stops_the_parser(status: &StatusVector, reserved: &BTreeSet<String>) -> bool {
    let unknown = status.unknown_token().unwrap_or_default();
    tokens(unknown).any(|token| is_among(&token, reserved))
}

/// The parser may give up only after the word.
fn reserved_word<'a>(failed: &FailedSql<'a>) -> Option<&'a str> {
    let unknown = tokens(failed.status.unknown_token()?).take(1);
    let mut candidates = unknown.chain(tokens(failed.sql));
    let found = candidates.find(|token| is_among(token, failed.reserved_words))?;
    Some(found.text)
}

fn is_among(token: &Token, words: &BTreeSet<String>) -> bool {
    is_word(token) && words.contains(&token.text.to_uppercase())
}

fn is_word(token: &Token) -> bool {
    token.kind == TokenKind::Word
}

fn usable_names(text: &SqlText) -> Vec<Edit> {
    let words = text.whole.reserved_words.iter();
    let edits = words.flat_map(|word| text.edits_of_a_reserved_word(word));
    edits.collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::changes::fix::examples::{Kind, assert_edits};

    #[test]
    fn each_name_is_quoted() {
        assert_edits(
            &CHANGE,
            Kind::Stored,
            &[
                "declare «local→\"LOCAL\"» int; begin select t.«Window→\"WINDOW\"» from t into :«local→\"LOCAL\"»; end",
                "begin execute statement ('select «window→\"WINDOW\"» from t where a = :local') («local→\"LOCAL\"» := 1); end",
                "declare «return→\"RETURN\"» int; declare «true→\"TRUE\"» int; begin «return→\"RETURN\"» = «true→\"TRUE\"»; end",
                "select a «offset→\"OFFSET\"», «over→\"OVER\"» from t «row→\"ROW\"»",
            ],
        );
    }

    #[test]
    fn a_keyword_is_left() {
        assert_edits(
            &CHANGE,
            Kind::Stored,
            &[
                "declare b blob sub_type binary; declare c char character set binary; begin return true; end",
                "select localtime, rdb$get_context('a', 'local'), sum(a) over () from t",
                "select 1 from t offset 1 row fetch first row only",
            ],
        );
    }

    #[test]
    fn a_parameter_of_the_client_is_left() {
        assert_edits(
            &CHANGE,
            Kind::Statement,
            &[
                "execute block («local→\"LOCAL\"» int = :local) as begin a = :«local→\"LOCAL\"»; end",
            ],
        );
    }

    #[test]
    fn dialect_1_renames_local_names() {
        assert_edits(
            &CHANGE,
            Kind::StoredInDialect1,
            &[
                "declare «local→local_2» int; declare local_1 int; begin «LOCAL→LOCAL_2» = :«local→local_2»; end",
                "begin «local→local_1»: while (a) do leave «local→local_1»; end",
                "declare «window→window_1» int; begin select t.window from t into «window→window_1»; «window→window_1» = 1; end",
                "begin execute statement \"select «local→local_1».note from t «local→local_1» where note = 'local'\"; a = \"local\"; end",
                "begin execute statement ('select 1 from t where a = :«local→local_1»') («local→local_1» := 1); end",
                "begin execute statement ('select :local from ' || t) (local := 1); end",
                "declare window int; begin select window from t into :window; end",
                "begin procedure p (local int) as begin local = 1; end end",
            ],
        );
    }

    #[test]
    fn dialect_1_keeps_the_names_that_a_client_sees() {
        assert_edits(
            &CHANGE,
            Kind::StatementInDialect1,
            &[
                "select «local→local_1».note from t «local→local_1»",
                "select note from (select note, 1 as «local→local_1» from t) where «local→local_1» = 1",
                "select 1 as local from t",
                "select * from (select 1 as local from t)",
                "select 1 from other where local = 1",
                "create table u (local int)",
            ],
        );
    }
}
