//! The source of your own routines may still be set to NULL, and that of Firebird's own may not.

use super::change::{Change, Example, LookAlike, Mend, Sign};
use super::signs::{position_of, statements};
use super::system_routines::{TABLES, leaves_out_the_system};
use crate::firebird::constants::isc_protect_sys_tab;
use crate::firebird::sql::Token;

pub static CHANGE: Change = Change {
    name: "source-removal",
    since: Some(4),
    cause: "an UPDATE that removes the source of all routines now also meets Firebird's own, \
            which may not be changed",
    remedy: "Add the condition COALESCE(RDB$SYSTEM_FLAG, 0) = 0.",
    signs: &[Sign::Error {
        codes: &[isc_protect_sys_tab],
        find: removal_from_all,
    }],
    preconditions: &[],
    workarounds: &[],
    fix: None,
    example: Example {
        objects: "set term ^;
                  create procedure hide_sources as
                  begin
                    update rdb$packages set rdb$package_body_source = null;
                  end^
                  set term ;^",
        script: "execute procedure hide_sources;",
        is_of_a_user: false,
        look_alike: LookAlike::Stored(
            "set term ^;
             create procedure hide_source_alike as
             begin
               update rdb$packages set rdb$package_body_source = null
               where rdb$package_name = 'BILLING';
             end^
             set term ;^",
        ),
        mend: Mend::Edits(&[("= null;", "= null where coalesce(rdb$system_flag, 0) = 0;")]),
    },
};

fn removal_from_all(sql: &str) -> Option<Token<'_>> {
    statements(sql).iter().find_map(|all| {
        let at = TABLES
            .iter()
            .find_map(|table| position_of(all, &["UPDATE", table]))?;
        (removes_a_source(all) && !leaves_out_the_system(all)).then_some(all[at + 1])
    })
}

pub(super) fn removes_a_source(statement: &[Token]) -> bool {
    statement.array_windows().any(|[column, sign, value]| {
        column.name().is_some_and(|name| name.ends_with("_SOURCE"))
            && sign.is("=")
            && value.is("NULL")
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::changes::signs::assert_finds;

    #[test]
    fn only_a_removal_from_all_routines_is_found() {
        assert_finds(
            removal_from_all,
            &["update rdb$procedures set rdb$procedure_source = null"],
            &[
                "update rdb$procedures set rdb$procedure_source = null where rdb$system_flag = 0",
                "update rdb$triggers set rdb$trigger_source = null",
            ],
        );
    }
}
