//! After `RESTART` with no number, a sequence next gives its start value. For one that was created
//! on 3.0, that is usually 0.
//!
//! A check commits no DDL, so the words are the sign.

use super::change::{Change, Example, LookAlike, Mend, Sign};
use super::fix::Fix;
use super::sequence_ddl::{ClauseKind, sequence_edits};
use super::signs::{in_ddl, is_any, position_of};
use crate::firebird::sql::Token;
use crate::results::{Grade, ProblemKind};

pub static CHANGE: Change = Change {
    name: "plain-restart",
    since: Some(4),
    cause: "after RESTART with no number, a sequence now gives its start value, and not that \
            value plus the increment",
    remedy: "Write SET GENERATOR name TO 0, or to the start value if it has another. That means \
             the same on both.",
    signs: &[Sign::Source {
        find: restart,
        kind: ProblemKind::SequenceDiffers,
        grade: Grade::Changes,
        evidence: "Its text has RESTART with no number. A sequence that starts with 0 then \
                       gives 1 on {baseline} and 0 on {engine}.",
    }],
    preconditions: &[],
    workarounds: &[],
    fix: Some(Fix {
        summary: "RESTART becomes SET GENERATOR with the start value, or gets the number that \
                  Firebird 3.0 gives next.",
        edits: |sql| sequence_edits(sql, ClauseKind::PlainRestart),
        is_divisible: false,
    }),
    example: Example {
        objects: "create sequence ticket_number;
                  set term ^;
                  create procedure open_day returns (id bigint) as
                  begin
                    in autonomous transaction do
                      execute statement 'alter sequence ticket_number restart';
                    id = next value for ticket_number;
                    suspend;
                  end^
                  set term ;^",
        script: "select id from open_day;",
        is_of_a_user: false,
        look_alike: LookAlike::Script("set generator ticket_number to 0;"),
        mend: Mend::Edits(&[(
            "alter sequence ticket_number restart",
            "set generator ticket_number to 0",
        )]),
    },
};

fn restart(sql: &str) -> Option<Token<'_>> {
    let found = in_ddl(sql, &["ALTER"], |all| {
        let at = position_of(all, &["RESTART"])?;
        let is_a_name = all[..at]
            .last()
            .is_some_and(|last| is_any(last, &["TO", "DROP"]));
        let is_last = all
            .get(at + 1)
            .is_none_or(|next| is_any(next, &[";", ",", "INCREMENT"]));
        (is_last && !is_a_name).then_some(at)
    })?;
    // The next piece of the text may have the number.
    let rest = sql[found.end()..].trim_start_matches([' ', '\'']);
    (!rest.trim_start().starts_with("||")).then_some(found)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::changes::fix::examples::{Kind, assert_edits};
    use crate::changes::signs::assert_finds;

    #[test]
    fn only_a_restart_with_no_number_is_found() {
        assert_finds(
            restart,
            &[
                "alter sequence s restart",
                "alter table t alter id restart",
                "execute statement 'alter sequence ' || name || ' restart';",
            ],
            &[
                "alter sequence s restart with 5",
                "alter table t drop restart",
                "execute statement 'alter sequence s restart' || clause;",
                "action = 'restart';",
            ],
        );
    }

    #[test]
    fn a_restart_gets_the_start_value() {
        assert_edits(
            &CHANGE,
            Kind::Statement,
            &[
                "«alter sequence s restart→set generator s to 7»",
                "alter sequence s «restart increment by 2→increment by 2 restart with 9»",
                "alter sequence unknown_one restart",
            ],
        );
    }

    #[test]
    fn a_name_from_a_variable_needs_equal_start_values() {
        assert_edits(
            &CHANGE,
            Kind::Stored,
            &[
                "begin execute statement '«alter sequence→set generator» ' || g || ' «restart→to 7»'; end",
            ],
        );
    }
}
