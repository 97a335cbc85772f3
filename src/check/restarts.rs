//! From Firebird 4.0, `RESTART WITH 100` next gives 100, and not 101.
//!
//! It takes effect only at a commit, and a check commits nothing. So it is found by its words.

use super::findings::{Findings, FoundProblem};
use super::side::CheckPair;
use super::sources::StoredSource;
use crate::firebird::sql::{Token, TokenKind, dynamic_statements, tokens};
use crate::results::{Grade, ProblemKind};

const FIRST_MAJOR_WITH_EXACT_RESTARTS: u32 = 4;

pub fn find_restarts(pair: &CheckPair, sources: &[StoredSource], findings: &mut Findings) {
    for source in sources {
        if executes_a_restart(source.text.unwrap_or_default()) {
            report(pair, &source.object.name, findings);
        }
    }
}

/// For a statement of the application. `object` is its file and line.
pub fn find_restart_in(pair: &CheckPair, object: &str, sql: &str, findings: &mut Findings) {
    if is_a_restart(sql) || executes_a_restart(sql) {
        report(pair, object, findings);
    }
}

fn is_a_restart(sql: &str) -> bool {
    starts_with_alter(sql) && has_restart_with(sql)
}

/// The text may be put together from several literals.
fn executes_a_restart(source: &str) -> bool {
    let statements = dynamic_statements(source);
    let mut own = statements.iter().filter(|one| !one.is_external);
    let mut literals = tokens(source).filter_map(|token| token.string());
    own.any(|statement| starts_with_alter(&statement.text))
        && literals.any(|literal| has_restart_with(&literal))
}

fn starts_with_alter(sql: &str) -> bool {
    tokens(sql).next().is_some_and(|first| first.is("ALTER"))
}

/// A number follows, or the text ends.
fn has_restart_with(text: &str) -> bool {
    // A piece may start with the quote that closes a name.
    let text = text.replace('"', " ");
    let all: Vec<Token> = tokens(&text).collect();
    let is_a_number = |token: &Token| token.kind == TokenKind::Number || token.is("-");
    all.array_windows()
        .enumerate()
        .any(|(at, [first, second])| {
            first.is("RESTART") && second.is("WITH") && all.get(at + 2).is_none_or(is_a_number)
        })
}

fn report(pair: &CheckPair, object: &str, findings: &mut Findings) {
    if !pair.crosses(FIRST_MAJOR_WITH_EXACT_RESTARTS) {
        return;
    }
    findings.add(FoundProblem {
        grade: Grade::Changes,
        kind: ProblemKind::SequenceDiffers,
        object: object.to_owned(),
        cause: "RESTART WITH now sets the next number, and not the last one".to_owned(),
        evidence: format!(
            "Its text has RESTART WITH. After RESTART WITH 100, the next number is 101 on {} and \
             100 on {}.",
            findings.baseline, findings.engine
        ),
        remedy: "Write SET GENERATOR name TO 100, which means the same on both.".to_owned(),
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_restart_is_found_in_a_whole_text_and_in_pieces() {
        for source in [
            "execute statement 'alter sequence s restart with 0';",
            "execute statement 'ALTER SEQUENCE \"' || name || '\" RESTART WITH ' || last;",
            "text = 'alter table t alter id restart with -1'; execute statement text;",
        ] {
            assert!(executes_a_restart(source), "{source}");
        }
        assert!(is_a_restart("alter sequence s restart with 5"));
    }

    #[test]
    fn its_words_elsewhere_are_none() {
        for source in [
            "advice = 'restart with 2 workers';",
            "execute statement 'alter index i active'; -- restart with 0",
            "execute statement 'alter index i active'; advice = 'restart with care';",
            "execute statement 'set generator s to 0';",
        ] {
            assert!(!executes_a_restart(source), "{source}");
            assert!(!is_a_restart(source), "{source}");
        }
    }
}
