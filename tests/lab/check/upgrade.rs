//! Each known change of Firebird 4.0 and 5.0 is found and graded, and no look-alike is.

use serde_json::Value;

use super::{above_a_note, entries};
use crate::engines::WAYS;
use crate::support::{Finish, Site, assert_fits_a_terminal, assert_holds};

fn problem<'a>(record: &'a Value, object: &str) -> &'a Value {
    entries(record, "problems", "object", object)[0]
}

/// Has the backup of `changes.sql`, and its check in `check`.
fn checked_shop() -> (Site, Value) {
    let site = Site::shared("changes", check_the_shop);
    let record = serde_json::from_str(&site.read("check/check.json")).unwrap();
    (site, record)
}

fn check_the_shop(site: &Site) {
    let three = site.firebird("3.0.14");
    three.create("shop.fdb", include_str!("changes.sql"));
    three.back_up("shop.fdb", "shop.fbk");
    site.write("app.sql", include_str!("application.sql"));
    site.write("firebird.conf", "RemotePipeName = shop");
    let mut check = site.fblab(&["check", "shop.fbk", "3.0.14", "5.0.4", "--out", "check"]);
    check.args(["--sql", "app.sql", "--config", "firebird.conf"]);
    let outcome = check.args(["--user=clerk", "--timeout=1s"]).exits(1);
    outcome.prints(&["Do not upgrade yet", "routines run on both engines 8 of 12"]);
    assert_fits_a_terminal(&outcome.stdout);
}

#[test]
fn each_change_is_found_with_its_grade() {
    let (_, record) = checked_shop();
    let expected = [
        "DEFAULTED: breaks",
        "DYNAMIC: breaks",
        "FROZEN: breaks-on-alter",
        "INTEG_9: breaks-on-alter",
        "LOGIN: breaks",
        "NEXT_DAY: breaks-on-alter",
        "PAUSES: breaks-on-alter",
        "RESTARTS: changes",
        "SALES: breaks-on-alter",
        "SHIFTS.TWICE: breaks-on-alter",
        "SHIFTS_NEXT: breaks-on-alter",
        "STAMP: breaks",
        "STAMPS: breaks",
        "WINDOWS: breaks-on-alter",
        "app.sql:1: breaks",
        "app.sql:2: breaks",
        "app.sql:3: changes",
        "app.sql:4: breaks",
    ];
    assert_eq!(above_a_note(&record), expected);
}

#[test]
fn each_problem_has_its_evidence_and_its_remedy() {
    let (_, record) = checked_shop();
    for (object, words) in [
        ("SALES", "Line 2 has LATERAL"),
        ("PAUSES", "SUSPEND now needs a RETURNS clause"),
        ("PAUSES", "5.0.4 says: Dynamic SQL Error"),
        ("LOGIN", "LOCALTIMESTAMP"),
        ("RESTARTS", "SET GENERATOR"),
        ("app.sql:4", "Grant SELECT"),
        ("app.sql:5", "plan-changed"),
        ("app.sql:7", "fails on 3.0.14"),
        ("RemotePipeName", "ignores"),
    ] {
        assert_holds(&problem(&record, object).to_string(), &[words]);
    }
}

#[test]
fn each_line_of_the_suggestion_is_tried() {
    let (site, record) = checked_shop();
    let cured = ["app.sql:2", "app.sql:3", "app.sql:5", "LOGIN"]
        .map(|object| problem(&record, object)["cured_by_config"] == true);
    assert_eq!(cured, [true, false, true, false]);
    assert_holds(
        &site.read("check/firebird-5.0.4.conf"),
        &["DataTypeCompatibility = 3.0", "OuterJoinConversion = false"],
    );
}

#[test]
fn each_unchecked_routine_has_its_reason() {
    let (_, record) = checked_shop();
    for (object, reason) in [
        ("SECRET", "source has been removed"),
        ("ENDLESS", "timeout"),
        ("REFUSES", "fails on the baseline"),
        ("DICE", "varies"),
        ("VISITS", "refuses a text that fblab made up"),
    ] {
        let unchecked = entries(&record, "unchecked", "object", object);
        assert_holds(&format!("{unchecked:?}"), &[reason]);
    }
}

#[test]
fn compare_checks_the_metadata_and_runs_no_stored_code() {
    let (site, _) = checked_shop();
    let mut compare = site.fblab(&["compare", "shop.fbk", "3.0.14", "5.0.4", "--out", "lab"]);
    let outcome = compare.args(["--only=validate", "--rounds=1"]).exits(0);
    outcome.prints(&["LOCAL is now a reserved word", "DYNAMIC", "fblab check"]);
    let first_check = &site.results("lab").json["check"];
    assert_eq!(problem(first_check, "NEXT_DAY")["grade"], "breaks-on-alter");
    assert!(first_check["checked"]["routines"].is_null());
}

#[test]
fn what_hangs_or_needs_a_lost_udf_only_on_the_new_engine_breaks() {
    let site = Site::without_counters();
    site.write(
        "build.sql",
        "declare external function half int returns int by value
             entry_point 'half' module_name 'absent';
         create view engine (is_new) as
             select rdb$get_context('SYSTEM', 'ENGINE_VERSION') >= '4' from rdb$database;
         create view clocks (dice) as select rand() from engine where not is_new;
         set term ^;
         create procedure spins as begin while ((select is_new from engine)) do begin end end^
         create trigger waits on connect as begin execute procedure spins; end^
         create procedure unseen returns (n int) as begin
             execute statement 'select half(4) from rdb$database' into n;
         end^
         commit^",
    );
    site.write("app.sql", "select half(2) from rdb$database;");
    site.write(
        "m.yaml",
        "engines: [3.0.14, 5.0.4]\noperations: { sql: app.sql }\n\
         databases: { generate: { sql: build.sql }, age: false }",
    );
    let mut check = site.fblab(&["check", "m.yaml", "--format=json", "--timeout=1s"]);
    let record = check.arg("--user=SYSDBA").exits(1).json();
    let expected = [
        "CLOCKS: changes",
        "ENGINE: changes",
        "SPINS: breaks",
        "SYSDBA: breaks",
        "UNSEEN: breaks",
        "app.sql:1: breaks",
    ];
    assert_eq!(above_a_note(&record), expected);
}

#[test]
fn look_alikes_are_no_problem_and_dialect_1_is_checked_as_it_is_written() {
    let site = Site::without_counters();
    site.write("sound.sql", include_str!("look-alikes.sql"));
    site.write("old.sql", include_str!("dialect-1.sql"));
    site.write(
        "m.yaml",
        "engines: [3.0.14, 4.0.7]\n\
         databases:\n\
         - { name: sound, generate: { sql: sound.sql }, age: false }\n\
         - { name: old, generate: { sql: old.sql }, age: false }",
    );
    let mut check = site.fblab(&["check", "m.yaml", "--format", "json"]);
    let record = check.exits(0).json();
    assert_eq!(above_a_note(&record), ["OLD_NAME: breaks-on-alter"]);
    let unchecked = record["unchecked"].as_array().unwrap().iter();
    for unchecked in unchecked.filter(|one| one["part"] != "config_keys" && one["part"] != "rights")
    {
        assert_holds(&unchecked.to_string(), &["varies"]);
    }
    assert_eq!(record["checked"]["routines"]["of"], 12);
}

#[test]
fn names_that_dialect_1_can_no_longer_write_break_and_do_not_stop_a_lab() {
    let site = Site::without_counters();
    site.write("old.sql", include_str!("reserved-names.sql"));
    let matrix = "engines: [3.0.14, 5.0.4]\noperations: sweep\ncache: warm\n\
        databases: { name: old, generate: { sql: old.sql } }";
    for via in WAYS {
        site.lab_only_through(via, matrix, via).exits(0);
        let results = site.results(via);
        assert_eq!(results.run("5.0.4", "sweep", "warm")["status"], "ok");
        std::fs::remove_dir_all(site.path("work")).unwrap();
    }

    site.write("m.yaml", matrix);
    let mut check = site.fblab(&["check", "m.yaml", "--format", "json"]);
    let record = check.exits(1).json();
    let expected = [
        "LATERAL: breaks",
        "PLAIN.LOCAL: breaks",
        "RESETTING: breaks-on-alter",
        "VARBINARY: breaks",
        "WINDOW: breaks",
    ];
    assert_eq!(above_a_note(&record), expected);
    for (part, coverage) in record["checked"].as_object().unwrap() {
        assert_eq!(coverage["checked"], coverage["of"], "{part}");
    }

    let login = "set sql dialect 1; set term ^; create trigger local on connect as begin end^";
    site.write("old.sql", login);
    site.lab(matrix, "refused")
        .exits(2)
        .says(&["LOCAL", "Give it another name"]);
}

#[test]
fn no_fault_is_hidden_or_feigned_by_the_rest_of_the_schema() {
    let site = Site::without_counters();
    site.write("shop.sql", include_str!("hidden.sql"));
    site.write("app.sql", "select sum(cast(id as bigint)) from customer;");
    site.write(
        "databases.conf",
        "erp = /db/erp.fdb\n{\nDataTypeCompatibility = 3.0\n}",
    );
    site.write(
        "m.yaml",
        "engines: [3.0.14, 5.0.4]\noperations: { sql: app.sql }\ndatabases_conf: databases.conf\n\
         databases: { name: OVERLONG, alias: erp, generate: { sql: shop.sql }, age: false }",
    );
    let check = || site.fblab(&["check", "m.yaml", "--format=json"]);
    let record = check().exits(1).json();
    let mut expected = vec![
        "FILLS: breaks",
        "GATE: breaks",
        "LABELS: breaks",
        "LOGS: breaks",
        "NEW_YEAR: changes",
        "OVERLONG: stops-restore",
        "PROFILE: breaks",
        "SITES: changes",
    ];
    assert_eq!(above_a_note(&record), expected);
    for (object, reason) in [
        ("OF_OVERLONG", "whose restore failed"),
        ("NEEDS_A_ROW", "whose restore failed"),
        ("BELOW", "whose restore failed"),
        ("ADDS_BELOW", "whose restore failed"),
        ("ADDS_A_JOB", "whose restore failed"),
        ("ABOUT", "the name of the database's file"),
    ] {
        let unchecked = entries(&record, "unchecked", "object", object);
        assert_holds(&unchecked[0].to_string(), &[reason]);
    }
    assert!(entries(&record, "unchecked", "object", "databases.conf").is_empty());
    assert_holds(&record["unchecked"].to_string(), &["only as SYSDBA"]);
    assert_holds(
        &problem(&record, "LABELS").to_string(),
        &["Put TRIM around"],
    );

    let record = check().arg("--user=clerk").exits(1).json();
    expected.extend(["ADDS: breaks", "FILES: breaks", "GUARDS: breaks"]);
    expected.sort();
    assert_eq!(record["checked"]["rights"]["checked"], 3);
    assert_eq!(above_a_note(&record), expected);
    assert_holds(&problem(&record, "FILES").to_string(), &["Grant SELECT"]);
}
