//! Keeps the passwords in a statement out of reports.

use std::sync::LazyLock;

use regex::Regex;

use crate::sql::tokens::{TokenKind, tokens};

pub const HIDDEN: &str = "'***'";

static MENTION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("(?i)passw(?:or)?d|pwd").expect("constant"));

/// The word, any comments, and the string. It may stand inside another string, as in
/// `EXECUTE STATEMENT`, where its quotes are doubled. Dialect 1 has strings in double quotes.
static PASSWORD: LazyLock<Regex> = LazyLock::new(|| {
    let between = r"(?:\s|/\*.*?\*/|--[^\n]*\n|[(=,]|_\w+)*";
    let strings = [
        r"q'.*?[\])}>!#]'",
        r"''(?:[^']|'{4})+''",
        r"'(?:[^']|'')*(?:'|$)",
    ];
    let usual = format!(r#"(password\w*["']?{between})(?:{})"#, strings.join("|"));
    let pattern = format!(r#"(?is){usual}|(password[\s=]+)"[^"]*""#);
    Regex::new(&pattern).expect("constant")
});

/// For a statement, or the name of a column.
pub fn mentions_a_password(text: &str) -> bool {
    MENTION.is_match(text)
}

/// Hides each string that follows the word `PASSWORD`. It is for sentences that quote SQL.
pub fn without_passwords(text: &str) -> String {
    PASSWORD
        .replace_all(text, format!("$1$2{HIDDEN}"))
        .into_owned()
}

/// Hides the values that an engine quotes in an error, for code that reads a password.
pub fn without_quoted_values(message: &str) -> String {
    static QUOTED: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?s)(from string |key value is |, value )(?:".*"|\(.*\))"#).expect("constant")
    });
    QUOTED
        .replace_all(message, format!("${{1}}{HIDDEN}"))
        .into_owned()
}

/// Hides every string of a statement that mentions a password, as `INSERT` names it far from its
/// value.
pub fn sql_without_passwords(sql: &str) -> String {
    if !mentions_a_password(sql) {
        return sql.to_owned();
    }
    without_strings(sql)
}

pub fn without_strings(sql: &str) -> String {
    let mut shown = String::new();
    let mut copied = 0;
    for string in tokens(sql).filter(|token| token.kind == TokenKind::String) {
        shown += &sql[copied..string.start];
        shown += HIDDEN;
        copied = string.end();
    }
    shown += &sql[copied..];
    without_passwords(&shown)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_password_goes_however_it_is_quoted() {
        for sql in [
            "create user a password 'sec''ret' active",
            "ALTER USER a SET PASSWORD /* new */ q'{secret}'",
            "execute statement 'create user a password ''secret'''",
            "execute statement s as user 'a' password ('secret')",
            "update logins set password = _utf8 'secret'",
            "create user a password 'secret...",
            "create user a password \"secret\"",
            "update \"USERS\" set \"PASSWORD\" = 'secret'",
            "update users set user_password = 'secret'",
            "select rdb$set_context('USER_SESSION', 'PASSWORD', 'secret') from t",
        ] {
            for shown in [without_passwords(sql), sql_without_passwords(sql)] {
                assert!(!shown.contains("ret") && shown.contains("***"), "{shown}");
            }
        }
    }

    #[test]
    fn a_password_goes_wherever_it_stands_and_names_stay() {
        assert_eq!(
            sql_without_passwords("insert into u (id, pwd) values (1, 'secret')"),
            "insert into u (id, pwd) values (1, '***')"
        );
        for sql in ["select \"PASSWORD\", \"NAME\" from t", "select 'a' from t"] {
            assert_eq!(sql_without_passwords(sql), sql);
        }
    }

    #[test]
    fn an_error_loses_the_value_that_it_quotes() {
        for message in [
            r#"conversion error from string "secret""#,
            r#"Problematic key value is ("PWD" = 'secret')"#,
            r#"validation error for column "U"."PWD", value "secret""#,
        ] {
            assert!(
                without_quoted_values(message).ends_with(" '***'"),
                "{message}"
            );
        }
    }
}
