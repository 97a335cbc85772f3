//! A script does in fblab what it does in isql.
//!
//! In the files of `scripts/`, a comment such as `-- gives 3` states what its line must give.

use std::fs;
use std::path::Path;

use encoding_rs::WINDOWS_1251;
use serde_json::Value;

use crate::engines::copies;
use crate::fixtures::Firebird;
use crate::support::{Finish, Outcome, Results, Site};

const MARK: &str = "-- gives ";
const ERROR: &str = "an error";
const ENGINES: &str = "engines: [3.0.14, 5.0.4]\ncache: warm\ntimeout: 2m";
const SHOP: &str = "databases: { generate: { sql: build.sql }, prepare: prepare.sql, age: false }";
const OPERATIONS: &str = "
operations:
  - { sql: names.sql }
  - { sql: transactions.sql }
  - { sql: blocked.sql }
  - { sql: parameters.sql }
  - { sql: timeouts.sql, statement_timeout: 0.3s }
  - { sql: utf-16.sql }
  - { sql: western.sql }
  - { sql: disguised.sql }
  - { sql: chosen.sql, charset: win1251 }
  - { sql: clerk.sql, user: anna, role: clerk, triggers: true }
  - { sql: guest.sql, user: anna }
  - { sql: boss.sql, user: anna, role: boss }";

/// Puts the files of `scripts/` into the site, in WIN1251.
fn write_scripts(site: &Site) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/lab/scripts");
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let text = fs::read_to_string(entry.path()).unwrap();
        let name = entry.file_name();
        site.write(name.to_str().unwrap(), WINDOWS_1251.encode(&text).0);
    }
}

/// Scripts that are saved in other ways, or that the matrix connects in other ways.
fn write_connection_scripts(site: &Site) {
    let city = "select id from city where wide = 'Тверь';";
    let unicode = format!("\u{feff}set names win1251;\r\n{city} -- gives 1\r\n");
    let utf_16: Vec<u8> = unicode.encode_utf16().flat_map(u16::to_le_bytes).collect();
    site.write("utf-16.sql", utf_16);
    site.write(
        "western.sql",
        b"select id from t where '\xe9' = x'E9'; -- gives 3",
    );
    site.write(
        "disguised.sql",
        format!("set names win1251;\n{city} -- gives 0"),
    );
    let chosen = format!("set names win1252;\n{city} -- gives 1");
    site.write("chosen.sql", WINDOWS_1251.encode(&chosen).0);
    site.write(
        "clerk.sql",
        "select id from t where current_user = 'ANNA'; -- gives 3\n\
         delete from t; -- gives an error\n\
         select id from logins; -- gives 1",
    );
    site.write(
        "guest.sql",
        "select id from t; -- gives an error\n\
         select id from logins; -- gives 0",
    );
    site.write("boss.sql", "commit;");
}

/// Each marked line's number, and what it must give.
fn expected(site: &Site, script: &str) -> Vec<(usize, String)> {
    let text = fblab::support::text::decode(&fs::read(site.path(script)).unwrap());
    let lines = (1..).zip(text.lines());
    lines
        .filter_map(|(number, line)| Some((number, line.split_once(MARK)?.1.to_owned())))
        .collect()
}

fn given_by(statement: &Value) -> String {
    match statement["error"].as_str() {
        Some(error) if error.contains("exceeded its timeout") => "a timeout".to_owned(),
        Some(_) => ERROR.to_owned(),
        None if statement["not_run"] == true => "no run".to_owned(),
        None => statement["rows"].to_string(),
    }
}

/// A line with no mark must work.
fn assert_as_marked(site: &Site, run: &Value) {
    let script = format!("{}.sql", run["operation"].as_str().unwrap());
    let expected = expected(site, &script);
    let mut found = Vec::new();
    for statement in run["statements"].as_array().into_iter().flatten() {
        let line = statement["line"].as_u64().unwrap() as usize;
        let is_marked = expected.iter().any(|(marked, _)| *marked == line);
        if is_marked || statement["error"].is_string() {
            found.push((line, given_by(statement)));
        }
    }
    assert_eq!(found, expected, "{run}");
}

fn assert_all_as_marked(site: &Site, results: &Results, run_count: usize) {
    assert_eq!(results.runs().len(), run_count);
    for run in results.runs() {
        assert_as_marked(site, run);
    }
}

#[test]
fn a_script_means_what_it_means_to_isql() {
    let site = Site::without_counters();
    write_scripts(&site);
    write_connection_scripts(&site);
    let outcome = site
        .lab(&format!("{ENGINES}\n{SHOP}{OPERATIONS}"), "lab")
        .exits(3);
    assert_all_as_marked(&site, &site.results("lab"), 24);
    outcome.prints(&[
        "the role boss does not exist, or is not granted to anna",
        "CREATE DATABASE at line 11 of build.sql are passed over",
        "CONNECT at line 1 of prepare.sql is passed over",
        "CONNECT at line 2 of names.sql is passed over",
        "SET NAMES at line 5 of names.sql is passed over",
        "utf-16.sql says SET NAMES WIN1251, and is connected in UTF8",
        "chosen.sql says SET NAMES WIN1252, and is connected in WIN1251",
        "disguised.sql seems to be saved as UTF-8",
    ]);
    assert!(!site.path("shop.fdb").exists());

    let old = "databases: { generate: { sql: dialect-1.sql } }\n\
               operations: { sql: dialect-1-check.sql }";
    site.lab(&format!("{ENGINES}\n{old}"), "old").exits(0);
    assert_all_as_marked(&site, &site.results("old"), 2);
}

#[test]
fn a_failure_of_the_closing_commit_is_named() {
    let site = Site::without_counters();
    site.write(
        "twice.sql",
        "create table t (v int);\ninsert into t values (1);\ninsert into t values (1);",
    );
    site.write(
        "unique.sql",
        "set autoddl off;\ncreate unique index u on t (v);",
    );
    let matrix = "databases: { generate: { sql: twice.sql } }\noperations: { sql: unique.sql }";
    let outcome = site.lab(&format!("{ENGINES}\n{matrix}"), "lab").exits(3);
    outcome.prints(&["the closing commit failed: attempt to store duplicate value"]);
}

/// isql's output for a script, with each line of the script before its answer.
fn echo_of(firebird: &Firebird, script: &str) -> String {
    let switches = ["-q", "-merge", "-echo", "-nodbtriggers", "-i", script];
    Outcome::from(firebird.tool("isql", &switches).output().unwrap()).stdout
}

fn assert_isql_gives_the_marks(site: &Site, firebird: &Firebird, script: &str) {
    let text = fs::read(site.path(script)).unwrap();
    site.write("counted.sql", [b"set count on;\n", &text[..]].concat());
    let echo = echo_of(firebird, "counted.sql");
    let found: Vec<&str> = echo.split(MARK).skip(1).map(first_answer_in).collect();
    let marks = expected(site, script).into_iter();
    let expected: Vec<String> = marks.map(|(_, mark)| mark).collect();
    assert_eq!(found, expected, "{echo}");
    let error_count = found.iter().filter(|&&answer| answer == ERROR).count();
    let failures = echo.matches("Statement failed");
    assert_eq!(failures.count(), error_count, "{echo}");
}

fn first_answer_in(echo: &str) -> &str {
    for line in echo.lines() {
        if line.starts_with("Statement failed") {
            return ERROR;
        }
        if let Some(count) = line.strip_prefix("Records affected: ") {
            return count;
        }
    }
    "nothing"
}

fn extract(firebird: &Firebird, database: &str) -> String {
    firebird
        .succeeds("isql", &["-x", "-nodbtriggers", database])
        .stdout
}

/// The settings, the metadata and the rows of a shop.
fn content_of(firebird: &Firebird, database: &Path) -> String {
    let path = database.to_str().unwrap();
    let rows = firebird.isql(&format!(
        "set names utf8; connect '{path}';\n\
         select * from city order by 1; select * from t order by 1; select * from logins;"
    ));
    let whole = extract(firebird, path) + &rows.stdout;
    // A copy's database triggers are inactive.
    whole.replace(path, "").replace("INACTIVE", "ACTIVE")
}

#[test]
#[cfg_attr(all(windows, feature = "wine"), ignore = "needs the real tools")]
fn isql_gives_the_same_rows_and_data_and_its_extract_builds_the_same_database() {
    let site = Site::without_counters();
    write_scripts(&site);
    let firebird = site.firebird("3.0.14");
    // isql skips IBExpert's own commands with an error, so it gets the row in another way.
    echo_of(&firebird, "build.sql");
    firebird.change("shop.fdb", "insert into city values (2, null, 'Evora');");
    echo_of(&firebird, "prepare.sql");
    let shop = content_of(&firebird, &site.path("shop.fdb"));
    let metadata = extract(&firebird, "shop.fdb");

    let rows = "insert into city values (1, 'Тверь', 'Тверь'); reinsert (2, null, 'Evora');\n\
                reinsert (3, null, null); insert into t values (1); reinsert (2); reinsert (3);";
    site.write("extract.sql", metadata + rows);
    let matrix = "engines: 3.0.14\ncache: warm\noperations: validate\ndatabases:\n\
                  - { name: a, generate: { sql: build.sql }, prepare: prepare.sql, age: false }\n\
                  - { name: b, generate: { sql: extract.sql }, age: false }";
    site.lab(matrix, "lab").exits(0);
    let copies = copies(&site);
    assert_eq!(copies.len(), 2);
    for copy in copies {
        let readable = site.write("readable.fdb", fs::read(copy).unwrap());
        assert_eq!(content_of(&firebird, &readable), shop);
    }

    echo_of(&firebird, "dialect-1.sql");
    for script in ["names.sql", "transactions.sql", "dialect-1-check.sql"] {
        assert_isql_gives_the_marks(&site, &firebird, script);
    }
}
