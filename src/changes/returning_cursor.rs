//! UPDATE, DELETE, MERGE and INSERT ... SELECT with RETURNING are described as a select. Static SQL
//! with INTO in stored code is not affected.

use super::change::{Change, Example, LookAlike, Mend, OtherResult, Precondition, Sign};
use super::signs::{in_literals, is_any, position_of};
use crate::firebird::sql::{Token, dynamic_statements, tokens};

pub static CHANGE: Change = Change {
    name: "returning-cursor",
    since: Some(5),
    cause: "a statement with RETURNING that changes no row now returns no row, and not one row of \
            NULLs",
    remedy: "Set the variables to NULL before EXECUTE STATEMENT ... INTO. A client must open such \
             a statement as a query and fetch from it, or put it in an EXECUTE BLOCK.",
    signs: &[Sign::Result { find: returning, fits: lacks_the_nulls }],
    preconditions: &[Precondition::CertainValues],
    workarounds: &[],
    fix: None,
    example: Example {
        objects: "create table account (id int primary key, balance int);
                  set term ^;
                  create procedure withdraw returns (balance int) as
                  begin
                    balance = -1;
                    execute statement 'update account set balance = 0 where id = 99 returning balance'
                      into balance;
                    suspend;
                  end^
                  set term ;^",
        script: "select balance from withdraw;",
        is_of_a_user: false,
        look_alike: LookAlike::Stored(
            "set term ^;
             create procedure withdraw_alike returns (balance int) as
             begin
               balance = -1;
               update account set balance = 0 where id = 99 returning balance into balance;
               suspend;
             end^
             set term ;^",
        ),
        mend: Mend::Edits(&[
            (
                "balance = -1;",
                "balance = null;",
            ),
        ]),
    },
};

/// Finds it in a client's statement, or in a text for EXECUTE STATEMENT.
fn returning(sql: &str) -> Option<Token<'_>> {
    if may_change_no_row(sql) {
        let mut rest = tokens(sql).skip_while(|token| !token.is("RETURNING"));
        let found = rest.next()?;
        return rest.all(|token| !token.is("INTO")).then_some(found);
    }
    let executed = dynamic_statements(sql);
    executed.iter().find(|one| may_change_no_row(&one.text))?;
    in_literals(sql, |all| position_of(all, &["RETURNING"]))
}

fn may_change_no_row(statement: &str) -> bool {
    let all: Vec<Token> = tokens(statement).filter(|token| token.depth == 0).collect();
    let has = |words: &[&str]| position_of(&all, words).is_some();
    match all.first() {
        Some(verb) if verb.is("INSERT") => has(&["SELECT"]),
        Some(verb) => {
            is_any(verb, &["UPDATE", "DELETE", "MERGE"])
                && !has(&["OR", "INSERT"])
                && !has(&["CURRENT", "OF"])
        }
        None => false,
    }
}

fn lacks_the_nulls(seen: &OtherResult) -> bool {
    seen.has_other_count || seen.values.iter().any(|&(old, _)| old == "NULL")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::changes::signs::assert_finds;

    #[test]
    fn only_a_statement_that_is_now_a_query_is_found() {
        assert_finds(
            returning,
            &[
                "delete from t returning a",
                "execute statement ('update t set a = ? returning a') (1) into a;",
                "s = 'update ' || t; s = s || ' set a = 1 returning a'; execute statement s into a;",
            ],
            &[
                "update t set a = 1 returning a into a",
                "insert into t values (1) returning a",
                "execute statement 'insert into t values (1) returning a' into a;",
            ],
        );
    }
}
