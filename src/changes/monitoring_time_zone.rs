//! MON$TIMESTAMP and MON$CREATION_DATE have a time zone, so their text is longer.

use super::change::{Change, Example, LookAlike, Mend, Sign};
use super::signs::word;
use crate::firebird::constants::isc_string_truncation;
use crate::firebird::sql::Token;

pub static CHANGE: Change = Change {
    name: "monitoring-time-zone",
    since: Some(4),
    cause: "{word} now has a time zone, which makes its text longer",
    remedy: "Cast the column to TIMESTAMP.",
    signs: &[
        Sign::Error {
            codes: &[isc_string_truncation],
            find: column,
        },
        Sign::Result {
            find: column,
            fits: |seen| seen.has_text_with_a_new_zone(),
        },
    ],
    preconditions: &[],
    workarounds: &[],
    fix: None,
    example: Example {
        objects: "set term ^;
                  create procedure connected_since returns (size int) as
                  declare since varchar(24);
                  begin
                    select first 1 mon$timestamp from mon$attachments into since;
                    size = char_length(since);
                    suspend;
                  end^
                  set term ;^",
        script: "select size from connected_since;",
        is_of_a_user: false,
        look_alike: LookAlike::Stored(
            "set term ^;
             create procedure connected_since_alike as
             declare since timestamp;
             begin
               select first 1 mon$timestamp from mon$attachments into since;
             end^
             set term ;^",
        ),
        mend: Mend::Edits(&[("mon$timestamp", "cast(mon$timestamp as timestamp)")]),
    },
};

fn column(sql: &str) -> Option<Token<'_>> {
    word(sql, &["MON$TIMESTAMP", "MON$CREATION_DATE"])
}
