//! A literal of a date or a time may no longer be 'NOW', 'TODAY' or the like.

use itertools::Itertools;

use super::change::{Change, Example, LookAlike, Mend, Sign};
use crate::firebird::constants::isc_convert_error;
use crate::firebird::sql::{Token, is_a_moment, tokens};

pub static CHANGE: Change = Change {
    name: "moment-literal",
    since: Some(4),
    cause: "a literal such as TIMESTAMP 'NOW' is now refused",
    remedy: "Write CAST('NOW' AS TIMESTAMP), or LOCALTIMESTAMP. Both are worked out each time, \
             while the literal was fixed when it was compiled.",
    signs: &[Sign::Error {
        codes: &[isc_convert_error],
        find: moment,
    }],
    preconditions: &[],
    workarounds: &[],
    fix: None,
    example: Example {
        objects: "",
        script: "select 1 from rdb$database where date 'today' is null;",
        is_of_a_user: false,
        look_alike: LookAlike::Script(
            "select 1 from rdb$database where date '2024-01-02' is null;",
        ),
        mend: Mend::Edits(&[("date 'today'", "cast('today' as date)")]),
    },
};

fn moment(sql: &str) -> Option<Token<'_>> {
    let mut pairs = tokens(sql).tuple_windows();
    let (_, literal) = pairs.find(|(kind, literal)| is_a_moment(kind, literal))?;
    Some(literal)
}
