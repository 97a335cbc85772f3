//! The parts of a date in a text need the same separator twice: a dot, a hyphen, a slash or a
//! space.

use std::sync::LazyLock;

use regex::Regex;

use super::change::{Change, Example, FailedSql, LookAlike, Mend, Sign};
use super::date_texts::{Part, date_texts, query_of_conversions};
use super::fix::{Edit, Fix};
use super::fix_context::{SqlText, edits_everywhere};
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
        Sign::Query(|suspect| query_of_conversions(suspect, equal_separators)),
    ],
    preconditions: &[],
    workarounds: &[],
    fix: Some(Fix {
        summary: "A literal that is read as a date gets the separators that every version reads \
                  as 3.0 does.",
        edits: |sql| edits_everywhere(sql, &equal_separators),
        is_divisible: true,
    }),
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
    is_a_date && (is_refused(gap) || is_refused(next_gap) || gap.trim() != next_gap.trim())
}

fn equal_separators(text: &SqlText) -> Vec<Edit> {
    let mut edits = Vec::new();
    for literal in date_texts(text) {
        let [first, rest @ ..] = &literal.date[..] else {
            continue;
        };
        let is_accepted =
            |part: &Part| !is_refused(part.gap) && part.gap.trim() == rest[0].gap.trim();
        if !rest.iter().all(is_accepted) {
            let separator = separator_for(first, rest);
            edits.extend(rest.iter().filter_map(|part| part.with_gap(separator)));
        }
    }
    edits
}

/// With no month's name and no year at the start, Firebird 3.0 reads the day first if either
/// separator is a dot, and otherwise the month.
fn separator_for(first: &Part, rest: &[Part]) -> &'static str {
    let is_a_month = |part: &Part| part.text.starts_with(char::is_alphabetic);
    if is_a_month(first) || rest.iter().any(is_a_month) {
        " "
    } else if first.text.len() > 2 {
        "-"
    } else if rest.iter().any(|part| part.gap.contains('.')) {
        "."
    } else {
        "/"
    }
}

fn is_refused(gap: &str) -> bool {
    gap.is_empty() || gap.contains([',', ':'])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::changes::fix::examples::{Kind, assert_edits};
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

    #[test]
    fn a_date_keeps_the_order_of_its_parts() {
        assert_edits(
            &CHANGE,
            Kind::Statement,
            &[
                "select cast('March 5«,→» 2024' as date), date '5.3«/→.»2024', date '«5,3,→5/3/»24' from t",
                "update t set ends = '«05MAR→05 MAR »2024' where t.ends between '«2024:3:5→2024-3-5»' and '5«,→/»3'",
                "insert into t (note, ends) values ('5,3,2024', coalesce(?, '«5,3,→5/3/»2024'))",
                "select 1 from t where ends in ('5. 3. 2024', '«5,3→5/3»') or '«5,3→5/3»' <= ends",
            ],
        );
    }

    #[test]
    fn a_text_is_left() {
        assert_edits(
            &CHANGE,
            Kind::Statement,
            &[
                "select 'March 5, 2024', 'on ' || '5,3,2024' from t where note = '5,3,2024'",
                "update t set ends = '5,3,' || y where ends || '' = '5,3' and opens = '10:30:00'",
            ],
        );
    }
}
