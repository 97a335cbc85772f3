//! RETURNING needs the right to select the columns that it returns.

use itertools::Itertools;

use super::change::{Change, Example, LookAlike, Mend, Sign};
use super::signs::{is_any, statements};
use crate::firebird::constants::isc_no_priv;
use crate::firebird::sql::with_plain_names;
use crate::firebird::sql::{Token, tokens};
use crate::firebird::status::StatusVector;

pub static CHANGE: Change = Change {
    name: "returning-rights",
    since: Some(4),
    cause: "RETURNING now needs the right to read its columns",
    remedy: "Grant SELECT on the table to the user, the role or the routine.",
    signs: &[Sign::Error {
        codes: &[isc_no_priv],
        find: |sql| tokens(sql).find(|token| token.is("RETURNING")),
    }],
    preconditions: &[],
    workarounds: &[],
    fix: None,
    example: Example {
        objects: "create table write_only (id integer);
                  grant insert on write_only to public;",
        script: "insert into write_only values (1) returning id;",
        is_of_a_user: true,
        look_alike: LookAlike::Script("insert into write_only values (1);"),
        mend: Mend::Edits(&[("grant insert", "grant insert, select")]),
    },
};

/// The tables whose changes in this SQL have RETURNING. The texts of EXECUTE STATEMENT do not count.
pub fn tables_with_returning(sql: &str) -> Vec<String> {
    let all = statements(sql);
    let tables = all.iter().filter_map(|statement| {
        let end = statement.iter().position(|token| token.is("RETURNING"))?;
        changed_table(&statement[..end])
    });
    tables.unique().collect()
}

/// The tables that the statements of this SQL change.
pub fn changed_tables(sql: &str) -> Vec<String> {
    let all = statements(sql);
    all.iter().filter_map(|one| changed_table(one)).collect()
}

fn changed_table(statement: &[Token]) -> Option<String> {
    let verbs = ["INSERT", "UPDATE", "DELETE", "MERGE"];
    let start = statement
        .iter()
        .position(|token| token.depth == 0 && is_any(token, &verbs))?;
    let mut rest = statement[start + 1..].iter();
    rest.find(|token| !is_any(token, &["OR", "INSERT", "INTO", "FROM"]))?
        .name()
}

/// The table that an error refuses to let a user read.
pub fn refused_table(status: &StatusVector) -> Option<String> {
    let text = &status
        .0
        .iter()
        .find(|message| message.is(isc_no_priv))?
        .text;
    let text = with_plain_names(text);
    let (kind, name) = text.split_once("SELECT access to ")?.1.split_once(' ')?;
    match kind {
        "COLUMN" => Some(name.rsplit_once('.')?.0.to_owned()),
        _ => Some(name.to_owned()),
    }
}

/// The user whom an error refuses a right.
pub fn refused_user(status: &StatusVector) -> Option<&str> {
    let mut texts = status.0.iter().map(|message| &message.text);
    texts.find_map(|text| text.strip_prefix("Effective user is "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_tables_of_changes_with_returning_are_found() {
        let sql = "insert into a values (1); if (x) then update or insert into \"b\" values (1) \
                   returning id into y; delete from c returning id into y; update d set e = 1 \
                   returning e into y; execute statement 'insert into f values (1) returning g';";
        assert_eq!(tables_with_returning(sql), ["b", "C", "D"]);
    }
}
