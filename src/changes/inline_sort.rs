//! A sort of wide rows takes only their keys, and the rows are then read a second time.

use super::change::{Change, Example, LookAlike, Mend, Symptom, Workaround};

pub static CHANGE: Change = Change {
    name: "inline-sort",
    since: Some(4),
    cause: "wide rows are now read again after a sort",
    remedy: "Raise `InlineSortThreshold` in firebird.conf above the width of the rows.",
    signs: &[],
    preconditions: &[],
    workarounds: &[Workaround {
        key: "InlineSortThreshold",
        value: "1M",
        symptoms: &[Symptom::Work],
        comment: None,
    }],
    fix: None,
    example: Example {
        objects: "create table letter (id int, body varchar(4000));
                  create table reader (id int);
                  commit;
                  set term ^;
                  execute block as declare n int = 0; begin
                    while (n < 200) do begin
                      insert into letter values (:n, 'text');
                      if (n < 30) then insert into reader values (:n);
                      n = n + 1;
                    end
                  end^
                  set term ;^",
        script: "select l.body from letter l join reader r on r.id * 0 = l.id * 0 order by l.id, r.id;",
        is_of_a_user: false,
        look_alike: LookAlike::Script(
            "select l.id from letter l join reader r on r.id * 0 = l.id * 0 order by l.id, r.id;",
        ),
        mend: Mend::Setting,
    },
};
