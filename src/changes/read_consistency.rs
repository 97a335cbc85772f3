//! Each statement of a READ COMMITTED transaction has a snapshot of its own.

use super::change::{Change, Example, LookAlike, Mend, Symptom, Workaround};

pub static CHANGE: Change = Change {
    name: "read-consistency",
    since: Some(4),
    cause: "READ COMMITTED now gives each statement a snapshot of its own",
    remedy: "Put `ReadConsistency = false` in firebird.conf.",
    signs: &[],
    preconditions: &[],
    workarounds: &[Workaround {
        key: "ReadConsistency",
        value: "false",
        symptoms: &[Symptom::Result, Symptom::Failure],
        comment: Some("READ COMMITTED works as before, with no snapshot for each statement."),
    }],
    fix: None,
    example: Example {
        objects: "create table ticket (id int primary key);
                  create sequence ticket_id;
                  set term ^;
                  create procedure open_ticket returns (found int) as
                  declare id int;
                  begin
                    id = next value for ticket_id;
                    in autonomous transaction do insert into ticket values (:id);
                    select count(*) from ticket where id = :id into found;
                    suspend;
                  end^
                  set term ;^",
        script: "commit;
                 set transaction read committed record_version;
                 select found from open_ticket;",
        is_of_a_user: false,
        look_alike: LookAlike::Stored(
            "set term ^;
             create procedure open_ticket_alike returns (found int) as
             declare id int;
             begin
               id = next value for ticket_id;
               insert into ticket values (:id);
               select count(*) from ticket where id = :id into found;
               suspend;
             end^
             set term ;^",
        ),
        mend: Mend::Setting,
    },
};
