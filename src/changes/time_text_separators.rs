//! In a text that is read as a time, only colons may separate the parts. The engine takes whatever
//! else follows for a time zone.

use std::sync::LazyLock;

use regex::Regex;

use super::change::{Change, Example, FailedSql, LookAlike, Mend, Sign};
use super::date_texts::{date_texts, query_of_conversions};
use super::fix::{Edit, Fix};
use super::fix_context::{SqlText, edits_everywhere};
use super::signs::{literal, message, starts_with};
use crate::firebird::constants::isc_convert_error;
use crate::firebird::sql::{Token, tokens};

/// `isc_invalid_timezone_offset`
const INVALID_OFFSET: i64 = 335_545_213;
/// `isc_invalid_timezone_region`
const UNKNOWN_REGION: i64 = 335_545_214;

pub static CHANGE: Change = Change {
    name: "time-text-separators",
    since: Some(4),
    cause: "a time in a text must now have colons between hours, minutes and seconds, and a space \
            before it",
    remedy: "Write the time as in '2099-12-31 23:59:59.1234'.",
    signs: &[
        Sign::Error {
            codes: &[UNKNOWN_REGION, INVALID_OFFSET, isc_convert_error],
            find: odd_time,
        },
        Sign::Failure(digits_as_a_zone),
        Sign::Query(|suspect| query_of_conversions(suspect, colons)),
        Sign::Result {
            find: odd_time,
            fits: |seen| seen.has_times_apart(|seconds| seconds > 0.0),
        },
    ],
    preconditions: &[],
    workarounds: &[],
    fix: Some(Fix {
        summary: "A literal that is read as a time gets colons, and a space after its date.",
        edits: |sql| edits_everywhere(sql, &colons),
        is_divisible: true,
    }),
    example: Example {
        objects: "create view last_moment as
                  select cast('31.12.2099 23.59.59' as timestamp) as ends from rdb$database;",
        script: "select ends from last_moment;",
        is_of_a_user: false,
        look_alike: LookAlike::Stored(
            "create view last_moment_alike as
             select cast('31.12.2099 23:59:59:5' as timestamp) as ends, '23.59.59' as code
             from rdb$database;",
        ),
        mend: Mend::Edits(&[("23.59.59", "23:59:59")]),
    },
};

/// A time with no date counts only beside the word TIME, because '10.30' is also a number.
fn odd_time(sql: &str) -> Option<Token<'_>> {
    static TIMESTAMP: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^\d{1,4}[./-]\d{1,2}[./-]\d{1,4}([ .:,/-]+)(\d.*)$").expect("constant")
    });
    let with_a_date = literal(sql, |text| {
        TIMESTAMP.captures(text.trim()).is_some_and(|parts| {
            let has_a_space = parts[1].trim().is_empty();
            is_a_time(&parts[2]) && !(has_a_space && has_colons(&parts[2]))
        })
    });
    with_a_date.or_else(|| {
        let all: Vec<Token> = tokens(sql).collect();
        let at = (0..all.len()).find(|&at| {
            let is_odd = |text: String| is_a_time(&text) && !has_colons(&text);
            let has_prefix = all[..at].last().is_some_and(|last| last.is("TIME"));
            (has_prefix || starts_with(&all[at + 1..], &["AS", "TIME"]))
                && all[at].string().is_some_and(is_odd)
        })?;
        Some(all[at])
    })
}

/// Whether Firebird 3.0 reads the text as a time.
fn is_a_time(text: &str) -> bool {
    static TIME: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^\d{1,2}([ .:,/-]+\d{1,4}){1,3}$").expect("constant"));
    TIME.is_match(text)
}

fn has_colons(time: &str) -> bool {
    static TIME: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^\d+ *: *\d+( *: *\d+([.:]\d+)?)?$").expect("constant"));
    TIME.is_match(time)
}

/// The text that the engine took for the name of a time zone, if that is the error.
pub(super) fn unknown_region<'a>(failed: &FailedSql<'a>) -> Option<&'a str> {
    Some(message(failed, UNKNOWN_REGION)?.split_once(": ")?.1)
}

/// The text may come from a row or an argument. With letters in it, Firebird 3.0 refused it too.
fn digits_as_a_zone<'a>(failed: &FailedSql<'a>) -> Option<&'a str> {
    let has_no_letters = |region: &str| !region.contains(char::is_alphabetic);
    let is_refused = failed.status.has_any(&[INVALID_OFFSET])
        || unknown_region(failed).is_some_and(has_no_letters);
    is_refused.then_some("")
}

fn colons(text: &SqlText) -> Vec<Edit> {
    let mut edits = Vec::new();
    for literal in date_texts(text) {
        for (index, part) in literal.time.iter().enumerate() {
            let (separator, accepted): (&str, &[&str]) = match index {
                0 => (" ", &[""]),
                1 | 2 => (":", &[":"]),
                _ => (".", &[".", ":"]),
            };
            if !accepted.contains(&part.gap.trim()) {
                edits.extend(part.with_gap(separator));
            }
        }
    }
    edits
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::changes::fix::examples::{Kind, assert_edits};
    use crate::changes::signs::assert_finds;

    #[test]
    fn only_a_time_with_other_separators_is_found() {
        assert_finds(
            odd_time,
            &[
                "'31.12.2099 23.59.59'",
                "'2024-03-05-10:30:00'",
                "'2024-03-05 10:30.15'",
                "'2024-03-05 - 10:30'",
                "time '10.30'",
                "\"2024-03-05 10.30\"",
                "cast('10-30' as time)",
            ],
            &[
                "'31.12.2099 23:59:59.9999'",
                "'10.30'",
                "time '10:30'",
                "'192.168.1.10'",
                "'10.0.0.1'",
            ],
        );
    }

    #[test]
    fn a_time_gets_colons() {
        assert_edits(
            &CHANGE,
            Kind::Stored,
            &[
                "declare a timestamp = '31.12.2099 «23.59.59→23:59:59»'; begin a = '2024-03-05«-10:30.15,5→ 10:30:15.5»'; end",
                "begin update t set opens = case when a then '10«.→:»30' else '10 : 30' end, note = '10.30'; end",
                "begin execute statement 'select time ''10«-→:»30'' from t' into a; b = '10.30'; end",
            ],
        );
    }
}
