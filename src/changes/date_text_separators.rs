//! The parts of a date in a text need the same separator twice: a dot, a hyphen, a slash or a
//! space.

use std::sync::LazyLock;

use regex::Regex;

use super::change::{Change, Example, FailedSql, LookAlike, Mend, Sign};
use super::signs::literal;
use crate::firebird::constants::isc_convert_error;
use crate::firebird::sql::Token;

pub static CHANGE: Change = Change {
    name: "date-text-separators",
    since: Some(4),
    cause: "a date in a text must now have the same separator twice, and that may not be a comma \
            or a colon",
    remedy: "Write the date as in '2024-03-05'.",
    signs: &[
        Sign::Error {
            codes: &[isc_convert_error],
            find: odd_date,
        },
        Sign::Failure(unconvertible_date),
    ],
    preconditions: &[],
    workarounds: &[],
    fix: None,
    example: Example {
        objects: "create view first_day_of_sale as
                  select cast('March 5, 2024' as date) as starts from rdb$database;",
        script: "select starts from first_day_of_sale;",
        is_of_a_user: false,
        look_alike: LookAlike::Stored(
            "create view day_of_sale_alike as
             select cast('Mar 5 2024' as date) as a, cast('5. 3. 2024' as date) as b
             from rdb$database;",
        ),
        mend: Mend::Edits(&[("March 5, 2024", "2024-03-05")]),
    },
};

fn odd_date(sql: &str) -> Option<Token<'_>> {
    literal(sql, is_an_odd_date)
}

/// The text may come from a row or an argument.
fn unconvertible_date<'a>(failed: &FailedSql<'a>) -> Option<&'a str> {
    is_an_odd_date(failed.status.unconvertible_text()?).then_some("")
}

/// Without a year of four digits or the name of a month, it may be a time or a list of numbers.
fn is_an_odd_date(text: &str) -> bool {
    static DATE: LazyLock<Regex> = LazyLock::new(|| {
        let month = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*";
        let (part, gap) = (format!(r"(\d{{1,4}}|{month})"), "([ .,:/-]*)");
        let pattern = format!(r"(?i)^{part}{gap}{part}{gap}(\d{{1,4}})(?: +\d+:[\d:.]+)?$");
        Regex::new(&pattern).expect("constant")
    });
    let Some(found) = DATE.captures(text.trim()) else {
        return false;
    };
    let (_, [first, gap, second, next_gap, third]) = found.extract();
    let has_a_month = text.contains(char::is_alphabetic);
    let is_split = |left: &str, gap: &str, right: &str| {
        !gap.is_empty() || left.parse::<u32>().is_err() || right.parse::<u32>().is_err()
    };
    let is_a_date = is_split(first, gap, second)
        && is_split(second, next_gap, third)
        && (has_a_month || first.len() == 4 || third.len() == 4);
    let is_refused = |gap: &str| gap.is_empty() || gap.contains([',', ':']);
    is_a_date && (is_refused(gap) || is_refused(next_gap) || gap.trim() != next_gap.trim())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::changes::signs::assert_finds;

    #[test]
    fn only_a_date_with_other_separators_is_found() {
        assert_finds(
            odd_date,
            &[
                "'March 5, 2024'",
                "'05MAR2024'",
                "'2024:03:05'",
                "'5.3/2024 10:00'",
            ],
            &[
                "'Mar 5 2024'",
                "'5. 3. 2024'",
                "'2024-03-05 10:00'",
                "'10:30:00'",
                "'1,2,3'",
                "'20240305'",
                "'1234.56'",
                "'May 2024'",
            ],
        );
    }
}
