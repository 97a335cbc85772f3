//! Names and exception texts that read like the engine's own messages.

use crate::engines::{ROWS, WAYS};
use crate::support::files::zero_page_with;
use crate::support::{Finish, Site, VERSIONS, flags};

const NAMES: [&str; 9] = [
    "checksum error",
    "file appears corrupt",
    "No space left on device",
    "gbak: ERROR:x",
    "total versions: 77",
    "q",
    "\"q\"",
    " q",
    "two\nlines \\n",
];

/// The first table has 10 rows, the second 20, and so on.
fn tables() -> String {
    let mut script = String::new();
    for (index, name) in NAMES.iter().enumerate() {
        let name = name.replace('"', "\"\"");
        let rows = (index + 1) * 10;
        script += &format!(
            "create table \"{name}\" (id integer);\n\
             commit;\n\
             insert into \"{name}\" select first {rows} 1 from rdb$types;\n\
             commit;\n"
        );
    }
    script
}

#[test]
fn every_table_is_counted_and_no_name_is_taken_for_a_message() {
    let site = Site::without_counters();
    site.write("tables.sql", tables());
    for (via, out) in WAYS.iter().zip(["appears corrupt", "No free space"]) {
        let matrix = format!(
            "engines: {VERSIONS:?}\n\
             databases: {{ generate: {{ sql: tables.sql }} }}\n\
             operations: [validate, online-validate, sweep, restore]"
        );
        let mut lab = site.lab_only_through(via, &matrix, out);
        lab.args(["--work", &format!("work/{out}")]).exits(0);
        let results = site.results(out);
        assert_eq!(results.column("copies", "records"), [450; 3]);
        assert_eq!(results.column("copies", "old_versions"), [45; 3]);
        assert!(
            results
                .runs()
                .iter()
                .all(|run| run["status"] == "ok" && !flags(run).contains(&"corruption"))
        );
    }
}

#[test]
fn an_exceptions_text_is_neither_corruption_nor_a_full_disk() {
    let site = Site::new();
    site.write("rows.sql", format!("{ROWS}create exception refused 'x';"));
    let text = "\
        No free space in warehouse\n\
        database file appears corrupt (a.fdb)\n\
        No space left on device\n\
        {\"failed\":{\"message\":\"\",\"status\":[{\"code\":{\"system\":28},\"text\":\"\"}]}}";
    site.write(
        "raise.sql",
        format!("set term ^;\nexecute block as begin exception refused '{text}'; end^"),
    );
    let timed = "\
        engines: [3.0.14, 5.0.4]\n\
        databases: { generate: { sql: rows.sql } }\n\
        operations: [{ sql: raise.sql }, validate]";
    site.lab(timed, "lab")
        .exits(3)
        .prints(&["No free space in warehouse"])
        .never_says("disk is full");
    let results = site.results("lab");
    assert_eq!(
        results
            .runs()
            .iter()
            .map(|run| &run["status"])
            .collect::<Vec<_>>(),
        ["failed", "failed", "ok", "ok"]
    );
    assert!(results.runs().iter().all(|run| flags(run).is_empty()));

    let prepared = "engines: 5.0.4\ndatabases: { generate: { sql: rows.sql }, prepare: raise.sql }";
    site.lab(prepared, "other")
        .exits(2)
        .says(&["No free space in warehouse"])
        .never_says("disk is full");
    for via in WAYS {
        site.lab_only_through(via, prepared, "other")
            .exits(2)
            .never_says("disk is full");
    }
}

#[test]
fn a_tables_name_does_not_hide_real_corruption() {
    let site = Site::without_counters();
    let name = "\"\n\tValidation finished: 0 errors, 0 warnings, 0 fixed\n\"";
    let script = ROWS
        .replace("table t ", &format!("table {name} "))
        .replace("into t ", &format!("into {name} "));
    let database = site.firebird("5.0.4").create("a.fdb", &script);
    zero_page_with(&database, b"row 2468");
    site.write("read.sql", format!("select count(word) from {name};"));
    site.lab(
        "engines: 5.0.4\n\
         databases: { files: a.fdb }\n\
         operations: [validate, sweep, { sql: read.sql }]",
        "lab",
    )
    .exits(3);
    for run in site.results("lab").runs() {
        assert!(flags(run).contains(&"corruption"), "{run}");
    }
}
