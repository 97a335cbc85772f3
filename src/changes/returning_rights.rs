//! RETURNING needs the right to select the columns that it returns.

use super::change::{Change, Example, LookAlike, Mend, Sign};
use crate::firebird::constants::isc_no_priv;
use crate::firebird::sql::tokens;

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
