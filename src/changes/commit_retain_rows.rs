//! COMMIT RETAIN keeps the rows of a temporary table with ON COMMIT DELETE ROWS.

use super::change::{Change, Example, LookAlike, Mend, SessionSql, Sign};
use super::signs::{is_any, word};
use crate::firebird::constants::{isc_no_dup, isc_unique_key_violation};
use crate::firebird::sql::{Token, tokens};

pub static CHANGE: Change = Change {
    name: "commit-retain-rows",
    since: Some(4),
    cause: "COMMIT RETAIN no longer empties the temporary table {word}",
    remedy: "Delete its rows before you fill it again, or write a plain COMMIT.",
    signs: &[Sign::Session(table_after_a_retaining_commit)],
    preconditions: &[],
    workarounds: &[],
    fix: None,
    example: Example {
        objects: "create global temporary table basket (id int primary key) on commit delete rows;
                  set term ^;
                  create procedure fill_basket as
                  begin
                    insert into basket values (1);
                  end^
                  set term ;^",
        script: "execute procedure fill_basket;
                 commit retain;
                 execute procedure fill_basket;",
        is_of_a_user: false,
        look_alike: LookAlike::Script(
            "execute procedure fill_basket;
             commit;
             execute procedure fill_basket;",
        ),
        mend: Mend::Edits(&[(
            "  insert into basket",
            "  delete from basket;
                   insert into basket",
        )]),
    },
};

fn table_after_a_retaining_commit<'a>(seen: &SessionSql<'a>) -> Option<&'a str> {
    let duplicates = [isc_unique_key_violation, isc_no_dup];
    if seen
        .status
        .is_some_and(|status| !status.has_any(&duplicates))
    {
        return None;
    }
    let ends_the_work = |sql: &&&str| {
        let first = tokens(sql).next();
        first.is_some_and(|first| is_any(&first, &["COMMIT", "ROLLBACK"]))
    };
    retaining_commit(seen.earlier.iter().rfind(ends_the_work)?)?;
    let is_temporary = |name: String| seen.temporary_tables.contains(&name.as_str());
    let mut all = seen.texts.iter().flat_map(|text| tokens(text));
    let table = all.find(|token| token.name().is_some_and(is_temporary))?;
    Some(table.text)
}

fn retaining_commit(statement: &str) -> Option<Token<'_>> {
    word(statement, &["COMMIT"]).and(word(statement, &["RETAIN"]))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::changes::signs::assert_finds;

    #[test]
    fn only_a_retaining_commit_is_found() {
        assert_finds(
            retaining_commit,
            &["commit retain", "commit work retain snapshot"],
            &["commit", "rollback retain"],
        );
    }
}
