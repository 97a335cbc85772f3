//! Arithmetic on CURRENT_TIMESTAMP is done in UTC. That shows only where the session's time zone
//! has daylight saving time.

use super::change::{Change, Example, LookAlike, Mend, OtherResult, Sign};
use super::signs::{calls, is_any, starts_with};
use crate::firebird::sql::{Token, tokens};

const CLOCK: &str = "CURRENT_TIMESTAMP";
const DAYS_AND_LONGER: [&str; 4] = ["DAY", "WEEK", "MONTH", "YEAR"];
const SECONDS_OF_AN_HOUR: f64 = 3600.0;
/// The two engines do not read the clock at the same time.
const TOLERANCE_IN_SECONDS: f64 = 120.0;

pub static CHANGE: Change = Change {
    name: "daylight-saving-arithmetic",
    since: Some(4),
    cause: "CURRENT_TIMESTAMP now counts days as 24 hours, so a result is an hour off if daylight \
            saving time starts or ends in between",
    remedy: "Write LOCALTIMESTAMP. Firebird has it from 3.0.4, so you can change that before the \
             upgrade.",
    signs: &[
        Sign::Result {
            find: clock_in_arithmetic,
            fits: is_an_hour_off,
        },
        Sign::Query(|suspect| query_over_a_year(suspect.statement())),
    ],
    preconditions: &[],
    workarounds: &[],
    fix: None,
    example: Example {
        objects: "-- This needs a time zone with daylight saving time, such as Europe/Berlin.
                  create view due_time_shift as
                  select max(abs(datediff(minute, localtimestamp + days,
                    cast(current_timestamp + days as timestamp)))) as minutes
                  from (select 90 as days from rdb$database
                        union all select 180 from rdb$database
                        union all select 270 from rdb$database);",
        script: "select minutes from due_time_shift;",
        is_of_a_user: false,
        look_alike: LookAlike::Stored(
            "create view due_time_alike as
             select datediff(minute, localtimestamp + 180,
               cast(current_timestamp as timestamp) + 180) as minutes
             from rdb$database;",
        ),
        mend: Mend::Edits(&[("current_timestamp + days", "localtimestamp + days")]),
    },
};

fn clock_in_arithmetic(sql: &str) -> Option<Token<'_>> {
    let all: Vec<Token> = tokens(sql).collect();
    let mut pairs = all.array_windows();
    let operand = pairs.find_map(|[left, right]| match (left, right) {
        (clock, sign) | (sign, clock) if clock.is(CLOCK) && is_any(sign, &["+", "-"]) => {
            Some(*clock)
        }
        _ => None,
    });
    operand.or_else(|| {
        let mut all = calls(sql, &["DATEADD", "DATEDIFF"]);
        all.find_map(|call| call.own_tokens().find(|token| token.is(CLOCK)).copied())
    })
}

/// A difference of two timestamps may be in minutes or in seconds.
fn is_an_hour_off(seen: &OtherResult) -> bool {
    let is_an_hour = |seconds: f64| (seconds - SECONDS_OF_AN_HOUR).abs() < TOLERANCE_IN_SECONDS;
    seen.has_times_apart(is_an_hour)
        || seen.has_numbers(|old, new| [60.0, SECONDS_OF_AN_HOUR].contains(&(old - new).abs()))
}

/// A statement that adds days differs only on some days of the year. On any day, one of these three
/// spans ends in the other season.
fn query_over_a_year(statement: &str) -> Option<String> {
    added_days(statement)?;
    let shifts = [90, 180, 270].map(|days| {
        format!(
            "abs(datediff(minute, cast({CLOCK} as timestamp) + {days}, \
             cast({CLOCK} + {days} as timestamp)))"
        )
    });
    let shifts = shifts.join(", ");
    Some(format!(
        "select maxvalue({shifts}) as minutes_off from rdb$database"
    ))
}

/// Finds days that are added to the clock. A time in the past is mostly only a limit for a search.
fn added_days(sql: &str) -> Option<Token<'_>> {
    let all: Vec<Token> = tokens(sql).collect();
    let at = (0..all.len()).find(|&at| match &all[at..] {
        [clock, plus, days, rest @ ..] if clock.is(CLOCK) && plus.is("+") => {
            days.text.parse::<u32>().is_ok() && !starts_with(rest, &["/"])
        }
        _ => false,
    });
    at.map(|at| all[at]).or_else(|| {
        let mut all = calls(sql, &["DATEADD"]);
        let found = all.find(|call| {
            call.has(&DAYS_AND_LONGER)
                && !call.has(&["-"])
                && call.own_tokens().any(|token| token.is(CLOCK))
        });
        Some(found?.name)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::changes::signs::assert_finds;

    #[test]
    fn only_arithmetic_on_the_clock_is_found() {
        assert_finds(
            clock_in_arithmetic,
            &[
                "current_timestamp + 180",
                "ends - current_timestamp",
                "dateadd(1 day to current_timestamp)",
            ],
            &[
                "t = current_timestamp;",
                "localtimestamp + 1",
                "dateadd(day, 1, cast(current_timestamp as timestamp))",
            ],
        );
    }

    #[test]
    fn only_added_days_get_the_query() {
        assert_finds(
            added_days,
            &[
                "current_timestamp + 30",
                "dateadd(month, n, current_timestamp)",
            ],
            &[
                "current_timestamp + 1 / 24.0",
                "current_timestamp - 30",
                "dateadd(minute, 5, current_timestamp)",
            ],
        );
    }
}
