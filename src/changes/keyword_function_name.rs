//! A new keyword that is not reserved can still name a column, but no longer a function in a call.

use itertools::Itertools;

use super::change::{Change, Example, FailedSql, LookAlike, Mend, Precondition, Sign};
use super::fix::{Edit, Fix};
use super::fix_context::{SqlText, edits_everywhere};
use super::signs::{Call, calls, is_any};
use crate::firebird::schema::RoutineKind;
use crate::firebird::sql::{Token, quoted_name, tokens};

/// The keywords of Firebird 4.0 to 6.0 that take the place of a function.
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
    "ACCUMULATE", "AGGREGATE", "CONSTANT", "DOWNTO", "ERROR", "FINISH", "FORMAT", "GENERATE_SERIES",
    "OWNER", "SEARCH_PATH", "UNLIST",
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
    fix: Some(Fix {
        summary: "Each call of such a function gets its name in double quotes.",
        edits: |sql| edits_everywhere(sql, &quoted_calls),
        is_divisible: true,
    }),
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
        let is_near =
            ["(", ")"].contains(&unknown) || call.has(&[unknown]) || call.name.is("NTILE");
        is_of_a_function(sql, call) && is_near
    });
    Some(found?.name)
}

fn is_of_a_function(sql: &str, call: &Call) -> bool {
    let is_another_name = call.before.is_some_and(|before| {
        is_any(&before, BEFORE_OTHER_NAMES) && !precedes_a_value(sql, &before)
    });
    !is_another_name && !call.has(&["OF"])
}

/// Whether a word is the FROM of IS DISTINCT FROM, or of a function such as EXTRACT.
fn precedes_a_value(sql: &str, word: &Token) -> bool {
    let mut functions = calls(
        sql,
        &["EXTRACT", "SUBSTRING", "TRIM", "OVERLAY", "DATEDIFF"],
    );
    let previous = tokens(&sql[..word.start]).last();
    previous.is_some_and(|it| it.is("DISTINCT"))
        || functions.any(|call| call.own_tokens().contains(word))
}

/// A call after the name of a package needs no edit. `built_in_wins.rs` has the functions with the
/// name of a built-in such as HEX_ENCODE.
fn quoted_calls(text: &SqlText) -> Vec<Edit> {
    let is_own = |call: &Call| {
        let mut routines = text.routines_named(&call.name);
        routines.any(|routine| routine.kind == RoutineKind::Function)
    };
    let is_unqualified = |call: &Call| !call.before.is_some_and(|it| it.is("."));
    let can_quote = text.whole.schema.has_quoted_names();
    let found =
        calls(text.sql, KEYWORDS).filter(|call| can_quote && is_of_a_function(text.sql, call));
    let found = found.filter(|call| is_own(call) && is_unqualified(call));
    let quoted = |name: Token| Edit::replacing(&name, quoted_name(&name.text.to_uppercase()));
    found.map(|call| quoted(call.name)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::changes::fix::examples::{Kind, assert_edits};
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

    #[test]
    fn only_a_call_of_an_own_function_is_quoted() {
        assert_edits(
            &CHANGE,
            Kind::Statement,
            &[
                "select «last_day→\"LAST_DAY\"»(d), extract(day from «last_day→\"LAST_DAY\"»(d)), 1 last_day from t",
                "select first_day(d), p.last_day(d), last_day(of month from d) from last_day(1)",
            ],
        );
    }

    #[test]
    fn dialect_1_has_no_quotes() {
        assert_edits(
            &CHANGE,
            Kind::StatementInDialect1,
            &["select last_day(d) from t"],
        );
    }
}
