//! A check runs stored code as production does, reaches its branches, and compares all that it does.

use fblab::firebird::connection::{Connection, Opening};
use fblab::firebird::session::Session;
use fblab::firebird::statement::Statement;
use serde_json::Value;

use super::{above_a_note, entries, lines};
use crate::fixtures::fault;
use crate::support::{Finish, Site, assert_fits_a_terminal, assert_holds};

const MAX_TERMINAL_LINES: usize = 70;

/// Has the database of `calls.sql`, and its check in `check`.
fn checked_calls() -> (Site, Value) {
    let site = Site::shared("calls", |site| {
        site.firebird("3.0.14")
            .create("calls.fdb", include_str!("calls.sql"));
        let mut check = site.fblab(&["check", "calls.fdb", "3.0.14", "5.0.4", "--out=check"]);
        let outcome = check.arg("--user=clerk").exits(1);
        site.write("terminal.txt", outcome.stdout);
    });
    let record = serde_json::from_str(&site.read("check/check.json")).unwrap();
    (site, record)
}

fn problem<'a>(record: &'a Value, object: &str) -> &'a Value {
    entries(record, "problems", "object", object)[0]
}

fn assert_evidence(expected: &[(&str, &str)]) {
    let (_, record) = checked_calls();
    for (object, words) in expected {
        assert_holds(
            problem(&record, object)["evidence"].as_str().unwrap(),
            &[words],
        );
    }
}

#[test]
fn each_difference_is_found_with_its_grade_and_nothing_else_is() {
    let (_, record) = checked_calls();
    let expected = [
        "AN_HOUR_LATER: changes",
        "A_FRACTION_LATER: changes",
        "BESIDE_A_UUID: changes",
        "COMMITS_ANOTHER_VALUE: changes",
        "DEEP: changes",
        "DELETES_ANOTHER_ROW: changes",
        "FOR_THE_CLERK: changes",
        "IS_NEW: changes",
        "LOSES_A_ROW: changes",
        "MEMO: breaks",
        "NEEDS_A_LOGIN: changes",
        "OF_ONE_KIND: breaks",
        "POSTS: breaks-on-alter",
        "READS_ITS_OWN_ROW: changes",
        "SHORT_NOTE: breaks",
        "SKIPS_A_NUMBER: changes",
        "SORTS: changes",
        "UNREACHED: breaks",
        "WITH_A_ZONE: changes",
        "WRITES_TO_A_LARGE_TABLE: changes",
    ];
    assert_eq!(above_a_note(&record), expected);
    assert_eq!(problem(&record, "OF_THE_SYSTEM")["grade"], "note");
}

#[test]
fn written_rows_and_sequences_are_compared() {
    assert_evidence(&[
        ("LOSES_A_ROW", "writes to AUDIT, 0 rows instead of 1"),
        (
            "WRITES_TO_A_LARGE_TABLE",
            "writes to BIG, N = 2 instead of 1",
        ),
        (
            "DELETES_ANOTHER_ROW",
            "deletes from PAIR, ID = 2 instead of 1",
        ),
        ("COMMITS_ANOTHER_VALUE", "LABEL = 'b' instead of 'a'"),
        ("SKIPS_A_NUMBER", "the sequence SKIPPED"),
    ]);
}

#[test]
fn a_value_that_varies_is_compared_and_hides_no_other() {
    assert_evidence(&[
        ("BESIDE_A_UUID", ": N = 2 instead of 1."),
        ("WITH_A_ZONE", "a value that varies"),
        ("AN_HOUR_LATER", "a value that varies"),
    ]);
}

#[test]
fn calls_have_the_user_and_the_transactions_of_production() {
    assert_evidence(&[
        ("FOR_THE_CLERK", "The user was clerk"),
        ("READS_ITS_OWN_ROW", "READ COMMITTED"),
    ]);
    let (_, record) = checked_calls();
    let cured = problem(&record, "READS_ITS_OWN_ROW");
    assert_eq!(cured["change"], "read-consistency");
    assert_eq!(cured["cured_by_config"], true);
}

#[test]
fn a_fault_in_a_branch_has_its_line_whether_a_call_reaches_it_or_not() {
    let (site, record) = checked_calls();
    for (object, line) in [("OF_ONE_KIND", 3), ("UNREACHED", 4)] {
        assert_eq!(problem(&record, object)["source"]["line"], line, "{object}");
    }
    assert_holds(
        &problem(&record, "UNREACHED").to_string(),
        &["no call reached"],
    );
    assert_holds(
        &site.read("check/check.md"),
        &["4 | stamp = current_timestamp"],
    );
}

#[test]
fn the_statements_that_did_not_run_are_counted_and_named() {
    let (_, record) = checked_calls();
    let count = &record["checked"]["stored_statements"];
    assert_eq!([&count["checked"], &count["of"]], [41, 45]);
    let missed = entries(&record, "unchecked", "part", "stored_statements");
    let expected = [
        "NEEDS_A_LOGIN: 2 of 6, the first at line 2",
        "UNREACHED: 2 of 5, the first at line 4",
    ];
    assert_eq!(lines(missed, ["object", "detail"]), expected);
}

#[test]
fn an_unknown_cause_says_so_and_the_terminal_gets_one_page() {
    let (site, record) = checked_calls();
    let unknown = problem(&record, "DEEP");
    assert!(unknown["change"].is_null());
    assert_holds(
        &unknown.to_string(),
        &["none of the changes that fblab knows"],
    );
    let terminal = site.read("terminal.txt");
    assert_fits_a_terminal(&terminal);
    assert!(terminal.lines().count() < MAX_TERMINAL_LINES, "{terminal}");
    let keys = entries(&record, "problems", "kind", "configuration");
    let keys = lines(keys, ["object", "grade"]).join(" ");
    assert!(
        keys.contains("ReadConsistency") && !keys.contains("UdfAccess"),
        "{keys}"
    );
}

#[test]
fn a_script_is_compared_in_its_writes_and_beside_its_clock() {
    let (site, _) = checked_calls();
    let script = [
        "execute procedure writes_to_a_large_table;",
        "update acct set bal = 11;",
        "insert into big select id + 2000, n, cast('now' as timestamp) from big where id < 9;",
        &fault("varying-column/q.sql").replace("from t", "from acct"),
    ];
    site.write("q.sql", script.join("\n"));
    site.fblab(&["compare", "calls.fdb", "3.0.14", "5.0.4", "--sql=q.sql"])
        .args(["--rounds=1", "--out=lab", "--fail-on=result-changed"])
        .exits(1);
    let results = site.results("lab");
    let statements = results.list("comparisons")[0]["statements"]
        .as_array()
        .unwrap();
    let found: Vec<&Value> = statements.iter().map(|one| &one["result"]).collect();
    assert_eq!(
        found,
        ["other-values", "other-values", "same", "other-values"]
    );
    assert_holds(
        &site.read("lab/report.md"),
        &["writes to BIG", "writes to AUDIT"],
    );
}

/// No call that fblab makes up has the context of the trace's connection, or its code.
#[test]
fn a_trace_is_executed_with_its_values_its_user_and_its_commits() {
    let site = Site::without_counters();
    let three = site.firebird("3.0.14");
    let database = three.create(
        "shop.fdb",
        "create table code (secret varchar(20)); create table sale (stamp varchar(24));
         create exception refused 'no';
         set term ^;
         create procedure opens (word varchar(20)) as begin
           if (hash(word) <> hash('sesame')) then exception refused;
           insert into code values (current_user);
         end^
         create procedure sells as begin
           if (not exists (select 1 from code where secret = 'ANNA')) then exception refused;
           insert into sale values (current_timestamp);
         end^
         grant execute on procedure opens to anna^ grant execute on procedure sells to anna^
         grant all on code to anna^ grant all on sale to anna^
         grant usage on exception refused to anna^
         commit^",
    );
    three.back_up("shop.fdb", "shop.fbk");
    let config = site.bare(&["trace-config", "shop"]).exits(0).stdout;
    let statements = [
        "execute procedure opens('sesame')",
        "commit",
        "execute procedure sells",
    ];
    let statements = statements.into_iter().map(Statement::new);
    let login = Connection::of_user("ANNA");
    let session = Session::of_statements(&database, Opening::Existing, login, statements);
    three.trace(&config, "day.log", session);

    let mut check = site.fblab(&["check", "shop.fbk", "3.0.14", "5.0.4", "--format=json"]);
    let record = check.arg("--trace=day.log").exits(1).json();
    let failing = entries(&record, "problems", "kind", "statement-fails");
    assert_eq!(
        lines(failing.clone(), ["grade", "change"]),
        ["breaks: time-zone-text"]
    );
    assert_eq!(failing[0]["source"]["object"], "SELLS");
    let unchecked = entries(&record, "unchecked", "part", "routines");
    assert_eq!(lines(unchecked, ["object", "part"]), ["SELLS: routines"]);
}

#[test]
fn what_a_trigger_writes_shows_no_password_and_blames_no_file_name() {
    let site = Site::without_counters();
    site.firebird("3.0.14").create(
        "shop.fdb",
        "create table account (id int, password varchar(20)); create table plain (id int);
         create table trail (line varchar(500));
         insert into account values (1, 'hunter2'); insert into plain values (1);
         set term ^;
         create trigger copies for account after update as begin
           insert into trail values (new.password || rdb$get_context('SYSTEM', 'ENGINE_VERSION'));
         end^
         create trigger names for plain after update as begin
           insert into trail values (rdb$get_context('SYSTEM', 'DB_NAME'));
         end^
         create procedure touches_an_account as begin update account set id = id; end^
         create procedure touches_a_row as begin update plain set id = id; end^
         commit^",
    );
    let mut check = site.fblab(&["check", "shop.fdb", "3.0.14", "5.0.4", "--format=json"]);
    let record = check.exits(0).json();
    let expected = ["COPIES: changes", "TOUCHES_AN_ACCOUNT: changes"];
    assert_eq!(above_a_note(&record), expected);
    assert!(!record.to_string().contains("hunter2"));
}

#[test]
fn a_login_that_fails_once_it_is_compiled_again_breaks_on_alter() {
    let site = Site::without_counters();
    site.firebird("3.0.14").create(
        "shop.fdb",
        "create table visit (n int); insert into visit values (1);
         set term ^;
         create procedure works returns (n int) as begin n = 1; end^
         create trigger counts on connect as begin
           merge into visit v using (select 1 n from rdb$types rows 2) d on d.n = v.n
           when matched then update set n = 1;
         end^
         commit^",
    );
    let mut check = site.fblab(&["check", "shop.fdb", "3.0.14", "5.0.4", "--format=json"]);
    assert_eq!(
        above_a_note(&check.exits(0).json()),
        ["COUNTS: breaks-on-alter"]
    );
}

#[test]
fn clocks_random_values_and_uuids_are_no_problem() {
    let site = Site::without_counters();
    site.firebird("3.0.14")
        .create("chance.fdb", include_str!("chance.sql"));
    let mut check = site.fblab(&["check", "chance.fdb", "3.0.14", "5.0.4", "--format=json"]);
    let record = check.exits(0).json();
    assert_eq!(above_a_note(&record), [""; 0]);
    assert_eq!(record["checked"]["triggers"]["checked"], 2);
}

/// The database is made with a stand-in for ib_udf, which the check does not get.
#[cfg(target_os = "linux")]
#[test]
fn all_that_touches_a_table_with_a_lost_udf_breaks_for_one_cause() {
    let site = Site::without_counters();
    super::compile_udf(&site, "char *IB_UDF_lower(char *text) { return 0; }");
    let three = site.firebird("3.0.14");
    std::fs::create_dir(three.root.join("UDF")).unwrap();
    std::fs::rename(site.path("half.so"), three.root.join("UDF/ib_udf.so")).unwrap();
    three.create("shop.fdb", &fault("udf-transitive/build.sql"));
    three.back_up("shop.fdb", "shop.fbk");
    let mut check = site.fblab(&["check", "shop.fbk", "3.0.14", "5.0.4", "--format=json"]);
    let record = check.exits(1).json();
    let breaking = lines(
        entries(&record, "problems", "grade", "breaks"),
        ["object", "cause"],
    );
    let objects = [
        "CUSTOMER",
        "CUSTOMER_BI",
        "MESSAGE.LOW",
        "MESSAGE",
        "MESSAGE_COUNT",
        "MY_LOWER",
    ];
    let mut expected =
        objects.map(|name| format!("{name}: UDFs of the library ib_udf cannot be loaded"));
    expected.sort();
    assert_eq!(breaking, expected);
}

#[cfg(target_os = "linux")]
#[test]
fn what_any_restore_changes_is_told_and_productions_difference_file_stays() {
    let site = Site::without_counters();
    let delta = site.write("production.delta", "untouched");
    site.firebird("3.0.14").isql(&format!(
        "create database 'owned.fdb' user 'APP';\n{}\ncreate table t (n int);
         alter database add difference file '{}'; commit;",
        fault("exception-number/build.sql"),
        delta.display()
    ));
    site.firebird("3.0.14").back_up("owned.fdb", "owned.fbk");
    let check = |source| {
        let mut check = site.fblab(&["check", source, "3.0.14", "5.0.4", "--format=json"]);
        check.exits(0).json()
    };
    let record = check("owned.fdb");
    assert_eq!(above_a_note(&record), ["owned: changes"]);
    assert_holds(
        &problem(&record, "owned").to_string(),
        &["gbak -c -user APP"],
    );
    assert_holds(
        &problem(&record, "E_CREDIT").to_string(),
        &["note", "number 2"],
    );
    assert_eq!(above_a_note(&check("owned.fbk")), ["owned: changes"]);
    assert_eq!(site.read("production.delta"), "untouched");
}
