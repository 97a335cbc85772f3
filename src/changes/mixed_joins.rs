//! In `FROM a, b JOIN c ON ...`, the condition sees only `b` and `c`.

use super::change::{Change, Example, FailedSql, LookAlike, Mend, Sign};
use super::signs::{is_any, statements};
use crate::firebird::sql::Token;

pub static CHANGE: Change = Change {
    name: "mixed-joins",
    since: Some(3),
    cause: "an ON condition can no longer name a table that stands before a comma",
    remedy: "Write CROSS JOIN in place of the comma.",
    signs: &[Sign::Failure(unknown_column)],
    preconditions: &[],
    workarounds: &[],
    fix: None,
    example: Example {
        objects: "create table joined (id int);",
        script: "select a.id from joined a, joined b join joined c on c.id = a.id;",
        is_of_a_user: false,
        look_alike: LookAlike::Script(
            "select a.id from joined a, joined b join joined c on c.id = b.id;",
        ),
        mend: Mend::Edits(&[("joined a, joined b", "joined a cross join joined b")]),
    },
};

fn unknown_column<'a>(failed: &FailedSql<'a>) -> Option<&'a str> {
    failed.status.unknown_column()?;
    Some(table_before_a_comma(failed.sql)?.text)
}

fn table_before_a_comma(sql: &str) -> Option<Token<'_>> {
    statements(sql).iter().find_map(|all| {
        let mut clauses = (0..all.len()).filter(|&at| all[at].is("FROM"));
        clauses.find_map(|at| hidden_table(&all[at..]))
    })
}

/// Looks in the FROM clause that the tokens start with.
fn hidden_table<'a>(all: &[Token<'a>]) -> Option<Token<'a>> {
    let depth = all[0].depth;
    let is_own = |token: &Token, words: &[&str]| token.depth == depth && is_any(token, words);
    let ends = ["WHERE", "GROUP", "ORDER", "UNION", "PLAN", "INTO", "DO"];
    let end = all
        .iter()
        .position(|token| token.depth < depth || is_own(token, &ends));
    let clause = &all[..end.unwrap_or(all.len())];
    let mut earlier: Vec<String> = Vec::new();
    for item in clause.split(|token| is_own(token, &[","])) {
        let conditions = item.iter().position(|token| is_own(token, &["ON"]));
        let mut pairs = item[conditions.unwrap_or(item.len())..].array_windows();
        let is_earlier = |table: &Token| table.name().is_some_and(|name| earlier.contains(&name));
        if let Some([table, _]) = pairs.find(|[table, dot]| dot.is(".") && is_earlier(table)) {
            return Some(*table);
        }
        earlier.extend(
            item.iter()
                .filter(|token| token.depth == depth)
                .filter_map(Token::name),
        );
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::changes::signs::assert_finds;

    #[test]
    fn only_a_table_from_before_the_comma_is_found() {
        assert_finds(
            table_before_a_comma,
            &["select 1 from t a, t b join t c on c.id = a.id"],
            &[
                "select 1 from t a, t b join t c on c.id = b.id where a.id = b.id",
                "select 1 from t a join t b on a.id = b.id, t c",
            ],
        );
    }
}
