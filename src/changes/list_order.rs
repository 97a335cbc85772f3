//! The sort for GROUP BY leaves the rows of one group in another order, and LIST takes them as they
//! come.

use super::change::{Change, Example, LookAlike, Mend, OtherResult, Sign};
use super::signs::{position_of, starts_with, statements};
use crate::firebird::sql::Token;

pub static CHANGE: Change = Change {
    name: "list-order",
    since: Some(4),
    cause: "with GROUP BY, LIST now gets its values in another order",
    remedy: "Call LIST without GROUP BY, in a subquery for each group that reads its rows with \
             ORDER BY. No version promises an order, so build the text in a procedure if you \
             depend on it.",
    signs: &[Sign::Result {
        find: grouped_list,
        fits: has_the_same_items,
    }],
    preconditions: &[],
    workarounds: &[],
    fix: None,
    example: Example {
        objects: "create table step (job int, place int, name varchar(10));
                  commit;
                  insert into step values (1, 1, 'wash');
                  insert into step values (1, 2, 'dry');
                  insert into step values (1, 3, 'fold');
                  create view route as
                  select job, cast(list(name) as varchar(99)) as steps
                  from (select job, place, name from step order by job, place) group by job;",
        script: "select steps from route;",
        is_of_a_user: false,
        look_alike: LookAlike::Stored(
            "create view route_alike as
             select cast(list(name) as varchar(99)) as steps
             from (select name from step order by place);",
        ),
        mend: Mend::Edits(&[
            (
                "cast(list(name) as varchar(99))",
                "(select cast(list(name) as varchar(99))
                   from (select name from step where job = j.job order by place))",
            ),
            (
                "(select job, place, name from step order by job, place) group by job",
                "(select distinct job from step) j",
            ),
        ]),
    },
};

fn grouped_list(sql: &str) -> Option<Token<'_>> {
    statements(sql).iter().find_map(|all| {
        let at = (0..all.len()).find(|&at| {
            let rest = &all[at..];
            starts_with(rest, &["LIST", "("])
                && !starts_with(rest, &["LIST", "(", "DISTINCT"])
                && position_of(rest, &["GROUP", "BY"]).is_some()
        })?;
        Some(all[at])
    })
}

fn has_the_same_items(seen: &OtherResult) -> bool {
    let sorted = |text: &str| {
        let mut bytes = text.as_bytes().to_vec();
        bytes.sort_unstable();
        bytes
    };
    seen.has_texts(
        |old, new| match (old.rsplit_once('…'), new.rsplit_once('…')) {
            // Of a long text, only the start and the length are known.
            (Some((_, old_length)), Some((_, new_length))) => old_length == new_length,
            _ => sorted(old) == sorted(new),
        },
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::changes::signs::assert_finds;

    #[test]
    fn only_a_list_for_each_group_is_found() {
        assert_finds(
            grouped_list,
            &["select a, list(b) from t group by a"],
            &[
                "select list(b) from t; select a from t group by a",
                "select a, list(distinct b) from t group by a",
                "select list from t group by list",
            ],
        );
    }
}
