//! The search for the first bad kit.

use crate::support::{Finish, Site};

#[test]
fn the_first_changed_kit_among_sixteen_is_found_in_seven_labs_past_a_broken_one() {
    let site = Site::without_counters();
    site.write(
        "build.sql",
        "create table t (n bigint); commit; insert into t values (1);",
    );
    site.write("q.sql", "select sum(n) from t;");
    site.write(
        "m.yaml",
        "databases: { generate: { sql: build.sql } }\noperations: { sql: q.sql }\ncache: warm",
    );
    site.write("broken.zip", "no kit");
    // SUM of a BIGINT is an INT128 from 4.0 on.
    let mut kits = ["3.0.14"; 16];
    kits[10] = "3.0";
    kits[11] = "4.0.7";
    kits[12..].fill("5.0.4");
    kits[8] = "broken.zip";

    let search = [
        "bisect",
        "m.yaml",
        "--fail-on",
        "type-changed",
        "--format",
        "json",
        "--out",
        "search",
    ];
    let found = site.fblab(&search).args(kits).exits(1).json();
    assert_eq!([&found["last_good"], &found["first_bad"]], ["3.0", "4.0.7"]);
    assert_eq!(found["skipped"], serde_json::json!(["broken.zip"]));
    assert_eq!(found["confirmed"], true);
    assert!(found["labs"].as_array().unwrap().len() <= 7, "{found}");

    // A search that was stopped has only some of its labs, and the last of them is unfinished.
    let lab = found["lab"].as_str().unwrap();
    let journal = site.read(&format!("{lab}/journal.jsonl"));
    site.write(
        &format!("{lab}/journal.jsonl"),
        format!("{}\n", journal.lines().next().unwrap()),
    );
    site.bare(&["bisect", "--resume", "search"])
        .exits(1)
        .says(&["Resuming after 0 finished runs"])
        .prints(&[
            "The first kit seen with it is 4.0.7",
            "also differ side by side",
        ]);
    site.bare(&["bundle", lab, "--with-sql", "--verify"])
        .exits(0)
        .prints(&["survived the replay"]);
}
