//! A text such as '2024-03-05T10:30:00' was a conversion error, and is now an unknown time zone.

use super::change::{Change, Example, FailedSql, LookAlike, Mend, Sign};
use super::signs::handled_error;
use super::time_text_separators::unknown_region;
use crate::firebird::sql::Token;

pub static CHANGE: Change = Change {
    name: "bad-timestamp-code",
    since: Some(4),
    cause: "a bad time in a text now fails as an unknown time zone, which a handler for \
            conversion errors does not catch",
    remedy: "Put that one assignment in a block with WHEN ANY.",
    signs: &[Sign::Failure(missed_handler)],
    preconditions: &[],
    workarounds: &[],
    fix: None,
    example: Example {
        objects: "set term ^;
                  create procedure parse_time returns (is_valid int) as
                  declare t timestamp;
                  begin
                    begin
                      t = '2024-03-05T10:30:00';
                      is_valid = 1;
                      when gdscode convert_error do is_valid = 0;
                    end
                    suspend;
                  end^
                  set term ;^",
        script: "select is_valid from parse_time;",
        is_of_a_user: false,
        look_alike: LookAlike::Stored(
            "set term ^;
             create procedure parse_date_alike as
             declare d date;
             begin
               d = '2024-03-05T10:30:00';
               when gdscode convert_error do d = null;
             end^
             set term ;^",
        ),
        mend: Mend::Edits(&[("when gdscode convert_error", "when any")]),
    },
};

fn missed_handler<'a>(failed: &FailedSql<'a>) -> Option<&'a str> {
    let region = unknown_region(failed)?;
    let handler = handler(failed.sql).filter(|_| region.contains(char::is_alphabetic))?;
    Some(handler.text)
}

fn handler(sql: &str) -> Option<Token<'_>> {
    handled_error(sql, &["CONVERT_ERROR", "335544334", "413", "'22018'"])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::changes::signs::assert_finds;

    #[test]
    fn only_a_handler_for_conversion_errors_is_found() {
        assert_finds(
            handler,
            &[
                "when gdscode convert_error do",
                "when sqlcode -413 do",
                "if (sqlstate = '22018') then",
            ],
            &["when any do x = -413;", "when sqlcode -803 do"],
        );
    }
}
