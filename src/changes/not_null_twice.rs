//! DDL that says NOT NULL twice for one column is refused. Restored tables are not affected.

use super::change::{Change, Example, LookAlike, Mend, Sign};
use super::signs::message;

/// `isc_dsql_duplicate_spec`
const DUPLICATE_CLAUSE: i64 = 335_544_664;

pub static CHANGE: Change = Change {
    name: "not-null-twice",
    since: Some(4),
    cause: "a column may no longer be declared NOT NULL twice",
    remedy: "Remove one of the two.",
    signs: &[Sign::Failure(|failed| {
        message(failed, DUPLICATE_CLAUSE)?
            .contains("NOT NULL")
            .then_some("")
    })],
    preconditions: &[],
    workarounds: &[],
    fix: None,
    example: Example {
        objects: "",
        script: "recreate table import_work (id int not null primary key not null);",
        is_of_a_user: false,
        look_alike: LookAlike::Script(
            "recreate table import_check (id int not null check (id is not null));",
        ),
        mend: Mend::Edits(&[("primary key not null", "primary key")]),
    },
};
