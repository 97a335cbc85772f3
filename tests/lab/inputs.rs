//! Sources, scripts and commands as users have them, and what of them a lab may show.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;

use crate::fixtures::fault;
use crate::support::files::{Entry, files_below, zipped};
use crate::support::{Finish, Site, assert_holds};

#[test]
fn a_backup_may_be_compressed_or_in_volumes() {
    let site = Site::without_counters();
    let three = site.firebird("3.0.14");
    three.create("shop.fdb", &fault("row-1001/build.sql"));
    let backup = std::fs::read(three.back_up("shop.fdb", "shop.fbk")).unwrap();
    let mut gzip = GzEncoder::new(Vec::new(), Compression::fast());
    gzip.write_all(&backup).unwrap();
    site.write("a.fbk.gz", gzip.finish().unwrap());
    let files = vec![Entry::new("log.txt", "done"), Entry::new("b.fbk", backup)];
    site.write("b.zip", zipped(files));
    // The kits for Wine have no gbak.
    if cfg!(windows) {
        three.back_up("shop.fdb", "c.1");
    } else {
        three.succeeds("gbak", &["-b", "shop.fdb", "c.1", "4K", "c.2", "4K", "c.3"]);
    }
    let matrix = "engines: 3.0.14\ndatabases: [a.fbk.gz, b.zip, c.1]\n\
        operations: { sql: q.sql }\ncache: warm\nrounds: 1";
    site.write("q.sql", "select * from big;");
    site.lab(matrix, "lab").exits(0);
    let results = site.results("lab");
    let rows = results
        .runs()
        .into_iter()
        .map(|run| &run["statements"][0]["rows"]);
    assert_eq!(rows.collect::<Vec<_>>(), [1100; 3]);
}

#[test]
fn a_script_in_a_code_page_finds_its_rows_and_what_is_not_compared_is_no_pass() {
    let site = Site::without_counters();
    let cities = "create table city (name varchar(9) character set win1251); commit;\n\
        insert into city values (_win1251 x'cce8f0');";
    let script = fault("varying-column/build.sql") + cities;
    site.firebird("3.0.14").create("shop.fdb", &script);
    let query = b"select 1 from city where name = '\xcc\xe8\xf0';\n";
    let varying = "select rand() from t;";
    site.write("q.sql", [query, varying.as_bytes()].concat());
    let compare = |out: &str, options: &[&str]| {
        let mut compare = site.fblab(&["compare", "shop.fdb", "3.0.14", "5.0.4", "--sql=q.sql"]);
        compare.args(["--rounds=1", "--fail-on=result-changed", "--out", out]);
        let outcome = compare.args(options).exits(4);
        assert_eq!(site.results(out).runs()[0]["statements"][0]["rows"], 1);
        outcome
    };
    compare("none", &[]).prints(&["NONE", "--charset"]);
    compare("named", &["--charset=win1251"]).never_says("NONE");
}

#[test]
fn no_password_no_token_and_no_skipped_table_gets_out() {
    let site = Site::without_counters();
    site.write(
        "build.sql",
        "create table users (pwd varchar(20)); commit; insert into users values ('Tiger');",
    );
    site.write(
        "q.sql",
        "select pwd || rdb$get_context('SYSTEM', 'ENGINE_VERSION') from users;\n\
         select 1 from users where pwd = 'Tiger';\n\
         select cast(pwd as int) from users;",
    );
    let matrix = "# kit: http://me:Tiger@127.0.0.1/a.zip?token=Tiger\n\
        name: \"a\\u202Eb\"\nengines: [3.0.14, 5.0.4]\ncache: warm\nrounds: 1\n\
        databases: { generate: { sql: build.sql }, age: false }\n\
        operations: [{ sql: q.sql }, gbak -b -skip_data SECRET_TABLE a.fdb a.fbk]";
    site.lab(matrix, "lab").exits(3);
    assert_holds(
        &site.read("lab/report.md"),
        &["result-changed", "paths in your commands are replaced"],
    );
    for file in files_below(&site.path("lab")) {
        let text = String::from_utf8_lossy(&std::fs::read(&file).unwrap()).into_owned();
        assert!(!text.contains("Tiger"), "{}", file.display());
    }
    let printed = |format: &str| {
        let report = site.bare(&["report", "lab", "--format", format]).output();
        String::from_utf8(report.unwrap().stdout).unwrap()
    };
    for format in ["csv", "bmf", "prometheus"] {
        let text = printed(format);
        assert!(
            text.contains("-skip_data") && !text.contains("SECRET"),
            "{format}"
        );
    }
    for format in ["html", "md", "junit"] {
        let text = printed(format);
        assert!(
            !text.is_empty() && !text.contains(['\u{202e}', '\x1b']),
            "{format}"
        );
    }
}

#[test]
fn a_search_neither_prints_nor_stores_the_secrets_of_a_url() {
    let site = Site::without_counters();
    site.write(
        "m.yaml",
        "databases: { generate: 16MB }\noperations: validate\ncache: warm",
    );
    let url = "http://me:Tiger@127.0.0.1:1/a.zip?token=Tiger";
    site.fblab(&[
        "bisect",
        "m.yaml",
        url,
        "5.0.4",
        "--fail-on=slower",
        "--out=search",
    ])
    .exits(2)
    .says(&["127.0.0.1:1/a.zip"])
    .never_says("Tiger");
    assert!(!site.read("search/bisect.json").contains("Tiger"));
}

#[cfg(target_os = "linux")]
#[test]
fn a_restore_with_direct_io_is_not_taken_for_a_damaged_backup() {
    let site = Site::without_counters();
    site.write("build.sql", "create table t (n int);");
    let matrix = "engines: 5.0.4\ncache: warm\nrounds: 1\noperations: gbak -c -direct_io\n\
        databases: { generate: { sql: build.sql } }";
    site.lab(matrix, "lab")
        .exits(3)
        .prints(&["a fault of Firebird"]);
}
