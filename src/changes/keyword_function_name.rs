//! A new keyword that is not reserved can still name a column, but no longer a function in a call.

use super::change::{Change, Example, FailedSql, LookAlike, Mend, Precondition, Sign};
use super::signs::{calls, is_any};
use crate::firebird::sql::Token;

/// The keywords of Firebird 4.0 and 5.0 that take the place of a function.
#[rustfmt::skip]
const KEYWORDS: &[&str] = &[
    "BIND", "BLOBID", "CLEAR", "CONNECTIONS", "CONSISTENCY", "COUNTER", "CRYPT_HASH",
    "CTR_BIG_ENDIAN", "CTR_LENGTH", "CTR_LITTLE_ENDIAN", "CUME_DIST", "DEBUG", "DEFINER", "DISABLE",
    "ENABLE", "EXCESS", "EXCLUDE", "EXTENDED", "FIRST_DAY", "FOLLOWING", "IDLE", "INCLUDE",
    "INVOKER", "IV", "LAST_DAY", "LEGACY", "LIFETIME", "LOCKED", "LPARAM", "MESSAGE", "MODE",
    "NATIVE", "NTILE", "NUMBER", "OLDEST", "OPTIMIZE", "OTHERS", "OVERRIDING", "PERCENT_RANK",
    "PKCS_1_5", "POOL", "PRECEDING", "PRIVILEGE", "QUARTER", "RANGE", "RESET", "RSA_DECRYPT",
    "RSA_ENCRYPT", "RSA_SIGN_HASH", "RSA_VERIFY_HASH", "SALT_LENGTH", "SECURITY", "SESSION",
    "SIGNATURE", "SQL", "SYSTEM", "TARGET", "TEMP", "TIES", "TIMEZONE_NAME", "TRAPS", "ZONE",
];
/// After these, a name with brackets is not a call of a function.
const BEFORE_OTHER_NAMES: &[&str] = &[
    "INTO",
    "TABLE",
    "VIEW",
    "PROCEDURE",
    "FUNCTION",
    "FROM",
    "JOIN",
    "REFERENCES",
];

pub static CHANGE: Change = Change {
    name: "keyword-function-name",
    since: None,
    cause: "{word} is now a keyword, so your function of that name cannot be called without \
            quotes",
    remedy: "Write the call as \"{word}\"(...), in capitals and double quotes, or rename the \
             function.",
    signs: &[Sign::Failure(refused_call)],
    preconditions: &[Precondition::CompiledAgain],
    workarounds: &[],
    fix: None,
    example: Example {
        objects: "set term ^;
                  create function last_day(d date) returns date as
                  begin
                    return dateadd(month, 1, d - extract(day from d) + 1) - 1;
                  end^
                  set term ;^",
        script: "select last_day(date '2024-02-03') from rdb$database;",
        is_of_a_user: false,
        look_alike: LookAlike::Script("select 1 as last_day from rdb$database;"),
        mend: Mend::Edits(&[("select last_day(", "select \"LAST_DAY\"(")]),
    },
};

fn refused_call<'a>(failed: &FailedSql<'a>) -> Option<&'a str> {
    Some(call_with(failed.sql, failed.status.unknown_token()?)?.text)
}

/// The parser gives up after the name: at a bracket, in the arguments, or where it expects OVER.
fn call_with<'a>(sql: &'a str, unknown: &str) -> Option<Token<'a>> {
    let found = calls(sql, KEYWORDS).find(|call| {
        let is_a_call = !call
            .before
            .is_some_and(|it| is_any(&it, BEFORE_OTHER_NAMES));
        let is_near =
            ["(", ")"].contains(&unknown) || call.has(&[unknown]) || call.name.is("NTILE");
        is_a_call && is_near && !call.has(&["OF"])
    });
    Some(found?.name)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::changes::signs::assert_finds;

    #[test]
    fn only_a_call_at_the_error_is_found() {
        assert_finds(
            |sql| call_with(sql, "d"),
            &["select last_day(d) from t"],
            &[
                "select last_day(e), d from t",
                "insert into message (d) values (1)",
                "select hex_encode(d) from t",
                "select last_day(of month from d) from t",
            ],
        );
    }
}
