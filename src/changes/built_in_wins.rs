//! A function of the user's no longer takes the place of a built-in function of the same name.
//! Restored code goes on calling it, until that code is compiled again.

use super::change::{Change, Example, LookAlike, Mend, Precondition, Sign};
use super::fix::{Edit, Fix};
use super::fix_context::{SqlText, edits_everywhere};
use super::signs::{calls, is_any};
use super::udf_hides_built_in::BUILT_INS;
use crate::firebird::schema::{Name, RoutineKind, Schema};
use crate::firebird::sql::{Token, executed_texts, quoted_name, tokens};
use crate::firebird::versions::Feature;

/// The other functions that a user's could hide in Firebird 5.0.
#[rustfmt::skip]
const FURTHER_BUILT_INS: &[&str] = &[
    "ANY_VALUE", "BASE64_DECODE", "BASE64_ENCODE", "BIN_AND_AGG", "BIN_OR_AGG", "BIN_XOR_AGG",
    "BLOB_APPEND", "BTRIM", "CHAR_TO_UUID", "COMPARE_DECFLOAT", "GREATEST", "HEX_DECODE",
    "HEX_ENCODE", "LEAST", "LEFT", "LISTAGG", "LTRIM", "MAKE_DBKEY", "NORMALIZE_DECFLOAT",
    "POSITION", "QUANTIZE", "RIGHT", "RSA_PRIVATE", "RSA_PUBLIC", "RTRIM", "TOTALORDER",
    "UNICODE_CHAR", "UNICODE_VAL", "UUID_TO_CHAR",
];
/// After these, the name is not that of a call of a stored function.
const BEFORE_OTHER_NAMES: &[&str] = &[".", "FUNCTION", "PROCEDURE", "TABLE", "VIEW", "INTO"];

pub static CHANGE: Change = Change {
    name: "built-in-wins",
    since: Some(Feature::Schemas.since()),
    cause: "{word} without quotes now calls the built-in function, and not your function of that \
            name",
    remedy: "Write the call as \"{word}\"(...), in capitals and double quotes, or rename the \
             function.",
    signs: &[Sign::Schema {
        find: hidden_call,
        evidence: "It calls a function that has the name of a built-in one. {baseline} calls \
                   yours, and {engine} calls the built-in once it compiles this text.",
    }],
    preconditions: &[Precondition::Schemas, Precondition::CompiledAgain],
    workarounds: &[],
    fix: Some(Fix {
        summary: "Each call of such a function gets its name in double quotes.",
        edits: |sql| edits_everywhere(sql, &quoted_calls),
        is_divisible: true,
    }),
    example: Example {
        objects: "set term ^;
                  create function least(a int, b int) returns int as
                  begin
                    return coalesce(minvalue(a, b), a, b);
                  end^
                  create procedure lowest_offer returns (price int) as
                  begin
                    price = least(7, null);
                    suspend;
                  end^
                  set term ;^",
        script: "select least(7, null) as price from rdb$database;",
        is_of_a_user: false,
        look_alike: LookAlike::Script("select minvalue(7, null) from rdb$database;"),
        mend: Mend::Edits(&[("least(", "\"LEAST\"(")]),
    },
};

fn hidden_calls<'a>(sql: &'a str, schema: &Schema) -> Vec<Token<'a>> {
    let is_own = |name: &Token| {
        let name = Name::plain(name.text.to_uppercase());
        let mut routines = schema.routines.iter();
        routines.any(|one| {
            one.kind == RoutineKind::Function && one.package.is_none() && one.name == name
        })
    };
    let all = calls(sql, BUILT_INS).chain(calls(sql, FURTHER_BUILT_INS));
    let unqualified = all.filter(|call| {
        !call
            .before
            .is_some_and(|it| is_any(&it, BEFORE_OTHER_NAMES))
    });
    unqualified.map(|call| call.name).filter(is_own).collect()
}

/// For a call in the text of an EXECUTE STATEMENT, this gives the name inside the literal.
fn hidden_call<'a>(sql: &'a str, schema: &Schema) -> Option<Token<'a>> {
    hidden_calls(sql, schema).pop().or_else(|| {
        executed_texts(sql).iter().find_map(|executed| {
            let call = hidden_calls(&executed.sql, schema).pop()?;
            let (_, range) = executed.place_of(&(call.start..call.end()))?;
            let start = range.start;
            let name = tokens(&sql[range]).next()?;
            Some(Token { start, ..name })
        })
    })
}

fn quoted_calls(text: &SqlText) -> Vec<Edit> {
    let schema = text.whole.schema;
    let names = hidden_calls(text.sql, schema).into_iter();
    let quoted = |name: Token| Edit::replacing(&name, quoted_name(&name.text.to_uppercase()));
    names
        .filter(|_| schema.has_quoted_names())
        .map(quoted)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::changes::fix::examples::{Kind, assert_edits};

    #[test]
    fn only_a_call_of_an_own_function_is_quoted() {
        assert_edits(
            &CHANGE,
            Kind::Stored,
            &[
                "begin a = «least→\"LEAST\"»(1, 2) + greatest(1, 2) + p.least(1, 2); end",
                "begin execute statement 'select «least→\"LEAST\"»(1, 2) from t'; end",
            ],
        );
    }
}
