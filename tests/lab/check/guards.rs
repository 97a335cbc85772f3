//! Stored code reaches nothing outside its copy, unless the user allows a library by name.

use std::io::ErrorKind;
use std::net::TcpListener;

use serde_json::Value;

use super::{entries, lines};
use crate::support::files::sha256;
use crate::support::{Finish, Site};

fn unchecked_routines(record: &Value) -> Vec<&str> {
    let routines = entries(record, "unchecked", "part", "routines").into_iter();
    routines
        .map(|one| one["object"].as_str().unwrap())
        .collect()
}

#[test]
fn stored_code_reaches_no_server_no_other_database_and_no_file() {
    let site = Site::without_counters();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let port = listener.local_addr().unwrap().port();
    let three = site.firebird("3.0.14");
    let other = three.create("other.fdb", "create table t (n int); commit;");
    let before = sha256(&other);
    let file = site.path("outbox.txt");
    let script = format!(
        "create table outbox external file '{file}' (line char(10));
         set term ^;
         create procedure calls as begin
             execute statement 'insert into t values (1)' on external '127.0.0.1/{port}:other';
         end^
         create procedure opens as begin
             execute statement 'insert into t values (1)' with autonomous transaction
                 on external '{other}';
         end^
         create procedure writes as begin insert into outbox values ('mail'); end^
         create procedure writes_unseen as begin
             execute statement 'insert into outbox values (''mail'')';
         end^
         create trigger reports on connect as begin execute procedure calls; end^
         commit^",
        file = file.display(),
        other = other.display(),
    );
    three.create("shop.fdb", &script);
    let mut check = site.fblab(&["check", "shop.fdb", "3.0.14", "5.0.4", "--format=json"]);
    let record = check.exits(0).json();

    let expected = ["CALLS", "OPENS", "WRITES", "WRITES_UNSEEN"];
    assert_eq!(unchecked_routines(&record), expected);
    let triggers = entries(&record, "unchecked", "part", "triggers");
    assert_eq!(lines(triggers, ["object", "part"]), ["REPORTS: triggers"]);
    assert_eq!(listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
    assert_eq!(sha256(&other), before);
    assert!(!file.exists());
    let breaking = entries(&record, "problems", "grade", "breaks");
    assert_eq!(lines(breaking, ["object", "evidence"]), [""; 0]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_udf_is_called_only_if_it_is_allowed_and_its_users_break_without_it() {
    let site = Site::without_counters();
    let marker = site.path("mail was sent");
    super::compile_udf(
        &site,
        &format!(
            "#include <stdio.h>\n\
             int half(int *n) {{ fclose(fopen({marker:?}, \"w\")); return *n / 2; }}"
        ),
    );
    site.write(
        "build.sql",
        "declare external function half int returns int by value
             entry_point 'half' module_name 'half';
         set term ^;
         create procedure halves returns (n int) as begin n = half(4); end^
         create procedure through returns (n int) as begin
             execute procedure halves returning_values n;
         end^
         create procedure unseen returns (n int) as begin
             execute statement 'select half(4) from rdb$database' into n;
         end^
         create trigger mails on connect as declare n int; begin n = half(2); end^
         commit^",
    );
    let with_udf = "add_files: { file: half.so, to: UDF }";
    let check = |engine: &str, options: &[&str], exit: i32| {
        site.write(
            "m.yaml",
            format!(
                "engines: [{{ version: 3.0.14, {with_udf} }}, {engine}]\n\
                 databases: {{ generate: {{ sql: build.sql }}, age: false }}"
            ),
        );
        let mut check = site.fblab(&["check", "m.yaml", "--format=json"]);
        check.args(options).exits(exit).json()
    };

    let record = check("5.0.4", &[], 1);
    let expected = [
        "HALF: udf",
        "HALVES: udf",
        "MAILS: udf",
        "THROUGH: udf",
        "UNSEEN: udf",
    ];
    let breaking = entries(&record, "problems", "grade", "breaks");
    assert_eq!(lines(breaking, ["object", "kind"]), expected);

    let engine = format!("{{ version: 5.0.4, {with_udf} }}");
    let record = check(&engine, &[], 0);
    let expected = ["HALF", "HALVES", "THROUGH", "UNSEEN"];
    assert_eq!(unchecked_routines(&record), expected);
    assert!(!marker.exists());

    let record = check(&engine, &["--allow", "half"], 0);
    assert_eq!(unchecked_routines(&record), [""; 0]);
    assert!(marker.exists());

    site.firebird("3.0.14").create(
        "shop.fdb",
        site.read("build.sql").split("set term").next().unwrap(),
    );
    let mut check = site.fblab(&["check", "shop.fdb", "3.0.14", "5.0.4", "--format=json"]);
    let record = check
        .args(["--add-file=half.so", "--allow=half"])
        .exits(0)
        .json();
    assert_eq!(record["checked"]["routines"]["checked"], 1);
}

#[cfg(target_os = "linux")]
#[test]
fn a_statement_that_ends_the_new_engine_breaks_and_hides_no_other() {
    let site = Site::without_counters();
    super::compile_udf(
        &site,
        "#include <stdlib.h>\n#include <string.h>\n\
         int half(int *n) { return *n / 2; }\n\
         __attribute__((constructor)) void on_load(void) {\n\
             if (strstr(getenv(\"FIREBIRD\"), \"check-engine\")) abort();\n\
         }",
    );
    site.write(
        "build.sql",
        "declare external function half int returns int by value
             entry_point 'half' module_name 'half';",
    );
    site.write(
        "app.sql",
        "select half(2) from rdb$database;\nselect 1 as local from rdb$database;",
    );
    let with_udf = "add_files: { file: half.so, to: UDF }";
    site.write(
        "m.yaml",
        format!(
            "engines: [{{ version: 3.0.14, {with_udf} }}, {{ version: 5.0.4, {with_udf} }}]\n\
             databases: {{ generate: {{ sql: build.sql }}, age: false }}\n\
             operations: {{ sql: app.sql }}"
        ),
    );
    let mut check = site.fblab(&["check", "m.yaml", "--format=json"]);
    let record = check.exits(1).json();
    let breaking = entries(&record, "problems", "grade", "breaks");
    let expected = ["app.sql:1: statement-fails", "app.sql:2: statement-fails"];
    assert_eq!(lines(breaking, ["object", "kind"]), expected);
}
