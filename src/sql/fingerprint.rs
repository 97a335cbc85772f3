//! The form that statements share if they differ only in their literals and parameters.

use super::tokens::{Token, TokenKind, tokens};

const VALUE: &str = "? ";
const TYPES_OF_MOMENTS: [&str; 3] = ["DATE", "TIME", "TIMESTAMP"];
const MOMENTS: [&str; 4] = ["NOW", "TODAY", "TOMORROW", "YESTERDAY"];
/// A sign after one of these belongs to its number.
const BEFORE_A_SIGNED_NUMBER: [&str; 12] = [
    "(", ",", "=", "<", ">", "*", "/", "AND", "BETWEEN", "THEN", "ELSE", "SELECT",
];

/// A fingerprint's words are in upper case. Each value is a `?`, and so is a whole list of values
/// after `IN`.
pub fn fingerprint(sql: &str) -> String {
    let mut text = String::with_capacity(sql.len() + sql.len() / 2);
    let mut previous: Option<Token> = None;
    let mut is_in_an_order = false;
    for token in tokens(sql) {
        let follows =
            |words: &[&str]| previous.is_some_and(|one| words.iter().any(|it| one.is(it)));
        is_in_an_order = token.is("BY") || (is_in_an_order && !ends_an_order(&token));
        let is_value = match token.kind {
            // After `ORDER BY`, a number names a column.
            TokenKind::Number => !(is_in_an_order && follows(&["BY", ","])),
            TokenKind::String => !previous.is_some_and(|kind| is_a_moment(&kind, &token)),
            TokenKind::Symbol => token.is("?"),
            TokenKind::Word => is_a_constant(&token) && !follows(&["IS", "NOT"]),
            TokenKind::QuotedName => false,
        };
        if token.is("-") && follows(&BEFORE_A_SIGNED_NUMBER) && starts_a_number(&sql[token.end()..])
        {
            continue;
        }
        if is_value && text.ends_with(" IN ( ? , ") {
            text.truncate(text.len() - ", ".len());
        } else if is_value {
            text += VALUE;
        } else {
            push_word(&token, &mut text);
        }
        previous = Some(token);
    }
    text
}

/// Whether the two are a literal such as `TIMESTAMP 'NOW'`, which Firebird 4.0 and later refuse.
pub fn is_a_moment(kind: &Token, literal: &Token) -> bool {
    let names_a_moment = |text: String| MOMENTS.contains(&text.trim().to_uppercase().as_str());
    TYPES_OF_MOMENTS.iter().any(|word| kind.is(word))
        && literal.string().is_some_and(names_a_moment)
}

fn push_word(token: &Token, text: &mut String) {
    let start = text.len();
    text.push_str(token.text);
    if token.kind == TokenKind::Word {
        text[start..].make_ascii_uppercase();
    }
    text.push(' ');
}

fn is_a_constant(token: &Token) -> bool {
    token.is("NULL") || token.is("TRUE") || token.is("FALSE")
}

fn ends_an_order(token: &Token) -> bool {
    token.is("(") || token.is("SELECT") || token.is(";")
}

fn starts_a_number(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_digit() || first == '.')
}

#[cfg(test)]
mod tests {
    use super::fingerprint;

    #[test]
    fn only_values_spaces_comments_and_case_are_ignored() {
        let same = [
            "select a from t where b = 1 and c in (1, 2, 3)",
            "SELECT a /* 7 */ FROM t\nWHERE b=-2.5 AND c IN ('x')",
            "select a from t where b = null and c in (?, -4)",
        ];
        assert!(
            same.iter()
                .all(|sql| fingerprint(sql) == fingerprint(same[0]))
        );
        for (first, second) in [
            (
                "select a, b from t order by 1",
                "select a, b from t order by 2",
            ),
            ("select a from t1", "select a from t2"),
            ("select date '2020-01-02'", "select date 'today'"),
            ("select \"a\" from t", "select \"A\" from t"),
            ("select a - 1 from t", "select a + 1 from t"),
            (
                "select 1 from t where a is null",
                "select 1 from t where a is true",
            ),
            ("execute procedure p(1, 2)", "execute procedure p(1)"),
        ] {
            assert_ne!(fingerprint(first), fingerprint(second));
        }
    }
}
