//! Where stored code sorts its rows, and whether rows that come in another order only tie.

use anyhow::Result;
use itertools::Itertools;

use super::choice::Choice;
use super::judging::CallVerdict;
use super::marks::CodeUnit;
use crate::check::engines::Engines;
use crate::firebird::session::{Depth, RowsWanted};
use crate::firebird::sql::{BodyStatementKind, Token, is_sorted, tokens, with_its_sort_keys};
use crate::firebird::statement::Statement;
use crate::trial::TestStatement;

/// A view's own query, or those of a procedure's loops that have a SUSPEND in them. There are none
/// unless one of them sorts.
pub fn sorted_queries<'a>(view: Option<&'a str>, procedure: Option<&CodeUnit<'a>>) -> Vec<&'a str> {
    let mut queries = Vec::from_iter(view);
    if let Some(unit) = procedure {
        let all = 0..unit.body.statements.len();
        for suspend in all.filter(|&at| unit.head_of(at).eq_ignore_ascii_case("SUSPEND")) {
            let loops = unit.body.around(suspend).map(|(around, _)| around);
            let loops = loops.filter(|around| around.kind == BodyStatementKind::For);
            queries.extend(loops.map(|around| &unit.text()[around.head.clone()]));
        }
    }
    let has_an_order = queries.iter().any(|query| is_sorted(query));
    queries
        .into_iter()
        .unique()
        .filter(|_| has_an_order)
        .collect()
}

/// Runs each query alone, with its sort keys. If the keys come in the same order on both engines,
/// and some of them tie, the verdict becomes `Same`. It is `OrderUnknown` if a query cannot run alone,
/// or if a loop that does not sort may be the cause.
pub fn discount_ties(
    engines: &Engines,
    verdict: &mut CallVerdict,
    call: &TestStatement,
    queries: &[&str],
    choice: &Choice,
) -> Result<()> {
    let sorted = queries.iter().filter(|query| is_sorted(query));
    let tests = sorted.map(|query| {
        let alone = without_variables(query, choice);
        let mut test = call.clone();
        test.statement = Statement::new(with_its_sort_keys(&alone, &[]).unwrap_or(alone));
        test.depth = Depth::Inspect(RowsWanted::Nothing);
        test
    });
    let results = engines
        .testers
        .ask("Looking for rows that tie", &tests.collect_vec())?;
    let contents = results
        .iter()
        .map(|both| both.as_ref().map(|one| one.content.as_ref()).transpose());
    let Some(contents) = contents.collect::<Option<Vec<_>>>() else {
        *verdict = CallVerdict::OrderUnknown;
        return Ok(());
    };
    let is_same_order = contents
        .iter()
        .all(|both| both.baseline.order == both.engine.order);
    if is_same_order && contents.iter().any(|both| both.baseline.has_ties) {
        *verdict = CallVerdict::Same {
            is_partly_read: false,
            has_varying_values: false,
        };
    } else if is_same_order && contents.len() < queries.len() {
        *verdict = CallVerdict::OrderUnknown;
    }
    Ok(())
}

/// The query of a loop without its INTO, and with the call's values in place of the parameters.
fn without_variables(query: &str, choice: &Choice) -> String {
    let all: Vec<Token> = tokens(query).collect();
    let is_the_end = |at: &usize| {
        let is_a_cursor =
            all[*at].is("AS") && all.get(at + 1).is_some_and(|next| next.is("CURSOR"));
        all[*at].depth == 0 && (all[*at].is("INTO") || is_a_cursor)
    };
    let end = (0..all.len())
        .find(is_the_end)
        .map_or(query.len(), |at| all[at].start);
    let mut alone = String::new();
    let mut copied = 0;
    for [colon, name] in all
        .array_windows()
        .filter(|[colon, _]| colon.is(":") && colon.start < end)
    {
        if let Some(value) = name.name().and_then(|name| choice.values.get(&name)) {
            alone += &query[copied..colon.start];
            alone += value;
            copied = name.end();
        }
    }
    alone + &query[copied..end]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_loops_query_gets_the_values_of_the_call() {
        let choice = Choice {
            values: [("SHOP".to_owned(), "7".to_owned())].into(),
            ..Choice::default()
        };
        let query = "select a from t where s = :shop order by b into :a";
        assert_eq!(
            without_variables(query, &choice),
            "select a from t where s = 7 order by b "
        );
    }
}
