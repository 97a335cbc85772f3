//! RDB$ERROR and the text of an error give each name with its schema, and in double quotes.

use super::change::{Change, Example, LookAlike, Mend, Precondition, Sign};
use super::fix::{Edit, Fix, in_case_of};
use super::fix_context::{SqlText, edits_everywhere};
use super::signs::{is_any, position_of, starts_with, statements, word};
use crate::firebird::sql::{Token, TokenKind, tokens};
use crate::firebird::versions::Feature;
use crate::results::{Grade, ProblemKind};

const NAME_OF_THE_EXCEPTION: [&str; 4] = ["RDB$ERROR", "(", "EXCEPTION", ")"];
const PREFIX: &str = "\"PUBLIC\".";

pub static CHANGE: Change = Change {
    name: "qualified-names",
    since: Some(Feature::Schemas.since()),
    cause: "RDB$ERROR and error messages now give a name with its schema and in quotes, as in \
            \"PUBLIC\".\"NO_STOCK\"",
    remedy: "Catch the exception by WHEN EXCEPTION, or take the schema and the quotes off the name. \
             Look for names in messages that the application searches, too.",
    signs: &[
        Sign::Source {
            find: compared_name,
            kind: ProblemKind::ResultChanged,
            grade: Grade::Changes,
            evidence: "It compares RDB$ERROR(EXCEPTION) with a plain name. On {engine}, the two \
                       are never equal.",
        },
        Sign::Source {
            find: other_name,
            kind: ProblemKind::Suspect,
            grade: Grade::Note,
            evidence: "It reads RDB$ERROR(EXCEPTION), which gives another text on {engine}.",
        },
        Sign::Result {
            find: |sql| word(sql, &["RDB$ERROR"]),
            fits: |seen| seen.has_texts(|old, new| new.contains(PREFIX) && !old.contains(PREFIX)),
        },
    ],
    preconditions: &[Precondition::Schemas],
    workarounds: &[],
    fix: Some(Fix {
        summary: "RDB$ERROR(EXCEPTION) loses the schema and the quotes that the new engine adds.",
        edits: |sql| edits_everywhere(sql, &plain_names),
        is_divisible: true,
    }),
    example: Example {
        objects: "create exception no_stock 'Nothing is left';
                  set term ^;
                  create procedure reserve returns (is_sold_out boolean) as
                  begin
                    begin
                      exception no_stock;
                      when any do is_sold_out = rdb$error(exception) = 'NO_STOCK';
                    end
                    suspend;
                  end^
                  set term ;^",
        script: "select is_sold_out from reserve;",
        is_of_a_user: false,
        look_alike: LookAlike::Stored(
            "set term ^;
             create procedure reserve_alike returns (is_sold_out boolean) as
             begin
               begin
                 exception no_stock;
                 when exception no_stock do is_sold_out = true;
               end
               suspend;
             end^
             set term ;^",
        ),
        mend: Mend::Edits(&[(
            "rdb$error(exception)",
            "trim('\"' from replace(rdb$error(exception), '\"PUBLIC\".', ''))",
        )]),
    },
};

/// The places of RDB$ERROR(EXCEPTION), but for those that are put right.
fn places(all: &[Token]) -> Vec<usize> {
    let knows_schemas = |token: &Token| token.string().is_some_and(|text| text.contains(PREFIX));
    if all.iter().any(knows_schemas) {
        return Vec::new();
    }
    let all_places = 0..all.len();
    let found = all_places.filter(|&at| starts_with(&all[at..], &NAME_OF_THE_EXCEPTION));
    found.collect()
}

fn is_compared(statement: &[Token], at: usize) -> bool {
    let is_a_sign = |token: &&Token| is_any(token, &["=", "<", ">", "!", "NOT", "IN", "WHEN"]);
    let mut after = statement[at + NAME_OF_THE_EXCEPTION.len()..].iter();
    let has_a_sign = after.clone().next().is_some_and(|next| is_a_sign(&next));
    let operand = after.find(|token| !is_a_sign(token) && !token.is("("));
    let is_a_name = |token: &Token| token.kind == TokenKind::String && token.text != "''";
    (has_a_sign && operand.is_some_and(is_a_name))
        || matches!(&statement[..at], [.., name, sign] if is_a_name(name) && sign.is("="))
}

fn compared_name(sql: &str) -> Option<Token<'_>> {
    statements(sql).iter().find_map(|statement| {
        let mut all = places(statement).into_iter();
        Some(statement[all.find(|&at| is_compared(statement, at))?])
    })
}

fn other_name(sql: &str) -> Option<Token<'_>> {
    let all: Vec<Token> = tokens(sql).collect();
    position_of(&all, &NAME_OF_THE_EXCEPTION)?;
    let statements = statements(sql);
    let mut found = statements
        .iter()
        .filter_map(|one| Some(one[*places(one).first()?]));
    found.next().filter(|_| compared_name(sql).is_none())
}

fn plain_names(text: &SqlText) -> Vec<Edit> {
    let statements = text.tokens.split(|token| token.is(";"));
    let edits = statements.flat_map(|statement| {
        places(statement).into_iter().flat_map(|at| {
            let (first, last) = (
                &statement[at],
                &statement[at + NAME_OF_THE_EXCEPTION.len() - 1],
            );
            [
                Edit::inserting(first.start, in_case_of(first, "trim('\"' from replace(")),
                Edit::inserting(last.end(), format!(", '{PREFIX}', ''))")),
            ]
        })
    });
    edits.collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::changes::fix::examples::{Kind, assert_edits};
    use crate::changes::signs::assert_finds;

    #[test]
    fn only_a_comparison_with_a_plain_name_is_sure_to_change() {
        assert_finds(
            compared_name,
            &[
                "if (rdb$error(exception) not in ('A', 'B')) then",
                "x = case rdb$error(exception) when 'A' then 1 end",
                "if ('A' = rdb$error(exception)) then",
            ],
            &[
                "name = rdb$error(exception);",
                "if (rdb$error(exception) containing 'A') then",
                "if (rdb$error(exception) <> '') then",
                "if (rdb$error(exception) in ('A', '\"PUBLIC\".\"A\"')) then",
            ],
        );
    }

    #[test]
    fn the_name_is_made_plain_once() {
        let case = "begin a = «→trim('\"' from replace(»rdb$error(exception)«→, '\"PUBLIC\".', ''))»; \
            b = rdb$error(gdscode); end";
        assert_edits(&CHANGE, Kind::Stored, &[case]);
    }
}
