//! The order that a query asks of its rows.

use super::tokens::{Token, TokenKind, tokens};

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

/// A query with new numbers in its outer `FIRST`, `SKIP`, `ROWS`, `OFFSET` and `FETCH`.
#[derive(Debug, PartialEq, Eq)]
pub struct UnlimitedQuery {
    pub sql: String,
    /// The new values of the parameters that stand for such numbers, by their index.
    pub parameters: Vec<(usize, &'static str)>,
}

/// Makes a query give all its rows. It is `None` if the query has no limit that can be lifted.
pub fn without_its_limit(sql: &str) -> Option<UnlimitedQuery> {
    const ALL: &str = "2000000000";
    let all: Vec<Token> = tokens(sql).collect();
    all.first().filter(|it| it.is("SELECT") || it.is("WITH"))?;
    let mut query = UnlimitedQuery {
        sql: String::new(),
        parameters: Vec::new(),
    };
    let mut copied = 0;
    for (at, [before, word, _]) in all.array_windows().enumerate() {
        let rest = &all[at + 2..];
        let length = length_of_a_number(rest);
        let is_a_range = rest.get(length).is_some_and(|next| next.is("TO"));
        let number = match word.text.to_ascii_uppercase().as_str() {
            _ if word.depth > 0 || length == 0 => continue,
            "FIRST" | "NEXT" if before.is("SELECT") || before.is("FETCH") => ALL,
            "SKIP" | "OFFSET" => "0",
            "ROWS" if is_a_range => "1",
            "ROWS" | "TO" => ALL,
            _ => continue,
        };
        let value = &rest[..length];
        let is_a_parameter = |token: &&Token| token.is("?");
        if !value.iter().any(|token| token.is("?")) {
            query.sql += &sql[copied..value[0].start];
            query.sql += &format!(" {number} ");
            copied = value[length - 1].end();
        } else if length == 1 || length == 3 {
            let index = all[..at + 2].iter().filter(is_a_parameter).count();
            query.parameters.push((index, number));
        } else {
            return None;
        }
    }
    query.sql += &sql[copied..];
    (copied > 0 || !query.parameters.is_empty()).then_some(query)
}

/// The tokens of the number, the parameter or the expression in brackets that comes first.
fn length_of_a_number(tokens: &[Token]) -> usize {
    match tokens.first() {
        Some(first) if first.kind == TokenKind::Number || first.is("?") => 1,
        Some(first) if first.is("(") => tokens.len().min(before(tokens, &[")"]).len() + 1),
        _ => 0,
    }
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
    token.depth == 0 && words.iter().any(|word| token.is(word))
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
    fn every_outer_limit_is_lifted_and_an_inner_one_stays() {
        let lifted = |sql: &str| {
            let query = without_its_limit(sql)?;
            let words: Vec<&str> = query.sql.split_whitespace().collect();
            Some((words.join(" ").replace("2000000000", "N"), query.parameters))
        };
        for (sql, expected) in [
            (
                "select first 5 skip (2 * 5) a from t",
                "select first N skip 0 a from t",
            ),
            (
                "select a from t order by 1 rows 3 to 9",
                "select a from t order by 1 rows 1 to N",
            ),
            (
                "select a from t offset 2 rows fetch next 3 rows only",
                "select a from t offset 0 rows fetch next N rows only",
            ),
        ] {
            assert_eq!(lifted(sql), Some((expected.to_owned(), Vec::new())));
        }
        let with_parameters = lifted("select a from t where b = ? rows (?)").unwrap();
        assert_eq!(with_parameters.1, [(1, "2000000000")]);
        assert_eq!(lifted("select (select first 1 b from u) from t"), None);
        assert_eq!(lifted("select a from t order by a nulls first"), None);
        assert_eq!(lifted("delete from t rows 5"), None);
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
