//! UDFs are off by default, and Firebird's own libraries of them are no longer shipped.

use super::change::{Change, Example, FailedSql, LookAlike, Mend, Sign};
use super::{udf_hides_built_in, udf_replacements};
use crate::firebird::constants::{isc_funnotdef, isc_modnotfound};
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

/// The remedy for a UDF that fblab cannot replace.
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

const FIX: &str = "`fblab fix` writes a PSQL function to replace it. A built-in function is seldom \
    the same. For NULL it gives NULL, where the UDF may take 0 or an empty text. It does not cast \
    its arguments to the declared types, and it counts characters, not bytes.";

/// Further ways in which the nearest built-in differs, by the UDFs' entry points.
const DIFFERENCES: &[(&[&str], &str)] = &[
    (
        &["IB_UDF_abs", "IB_UDF_ceiling", "IB_UDF_floor", "IB_UDF_mod"],
        "For an integer the built-in gives an integer, so a division of its result has no fraction.",
    ),
    (
        &["IB_UDF_ascii_char", "IB_UDF_ascii_val"],
        "The built-in has only the codes from 0 to 255, and the UDF also has negative ones.",
    ),
    (
        &["IB_UDF_lower"],
        "LOWER also changes letters outside A to Z.",
    ),
    (
        &["IB_UDF_lpad", "IB_UDF_rpad", "IB_UDF_substrlen", "right"],
        "The built-in raises an error for a negative length.",
    ),
    (
        &["IB_UDF_substr"],
        "The UDF's third argument is the last position, not a length as in SUBSTRING.",
    ),
    (
        &["iNullIf", "dNullIf", "sNullIf"],
        "If b is NULL, NULLIF(a, b) gives a, and the UDF gives NULL.",
    ),
    (
        &["addMilliSecond", "addSecond", "addMinute", "addHour"],
        "For a DATE, DATEADD loses the time that is added.",
    ),
    (
        &["addMonth", "addYear"],
        "DATEADD keeps the fractions of a second, which the UDF drops.",
    ),
    (
        &["fbtruncate"],
        "The UDF takes -0.9 to -1, and TRUNC takes it to 0.",
    ),
    (
        &["fbround"],
        "The UDF takes -0.5 to 0, and ROUND takes it to -1.",
    ),
];

/// The remedy for a UDF, if it is one that Firebird used to ship.
pub fn replacement(module: &str, entry_point: &str) -> Option<String> {
    let entry_point = udf_replacements::known_entry_point(module, entry_point)?;
    let mut differences = DIFFERENCES.iter();
    let difference = differences.find(|(entry_points, _)| entry_points.contains(&entry_point));
    Some(match difference {
        Some((_, difference)) => format!("{FIX} {difference}"),
        None => FIX.to_owned(),
    })
}

/// The remedy for a UDF that hides a built-in function, with what is known of how the two differ.
pub fn remedy_for_a_hidden_built_in(module: &str, entry_point: &str) -> String {
    let remedy = udf_hides_built_in::CHANGE.remedy;
    match replacement(module, entry_point) {
        Some(replacement) => {
            format!("{replacement} The other way is to use the built-in. {remedy}")
        }
        None => format!("{remedy} Check that the built-in gives the same results."),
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
            assert!(remedy.unwrap().starts_with("`fblab fix`"), "{module}");
        }
    }

    #[test]
    fn a_difference_of_the_built_in_is_told() {
        for (module, entry_point, difference) in [
            ("ib_udf", "IB_UDF_strlen", "For NULL it gives NULL"),
            ("ib_udf", "IB_UDF_substr", "not a length"),
            ("fbudf", "iNullIf", "If b is NULL"),
            ("fbudf", "addHour", "For a DATE"),
        ] {
            let remedy = replacement(module, entry_point).unwrap();
            assert!(remedy.contains(difference), "{remedy}");
        }
    }

    #[test]
    fn other_functions_have_no_replacement() {
        assert_eq!(replacement("rfunc", "IB_UDF_abs"), None);
        assert_eq!(replacement("fbudf", "IB_UDF_abs"), None);
    }
}
