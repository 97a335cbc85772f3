//! Every refusal of the matrix, whole, as a snapshot: its line, its cause and its remedy.

use std::io;
use std::path::{Path, PathBuf};

use anyhow::Result;
use tempfile::TempDir;

use super::*;
use crate::matrix::file::MatrixFile;
use crate::matrix::{CompareRequest, SiteInputs, check_limits, load, parse};
use crate::results::JOURNAL;
use crate::support::error::describe;
use crate::support::units::{Bytes, GB};

/// Linux and Windows give this error the same number, and different words.
const FILE_NOT_FOUND: i32 = 2;

/// Collects what was given and what fblab answered, free of this machine's paths.
struct RefusalLog {
    folder: TempDir,
    text: String,
}

impl RefusalLog {
    fn new() -> Self {
        Self {
            folder: tempfile::tempdir().unwrap(),
            text: String::new(),
        }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn write(&self, name: &str, content: &str) -> PathBuf {
        let path = self.path(name);
        std::fs::write(&path, content).unwrap();
        path
    }

    fn add<T>(&mut self, given: &str, answer: Result<T>) {
        let Err(error) = answer else {
            panic!("this was accepted:\n{given}")
        };
        let message = describe(&error)
            .replace(&self.path("").display().to_string(), "")
            .replace(
                &io::Error::from_raw_os_error(FILE_NOT_FOUND).to_string(),
                "[not found]",
            );
        for line in given.lines() {
            self.text += &format!("> {line}\n");
        }
        self.text += &format!("{message}\n\n");
    }

    /// Adds a matrix that is too long to show.
    fn described(&mut self, description: &str, text: &str) {
        let answer = parse(text, &self.path("m.yaml"), &built_ins());
        self.add(description, answer);
    }

    fn matrix(&mut self, text: &str) {
        self.described(text, text);
    }

    /// Adds a good matrix that ends with these lines.
    fn ending(&mut self, lines: &str) {
        self.matrix(&format!("engines: 5.0\ndatabases: a\n{lines}"));
    }

    fn engines(&mut self, entries: &str) {
        self.matrix(&format!("databases: a\nengines: {entries}"));
    }

    fn databases(&mut self, entries: &str) {
        self.matrix(&format!("engines: 5.0\ndatabases: {entries}"));
    }
}

#[test]
fn syntax() {
    let mut log = RefusalLog::new();
    log.described("(an empty file)", "");
    log.matrix("- 5.0");
    log.matrix("engines:\n\t- 5.0");
    log.matrix("engines: [5.0\ndatabases: a");
    log.matrix("engines: 5.0\n---\ndatabases: a");
    log.matrix("engines: !version 5.0");
    log.matrix("engines: 5.0\ndatabases:\n  source: \"D:\\new\\test.fbk\"");
    log.databases("[ok.fbk, \"D:\\users\\a.fbk\"]");
    log.ending("rounds: 3\nRounds: 4");
    insta::assert_snapshot!(log.text);
}

#[test]
fn limits() {
    let mut log = RefusalLog::new();
    let mut nested = "k0: &a0 x\n".to_owned();
    for level in 1..10 {
        let aliases = format!("*a{}, ", level - 1).repeat(9);
        nested += &format!("k{level}: &a{level} [{aliases}]\n");
    }
    log.described("(nine levels of nine aliases)", &nested);
    log.add("(the same in a bundle)", check_limits(&nested));
    let wide = format!("a: &a [{}]\nb: [{}]", "x,".repeat(9000), "*a,".repeat(9000));
    log.described("(9000 aliases of a list of 9000)", &wide);
    let brackets = format!("a: {}", "[".repeat(200_000));
    log.described("(200,000 open brackets)", &brackets);
    let lists = format!("a:\n{}x", "- ".repeat(5000));
    log.described("(5000 lists in each other)", &lists);
    let many = format!("engines: [{}]\ndatabases: a", "5.0, ".repeat(101));
    log.described("(101 engines)", &many);

    let file = MatrixFile::new(MINIMAL, Path::new("m.yaml"), None).unwrap();
    let too_much = file.check_script_total("databases.0", Bytes(GB));
    log.add("(scripts of 1 GB together)", too_much);
    insta::assert_snapshot!(log.text);
}

#[test]
fn keys() {
    let mut log = RefusalLog::new();
    log.matrix("engines: 5.0");
    log.matrix("databases: a\nengines:\n  - 3.0\n  - version: 5.0\n    wrokers: 4");
    log.matrix("engines: 5.0\ndatabases:\n  source: a\n  Prepair: b");
    log.ending("TempCacheLimit: 1G");
    log.ending("storage: { name: ssd, latency: 1ms }");
    insta::assert_snapshot!(log.text);
}

#[test]
fn values() {
    let mut log = RefusalLog::new();
    log.ending("rounds: [3]");
    log.ending("rounds: { of: 3 }");
    log.ending("cache: [cold, ~]");
    log.ending("config: fast");
    log.ending("storage: ssd");
    log.ending("name: ''");
    log.ending("name: \"a\\x07\"");
    log.ending("rounds: many");
    log.ending("rounds: 0");
    log.ending("margin: 0.1");
    log.ending("margin: 1001%");
    log.ending("timeout: soon");
    log.ending("timeout: 0s");
    log.ending("via: tool");
    log.ending("fetch: [official, weel]");
    log.ending("cache: [cold, Cold]");
    log.ending("storage: { name: ssd, latency: 1ms, bandwidth: 386Mb/s }");
    log.ending("storage: { name: ssd, latency: 1ms, bandwidth: 386MB }");
    log.ending("storage: { name: ssd, latency: 1ms, bandwidth: fast/s }");
    log.ending("storage: [&ssd { name: ssd, latency: 1ms, bandwidth: 1GB/s }, *ssd]");
    insta::assert_snapshot!(log.text);
}

#[test]
fn engines() {
    let mut log = RefusalLog::new();
    log.write("site.dll", "");
    log.engines("[]");
    log.engines("2.5.9");
    log.engines("five");
    log.matrix("databases: a\nengines:\n  - 5.0.4\n  - v5.0.4");
    log.engines("{ name: new }");
    log.engines("[3.0, { version: 5.0, baseline: 3.1 }]");
    log.engines("{ version: 5.0, sha256: abcd }");
    log.engines("{ version: 5.0, workers: 65 }");
    log.engines("{ version: 5.0, page_size: 5000 }");
    log.engines("{ version: 5.0, page_buffers: 49 }");
    log.engines("{ version: 5.0, forced_writes: maybe }");
    log.engines("{ version: 5.0, add_files: { file: lost.dll, to: UDF } }");
    log.engines("{ version: 5.0, add_files: { file: site.dll, to: ../UDF } }");
    insta::assert_snapshot!(log.text);
}

#[test]
fn config() {
    let mut log = RefusalLog::new();
    log.write("databases.conf", "orders = orders.fdb\n{\n}");
    log.write("circle.conf", "include circle.conf");
    log.ending("config:\n  DefaultDbCachePages: 128KB");
    log.ending("config:\n  UseFileSystemCache: on");
    log.ending("config:\n  ServerMode: Supper");
    log.ending("config:\n  DatabaseAccess: Full");
    log.ending("config:\n  DefaultTimeZone: $(root)");
    log.ending("config_file: lost.conf");
    log.ending("config_file: databases.conf");
    log.engines("{ version: 5.0, config_file: circle.conf }");
    insta::assert_snapshot!(log.text);
}

#[test]
fn databases() {
    let mut log = RefusalLog::new();
    log.databases("[a.fbk, A.fdb]");
    log.databases("{ source: a, generate: 1GB }");
    log.databases("{ files: [] }");
    log.databases("{ files: a.fdb, age: true }");
    log.databases("{ generate: 100 }");
    log.databases("{ generate: { seed: 2 } }");
    log.databases("{ source: a, restore_switches: -replace }");
    log.databases("{ source: a, prepare: lost.sql }");
    insta::assert_snapshot!(log.text);
}

#[test]
fn operations() {
    let mut log = RefusalLog::new();
    log.write("q1.sql", "commit;");
    log.write("open.sql", "commit;\nselect 'a");
    log.write("empty.sql", "-- later");
    log.write("long.sql", &"commit;".repeat(200_001));
    log.ending("operations:\n  - sweep\n  - valdate");
    log.ending("operations: sql");
    log.ending("operations: gfix");
    log.ending("operations: gbak -b -fetch a.txt");
    log.ending(r#"operations: "gbak -b -pas a\x62""#);
    log.ending("operations: { steps: [validate, valdate] }");
    log.ending("operations: { steps: [upgrade] }");
    log.ending("operations: { run: upgrade, bystanders: true }");
    log.ending("operations: { steps: [] }");
    log.ending("operations: { run: sweep, steps: [sweep] }");
    log.ending("operations: { run: sweep, window: 0s }");
    log.ending("operations: { run: sweep, sql: q1.sql }");
    log.ending("operations: { run: sweep, bystanders: { rate: 0/s } }");
    log.ending("operations: { name: sweep, run: sweep }");
    log.ending("operations: { sql: q1.sql, window: 1h }");
    log.ending("operations: { sql: q1.sql, clients: 0 }");
    log.ending("operations: [backup, gbak]");
    log.ending("operations: { name: q1 }");
    log.ending("operations: { name: Sweep, sql: q1.sql }");
    log.ending("operations: { variants: { 5.0.4: q1.sql } }");
    log.ending("operations: { sql: open.sql }");
    log.ending("operations: { sql: empty.sql }");
    log.ending("operations: { sql: long.sql }");
    insta::assert_snapshot!(log.text);
}

#[test]
fn the_first_of_two_wrong_values() {
    let mut log = RefusalLog::new();
    log.ending("operations: gfix\nrounds: many");
    log.ending("rounds: many\noperations: gfix");
    insta::assert_snapshot!(log.text);
}

#[test]
fn files() {
    let mut log = RefusalLog::new();
    std::fs::create_dir(log.path("lab")).unwrap();
    log.write(&format!("lab/{JOURNAL}"), "");
    log.write("bundle.zip", "PK\x03\x04");
    log.write("orders.fdb", "\x01\0\0\0");
    log.write("large.yaml", &"#".repeat(300_000));
    for name in ["lost.yaml", "lab", "bundle.zip", "orders.fdb", "large.yaml"] {
        let answer = load(&log.path(name), &built_ins());
        log.add(&format!("fblab run {name}"), answer);
    }
    insta::assert_snapshot!(log.text);
}

#[test]
fn command_line() {
    let mut log = RefusalLog::new();
    let misspelt = plan(MINIMAL).narrow(None, &["backup, swep".into()]);
    log.add("--only 'backup, swep'", misspelt);
    let large = plan("engines: [3.0, 4.0, 5.0]\ndatabases: a\nrounds: 1000").narrow(None, &[]);
    log.add("(1000 rounds on three engines)", large);
    let request = CompareRequest {
        command: "compare",
        sources: &["3.0".into()],

        shares_copies: false,
        engines: &["4.0", "5.0"].map(String::from),
        site: SiteInputs::default(),
        rounds: None,
        budget: None,
    };
    log.add("fblab compare 3.0 4.0 5.0", request.plan(&built_ins()));
    insta::assert_snapshot!(log.text);
}
