//! The optimizer turns an outer join into an inner one if the other side is filtered.

use super::change::{Change, Example, LookAlike, Mend, Symptom, Workaround};

pub static CHANGE: Change = Change {
    name: "outer-join-conversion",
    since: Some(5),
    cause: "an outer join whose other side is filtered is now planned as an inner join",
    remedy: "Put `OuterJoinConversion = false` in firebird.conf, or give the statement a PLAN.",
    signs: &[],
    preconditions: &[],
    workarounds: &[Workaround {
        key: "OuterJoinConversion",
        value: "false",
        symptoms: &[Symptom::Work, Symptom::Result],
        comment: Some(
            "It brings back old plans. Time your SQL in a lab to see whether they are better.",
        ),
    }],
    fix: None,
    example: Example {
        objects: "create table note (id int primary key, state int);
                  create table line (id int, note_id int references note, amends int);
                  create index line_amends on line (amends);
                  commit;
                  set term ^;
                  execute block as declare n int = 0; begin
                    while (n < 2000) do begin
                      insert into note values (:n, 1);
                      insert into line select rdb$type, :n, null from rdb$types rows 4;
                      n = n + 1;
                    end
                  end^
                  set term ;^",
        script: "select l.id from line l left join note n on n.id = l.note_id
                 where l.amends = 4711 and n.state = 1;",
        is_of_a_user: false,
        look_alike: LookAlike::Script(
            "select l.id from line l left join note n on n.id = l.note_id where l.amends = 4711;",
        ),
        mend: Mend::Setting,
    },
};
