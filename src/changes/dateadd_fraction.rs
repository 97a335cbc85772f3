//! DATEADD of months or years used to drop the fraction of a second.

use super::change::{Change, Example, LookAlike, Mend, Sign};
use super::signs::{calls, is_any};
use crate::firebird::sql::Token;

pub static CHANGE: Change = Change {
    name: "dateadd-fraction",
    since: Some(4),
    cause: "DATEADD of months or years now keeps the fraction of a second",
    remedy: "If the result must equal values that were stored earlier, subtract the milliseconds \
             first. Otherwise nothing needs to change.",
    signs: &[Sign::Result {
        find: added_months,
        fits: |seen| seen.has_times_apart(|seconds| 0.0 < seconds && seconds < 1.0),
    }],
    preconditions: &[],
    workarounds: &[],
    fix: None,
    example: Example {
        objects: "create view next_payment as
                  select cast(dateadd(month, 1, paid) as varchar(24)) as due
                  from (select timestamp '2024-01-15 23:59:59.999' as paid from rdb$database);",
        script: "select due from next_payment;",
        is_of_a_user: false,
        look_alike: LookAlike::Stored(
            "create view next_payment_alike as
             select dateadd(day, 31, timestamp '2024-01-15 23:59:59.999') as due
             from rdb$database;",
        ),
        mend: Mend::Edits(&[(
            "1, paid)",
            "1, dateadd(millisecond, -extract(millisecond from paid), paid))",
        )]),
    },
};

fn added_months(sql: &str) -> Option<Token<'_>> {
    let found = calls(sql, &["DATEADD"]).find(|call| {
        let has = |words: &[&str]| call.own_tokens().any(|token| is_any(token, words));
        has(&["MONTH", "YEAR"]) && !has(&["CURRENT_DATE", "DATE"])
    });
    Some(found?.name)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::changes::signs::assert_finds;

    #[test]
    fn only_months_and_years_are_found() {
        assert_finds(
            added_months,
            &["dateadd(month, 1, t)", "dateadd(2 year to t)"],
            &[
                "dateadd(day, extract(month from t), t)",
                "dateadd(month, 1, current_date)",
            ],
        );
    }
}
