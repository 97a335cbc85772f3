//! MAKE_DBKEY reads the name of its table as SQL does. It took the text as it was.

use super::change::{Change, Example, LookAlike, Mend, Precondition, Sign};
use super::signs::calls;
use crate::firebird::sql::Token;
use crate::firebird::versions::Feature;

/// `isc_relnotdef`: "table T is not defined".
const TABLE_NOT_DEFINED: i64 = 335_544_395;

pub static CHANGE: Change = Change {
    name: "dbkey-table-name",
    since: Some(Feature::Schemas.since()),
    cause: "MAKE_DBKEY now needs double quotes around a table's name that has small letters or signs",
    remedy: "Give it the table's RDB$RELATION_ID. After the upgrade, the name in double quotes works too.",
    signs: &[Sign::Error {
        codes: &[TABLE_NOT_DEFINED],
        find: call,
    }],
    preconditions: &[Precondition::Schemas],
    workarounds: &[],
    fix: None,
    example: Example {
        objects: "create table \"Visit\" (id int);
                  create view visits as
                  select id from \"Visit\" where rdb$db_key >= make_dbkey('Visit', 0);",
        script: "select id from visits;",
        is_of_a_user: false,
        look_alike: LookAlike::Script(
            "select 1 from rdb$database where rdb$db_key >= make_dbkey('RDB$DATABASE', 0);",
        ),
        mend: Mend::Edits(&[(
            "('Visit', 0)",
            "((select rdb$relation_id from rdb$relations where rdb$relation_name = 'Visit'), 0)",
        )]),
    },
};

fn call(sql: &str) -> Option<Token<'_>> {
    Some(calls(sql, &["MAKE_DBKEY"]).next()?.name)
}
