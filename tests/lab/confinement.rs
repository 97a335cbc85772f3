//! A script reaches only the copy that it works on, and a changed master is not trusted.

use crate::engines::copies;

use crate::support::{Finish, Site, assert_holds};

const MATRIX: &str = "engines: 5.0.4\ncache: warm\nrounds: 1\n\
    databases: { generate: { sql: build.sql }, age: false }\noperations: ";

#[test]
fn a_script_cannot_open_a_master_and_one_that_has_changed_is_made_again() {
    let site = Site::without_counters();
    site.write(
        "build.sql",
        "create table t (n int); commit; insert into t values (1);",
    );
    let validation = format!("{MATRIX}validate");
    site.lab(&validation, "first").exits(0);
    #[cfg(target_os = "linux")]
    assert_ne!(crate::fixtures::mode(&site.path("first")), 0o700);
    let master = copies(&site).remove(0);

    let deletion = format!(
        "set term ^;\nexecute block as begin execute statement 'delete from t' \
         with autonomous transaction on external '{}'; end^",
        master.display()
    );
    site.write("q.sql", deletion);
    site.lab(&format!("{MATRIX}{{ sql: q.sql }}"), "script")
        .exits(3)
        .never_says("made again");
    assert_holds(
        &site.read("script/results.json"),
        &["not allowed by server configuration"],
    );

    #[cfg(target_os = "linux")]
    assert_eq!(crate::fixtures::mode(&site.path("script")), 0o700);

    let five = site.firebird("5.0.4");
    // It divides by zero if the script has deleted the row.
    let change = "update t set n = 2; select 1 / count(*) from t; commit;";
    five.change(master.to_str().unwrap(), change);
    site.lab(&validation, "again")
        .exits(0)
        .says(&["made again"]);
}

#[test]
fn a_script_that_begins_a_backup_leaves_productions_difference_file_alone() {
    let site = Site::without_counters();
    let delta = site.path("production.delta");
    let script = format!(
        "alter database add difference file '{}';\n\
         set term ^;\ncreate trigger greets on connect as begin end^\ncommit^",
        delta.display()
    );
    site.firebird("5.0.4").create("shop.fdb", &script);
    site.write("production.delta", "production's pages");
    site.write(
        "q.sql",
        "alter database begin backup; commit; alter database end backup;",
    );
    let matrix = "engines: 5.0.4\ndatabases: shop.fdb\ncache: warm\nrounds: 1\n\
        operations: { sql: q.sql, triggers: true }";
    site.lab(matrix, "lab")
        .exits(0)
        .prints(&["active only for traces and for scripts with"]);
    assert_eq!(site.read("production.delta"), "production's pages");
}
