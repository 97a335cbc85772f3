//! Tries the application's statements with the edits that the known changes bring.

use anyhow::Result;
use itertools::Itertools;

use super::code::Sandbox;
use super::engines::Engines;
use super::problem::{Object, Problem};
use crate::changes::{SqlToFix, edited};
use crate::firebird::checkpoint::Checkpoint;
use crate::firebird::connection::Connection;
use crate::firebird::session::{Depth, Effects, RowsWanted, TrialEnding, TrialResult};
use crate::firebird::sql::{tokens, with_question_marks};
use crate::results::Grade;
use crate::trial::{Pair, TestStatement, changes_of_type, first_differences};

/// Gives a problem its statement's rewritten form, if that does on the engine what the statement
/// does on the baseline. The copies go back to `start` first.
pub fn try_rewrites(
    sandbox: &Sandbox,
    start: &Pair<Checkpoint>,
    login: Option<&Connection>,
    problems: &mut [Problem],
) -> Result<()> {
    let engines = &sandbox.engines;
    let mut open: Vec<&mut Problem> = problems.iter_mut().collect();
    open.retain(|one| {
        matches!(one.object, Object::Statement { .. }) && one.grade() <= Grade::Changes
    });
    let texts = open.iter().filter_map(|problem| problem.statement());
    let reserved_words = &engines.upgrade.reserved_words();
    let forms = texts.unique().filter_map(|sql| {
        let own = open
            .iter()
            .filter(|problem| problem.statement() == Some(sql));
        let fixes = own
            .flat_map(|problem| problem.changes())
            .filter_map(|change| change.fix.as_ref());
        let to_fix = SqlToFix {
            sql,
            object: None,
            schema: sandbox.schema,
            reserved_words,
        };
        let edits = fixes
            .flat_map(|fix| (fix.edits)(&to_fix))
            .unique()
            .collect_vec();
        (!edits.is_empty()).then(|| Pair::new(sql.to_owned(), edited(sql, &edits)))
    });
    let forms = forms.collect_vec();
    if forms.is_empty() {
        return Ok(());
    }
    engines.go_back_to(start)?;
    let results = execute(engines, &forms, login)?;
    for (form, results) in forms.into_iter().zip(results) {
        for problem in &mut open {
            if problem.statement() == Some(&form.baseline) && are_alike(&results) {
                problem.rewritten = Some(form.engine.clone());
            }
        }
    }
    Ok(())
}

/// A statement with parameters is only prepared.
fn execute(
    engines: &Engines,
    forms: &[Pair<String>],
    login: Option<&Connection>,
) -> Result<Vec<Pair<TrialResult>>> {
    let mut tests: Pair<Vec<TestStatement>> = Pair::default();
    for form in forms {
        for (tests, sql) in tests.as_mut().zip(form.as_ref()).both() {
            let sql = with_question_marks(sql);
            let depth = match tokens(&sql).any(|token| token.is("?")) {
                true => Depth::Prepare,
                false => Depth::Inspect(RowsWanted::Columns),
            };
            let mut test = TestStatement::new(sql, depth);
            test.login = login.cloned();
            test.effects = Effects::Isolated {
                with_context: false,
            };
            tests.push(test);
        }
    }
    engines.testers.ask_each(
        "Trying the rewritten statements",
        tests.as_ref().map(Vec::as_slice),
    )
}

fn are_alike(results: &Pair<TrialResult>) -> bool {
    let endings = results.as_ref().map(|side| &side.ending);
    let descriptions = results.as_ref().map(|side| side.description.as_ref());
    endings.both() == [&TrialEnding::Done; 2]
        && descriptions
            .transpose()
            .is_some_and(|both| changes_of_type(both).is_empty())
        && first_differences(results).is_empty()
}
