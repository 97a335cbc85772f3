//! A product of BIGINTs is an INT128, so it overflows only when it is assigned. That error has the
//! general code for arithmetic errors first.

use super::change::{Change, Example, FailedSql, LookAlike, Mend, Sign};
use super::signs::handled_error;

/// `isc_exception_integer_overflow`
const INTEGER_OVERFLOW: i64 = 335_544_779;

pub static CHANGE: Change = Change {
    name: "overflow-code",
    since: Some(4),
    cause: "an overflow of a BIGINT now has the code arith_except, which a handler for \
            exception_integer_overflow does not catch",
    remedy: "Let the handler also catch GDSCODE arith_except.",
    signs: &[Sign::Failure(missed_handler)],
    preconditions: &[],
    workarounds: &[],
    fix: None,
    example: Example {
        objects: "set term ^;
                  create procedure next_hash returns (h bigint) as
                  begin
                    h = 9000000000000000000;
                    begin
                      h = h * 31;
                      when gdscode exception_integer_overflow do h = 0;
                    end
                    suspend;
                  end^
                  set term ;^",
        script: "select h from next_hash;",
        is_of_a_user: false,
        look_alike: LookAlike::Stored(
            "set term ^;
             create procedure next_hash_alike as
             declare h bigint = 9000000000000000000;
             begin
               h = h * 31;
               when sqlstate '22003' do h = 0;
             end^
             set term ;^",
        ),
        mend: Mend::Edits(&[("overflow do", "overflow, gdscode arith_except do")]),
    },
};

fn missed_handler<'a>(failed: &FailedSql<'a>) -> Option<&'a str> {
    let handler = handled_error(failed.sql, &["EXCEPTION_INTEGER_OVERFLOW", "335544779"])?;
    failed
        .status
        .has_any(&[INTEGER_OVERFLOW])
        .then_some(handler.text)
}
