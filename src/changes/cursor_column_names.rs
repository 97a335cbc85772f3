//! A named cursor is compiled as a derived table, so each of its columns needs a name of its own.

use super::change::{Change, Example, FailedSql, LookAlike, Mend, Sign};
use super::signs::word;

/// `isc_dsql_derived_field_unnamed`
const UNNAMED_COLUMN: i64 = 336_397_220;
/// `isc_dsql_derived_field_dup_name`
const NAME_USED_TWICE: i64 = 336_397_221;

pub static CHANGE: Change = Change {
    name: "cursor-column-names",
    since: Some(3),
    cause: "each column of a named cursor now needs a name of its own",
    remedy: "Give an alias to each expression, and to each column whose name occurs twice.",
    signs: &[Sign::Failure(unnamed_column)],
    preconditions: &[],
    workarounds: &[],
    fix: None,
    example: Example {
        objects: "",
        script: "set term ^;
                 execute block returns (n int) as
                 declare c cursor for (select 1 + 1 from rdb$database);
                 begin
                   open c;
                   fetch c into n;
                   suspend;
                 end^
                 set term ;^",
        is_of_a_user: false,
        look_alike: LookAlike::Script(
            "set term ^;
             execute block returns (n int) as
             begin
               for select 1 + 1 from rdb$database into n do suspend;
             end^
             set term ;^",
        ),
        mend: Mend::Edits(&[("1 + 1", "1 + 1 as n")]),
    },
};

fn unnamed_column<'a>(failed: &FailedSql<'a>) -> Option<&'a str> {
    let is_refused = failed.status.has_any(&[UNNAMED_COLUMN, NAME_USED_TWICE]);
    Some(word(failed.sql, &["CURSOR"]).filter(|_| is_refused)?.text)
}
