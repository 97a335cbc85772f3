//! CURRENT_TIMESTAMP and CURRENT_TIME have a time zone, so their text no longer fits.

use super::change::{Change, Example, Sign};
use crate::firebird::constants::{isc_convert_error, isc_string_truncation};
use crate::firebird::sql::{Token, tokens};

pub static CHANGE: Change = Change {
    name: "time-zone-text",
    since: Some(4),
    cause: "CURRENT_TIMESTAMP and CURRENT_TIME now have a time zone, which makes their text longer",
    remedy: "Write LOCALTIMESTAMP or LOCALTIME. Firebird has them from 3.0.4, so you can change \
             that before the upgrade.",
    signs: &[Sign::Error {
        codes: &[isc_string_truncation, isc_convert_error],
        find: clock,
    }],
    preconditions: &[],
    workarounds: &[],
    example: Example::new(
        "set term ^;
         create procedure time_as_text returns (stamp varchar(24)) as
         begin
           stamp = current_timestamp;
           suspend;
         end^
         set term ;^",
        "select char_length(stamp) from time_as_text;",
    ),
};

fn clock(sql: &str) -> Option<Token<'_>> {
    tokens(sql).find(|token| token.is("CURRENT_TIMESTAMP") || token.is("CURRENT_TIME"))
}
