//! A check's passes and stops are true. The inputs are in `tests/faults`.

use serde_json::Value;

use super::{entries, lines};
use crate::fixtures::fault;
use crate::support::{Finish, Site, assert_holds};

fn check(site: &Site, arguments: &[&str], exit: i32) -> Value {
    let mut check = site.fblab(&["check", "--format=json"]);
    check.args(arguments).exits(exit).json()
}

fn problems(record: &Value, grade: &str) -> Vec<String> {
    lines(
        entries(record, "problems", "grade", grade),
        ["object", "kind"],
    )
}

fn reason(record: &Value, object: &str) -> String {
    lines(
        entries(record, "unchecked", "object", object),
        ["part", "reason"],
    )
    .join("\n")
}

#[test]
fn a_backup_that_restores_on_no_engine_stops_the_restore() {
    let site = Site::without_counters();
    let three = site.firebird("3.0.14");
    three.create("shop.fdb", &fault("unrestorable/build.sql"));
    let record = check(&site, &["shop.fdb", "3.0.14", "5.0.4"], 1);
    assert_eq!(
        problems(&record, "stops-restore"),
        ["SEAT_ROW: restore-fails"]
    );
}

#[test]
fn a_harmless_warning_stops_neither_a_check_nor_a_comparison() {
    let site = Site::without_counters();
    let three = site.firebird("3.0.14");
    three.create("shop.fdb", &fault("plan-warning/build.sql"));
    let record = check(&site, &["shop.fdb", "3.0.14", "5.0.4"], 0);
    let warnings = entries(&record, "problems", "kind", "restore-warning");
    assert_eq!(lines(warnings, ["object", "grade"]), ["ORD_CUST: note"]);

    let compare = ["compare", "shop.fdb", "3.0.14", "5.0.4", "--out=lab"];
    let mut compare = site.fblab(&compare);
    compare.args(["--only=validate", "--rounds=1"]).exits(0);
    assert_eq!(
        site.results("lab").column("answers", "answer"),
        ["not-decided"]
    );
}

#[test]
fn nothing_counts_as_checked_that_was_not_compared_whole() {
    let site = Site::without_counters();
    let doubles: Vec<String> = (0..1500)
        .map(|n| format!("c{n} double precision"))
        .collect();
    let script = format!(
        "{}\n{}\ncreate table wide ({});\ncommit;\ninsert into wide (c1499) values (0.1);\n{}
        create package bare as begin procedure later; end^
        create procedure two_texts as declare n int; begin
          if (1 = 0) then execute statement 'select 1 as local from big' into n;
          if (1 = 0) then execute statement 'select 2 as local from big' into n;
        end^
        create procedure random returns (n double precision) as begin n = rand(); end^
        create procedure endless returns (n int) as begin while (true) do suspend; end^
        commit^",
        fault("row-1001/build.sql"),
        fault("sum-int128/build.sql"),
        doubles.join(", "),
        fault("default-comment/build.sql"),
    );
    site.firebird("3.0.14").create("shop.fdb", &script);
    let parameter = "select 1 from pay having sum(amount) > ?;";
    site.write("q.sql", fault("sum-int128/q.sql") + parameter);
    let arguments = ["shop.fdb", "3.0.14", "5.0.4", "--sql=q.sql", "--timeout=1s"];
    let record = check(&site, &[&arguments[..], &["--out=found"]].concat(), 1);
    let expected = [
        "REPORT: run-fails",
        "TWO_TEXTS: dynamic-sql-fails",
        "TWO_TEXTS: dynamic-sql-fails",
        "q.sql:1: type-changed",
        "q.sql:2: type-changed",
        "q.sql:3: type-changed",
    ];
    assert_eq!(problems(&record, "breaks"), expected);
    let sum = entries(&record, "problems", "object", "q.sql:1")[0];
    assert_holds(sum["remedy"].as_str().unwrap(), &["DataTypeCompatibility"]);
    assert_eq!(sum["cured_by_config"], true);
    assert_eq!(problems(&record, "breaks-on-alter"), ["P: compile-fails"]);
    assert_holds(&reason(&record, "RANDOM"), &["varies"]);
    assert_holds(&reason(&record, "ENDLESS"), &["read in part"]);
    assert_eq!(reason(&record, "WIDE") + &reason(&record, "BARE"), "");
    assert_eq!(record["checked"]["routines"]["checked"], 3);
    #[cfg(target_os = "linux")]
    assert_eq!(crate::fixtures::mode(&site.path("found")), 0o700);
}

#[test]
fn a_new_type_only_changes_for_a_new_client() {
    let site = Site::without_counters();
    let three = site.firebird("3.0.14");
    three.create("shop.fdb", &fault("sum-int128/build.sql"));
    site.write("q.sql", fault("sum-int128/q.sql"));
    site.fblab(&["check", "shop.fdb", "3.0.14", "5.0.4", "--sql=q.sql"])
        .arg("--client-version=4.0")
        .exits(0)
        .prints(&["Do not upgrade yet", "2 objects change"]);
}

#[test]
fn a_baseline_that_production_does_not_run_excuses_nothing() {
    let site = Site::without_counters();
    site.firebird("3.0.14").create(
        "shop.fdb",
        "create exception refused 'no';
        set term ^;
        create procedure named as declare local int; begin local = 1; end^
        create procedure stamps returns (s varchar(24)) as begin s = current_timestamp; end^
        create procedure divides (n int) as begin n = 1 / (coalesce(n, 0) * 0); end^
        create procedure refuses as begin exception refused; end^
        commit^",
    );
    site.write("app.sql", "select d.nmae from rdb$database d;");
    let arguments = ["shop.fdb", "4.0.7", "5.0.4", "--sql=app.sql", "--out=found"];
    let record = check(&site, &arguments, 1);
    assert_eq!(problems(&record, "breaks"), ["STAMPS: run-fails"]);
    assert_holds(&reason(&record, "app.sql:1"), &["cannot prepare it"]);
    let named = entries(&record, "problems", "grade", "breaks-on-alter");
    assert_eq!(
        lines(named, ["object", "cause"]),
        ["NAMED: LOCAL is now a reserved word"]
    );
    assert_holds(&reason(&record, "DIVIDES"), &["fails on the baseline"]);
    assert_holds(&reason(&record, "REFUSES"), &["fails on the baseline"]);
    assert_holds(
        &site.read("found/check.md"),
        &["There was no true baseline", "only prepares the statements"],
    );
}

/// The database has too many buffers for a timed lab. On Linux the work folder is a small tmpfs.
#[test]
fn runaway_code_costs_one_call() {
    let site = Site::without_counters();
    let three = site.firebird("3.0.14");
    three.create(
        "shop.fdb",
        "set term ^;
        create procedure appends as declare b blob sub_type text = 'x'; begin
          while (true) do b = b || rpad('x', 8000, 'x');
        end^
        create procedure works returns (n int) as begin n = 1; end^
        commit^",
    );
    let nested = |open: &str, close: &str, depth| {
        format!(
            "select {}1{} from rdb$database;\n",
            open.repeat(depth),
            close.repeat(depth)
        )
    };
    let statements = [
        nested("case when 1=1 then ", " end", 200_000),
        nested("(", ")", 20_000),
        nested("", "", 0),
    ];
    site.write("q.sql", statements.concat());
    site.write(
        "m.yaml",
        "engines: [3.0.14, 5.0.4]\noperations: { sql: q.sql }\n\
         databases: { source: shop.fdb, page_buffers: 65536 }",
    );
    let check = site.fblab(&[
        "check",
        "m.yaml",
        "--format=json",
        "--work=small",
        "--timeout=3s",
    ]);
    #[cfg(target_os = "linux")]
    let check = crate::small_disk::with_small_disk(&site, "300m", &check);
    let mut check = check;
    let record = check.exits(0).json();
    // The BLOBs are in a temporary file, and Wine does not count what a process writes.
    let limit = if crate::support::UNDER_WINE {
        "it exceeded the"
    } else {
        "it exceeded the limit on disk space"
    };
    assert_holds(&reason(&record, "APPENDS"), &[limit]);
    for statement in ["q.sql:1", "q.sql:2"] {
        assert_holds(&reason(&record, statement), &["preparing it exceeded"]);
    }
    assert_eq!(record["checked"]["routines"]["checked"], 1);
    assert_eq!(record["checked"]["statements"]["checked"], 1);
}
