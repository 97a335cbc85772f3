//! Firebird has packages of its own, and the names of their routines do not start with RDB$.

use super::change::{Change, Example, LookAlike, Mend, Sign};
use super::signs::{is_any, position_of, statements};
use crate::firebird::sql::Token;

pub(super) const TABLES: [&str; 3] = ["RDB$PROCEDURES", "RDB$FUNCTIONS", "RDB$PACKAGES"];
const NAMES: [&str; 3] = [
    "RDB$PROCEDURE_NAME",
    "RDB$FUNCTION_NAME",
    "RDB$PACKAGE_NAME",
];

pub static CHANGE: Change = Change {
    name: "system-routines",
    since: Some(4),
    cause: "RDB$PROCEDURES, RDB$FUNCTIONS and RDB$PACKAGES now also list Firebird's own routines",
    remedy: "Add the condition COALESCE(RDB$SYSTEM_FLAG, 0) = 0.",
    signs: &[Sign::Result {
        find: unfiltered_table,
        fits: |seen| seen.has_other_count || seen.has_numbers(|old, new| new > old),
    }],
    preconditions: &[],
    workarounds: &[],
    example: Example {
        objects: "create view procedures_without_source as
                  select count(*) as found from rdb$procedures where rdb$procedure_source is null;",
        script: "select found from procedures_without_source;",
        is_of_a_user: false,
        look_alike: LookAlike::Stored(
            "create view without_source_alike as
             select count(*) as found from rdb$procedures
             where rdb$procedure_source is null and rdb$package_name is null;",
        ),
        mend: Mend::Edits(&[(
            "source is null",
            "source is null and coalesce(rdb$system_flag, 0) = 0",
        )]),
    },
};

fn unfiltered_table(sql: &str) -> Option<Token<'_>> {
    let all = statements(sql);
    let mut unfiltered = all.iter().filter(|one| !leaves_out_the_system(one));
    unfiltered.find_map(|all| {
        let mut pairs = all.array_windows();
        let [_, table] = pairs.find(|[from, table]| from.is("FROM") && is_any(table, &TABLES))?;
        Some(*table)
    })
}

/// Whether the statement asks for the flag, for routines outside packages, or for one name.
pub(super) fn leaves_out_the_system(statement: &[Token]) -> bool {
    let has = |words: &[&str]| position_of(statement, words).is_some();
    has(&["RDB$SYSTEM_FLAG"])
        || has(&["RDB$PACKAGE_NAME", "IS", "NULL"])
        || NAMES.iter().any(|name| has(&[name, "="]))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::changes::signs::assert_finds;

    #[test]
    fn only_a_list_of_all_routines_is_found() {
        assert_finds(
            unfiltered_table,
            &["select rdb$procedure_name from rdb$procedures"],
            &[
                "select 1 from rdb$functions where rdb$system_flag = 0",
                "select 1 from rdb$procedures where rdb$procedure_name = :name",
                "select 1 from rdb$relations",
            ],
        );
    }
}
