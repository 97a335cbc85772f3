//! A condition on the first table of several LEFT JOINs is evaluated at each join. The plan stays
//! the same, and a function or a subquery in the condition runs more often.

use super::change::{Change, Example, LookAlike, Mend, Sign};
use super::signs::{is_any, statements};
use crate::firebird::sql::Token;

/// Brackets after these cost next to nothing, unless they have a subquery.
const CHEAP: &[&str] = &[
    "WHERE",
    "AND",
    "OR",
    "NOT",
    "IN",
    "CAST",
    "COALESCE",
    "EXTRACT",
    "IIF",
    "LOWER",
    "SUBSTRING",
    "TRIM",
    "UPPER",
];

pub static CHANGE: Change = Change {
    name: "left-chain-predicate",
    since: Some(5),
    cause: "a WHERE condition on the first table of several LEFT JOINs is now evaluated again at \
            each join",
    remedy: "Filter the first table in a derived table that ends with ROWS and a large number, \
             and join the other tables to that.",
    signs: &[Sign::Work {
        find: costly_condition,
    }],
    preconditions: &[],
    workarounds: &[],
    fix: None,
    example: Example {
        objects: "create table node (id int primary key, parent int);
                  commit;
                  insert into node select row_number() over (), 1 from rdb$types rows 200;
                  set term ^;
                  create function is_visible(id int) returns int as
                  begin
                    return (select count(*) from node where id >= :id);
                  end^
                  set term ;^",
        script: "select count(*) from node a
                 left join node b on b.id = a.parent
                 left join node c on c.id = b.parent
                 left join node d on d.id = c.parent
                 left join node e on e.id = d.parent
                 where is_visible(a.id) > 0;",
        is_of_a_user: false,
        look_alike: LookAlike::Script(
            "select count(*) from node a left join node b on b.id = a.parent
             where is_visible(a.id) > 0;",
        ),
        mend: Mend::Edits(&[
            (
                "from node a",
                "from (select * from node where is_visible(id) > 0 rows 2000000000) a",
            ),
            ("where is_visible(a.id) > 0", ""),
        ]),
    },
};

fn costly_condition(sql: &str) -> Option<Token<'_>> {
    statements(sql).iter().find_map(|all| {
        let mut conditions = (0..all.len()).filter(|&at| all[at].is("WHERE"));
        let at = conditions.find(|&at| left_joins_before(all, at) > 1 && is_costly(&all[at..]))?;
        Some(all[at])
    })
}

fn left_joins_before(all: &[Token], condition: usize) -> usize {
    let own = (0..condition)
        .rev()
        .filter(|&at| all[at].depth == all[condition].depth);
    let joins = own.take_while(|&at| !all[at].is("FROM"));
    joins
        .filter(|&at| all[at].is("LEFT") && !all[at + 1].is("("))
        .count()
}

/// Whether the WHERE clause that the tokens start with has a subquery or calls a function.
fn is_costly(clause: &[Token]) -> bool {
    let depth = clause[0].depth;
    let ends = |token: &Token| {
        token.depth < depth || is_any(token, &["GROUP", "ORDER", "UNION", "INTO", "DO"])
    };
    let mut pairs = clause.array_windows().take_while(|[token, _]| !ends(token));
    pairs.any(|[token, next]| {
        next.is("SELECT") || (next.is("(") && token.name().is_some() && !is_any(token, CHEAP))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::changes::signs::assert_finds;

    #[test]
    fn only_a_costly_condition_after_several_joins_is_found() {
        assert_finds(
            costly_condition,
            &[
                "from a left join b on x = y left join c on y = z where allowed(a.id) > 0",
                "from a left join b on x = y left join c on y = z where exists (select 1 from d)",
            ],
            &[
                "from a left join b on x = y where allowed(a.id) > 0",
                "from a left join b on x = y left join c on y = z where (a.id in (1, 2)) order by f(x)",
            ],
        );
    }
}
