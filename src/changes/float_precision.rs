//! FLOAT(8) to FLOAT(24) were double precision, and are single precision. Restored columns keep
//! their type.

use super::change::{Change, Example, LookAlike, Mend, Precondition, Sign};
use super::signs::{in_ddl, starts_with};
use crate::firebird::sql::{Token, tokens};
use crate::results::{Grade, ProblemKind};

/// The share of a value that a few operations in single precision may lose.
const ROUNDING_ERROR: f64 = 1e-5;

pub static CHANGE: Change = Change {
    name: "float-precision",
    since: Some(4),
    cause: "the number in FLOAT(p) now counts bits and not digits, so FLOAT(8) to FLOAT(24) keep \
            only about 7 digits",
    remedy: "Write DOUBLE PRECISION.",
    signs: &[
        Sign::Result {
            find: short_float,
            fits: |seen| {
                seen.has_numbers(|old, new| (old - new).abs() <= old.abs() * ROUNDING_ERROR)
            },
        },
        Sign::Type(|types| types.baseline == "DOUBLE PRECISION" && types.engine == "FLOAT"),
        Sign::Source {
            find: short_float_of_a_column,
            kind: ProblemKind::TypeChanged,
            grade: Grade::Changes,
            evidence: "It declares FLOAT(p) with p from 8 to 24. That is DOUBLE PRECISION on \
                       {baseline}, and FLOAT on {engine}.",
        },
    ],
    preconditions: &[Precondition::CompiledAgain, Precondition::CertainValues],
    workarounds: &[],
    fix: None,
    example: Example {
        objects: "set term ^;
                  create procedure float_total returns (total numeric(12, 3)) as
                  declare amount float(15);
                  begin
                    amount = 1234567.891;
                    total = amount;
                    suspend;
                  end^
                  set term ;^",
        script: "select cast(1234567.891 as float(15)) from rdb$database;",
        is_of_a_user: false,
        look_alike: LookAlike::Stored(
            "create view float_total_alike as
             select cast(1234567.891 as float(7)) as a, cast(1234567.891 as float(25)) as b
             from rdb$database;",
        ),
        mend: Mend::Edits(&[("float(15)", "double precision")]),
    },
};

fn short_float(sql: &str) -> Option<Token<'_>> {
    let all: Vec<Token> = tokens(sql).collect();
    position_of_short_float(&all).map(|at| all[at])
}

/// No call shows what a new column loses.
fn short_float_of_a_column(sql: &str) -> Option<Token<'_>> {
    in_ddl(
        sql,
        &["CREATE", "RECREATE", "ALTER"],
        position_of_short_float,
    )
}

fn position_of_short_float(all: &[Token]) -> Option<usize> {
    (0..all.len()).find(|&at| {
        let is_short = |bits: &Token| matches!(bits.text.parse(), Ok(8..=24_u32));
        starts_with(&all[at..], &["FLOAT", "("])
            && all.get(at + 2).is_some_and(is_short)
            && !all[..at].last().is_some_and(|last| last.is("LONG"))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::changes::signs::assert_finds;

    #[test]
    fn only_a_float_that_loses_digits_is_found() {
        assert_finds(
            short_float,
            &["cast(a as float(8))", "declare f float (24);"],
            &["float", "float(7)", "float(25)", "long float(10)"],
        );
    }

    #[test]
    fn the_text_alone_counts_only_in_ddl() {
        assert_finds(
            short_float_of_a_column,
            &["create table t (a float(15))"],
            &["declare f float(15); begin end"],
        );
    }
}
