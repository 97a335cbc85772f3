//! A declared UDF is called in place of the built-in function of the same name, even if it cannot
//! be loaded.

use super::change::{Change, Example, FailedSql, LookAlike, Mend, Sign};
use crate::firebird::constants::isc_funnotdef;
use crate::firebird::status::StatusVector;
use crate::firebird::versions::Feature;

/// The built-in functions that are called like any other function.
#[rustfmt::skip]
pub(super) const BUILT_INS: &[&str] = &[
    "ABS", "ACOS", "ACOSH", "ASCII_CHAR", "ASCII_VAL", "ASIN", "ASINH", "ATAN", "ATAN2", "ATANH",
    "BIN_AND", "BIN_NOT", "BIN_OR", "BIN_SHL", "BIN_SHR", "BIN_XOR", "CEIL", "CEILING", "COS",
    "COSH", "COT", "EXP", "FLOOR", "GEN_UUID", "HASH", "LN", "LOG", "LOG10", "LPAD", "MAXVALUE",
    "MINVALUE", "MOD", "PI", "POWER", "RAND", "REPLACE", "REVERSE", "ROUND", "RPAD", "SIGN", "SIN",
    "SINH", "SQRT", "TAN", "TANH", "TRUNC",
];

pub static CHANGE: Change = Change {
    name: "udf-hides-built-in",
    since: Some(Feature::NoUdfs.since()),
    cause: "a UDF that cannot be loaded has the name of a built-in function, and is called in its \
            place",
    remedy: "Drop the declaration with DROP EXTERNAL FUNCTION, and the same text calls the \
             built-in. If stored code uses the UDF, alter that code to an empty body first, and \
             back to its old text afterwards.",
    signs: &[Sign::Failure(missing_function)],
    preconditions: &[],
    workarounds: &[],
    fix: None,
    example: Example {
        objects: "declare external function bin_xor int, int returns int by value
                    entry_point 'IB_UDF_bin_xor' module_name 'ib_udf';",
        script: "",
        is_of_a_user: false,
        look_alike: LookAlike::Script("select bin_or(6, 3) from rdb$database;"),
        mend: Mend::Edits(&[(
            "'ib_udf';",
            "'ib_udf';
                 drop external function bin_xor;",
        )]),
    },
};

pub fn is_a_built_in(name: &str) -> bool {
    BUILT_INS.contains(&name)
}

/// The name of the UDF that the error is about, if a built-in function has it too.
pub(super) fn hidden_built_in(status: &StatusVector) -> Option<&str> {
    let missing = status.0.iter().find(|one| one.is(isc_funnotdef))?;
    missing
        .text
        .split([' ', '"'])
        .find(|name| is_a_built_in(name))
}

fn missing_function<'a>(failed: &FailedSql<'a>) -> Option<&'a str> {
    hidden_built_in(failed.status)
}
