//! The optimizer chooses a sort or a hash join where that is cheaper for all rows, even if the
//! first rows then come later.

use super::change::{Change, Example, LookAlike, Mend, Symptom, Workaround};

pub static CHANGE: Change = Change {
    name: "first-rows",
    since: Some(5),
    cause: "the optimizer now plans for reading all rows, and not for the first ones",
    remedy: "End the query with OPTIMIZE FOR FIRST ROWS, or set `OptimizeForFirstRows`.",
    signs: &[],
    preconditions: &[],
    workarounds: &[
        Workaround {
            key: "OptimizeForFirstRows",
            value: "true",
            symptoms: &[Symptom::Work],
            comment: None,
        },
        Workaround {
            key: "OptimizeForFirstRows",
            value: "false",
            symptoms: &[Symptom::Work],
            comment: None,
        },
    ],
    fix: None,
    example: Example {
        objects: "create table queue (id int primary key, state int);
                  create index queue_state on queue (state);
                  commit;
                  set term ^;
                  execute block as declare n int = 0; begin
                    while (n < 20000) do begin
                      insert into queue values (:n, mod(:n, 4));
                      n = n + 1;
                    end
                  end^
                  set term ;^",
        script: "set term ^;
                 execute block as declare id int; begin
                   for select a.id from queue a join queue b on b.id = a.state
                     where b.state = 1 order by a.id into id
                   do leave;
                 end^
                 set term ;^",
        is_of_a_user: false,
        look_alike: LookAlike::Script("select id from queue where state = 1 order by id rows 1;"),
        mend: Mend::Setting,
    },
};
