//! MERGE fails if two source rows match one target row. Before, it changed that row twice.

use super::change::{Change, Example, LookAlike, Mend, Precondition, Sign};
use super::signs::{position_of, statements};
use crate::firebird::sql::Token;

/// `isc_merge_dup_update`
const MATCHED_TWICE: i64 = 335_545_269;

pub static CHANGE: Change = Change {
    name: "merge-key-twice",
    since: Some(4),
    cause: "MERGE now fails when two source rows match the same target row",
    remedy: "Group the source so that it has each key once, with the sum or the row that should \
             count.",
    signs: &[
        Sign::Error {
            codes: &[MATCHED_TWICE],
            find: merge_with_a_match,
        },
        Sign::Failure(|failed| failed.status.has_any(&[MATCHED_TWICE]).then_some("MERGE")),
    ],
    preconditions: &[Precondition::CompiledAgain, Precondition::CertainValues],
    workarounds: &[],
    fix: None,
    example: Example {
        objects: "create table stock (item int primary key, quantity int);
                  create table delivery (item int, quantity int);
                  commit;
                  insert into stock values (1, 0);
                  insert into delivery values (1, 3);
                  insert into delivery values (1, 3);
                  set term ^;
                  create procedure post_deliveries as
                  begin
                    merge into stock s using delivery d on d.item = s.item
                    when matched then update set quantity = d.quantity;
                  end^
                  set term ;^",
        script: "merge into stock s using delivery d on d.item = s.item
                 when matched then update set quantity = d.quantity;",
        is_of_a_user: false,
        look_alike: LookAlike::Stored(
            "set term ^;
             create procedure post_deliveries_alike as
             begin
               merge into stock s using delivery d on d.item = s.item
               when not matched then insert values (d.item, 0);
             end^
             set term ;^",
        ),
        mend: Mend::Edits(&[(
            "using delivery d",
            "using (select item, max(quantity) as quantity from delivery group by item) d",
        )]),
    },
};

fn merge_with_a_match(sql: &str) -> Option<Token<'_>> {
    statements(sql).iter().find_map(|all| {
        position_of(all, &["WHEN", "MATCHED"])?;
        Some(all[position_of(all, &["MERGE", "INTO"])?])
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::changes::signs::assert_finds;

    #[test]
    fn only_a_merge_that_changes_rows_is_found() {
        assert_finds(
            merge_with_a_match,
            &["merge into t using s on a = b when matched then delete"],
            &["merge into t using s on a = b when not matched then insert values (1)"],
        );
    }
}
