//! The order that a query asks of its rows.

use itertools::Itertools;

use crate::sql::tokens::{Token, TokenKind, tokens};

/// These end the list after `ORDER BY`.
const LATER_CLAUSES: [&str; 7] = [
    "ROWS",
    "OFFSET",
    "FETCH",
    "FOR",
    "WITH",
    "OPTIMIZE",
    "RETURNING",
];
/// These end the expression of one of its items.
const MODIFIERS: [&str; 6] = ["ASC", "ASCENDING", "DESC", "DESCENDING", "NULLS", "COLLATE"];

/// What must be the same for two results with the same rows to be in the same order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ResultOrder {
    /// The statement asks for none.
    Any,
    /// The values of these columns, by their index. Rows that tie in them may come in any order.
    Columns(Vec<usize>),
    /// The result does not show what it is sorted by, so ties cannot be told.
    WholeRows,
}

impl ResultOrder {
    /// Whether the order of this column's values counts.
    pub fn has(&self, column: usize) -> bool {
        match self {
            Self::Any => false,
            Self::Columns(keys) => keys.contains(&column),
            Self::WholeRows => true,
        }
    }
}

/// Whether a query has an outer ORDER BY.
pub fn is_sorted(sql: &str) -> bool {
    result_order(sql, &[]) != ResultOrder::Any
}

/// `columns` are the names of the result's columns.
pub fn result_order(sql: &str, columns: &[&str]) -> ResultOrder {
    let all: Vec<Token> = tokens(sql).collect();
    if !all
        .first()
        .is_some_and(|first| first.is("SELECT") || first.is("WITH"))
    {
        return ResultOrder::Any;
    }
    let Some(keys) = sort_keys(&all) else {
        return ResultOrder::Any;
    };
    let selected = select_list(&all);
    let keys: Option<Vec<usize>> = keys.map(|key| column_of(key, &selected, columns)).collect();
    keys.map_or(ResultOrder::WholeRows, ResultOrder::Columns)
}

/// The same query with the sort keys that it lacks as further columns, so that rows which tie can be
/// told. It is `None` if there is nothing to add. An engine may refuse the result.
pub fn with_its_sort_keys(sql: &str, columns: &[&str]) -> Option<String> {
    if result_order(sql, columns) != ResultOrder::WholeRows {
        return None;
    }
    let all: Vec<Token> = tokens(sql).collect();
    let from = all.get(position_of_from(&all))?;
    let selected = select_list(&all);
    let mut keys: Vec<&[Token]> = sort_keys(&all)?.collect();
    let mut longer = match lone_star(&selected) {
        // Nothing may stand beside it, and the keys alone show the order.
        Some(star) if !keys.iter().any(|key| is_a_position(key)) => {
            format!("{} 0 ", &sql[..star.start])
        }
        _ => {
            keys.retain(|key| column_of(key, &selected, columns).is_none());
            sql[..from.start].to_owned()
        }
    };
    for key in keys {
        longer += &format!(", {}\n", &sql[key.first()?.start..key.last()?.end()]);
    }
    Some(longer + &sql[from.start..])
}

/// The same statement, in which each SELECT that has a limit is also sorted by its columns. No
/// rows that differ then tie at that limit. It is `None` if there is no such SELECT. A query that
/// `is_cut` ends where its client stops. `column_count` is that of the result.
pub fn with_ties_broken(sql: &str, column_count: usize, is_cut: bool) -> Option<String> {
    let all: Vec<Token> = tokens(sql).collect();
    let is_a_query = all.first()?.is("SELECT") || all[0].is("WITH");
    let mut additions = Vec::new();
    for (at, select) in all.iter().enumerate().filter(|(_, one)| one.is("SELECT")) {
        let is_in_a_union = at > 0
            && is_one_of(&all[at - 1], &["UNION", "ALL", "DISTINCT"])
            && all[at - 1].depth == select.depth;
        let is_inside = |token: &&Token| token.depth >= select.depth && !token.is(";");
        // Each token counts its depth from this SELECT.
        let block = all[at..].iter().take_while(is_inside).map(|token| Token {
            depth: token.depth - select.depth,
            ..*token
        });
        let block: Vec<Token> = block.collect();
        let block = before(&block, &["INTO", "DO", "RETURNING"]);
        let is_the_result = is_a_query && select.depth == 0;
        if is_in_a_union || !(has_a_limit(block) || (is_the_result && is_cut)) {
            continue;
        }
        let count = if is_the_result {
            column_count
        } else {
            select_list(block).len()
        };
        let start = if sort_keys(block).is_some() {
            ","
        } else {
            " order by"
        };
        let end = end_of_the_order(block)?;
        additions.push((end, format!("{start} {} ", (1..=count).join(", "))));
    }
    additions.sort();
    let mut longer = sql.to_owned();
    for (end, text) in additions.iter().rev() {
        longer.insert_str(*end, text);
    }
    (!additions.is_empty()).then_some(longer)
}

fn is_one_of(token: &Token, words: &[&str]) -> bool {
    words.iter().any(|word| token.is(word))
}

fn has_a_limit(block: &[Token]) -> bool {
    let starts_with_one = block
        .get(1)
        .is_some_and(|word| is_one_of(word, &["FIRST", "SKIP"]));
    starts_with_one
        || block
            .iter()
            .any(|token| is_outer(token, &["ROWS", "OFFSET", "FETCH"]))
}

/// The offset at which the `ORDER BY` of a SELECT ends, or would.
fn end_of_the_order(block: &[Token]) -> Option<usize> {
    let is_a_later_clause = |[_, word, next]: &[Token; 3]| {
        is_outer(word, &["ROWS", "OFFSET", "FETCH", "OPTIMIZE"])
            || (is_outer(word, &["FOR", "WITH"]) && is_one_of(next, &["UPDATE", "LOCK"]))
    };
    let last = block.array_windows().find(|three| is_a_later_clause(three));
    Some(last.map_or(block.last(), |three| three.first())?.end())
}

fn is_a_position(key: &[Token]) -> bool {
    matches!(key, [only] if only.kind == TokenKind::Number)
}

/// A `*` that names no table.
fn lone_star<'a>(selected: &[&[Token<'a>]]) -> Option<Token<'a>> {
    match selected {
        [[.., dot, _]] if dot.is(".") => None,
        [[.., last]] if last.is("*") => Some(*last),
        _ => None,
    }
}

/// The expressions of the outer `ORDER BY`.
fn sort_keys<'a, 'b>(all: &'a [Token<'b>]) -> Option<impl Iterator<Item = &'a [Token<'b>]>> {
    let is_order_by = |pair: &[Token]| is_outer(&pair[0], &["ORDER"]) && pair[1].is("BY");
    let start = all.windows(2).position(is_order_by)?;
    Some(items(&all[start + 2..], &LATER_CLAUSES).map(|item| before(item, &MODIFIERS)))
}

fn is_outer(token: &Token, words: &[&str]) -> bool {
    token.depth == 0 && is_one_of(token, words)
}

fn before<'a, 'b>(list: &'a [Token<'b>], ends: &[&str]) -> &'a [Token<'b>] {
    let end = list.iter().position(|token| is_outer(token, ends));
    &list[..end.unwrap_or(list.len())]
}

fn items<'a, 'b>(list: &'a [Token<'b>], ends: &[&str]) -> impl Iterator<Item = &'a [Token<'b>]> {
    before(list, ends).split(|token| is_outer(token, &[","]))
}

fn select_list<'a, 'b>(all: &'a [Token<'b>]) -> Vec<&'a [Token<'b>]> {
    let start = before(all, &["SELECT"]).len() + 1;
    let list = all.get(start..position_of_from(all));
    items(list.unwrap_or_default(), &[]).collect()
}

/// The FROM of `IS DISTINCT FROM` ends no select list.
fn position_of_from(all: &[Token]) -> usize {
    let mut pairs = all.array_windows();
    let found =
        pairs.position(|[earlier, word]| is_outer(word, &["FROM"]) && !earlier.is("DISTINCT"));
    found.map_or(all.len(), |earlier| earlier + 1)
}

/// The column that a sort key stands for: by its number, its expression or its name.
fn column_of(key: &[Token], selected: &[&[Token]], columns: &[&str]) -> Option<usize> {
    if is_a_position(key) {
        let index = key[0].text.parse::<usize>().ok()?.checked_sub(1)?;
        return (index < columns.len()).then_some(index);
    }
    let mut matching = (0..selected.len()).filter(|&item| selects(selected[item], key));
    if let Some(index) = matching.find_map(|item| column_of_item(item, selected, columns.len())) {
        return Some(index);
    }
    let name = match key {
        [name] => name.name()?,
        [table, dot, name]
            if dot.is(".") && selected.iter().any(|item| has_column(item, table, name)) =>
        {
            name.name()?
        }
        _ => return None,
    };
    let mut named = (0..columns.len()).filter(|&index| columns[index] == name);
    let only = named.next()?;
    named.next().is_none().then_some(only)
}

/// A `*` stands for any number of columns, so it is not known for an item between two of them.
fn column_of_item(item: usize, selected: &[&[Token]], column_count: usize) -> Option<usize> {
    let is_star = |item: &&[Token]| item.last().is_some_and(|last| last.is("*"));
    let (earlier, rest) = selected.split_at(item);
    if !earlier.iter().any(is_star) {
        return (item < column_count).then_some(item);
    }
    if rest.iter().any(is_star) {
        return None;
    }
    column_count.checked_sub(rest.len())
}

/// Whether an item of the select list gives `table.name`, and not another table's column of that
/// name.
fn has_column(item: &[Token], table: &Token, name: &Token) -> bool {
    let is_the_column = |last: &Token| last.is("*") || last.name() == name.name();
    match item {
        [.., own, dot, last] if dot.is(".") => own.name() == table.name() && is_the_column(last),
        [.., word, _] if word.is("AS") => false,
        [.., last] => is_the_column(last),
        [] => false,
    }
}

/// Whether an item of the select list is `key`, with or without an alias.
fn selects(item: &[Token], key: &[Token]) -> bool {
    let Some((expression, alias)) = item.split_at_checked(key.len()) else {
        return false;
    };
    let is_alias = match alias {
        [] => true,
        [name] => name.name().is_some(),
        [word, _] => word.is("AS"),
        _ => false,
    };
    is_alias && expression.iter().zip(key).all(|(a, b)| a.is(b.text))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_select_with_a_limit_is_also_sorted_by_its_columns() {
        let broken = |sql: &str, is_cut| {
            Some(
                with_ties_broken(sql, 2, is_cut)?
                    .split_whitespace()
                    .join(" "),
            )
        };
        for (sql, expected) in [
            (
                "select first 5 * from t order by g",
                "select first 5 * from t order by g, 1, 2",
            ),
            (
                "select a, b from t rows ? for update",
                "select a, b from t order by 1, 2 rows ? for update",
            ),
            (
                "select a, (select first 1 v from u where v starting with 'a' order by g) from t",
                "select a, (select first 1 v from u where v starting with 'a' order by g, 1 ) from t",
            ),
            (
                "select a, b from t union select c, d from u order by 1 fetch first 3 rows only",
                "select a, b from t union select c, d from u order by 1, 1, 2 fetch first 3 rows only",
            ),
            (
                "insert into u select first 1 a from t",
                "insert into u select first 1 a from t order by 1",
            ),
        ] {
            assert_eq!(broken(sql, false).unwrap(), expected);
        }
        let whole = "select a, b from t order by a nulls first -- all";
        assert_eq!(broken(whole, false), None);
        assert!(
            broken(whole, true)
                .unwrap()
                .ends_with("nulls first, 1, 2 -- all")
        );
        assert_eq!(broken("delete from t rows 5", false), None);
    }

    #[test]
    fn only_the_outer_order_by_counts() {
        for sql in [
            "select a from t",
            "select a, row_number() over (order by a) from (select a from t order by a)",
            "select 'order by' from t plan (t order i) -- order by a",
            "execute block returns (a int) as begin for select a from t order by a into a do",
        ] {
            assert_eq!(result_order(sql, &["A", "B"]), ResultOrder::Any, "{sql}");
        }
    }

    #[test]
    fn another_tables_column_of_the_same_name_is_no_key() {
        for list in ["o.id, o.total", "o.*", "first 9 o.*"] {
            let sql = format!("select {list} from o join c on c.id = o.c order by c.id");
            let longer = with_its_sort_keys(&sql, &["ID", "TOTAL"]).unwrap();
            let order = result_order(&longer, &["ID", "TOTAL", "ID"]);
            assert_eq!(order, ResultOrder::Columns(vec![2]), "{longer}");
        }
    }

    #[test]
    fn a_lone_star_gives_way_to_the_keys_and_an_alias_is_not_added() {
        let longer = |sql| with_its_sort_keys(sql, &["A", "G"]);
        assert_eq!(
            longer("select first 5 * from t order by a, -g").unwrap(),
            "select first 5  0 , a\n, -g\nfrom t order by a, -g"
        );
        assert_eq!(
            longer("select a, b as g from t order by g, -b").unwrap(),
            "select a, b as g , -b\nfrom t order by g, -b"
        );
    }

    #[test]
    fn keys_are_found_by_number_expression_or_name() {
        for (sql, expected) in [
            ("select a, b from t order by 2 desc, 1 rows 5", &[1, 0][..]),
            ("select a, upper(n) as b from t order by UPPER(n)", &[1]),
            (
                "select a is distinct from 1, b from t order by a is distinct from 1",
                &[0],
            ),
            ("select * from t order by t.b collate x nulls last", &[1]),
        ] {
            let expected = ResultOrder::Columns(expected.to_vec());
            assert_eq!(result_order(sql, &["A", "B"]), expected, "{sql}");
        }
        let hidden = result_order("select a from t order by b", &["A"]);
        assert_eq!(hidden, ResultOrder::WholeRows);
        let shown = with_its_sort_keys("select a from t order by b + 1 desc", &["A"]).unwrap();
        assert_eq!(shown, "select a , b + 1\nfrom t order by b + 1 desc");
        assert_eq!(
            result_order(&shown, &["A", "ADD"]),
            ResultOrder::Columns(vec![1])
        );
    }
}
