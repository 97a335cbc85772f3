//! UDFs are off by default, and Firebird's own libraries of them are no longer shipped.

use super::change::{Change, Example, FailedSql, LookAlike, Mend, Sign};
use super::udf_hides_built_in;
use crate::firebird::constants::{isc_funnotdef, isc_modnotfound};
use crate::firebird::schema::library_name;
use crate::firebird::status::StatusVector;
use crate::firebird::versions::Feature;

pub static CHANGE: Change = Change {
    name: "no-udfs",
    since: Some(Feature::NoUdfs.since()),
    cause: "a statement needs a UDF that cannot be loaded",
    remedy: "`fblab fix` replaces the functions of ib_udf and fbudf. Rewrite any other as a \
             PSQL function or a UDR. To keep the library, copy it to the new server and set \
             `UdfAccess = Restrict UDF`. To check that here, give it to the engines with \
             --add-file.",
    signs: &[Sign::Failure(missing_udf)],
    preconditions: &[],
    workarounds: &[],
    fix: None,
    example: Example {
        objects:
            "declare external function udf_abs double precision returns double precision by value
                    entry_point 'IB_UDF_abs' module_name 'ib_udf';",
        script: "",
        is_of_a_user: false,
        look_alike: LookAlike::Script("select abs(-1) from rdb$database;"),
        mend: Mend::Edits(&[
            (
                "declare external function udf_abs double precision returns double precision by value",
                "",
            ),
            (
                "entry_point 'IB_UDF_abs' module_name 'ib_udf';",
                "set term ^;
                 create function udf_abs(x double precision) returns double precision as
                 begin
                   return abs(x);
                 end^
                 set term ;^",
            ),
        ]),
    },
};

/// The remedy for a UDF that has no built-in replacement.
pub const OWN_LIBRARY: &str = "Rewrite it as a PSQL function or a UDR. To keep the library, copy it \
    to the new server and set `UdfAccess = Restrict UDF`. To check that here, give it to the \
    engines with --add-file.";

pub fn lacks_a_udf(status: &StatusVector) -> bool {
    status.has_any(&[isc_modnotfound, isc_funnotdef])
}

/// The change behind the loss of a UDF with this name.
pub fn change_for(name: &str) -> &'static Change {
    if udf_hides_built_in::is_a_built_in(name) {
        return &udf_hides_built_in::CHANGE;
    }
    &CHANGE
}

/// The change behind an error that `lacks_a_udf`.
pub fn change_behind(status: &StatusVector) -> &'static Change {
    change_for(udf_hides_built_in::hidden_built_in(status).unwrap_or_default())
}

fn missing_udf<'a>(failed: &FailedSql<'a>) -> Option<&'a str> {
    (lacks_a_udf(failed.status) && change_behind(failed.status) == &CHANGE).then_some("")
}

// What follows is the nearest built-in for each function of ib_udf and fbudf.

const FIX: &str = "Or let `fblab fix` write a PSQL function with the UDF's results.";
const OUT_OF_RANGE: &str = "It raises an error where the result is not a finite number.";
const EXACT_RESULT: &str = "For an exact number it gives an integer, not DOUBLE PRECISION.";
const INTEGER_DIVISION: &str =
    "For integers it gives an integer, not DOUBLE PRECISION, and raises an error if b is 0.";
const CHARACTERS: &str = "It counts characters, not bytes.";
const PADDING: &str = "It counts characters, not bytes, and raises an error for a negative length.";
const NULL_AS_SECOND: &str = "If b is NULL it gives a, and the UDF gives NULL.";
const TIME_OF_A_DATE: &str =
    "For a DATE, write CAST(t AS TIMESTAMP), or the time that is added is lost.";
const NULLS_OF_IB_UDF: &str = "For NULL it gives NULL, where the UDF takes 0 or an empty text \
    unless it is declared with NULL.";
const NULLS_OF_FBUDF: &str = "For NULL it gives NULL, where the UDF may take 0.";
const DECLARED_TYPES: &str = "The UDF casts its arguments to their declared types first, and the \
    built-in does not.";

/// An expression that does a UDF's work. Its arguments are named in the UDF's order.
struct BuiltIn {
    entry_point: &'static str,
    expression: &'static str,
    difference: Option<&'static str>,
}

/// A function of fbudf that lives on in the `udf_compat` library.
struct Compatible {
    entry_point: &'static str,
    signature: &'static str,
    routine: &'static str,
}

const IB_UDF: &[BuiltIn] = &[
    differs(
        "IB_UDF_abs",
        "ABS(x)",
        "For an integer it gives an integer, so ABS(-7) / 2 is 3, not 3.5.",
    ),
    differs("IB_UDF_acos", "ACOS(x)", OUT_OF_RANGE),
    differs(
        "IB_UDF_ascii_char",
        "ASCII_CHAR(n)",
        "It raises an error outside 0 to 255.",
    ),
    differs(
        "IB_UDF_ascii_val",
        "ASCII_VAL(s)",
        "It is never negative, and raises an error for a character of several bytes.",
    ),
    differs("IB_UDF_asin", "ASIN(x)", OUT_OF_RANGE),
    plain("IB_UDF_atan", "ATAN(x)"),
    differs(
        "IB_UDF_atan2",
        "ATAN2(y, x)",
        "It raises an error if both are 0.",
    ),
    plain("IB_UDF_bin_and", "BIN_AND(a, b)"),
    plain("IB_UDF_bin_or", "BIN_OR(a, b)"),
    plain("IB_UDF_bin_xor", "BIN_XOR(a, b)"),
    differs("IB_UDF_ceiling", "CEILING(x)", EXACT_RESULT),
    plain("IB_UDF_cos", "COS(x)"),
    plain("IB_UDF_cosh", "COSH(x)"),
    differs("IB_UDF_cot", "COT(x)", OUT_OF_RANGE),
    differs(
        "IB_UDF_div",
        "a / b",
        "It does not round its arguments to integers, so 7.5 / 2 is 3.7, not 4. It raises an \
         error if b is 0.",
    ),
    differs("IB_UDF_floor", "FLOOR(x)", EXACT_RESULT),
    plain("IB_UDF_frac", "x - TRUNC(x)"),
    differs("IB_UDF_ln", "LN(x)", OUT_OF_RANGE),
    differs("IB_UDF_log", "LOG(base, x)", OUT_OF_RANGE),
    differs("IB_UDF_log10", "LOG10(x)", OUT_OF_RANGE),
    differs(
        "IB_UDF_lower",
        "LOWER(s)",
        "It also changes letters outside A to Z.",
    ),
    differs("IB_UDF_lpad", "LPAD(s, n, pad)", PADDING),
    plain("IB_UDF_ltrim", "TRIM(LEADING FROM s)"),
    differs("IB_UDF_mod", "MOD(a, b)", INTEGER_DIVISION),
    plain("IB_UDF_pi", "PI()"),
    plain("IB_UDF_rand", "RAND()"),
    differs("IB_UDF_rpad", "RPAD(s, n, pad)", PADDING),
    plain("IB_UDF_rtrim", "TRIM(TRAILING FROM s)"),
    plain("IB_UDF_sign", "SIGN(x)"),
    plain("IB_UDF_sin", "SIN(x)"),
    plain("IB_UDF_sinh", "SINH(x)"),
    differs("IB_UDF_sqrt", "SQRT(x)", OUT_OF_RANGE),
    differs("IB_UDF_srand", "RAND()", "It needs no seed."),
    differs(
        "IB_UDF_strlen",
        "OCTET_LENGTH(s)",
        "CHAR_LENGTH(s) counts characters instead of bytes.",
    ),
    differs(
        "IB_UDF_substr",
        "SUBSTRING(s FROM m FOR n - m + 1)",
        "The UDF's n is the last position, not a length. SUBSTRING counts characters, not \
        bytes, and raises an error for a negative length. For m = 0 the UDF gives an empty text.",
    ),
    differs(
        "IB_UDF_substrlen",
        "SUBSTRING(s FROM m FOR n)",
        "It counts characters, not bytes, and raises an error for a negative length.",
    ),
    plain("IB_UDF_tan", "TAN(x)"),
    plain("IB_UDF_tanh", "TANH(x)"),
];

const FBUDF: &[BuiltIn] = &[
    plain("idNvl", "COALESCE(a, b)"),
    plain("sNvl", "COALESCE(a, b)"),
    differs("iNullIf", "NULLIF(a, b)", NULL_AS_SECOND),
    differs("dNullIf", "NULLIF(a, b)", NULL_AS_SECOND),
    differs(
        "sNullIf",
        "NULLIF(a, b)",
        "It ignores trailing spaces, and the UDF does not. If b is NULL it gives a, and the UDF \
         gives NULL.",
    ),
    differs("right", "RIGHT(s, n)", CHARACTERS),
    plain("addDay2", "DATEADD(n DAY TO t)"),
    plain("addDay", "DATEADD(n DAY TO t)"),
    plain("addWeek", "DATEADD(n WEEK TO t)"),
    differs(
        "addMonth",
        "DATEADD(n MONTH TO t)",
        "It keeps the fractions of a second, which the UDF drops.",
    ),
    differs(
        "addMilliSecond",
        "DATEADD(n MILLISECOND TO t)",
        TIME_OF_A_DATE,
    ),
    differs("addSecond", "DATEADD(n SECOND TO t)", TIME_OF_A_DATE),
    differs("addMinute", "DATEADD(n MINUTE TO t)", TIME_OF_A_DATE),
    differs("addHour", "DATEADD(n HOUR TO t)", TIME_OF_A_DATE),
    differs(
        "addYear",
        "DATEADD(n YEAR TO t)",
        "From 29 February it gives 28 February, not 1 March.",
    ),
    differs(
        "getExactTimestamp",
        "CAST('NOW' AS TIMESTAMP)",
        "It is in the session's time zone.",
    ),
    plain(
        "isLeapYear",
        "IIF(EXTRACT(YEARDAY FROM LAST_DAY(OF YEAR FROM t)) = 365, 1, 0)",
    ),
    differs(
        "fbtruncate",
        "FLOOR(x)",
        "TRUNC(x) is not the same: the UDF takes -0.9 to -1.",
    ),
    differs(
        "fbround",
        "FLOOR(x + 0.5)",
        "ROUND(x) is not the same: the UDF takes -0.5 to 0.",
    ),
    differs("power", "POWER(x, y)", OUT_OF_RANGE),
    plain("string2blob", "CAST(s AS BLOB SUB_TYPE TEXT)"),
];

const FBUDF_COMPATIBLE: [Compatible; 3] = [
    Compatible {
        entry_point: "DOW",
        signature: "(t TIMESTAMP) RETURNS VARCHAR(53) CHARACTER SET NONE",
        routine: "UC_dow",
    },
    Compatible {
        entry_point: "SDOW",
        signature: "(t TIMESTAMP) RETURNS VARCHAR(13) CHARACTER SET NONE",
        routine: "UC_sdow",
    },
    Compatible {
        entry_point: "getExactTimestampUTC",
        signature: " RETURNS TIMESTAMP",
        routine: "UC_getExactTimestampUTC",
    },
];

/// The remedy for a UDF, if it is one that Firebird used to ship.
pub fn replacement(module: &str, entry_point: &str) -> Option<String> {
    let entry_point = entry_point.trim();
    let remedy = match library_name(module).as_str() {
        "ib_udf" => built_in(IB_UDF, entry_point, NULLS_OF_IB_UDF),
        "fbudf" => built_in(FBUDF, entry_point, NULLS_OF_FBUDF).or_else(|| compatible(entry_point)),
        _ => None,
    };
    remedy.map(|remedy| format!("{remedy} {FIX}"))
}

/// The remedy for a UDF that hides a built-in function, with what is known of how the two differ.
pub fn remedy_for_a_hidden_built_in(module: &str, entry_point: &str) -> String {
    let differences = replacement(module, entry_point);
    let advice = differences
        .as_deref()
        .unwrap_or("Check that the built-in gives the same results.");
    format!("{} {advice}", udf_hides_built_in::CHANGE.remedy)
}

fn built_in(functions: &[BuiltIn], entry_point: &str, nulls: &str) -> Option<String> {
    let mut functions = functions.iter();
    let function = functions.find(|one| one.entry_point.eq_ignore_ascii_case(entry_point))?;
    let remedy = format!("Use the built-in `{}`.", function.expression);
    let mut sentences = vec![remedy.as_str()];
    sentences.extend(function.difference);
    let expression = function.expression;
    let has_arguments = !expression.ends_with("()") && !expression.contains("'NOW'");
    if has_arguments && !expression.starts_with("COALESCE") && !expression.starts_with("NULLIF") {
        sentences.push(nulls);
    }
    if has_arguments {
        sentences.push(DECLARED_TYPES);
    }
    Some(sentences.join(" "))
}

fn compatible(entry_point: &str) -> Option<String> {
    let mut functions = FBUDF_COMPATIBLE.iter();
    let Compatible {
        entry_point: name,
        signature,
        routine,
    } = functions.find(|one| one.entry_point.eq_ignore_ascii_case(entry_point))?;
    Some(format!(
        "Drop it, and declare it from the udf_compat library under the same name: \
         `CREATE FUNCTION {name}{signature} EXTERNAL NAME 'udf_compat!{routine}' ENGINE UDR`."
    ))
}

const fn plain(entry_point: &'static str, expression: &'static str) -> BuiltIn {
    BuiltIn {
        entry_point,
        expression,
        difference: None,
    }
}

const fn differs(
    entry_point: &'static str,
    expression: &'static str,
    difference: &'static str,
) -> BuiltIn {
    BuiltIn {
        entry_point,
        expression,
        difference: Some(difference),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_module_is_known_however_it_is_written() {
        for module in [
            "ib_udf",
            "IB_UDF.DLL ",
            "/opt/fb/UDF/ib_udf.so",
            "C:\\UDF\\libib_udf",
        ] {
            let remedy = replacement(module, "IB_UDF_abs  ");
            assert!(
                remedy.unwrap().starts_with("Use the built-in `ABS(x)`."),
                "{module}"
            );
        }
    }

    #[test]
    fn a_difference_or_a_declaration_is_told() {
        for (module, entry_point, difference) in [
            ("ib_udf", "IB_UDF_strlen", "For NULL it gives NULL"),
            ("fbudf", "iNullIf", "If b is NULL"),
            ("fbudf", "addHour", "For a DATE"),
        ] {
            assert!(
                replacement(module, entry_point)
                    .unwrap()
                    .contains(difference)
            );
        }
        assert!(
            replacement("ib_udf", "IB_UDF_substr")
                .unwrap()
                .contains("not a length")
        );
        assert!(
            replacement("fbudf", "SDOW")
                .unwrap()
                .contains("'udf_compat!UC_sdow'")
        );
    }

    #[test]
    fn other_functions_have_no_replacement() {
        assert_eq!(replacement("rfunc", "IB_UDF_abs"), None);
        assert_eq!(replacement("fbudf", "IB_UDF_abs"), None);
    }
}
