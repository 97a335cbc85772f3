//! What replaces each function of ib_udf and fbudf, which Firebird 4 no longer ships.

use crate::firebird::config::databases::file_name;

const OUT_OF_RANGE: &str = "It raises an error where the result is not a finite number.";
const EXACT_RESULT: &str = "For an exact number it gives an integer, not DOUBLE PRECISION.";
const INTEGER_DIVISION: &str =
    "For integers it gives an integer, not DOUBLE PRECISION, and raises an error if b is 0.";
const CHARACTERS: &str = "It counts characters, not bytes.";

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
    same("IB_UDF_abs", "ABS(x)"),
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
    same("IB_UDF_atan", "ATAN(x)"),
    differs(
        "IB_UDF_atan2",
        "ATAN2(y, x)",
        "It raises an error if both are 0.",
    ),
    same("IB_UDF_bin_and", "BIN_AND(a, b)"),
    same("IB_UDF_bin_or", "BIN_OR(a, b)"),
    same("IB_UDF_bin_xor", "BIN_XOR(a, b)"),
    differs("IB_UDF_ceiling", "CEILING(x)", EXACT_RESULT),
    same("IB_UDF_cos", "COS(x)"),
    same("IB_UDF_cosh", "COSH(x)"),
    differs("IB_UDF_cot", "COT(x)", OUT_OF_RANGE),
    differs("IB_UDF_div", "a / b", INTEGER_DIVISION),
    differs("IB_UDF_floor", "FLOOR(x)", EXACT_RESULT),
    same("IB_UDF_frac", "x - TRUNC(x)"),
    differs("IB_UDF_ln", "LN(x)", OUT_OF_RANGE),
    differs("IB_UDF_log", "LOG(base, x)", OUT_OF_RANGE),
    differs("IB_UDF_log10", "LOG10(x)", OUT_OF_RANGE),
    differs(
        "IB_UDF_lower",
        "LOWER(s)",
        "It also changes letters outside A to Z.",
    ),
    differs("IB_UDF_lpad", "LPAD(s, n, pad)", CHARACTERS),
    same("IB_UDF_ltrim", "TRIM(LEADING FROM s)"),
    differs("IB_UDF_mod", "MOD(a, b)", INTEGER_DIVISION),
    same("IB_UDF_pi", "PI()"),
    same("IB_UDF_rand", "RAND()"),
    differs("IB_UDF_rpad", "RPAD(s, n, pad)", CHARACTERS),
    same("IB_UDF_rtrim", "TRIM(TRAILING FROM s)"),
    same("IB_UDF_sign", "SIGN(x)"),
    same("IB_UDF_sin", "SIN(x)"),
    same("IB_UDF_sinh", "SINH(x)"),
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
        bytes, and raises an error for a negative length.",
    ),
    differs(
        "IB_UDF_substrlen",
        "SUBSTRING(s FROM m FOR n)",
        "It counts characters, not bytes, and raises an error for a negative length.",
    ),
    same("IB_UDF_tan", "TAN(x)"),
    same("IB_UDF_tanh", "TANH(x)"),
];

const FBUDF: &[BuiltIn] = &[
    same("idNvl", "COALESCE(a, b)"),
    same("sNvl", "COALESCE(a, b)"),
    same("iNullIf", "NULLIF(a, b)"),
    same("dNullIf", "NULLIF(a, b)"),
    same("sNullIf", "NULLIF(a, b)"),
    differs("right", "RIGHT(s, n)", CHARACTERS),
    same("addDay2", "DATEADD(n DAY TO t)"),
    same("addDay", "DATEADD(n DAY TO t)"),
    same("addWeek", "DATEADD(n WEEK TO t)"),
    same("addMonth", "DATEADD(n MONTH TO t)"),
    same("addMilliSecond", "DATEADD(n MILLISECOND TO t)"),
    same("addSecond", "DATEADD(n SECOND TO t)"),
    same("addMinute", "DATEADD(n MINUTE TO t)"),
    same("addHour", "DATEADD(n HOUR TO t)"),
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
    same(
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
    same("string2blob", "CAST(s AS BLOB SUB_TYPE TEXT)"),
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
    match library_name(module).as_str() {
        "ib_udf" => built_in(IB_UDF, entry_point),
        "fbudf" => built_in(FBUDF, entry_point).or_else(|| compatible(entry_point)),
        _ => None,
    }
}

fn library_name(module: &str) -> String {
    let file = file_name(module.trim()).to_lowercase();
    let stem = file.split('.').next().unwrap_or_default();
    stem.strip_prefix("lib").unwrap_or(stem).to_owned()
}

fn built_in(functions: &[BuiltIn], entry_point: &str) -> Option<String> {
    let mut functions = functions.iter();
    let function = functions.find(|one| one.entry_point.eq_ignore_ascii_case(entry_point))?;
    let remedy = format!("Use the built-in `{}`.", function.expression);
    Some(match function.difference {
        Some(difference) => format!("{remedy} {difference}"),
        None => remedy,
    })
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

const fn same(entry_point: &'static str, expression: &'static str) -> BuiltIn {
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
            assert_eq!(
                remedy.as_deref(),
                Some("Use the built-in `ABS(x)`."),
                "{module}"
            );
        }
    }

    #[test]
    fn a_difference_or_a_declaration_is_told() {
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
