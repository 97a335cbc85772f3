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
    fix: None,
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

/// Other system tables have other rows in each version too, so code that reads them is left out.
fn unfiltered_table(sql: &str) -> Option<Token<'_>> {
    let all = statements(sql);
    let mut tables = all.iter().flat_map(|one| system_tables(one));
    if tables.any(|table| !is_any(&table, &TABLES)) {
        return None;
    }
    let mut unfiltered = all.iter().filter(|one| !leaves_out_the_system(one));
    unfiltered.find_map(|one| system_tables(one).next())
}

fn system_tables<'a>(statement: &[Token<'a>]) -> impl Iterator<Item = Token<'a>> {
    statement.array_windows().filter_map(|[before, table]| {
        let is_of_the_system = table.name()?.starts_with("RDB$") && !table.is("RDB$DATABASE");
        (is_any(before, &["FROM", "JOIN"]) && is_of_the_system).then_some(*table)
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
                "select 1 from rdb$procedures; select 1 from rdb$fields",
            ],
        );
    }
}
