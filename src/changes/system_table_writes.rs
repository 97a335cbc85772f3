//! The system tables are read-only, but for setting a source to NULL. Such a statement still
//! compiles, and fails when it meets a row.

use super::change::{Change, Example, FailedSql, LookAlike, Mend, Sign};
use super::signs::{position_of, statements};
use super::source_removal::removes_a_source;
use crate::firebird::constants::isc_protect_sys_tab;
use crate::firebird::sql::Token;
use crate::results::{Grade, ProblemKind};

pub static CHANGE: Change = Change {
    name: "system-table-writes",
    since: Some(3),
    cause: "the system tables can no longer be changed with INSERT, UPDATE or DELETE",
    remedy: "Use the DDL statement for it, such as ALTER TABLE ... SET NOT NULL, COMMENT ON, \
             ALTER TRIGGER ... INACTIVE or SET STATISTICS.",
    signs: &[
        Sign::Failure(refused_write),
        Sign::Source {
            find: written_table,
            kind: ProblemKind::Suspect,
            grade: Grade::Note,
            evidence: "Its text changes a system table. {engine} refuses that as soon as a row is \
                       met.",
        },
    ],
    preconditions: &[],
    workarounds: &[],
    fix: None,
    example: Example {
        objects: "set term ^;
                  create procedure describe_database as
                  begin
                    update rdb$relations set rdb$description = 'Orders';
                  end^
                  set term ;^",
        script: "execute procedure describe_database;",
        is_of_a_user: false,
        look_alike: LookAlike::Stored(
            "set term ^;
             create procedure remove_source_alike as
             begin
               update rdb$procedures set rdb$procedure_source = null
               where rdb$procedure_name = 'BILLING';
             end^
             set term ;^",
        ),
        mend: Mend::Edits(&[(
            "update rdb$relations set rdb$description = 'Orders'",
            "execute statement 'comment on database is ''Orders'''",
        )]),
    },
};

fn refused_write<'a>(failed: &FailedSql<'a>) -> Option<&'a str> {
    let is_refused = failed.status.has_any(&[isc_protect_sys_tab]);
    Some(written_table(failed.sql).filter(|_| is_refused)?.text)
}

fn written_table(sql: &str) -> Option<Token<'_>> {
    let verbs: [&[&str]; 3] = [&["UPDATE"], &["INSERT", "INTO"], &["DELETE", "FROM"]];
    let all = statements(sql);
    let mut others = all.iter().filter(|one| !removes_a_source(one));
    others.find_map(|all| {
        let mut tables = verbs
            .iter()
            .filter_map(|verb| all.get(position_of(all, verb)? + verb.len()));
        tables
            .find(|table| table.name().is_some_and(|name| name.starts_with("RDB$")))
            .copied()
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::changes::signs::assert_finds;

    #[test]
    fn only_a_write_to_a_system_table_is_found() {
        assert_finds(
            written_table,
            &[
                "update rdb$relation_fields set rdb$null_flag = 1",
                "delete from rdb$user_privileges",
            ],
            &[
                "update rdb$triggers set rdb$trigger_source = null",
                "insert into t select 1 from rdb$database",
                "delete from mon$attachments",
            ],
        );
    }
}
