//! A conflict of two transactions over one row has the code deadlock first. It had lock_conflict.

use super::change::{Change, Example, FailedSql, LookAlike, Mend, Sign};
use super::signs::handled_error;
use crate::firebird::constants::isc_update_conflict;
use crate::firebird::sql::Token;
use crate::results::{Grade, ProblemKind};

pub static CHANGE: Change = Change {
    name: "update-conflict-code",
    since: Some(3),
    cause: "a conflict in UPDATE or DELETE now has the code deadlock, which a handler for \
            lock_conflict does not catch",
    remedy: "Let the handler also catch GDSCODE deadlock and GDSCODE update_conflict.",
    signs: &[
        Sign::Failure(missed_handler),
        Sign::Source {
            find: handler,
            kind: ProblemKind::Suspect,
            grade: Grade::Note,
            evidence: "Its text handles lock_conflict, and not deadlock. On {engine}, a conflict \
                       over a row does not reach that handler.",
        },
    ],
    preconditions: &[],
    workarounds: &[],
    fix: None,
    example: Example {
        objects: "create table seat (taken int);
                  commit;
                  insert into seat values (0);
                  set term ^;
                  create procedure take_seat as
                  begin
                    in autonomous transaction do update seat set taken = 1;
                    update seat set taken = 1;
                    when gdscode lock_conflict do exit;
                  end^
                  set term ;^",
        script: "execute procedure take_seat;",
        is_of_a_user: false,
        look_alike: LookAlike::Stored(
            "set term ^;
             create procedure take_seat_alike as
             begin
               in autonomous transaction do update seat set taken = 1;
               update seat set taken = 1;
               when any do exit;
             end^
             set term ;^",
        ),
        mend: Mend::Edits(&[(
            "lock_conflict do",
            "lock_conflict, gdscode deadlock, gdscode update_conflict do",
        )]),
    },
};

fn missed_handler<'a>(failed: &FailedSql<'a>) -> Option<&'a str> {
    let is_a_conflict = failed.status.has_any(&[isc_update_conflict]);
    Some(handler(failed.sql).filter(|_| is_a_conflict)?.text)
}

fn handler(sql: &str) -> Option<Token<'_>> {
    let has_the_new_code = handled_error(sql, &["DEADLOCK", "335544336", "913"]).is_some();
    handled_error(sql, &["LOCK_CONFLICT", "335544345"]).filter(|_| !has_the_new_code)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::changes::signs::assert_finds;

    #[test]
    fn only_a_handler_that_lacks_the_new_code_is_found() {
        assert_finds(
            handler,
            &[
                "when gdscode lock_conflict do",
                "if (gdscode = 335544345) then",
            ],
            &[
                "when gdscode lock_conflict, gdscode deadlock do",
                "when any do lock_conflict = 1;",
            ],
        );
    }
}
