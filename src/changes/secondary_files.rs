//! A database is one file.

use super::change::{Change, Example, FailedSql, LookAlike, Mend, Sign};

pub static CHANGE: Change = Change {
    name: "secondary-files",
    since: Some(6),
    cause: "a database can no longer have further files",
    remedy: "Remove the statement. A restore puts all pages into one file, so give that room on one \
             volume.",
    signs: &[Sign::Failure(refused_file)],
    preconditions: &[],
    workarounds: &[],
    fix: None,
    example: Example {
        objects: "",
        script: "alter database add file 'orders.2.fdb' starting at page 900000; rollback;",
        is_of_a_user: false,
        look_alike: LookAlike::Script("select 'add file' from rdb$database;"),
        mend: Mend::Edits(&[(
            "alter database add file 'orders.2.fdb' starting at page 900000; ",
            "",
        )]),
    },
};

fn refused_file<'a>(failed: &FailedSql<'a>) -> Option<&'a str> {
    let token = failed.status.unknown_token()?;
    token.eq_ignore_ascii_case("FILE").then_some(token)
}
