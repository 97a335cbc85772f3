//! CURRENT_TIMESTAMP and CURRENT_TIME have a time zone, so their text is longer, and may no longer
//! fit.

use std::ops::RangeInclusive;

use super::change::{Change, Example, LookAlike, Mend, Sign};
use super::fix::{Edit, Fix};
use super::fix_context::{SqlText, edits_everywhere};
use super::signs::{calls, is_any, position_of, word};
use crate::firebird::constants::{isc_convert_error, isc_string_truncation};
use crate::firebird::sql::{Token, tokens};

const CLOCKS: [&str; 2] = ["CURRENT_TIMESTAMP", "CURRENT_TIME"];
const LENGTHS: [&str; 3] = ["CHAR_LENGTH", "CHARACTER_LENGTH", "OCTET_LENGTH"];
/// The characters of a timestamp and of a time.
const LENGTHS_OF_A_CLOCK: [f64; 2] = [24.0, 13.0];
/// The characters that a zone adds, with the space before it.
const LENGTHS_OF_A_ZONE: RangeInclusive<f64> = 4.0..=33.0;

pub static CHANGE: Change = Change {
    name: "time-zone-text",
    since: Some(4),
    cause: "CURRENT_TIMESTAMP and CURRENT_TIME now have a time zone, which makes their text \
            longer",
    remedy: "Write LOCALTIMESTAMP or LOCALTIME. Firebird has them from 3.0.4, so you can change \
             that before the upgrade.",
    signs: &[
        Sign::Error {
            codes: &[isc_string_truncation, isc_convert_error],
            find: clock,
        },
        Sign::Result {
            find: clock,
            fits: |seen| seen.has_text_with_a_new_zone(),
        },
        Sign::Result {
            find: clock_in_a_length,
            fits: |seen| seen.has_numbers(|old, new| LENGTHS_OF_A_ZONE.contains(&(new - old))),
        },
        // The length may be taken in another view or routine.
        Sign::Result {
            find: clock,
            fits: |seen| {
                seen.has_numbers(|old, new| {
                    LENGTHS_OF_A_CLOCK.contains(&old) && LENGTHS_OF_A_ZONE.contains(&(new - old))
                })
            },
        },
        Sign::Result {
            find: clock_with_a_handler,
            fits: |seen| seen.writes_fewer_rows,
        },
    ],
    preconditions: &[],
    workarounds: &[],
    fix: Some(Fix {
        summary: "CURRENT_TIMESTAMP and CURRENT_TIME become LOCALTIMESTAMP and LOCALTIME.",
        edits: |sql| edits_everywhere(sql, &local_clocks),
        is_divisible: true,
    }),
    example: Example {
        objects: "set term ^;
                  create procedure time_as_text returns (stamp varchar(24)) as
                  begin
                    stamp = current_timestamp;
                    suspend;
                  end^
                  set term ;^",
        script: "select char_length(stamp) from time_as_text;",
        is_of_a_user: false,
        look_alike: LookAlike::Stored(
            "set term ^;
             create procedure time_as_text_alike as
             declare stamp timestamp;
             begin
               stamp = current_timestamp;
             end^
             set term ;^",
        ),
        mend: Mend::Edits(&[("current_timestamp", "localtimestamp")]),
    },
};

fn clock(sql: &str) -> Option<Token<'_>> {
    word(sql, &CLOCKS)
}

fn clock_in_a_length(sql: &str) -> Option<Token<'_>> {
    let mut arguments = calls(sql, &LENGTHS).flat_map(|call| call.arguments);
    arguments.find(|token| is_any(token, &CLOCKS))
}

/// WHEN ANY hides the error of a text that no longer fits, and the row is lost.
fn clock_with_a_handler(sql: &str) -> Option<Token<'_>> {
    let all: Vec<Token> = tokens(sql).collect();
    let before = &all[..position_of(&all, &["WHEN", "ANY"])?];
    before.iter().find(|token| is_any(token, &CLOCKS)).copied()
}

fn local_clocks(text: &SqlText) -> Vec<Edit> {
    let mut edits = Vec::new();
    for at in text.positions(|token| is_any(token, &CLOCKS)) {
        if is_any(text.before(at, 1), &[":", "."]) {
            continue;
        }
        let name = text.token(at).text.to_uppercase();
        let edit = Edit::of_word(text.token(at), &name.replace("CURRENT_", "LOCAL"));
        let has_a_precision = text.token(at + 1).is("(");
        let last = if has_a_precision { at + 3 } else { at };
        edits.extend(text.keeping_the_column_name((at, last), &name, vec![edit]));
    }
    edits
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::changes::fix::examples::{Kind, assert_edits};
    use crate::changes::signs::assert_finds;

    #[test]
    fn only_the_length_of_the_clock_is_found() {
        assert_finds(
            clock_in_a_length,
            &["char_length('at ' || current_time)"],
            &["char_length(a), current_time"],
        );
    }

    #[test]
    fn only_the_clock_before_a_handler_is_found() {
        assert_finds(
            clock_with_a_handler,
            &["insert into t values (current_time); when any do exit;"],
            &[
                "insert into t values (current_time);",
                "a = 1; when any do t = current_time;",
            ],
        );
    }

    #[test]
    fn clocks_become_local_in_code_and_in_executed_texts() {
        assert_edits(
            &CHANGE,
            Kind::Stored,
            &[
                "begin a = «CURRENT_TIME→LOCALTIME»(2); /* current_time */ b = 'current_time'; end",
                "begin s = 'select ''é'', «current_time→localtime», ''current_time''' || x; execute statement s; end",
                "begin execute statement 'select current_time from t' on external 'b'; end",
            ],
        );
    }

    #[test]
    fn a_result_column_keeps_its_name() {
        assert_edits(
            &CHANGE,
            Kind::Statement,
            &[
                "select «current_time(2)→localtime(2) as \"CURRENT_TIME\"», «current_time→localtime» a from t",
                "delete from t returning («CURRENT_TIME)→LOCALTIME) AS \"CURRENT_TIME\"»",
                "select f(1, «current_time→localtime», :current_time) from t order by 1, «current_time→localtime»",
            ],
        );
    }
}
