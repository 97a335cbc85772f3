//! Named parameters, as Delphi's components and IBExpert write them.

use super::tokens::{Token, tokens};

const TAKES_PARAMETERS: [&str; 7] = [
    "SELECT", "WITH", "INSERT", "UPDATE", "DELETE", "MERGE", "EXECUTE",
];

/// Writes `?` for each `:name`. In the body of an `EXECUTE BLOCK`, such a name is a variable.
pub fn with_question_marks(sql: &str) -> String {
    if !sql.contains(':') {
        return sql.to_owned();
    }
    let all: Vec<Token> = tokens(sql).collect();
    let outside = match &all[..] {
        [execute, block, ..] if execute.is("EXECUTE") && block.is("BLOCK") => {
            let body = all
                .iter()
                .position(|token| token.depth == 0 && token.is("AS"));
            &all[..body.unwrap_or(0)]
        }
        [first, ..] if TAKES_PARAMETERS.iter().any(|word| first.is(word)) => &all,
        _ => &[][..],
    };
    let mut result = String::new();
    let mut copied = 0;
    for [colon, name] in outside.array_windows() {
        if colon.is(":") && colon.end() == name.start && name.name().is_some() {
            result += &sql[copied..colon.start];
            result += "?";
            copied = name.end();
        }
    }
    result + &sql[copied..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn variables_and_strings_keep_their_colons() {
        for (sql, expected) in [
            ("update block set a = :a", "update block set a = ?"),
            (
                "select ':a' from t where a = :a",
                "select ':a' from t where a = ?",
            ),
            (
                "execute block (a int = :a) as begin b = :a; end",
                "execute block (a int = ?) as begin b = :a; end",
            ),
            (
                "create procedure p as begin b = :a; end",
                "create procedure p as begin b = :a; end",
            ),
        ] {
            assert_eq!(with_question_marks(sql), expected);
        }
    }
}
