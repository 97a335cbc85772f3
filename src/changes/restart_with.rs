//! After `RESTART WITH 100`, a sequence next gives 100, and not 101.
//!
//! A restart takes effect only at a commit, and a check commits nothing. So its words are the sign.

use super::change::{Change, Example, Sign};
use crate::firebird::sql::{Token, TokenKind, dynamic_statements, tokens};
use crate::firebird::versions::Feature;
use crate::results::{Grade, ProblemKind};

pub static CHANGE: Change = Change {
    name: "restart-with",
    since: Some(Feature::ExactRestarts.since()),
    cause: "RESTART WITH now sets the next number, and not the last one",
    remedy: "Write SET GENERATOR name TO 100, which means the same on both.",
    signs: &[Sign::Source {
        find: restart,
        kind: ProblemKind::SequenceDiffers,
        grade: Grade::Changes,
        evidence: "Its text has RESTART WITH. After RESTART WITH 100, the next number is 101 on \
                   {baseline} and 100 on {engine}.",
    }],
    preconditions: &[],
    workarounds: &[],
    example: Example::new(
        "create sequence restarted;",
        "alter sequence restarted restart with 100;",
    ),
};

fn restart(sql: &str) -> Option<Token<'_>> {
    if starts_with_alter(sql) && has_restart_with(sql) {
        return tokens(sql).find(|token| token.is("RESTART"));
    }
    // The text of an EXECUTE STATEMENT may be put together from several literals.
    let statements = dynamic_statements(sql);
    let mut own = statements.iter().filter(|one| !one.is_external);
    if !own.any(|statement| starts_with_alter(&statement.text)) {
        return None;
    }
    tokens(sql).find(|token| token.string().is_some_and(|text| has_restart_with(&text)))
}

fn starts_with_alter(sql: &str) -> bool {
    tokens(sql).next().is_some_and(|first| first.is("ALTER"))
}

/// Whether the text has RESTART WITH before a number, or at its end.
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_restart_is_found_in_a_whole_text_and_in_pieces() {
        for sql in [
            "alter sequence s restart with 5",
            "execute statement 'alter sequence s restart with 0';",
            "execute statement 'ALTER SEQUENCE \"' || name || '\" RESTART WITH ' || last;",
            "text = 'alter table t alter id restart with -1'; execute statement text;",
        ] {
            assert!(restart(sql).is_some(), "{sql}");
        }
    }

    #[test]
    fn its_words_elsewhere_are_none() {
        for sql in [
            "advice = 'restart with 2 workers';",
            "execute statement 'alter index i active'; -- restart with 0",
            "execute statement 'alter index i active'; advice = 'restart with care';",
            "execute statement 'set generator s to 0';",
        ] {
            assert!(restart(sql).is_none(), "{sql}");
        }
    }
}
