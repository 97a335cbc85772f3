//! A product, a quotient or a sum of BIGINT or NUMERIC(10) to NUMERIC(18) is an INT128. Some
//! functions of such a value give DECFLOAT.

use super::change::{Change, Example, FailedSql, LookAlike, Mend, Sign};
use super::signs::calls;
use crate::firebird::constants::isc_string_truncation;
use crate::firebird::sql::Token;

const FUNCTIONS: [&str; 6] = ["POWER", "SQRT", "EXP", "LN", "LOG", "LOG10"];
/// The share of a value that a few operations in double precision may lose.
const ROUNDING_ERROR: f64 = 1e-12;

pub static CHANGE: Change = Change {
    name: "decimal-math",
    since: Some(4),
    cause: "{word} of a product, a quotient or a sum of large exact numbers now gives DECFLOAT, \
            with up to 34 digits",
    remedy: "Cast its argument to DOUBLE PRECISION.",
    signs: &[
        Sign::Failure(longer_text),
        Sign::Result {
            find: function_of_a_product,
            fits: |seen| {
                seen.has_numbers(|old, new| (old - new).abs() <= old.abs() * ROUNDING_ERROR)
            },
        },
    ],
    preconditions: &[],
    workarounds: &[],
    fix: None,
    example: Example {
        objects: "set term ^;
                  create procedure yearly_growth returns (factor varchar(24)) as
                  declare rate numeric(15, 4) = 1.2345;
                  begin
                    factor = power(1 + rate / 100, 12);
                    suspend;
                  end^
                  set term ;^",
        script: "select factor from yearly_growth;",
        is_of_a_user: false,
        look_alike: LookAlike::Stored(
            "set term ^;
             create procedure yearly_growth_alike returns (factor varchar(24)) as
             declare rate numeric(15, 4) = 1.2345;
             begin
               factor = power(rate, 12);
               suspend;
             end^
             set term ;^",
        ),
        mend: Mend::Edits(&[("1 + rate / 100", "cast(1 + rate / 100 as double precision)")]),
    },
};

fn function_of_a_product(sql: &str) -> Option<Token<'_>> {
    Some(
        calls(sql, &FUNCTIONS)
            .find(|call| call.may_have_an_int128())?
            .name,
    )
}

fn longer_text<'a>(failed: &FailedSql<'a>) -> Option<&'a str> {
    let is_cut = failed.status.has_any(&[isc_string_truncation]);
    Some(function_of_a_product(failed.sql).filter(|_| is_cut)?.text)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::changes::signs::assert_finds;

    #[test]
    fn only_a_function_of_a_product_is_found() {
        assert_finds(
            function_of_a_product,
            &["power(1 + rate / 100, 12)", "sqrt(sum(a))"],
            &[
                "power(rate, 12) * 2",
                "sqrt(cast(a * b as double precision))",
                "sin(a * b)",
            ],
        );
    }
}
