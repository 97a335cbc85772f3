//! One of Firebird's own tables has a name of more than 31 characters. Code from Firebird 3.0 has
//! room for no more, and meets that name in RDB$RELATIONS and in RDB$USER_PRIVILEGES.

use super::change::{Change, Example, FailedSql, LookAlike, Mend, Precondition, Sign};
use super::signs::word;

const OLD_LENGTH: u32 = 31;
/// A name comes trimmed, or padded to this length.
const PADDED_LENGTH: u32 = 63;
const LONG_NAME: &str = "MON$LOCAL_TEMPORARY_TABLE_COLUMNS";

pub static CHANGE: Change = Change {
    name: "long-system-names",
    since: Some(6),
    cause: "the system table MON$LOCAL_TEMPORARY_TABLE_COLUMNS has a name of more than 31 characters",
    remedy: "Give the name room for 63 characters, or leave the system's tables out. A view keeps \
             the lengths that it was created with, so create it again.",
    signs: &[Sign::Failure(name_with_no_room)],
    preconditions: &[Precondition::Schemas],
    workarounds: &[],
    fix: None,
    example: Example {
        objects: "set term ^;
                  create procedure list_grants as
                  declare name varchar(31);
                  begin
                    for select rdb$relation_name from rdb$user_privileges
                      where rdb$relation_name starting with 'MON$' into name do begin end
                  end^
                  set term ;^",
        script: "execute procedure list_grants;",
        is_of_a_user: false,
        look_alike: LookAlike::Stored(
            "set term ^;
             create procedure list_users_alike as
             declare name varchar(31);
             begin
               for select rdb$user from rdb$user_privileges into name do begin end
             end^
             set term ;^",
        ),
        mend: Mend::Edits(&[("varchar(31)", "varchar(63)")]),
    },
};

fn name_with_no_room<'a>(failed: &FailedSql<'a>) -> Option<&'a str> {
    let (room, length) = failed.status.truncated_lengths()?;
    let is_that_name = [LONG_NAME.len() as u32, PADDED_LENGTH].contains(&length);
    let column = word(failed.sql, &["RDB$RELATION_NAME"])?;
    (is_that_name && (OLD_LENGTH..LONG_NAME.len() as u32).contains(&room)).then_some(column.text)
}
