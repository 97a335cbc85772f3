//! From 5.0.1, the optimizer can turn IN and EXISTS into joins. That is off by default.

use super::change::{Change, Example, LookAlike, Mend, Symptom, Workaround};

pub static CHANGE: Change = Change {
    name: "subquery-conversion",
    since: Some(5),
    cause: "a subquery after IN or EXISTS is now planned as a join",
    remedy: "Put `SubQueryConversion = false` in firebird.conf.",
    signs: &[],
    preconditions: &[],
    workarounds: &[Workaround {
        key: "SubQueryConversion",
        value: "false",
        symptoms: &[Symptom::Work],
        comment: None,
    }],
    fix: None,
    example: Example {
        objects: "create table wanted (id int);
                  create table offered (id int);
                  commit;
                  set term ^;
                  execute block as declare n int = 0; begin
                    while (n < 20000) do begin
                      insert into offered values (:n);
                      n = n + 1;
                    end
                  end^
                  set term ;^
                  insert into wanted values (0);
                  insert into wanted values (1);",
        script: "select id from wanted w where exists (select 1 from offered o where o.id = w.id);",
        is_of_a_user: false,
        look_alike: LookAlike::Script(
            "select id from wanted w where not exists (select 1 from offered o where o.id = w.id);",
        ),
        mend: Mend::Setting,
    },
};
